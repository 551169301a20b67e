#include "workloads/quantum/pauli_product.h"

#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "io/text/fields.h"
#include "support/parse.h"

namespace outcore::quantum {

std::string_view take_line(const workload::SourceText& source, std::string_view& rest) {
  const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
  rest.remove_prefix(std::min(rest.size(), line.size() + 1));
  const std::size_t comment = std::min(line.size(), line.find('#'));
  if (is_spreadsheet_error(line.substr(comment)))
    refuse_at(source, line.substr(comment), "this is a spreadsheet's error, and not a value");
  return line.substr(0, comment);
}

std::vector<std::string_view> words_of(const workload::SourceText& source, std::string_view line) {
  constexpr std::string_view separators = " \t,;:*[]()\"'|>";
  constexpr std::size_t most_words = 1 << 17;
  std::vector<std::string_view> words;
  for (std::size_t at = 0;
       (at = line.find_first_not_of(separators, at)) != std::string_view::npos;) {
    at += words.emplace_back(line.substr(at, line.find_first_of(separators, at) - at)).size();
    if (words.size() > most_words) {
      refuse_at(source, words.back(), fmt::format("a line has at most {} words", most_words));
    }
  }
  return words;
}

Term PauliProduct::read(std::span<const std::string_view> words) {
  Term term;
  if (words.size() == 1 && is_all(words[0], pauli_letters)) {
    const std::string_view word = words[0];
    if (is_all(word, "Ii")) return term;
    if (word.size() != wire_of_.size()) {
      refuse_at(
          source_, word,
          fmt::format("this Pauli string has {} letters, but the circuit has {} qubits; give a "
                      "letter for each, or number them as in Z0,X2",
                      word.size(), wire_of_.size()));
    }
    for (std::size_t n = 0; n < word.size(); ++n) add(term, word[word.size() - 1 - n], n, word);
    return term;
  }
  for (std::string_view word : words) {
    while (!word.empty()) {
      const std::size_t end = std::min(word.size(), word.find_first_not_of("0123456789", 1));
      if (!is_all(word.substr(0, 1), pauli_letters) || end == 1) {
        refuse_at(source_, word,
                  "expected a Pauli string: I, X, Y or Z for each qubit, or a list like Z0,X2");
      }
      add(term, word[0], word.substr(1, end - 1));
      word.remove_prefix(end);
    }
  }
  return term;
}

void PauliProduct::add(Term& term, char letter, std::string_view number) {
  const std::size_t qubit = parse_number<std::size_t>(number).value_or(SIZE_MAX);
  if (qubit >= wire_of_.size()) {
    refuse_at(source_, number,
              fmt::format("the circuit has no such qubit: it has {}, from 0", wire_of_.size()));
  }
  add(term, letter, qubit, number);
}

void PauliProduct::add(Term& term, char letter, std::size_t qubit, std::string_view at) {
  if (!is_all({&letter, 1}, pauli_letters))
    refuse_at(source_, at, "expected I, X, Y or Z for this qubit");
  if (std::exchange(named_in_[qubit], string_) == string_) {
    refuse_at(source_, at, fmt::format("qubit {} is named twice", qubit));
  }
  const bool flips = is_all({&letter, 1}, "XYxy");
  const int wire = wire_of_[qubit];
  if (wire == Survey::no_wire) {
    if (flips) term.coefficient = 0;
    return;
  }
  if (flips) term.pauli.flips |= bit(wire);
  if (is_all({&letter, 1}, "YZyz")) term.pauli.signs |= bit(wire);
}

double real_coefficient(const workload::SourceText& source, std::string_view at, Complex value) {
  if (!std::isfinite(std::abs(value))) refuse_at(source, at, "this is not a coefficient");
  if (std::abs(value.imag()) > 1e-12 * std::max(1.0, std::abs(value.real()))) {
    refuse_at(source, at, "an observable's coefficients must be real");
  }
  return value.real();
}

}  // namespace outcore::quantum
