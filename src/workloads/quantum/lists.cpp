#include "workloads/quantum/lists.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <set>

#include "toolkit/spelling.h"

namespace outcore::quantum {
namespace {

using workload::minus_sign;
using workload::Source;
using Words = std::vector<std::string_view>;

constexpr std::string_view digits = "0123456789";
constexpr std::string_view letters = "IXYZixyz";
constexpr std::size_t most_words = 1 << 17;

[[noreturn]] void refuse(const Source& source, std::string_view at, std::string_view cause) {
  source.refuse(static_cast<workload::Place>(at.data() - source.text.data()), cause);
}

bool is_all(std::string_view word, std::string_view allowed) {
  return word.find_first_not_of(allowed) == std::string_view::npos;
}

/// Brackets and quotes separate too, as in what Qiskit and OpenFermion print.
Words words_of(const Source& source, std::string_view line) {
  constexpr std::string_view separators = " \t,;:*[]()\"'|>";
  Words words;
  for (std::size_t at = 0;
       (at = line.find_first_not_of(separators, at)) != std::string_view::npos;) {
    at += words.emplace_back(line.substr(at, line.find_first_of(separators, at) - at)).size();
    if (words.size() > most_words) {
      refuse(source, words.back(), fmt::format("a line has at most {} words", most_words));
    }
  }
  return words;
}

/// With at most one slip in four letters.
bool is_nearly_all(std::string_view word, std::string_view allowed) {
  const auto is_slip = [&](char c) { return allowed.find(c) == std::string_view::npos; };
  return 4 * std::count_if(word.begin(), word.end(), is_slip) <= std::ssize(word);
}

/// Passes over comments, empty lines, and the titles above the first line that `is_entry`. Those
/// get a warning, as one may be a mistyped entry.
template <class IsEntry, class Visit>
void for_each_entry(Runtime& runtime, const Source& file, std::string_view what,
                    const IsEntry& is_entry, const Visit& visit) {
  bool begun = false;
  Index titles = 0;
  for (std::string_view rest = file.text; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
    rest.remove_prefix(std::min(rest.size(), line.size() + 1));
    const Words words = words_of(file, line.substr(0, line.find('#')));
    begun = begun || (!words.empty() && is_entry(words));
    if (!words.empty()) begun ? visit(words) : void(++titles);
  }
  if (!begun) refuse(file, file.text, fmt::format("the file has no line with {}", what));
  if (titles == 0) return;
  runtime.warn(fmt::format("{}: {} above the first entry {} taken as a title", file.name,
                           titles == 1 ? "the line" : fmt::format("{} lines", titles),
                           titles == 1 ? "was" : "were"));
}

class PauliReader {
 public:
  PauliReader(const Source& source, const Survey& survey)
      : source_(source), wire_of_(survey.wire_of), named_(wire_of_.size()) {}

  Term read(std::span<const std::string_view> words) {
    if (words.size() == 1 && is_all(words[0], letters)) {
      read_letters(words[0]);
    } else {
      for (const std::string_view word : words) read_numbered(word);
    }
    return term_;
  }

 private:
  void read_letters(std::string_view word) {
    if (word.size() != wire_of_.size() && !is_all(word, "Ii")) {
      refuse(source_, word,
             fmt::format("this Pauli string has {} letters, but the circuit has {} qubits; give a "
                         "letter for each, or number them as in Z0,X2",
                         word.size(), wire_of_.size()));
    }
    for (std::size_t n = 0; n < std::min(word.size(), wire_of_.size()); ++n) {
      add(word[word.size() - 1 - n], n);
    }
  }

  void read_numbered(std::string_view word) {
    while (!word.empty()) {
      std::size_t qubit = wire_of_.size();
      const char* end = std::from_chars(word.begin() + 1, word.end(), qubit).ptr;
      if (!is_all(word.substr(0, 1), letters) || end == word.begin() + 1) {
        refuse(source_, word,
               "expected a Pauli string: I, X, Y or Z for each qubit, or a list like Z0,X2");
      }
      if (qubit >= wire_of_.size()) {
        refuse(source_, word,
               fmt::format("the circuit has no such qubit: it has {}, from 0", wire_of_.size()));
      }
      if (named_[qubit]) refuse(source_, word, fmt::format("qubit {} is named twice", qubit));
      named_[qubit] = true;
      add(word[0], qubit);
      word = {end, word.end()};
    }
  }

  void add(char letter, std::size_t qubit) {
    const bool flips = is_all({&letter, 1}, "XYxy");
    const int wire = wire_of_[qubit];
    if (wire == Survey::no_wire) {
      if (flips) term_.coefficient = 0;
      return;
    }
    if (flips) term_.pauli.flips |= bit(wire);
    if (is_all({&letter, 1}, "YZyz")) term_.pauli.signs |= bit(wire);
  }

  const Source& source_;
  const std::vector<int>& wire_of_;
  std::vector<bool> named_;
  Term term_;
};

bool starts_a_number(std::string_view word) {
  return is_all(word.substr(0, 1), "0123456789+-.") || word.starts_with(minus_sign);
}

bool starts_a_pauli(std::string_view word) {
  return is_nearly_all(word, letters) ||
         (is_all(word.substr(0, 1), letters) && is_all(word.substr(1, 1), digits));
}

/// A real number, which Python may have written as a complex one.
double read_coefficient(const Source& file, std::string_view word) {
  const bool negated = word.starts_with(minus_sign) && word != minus_sign;
  if (negated) word.remove_prefix(minus_sign.size());
  const auto number_at = [&](const char* at, double& value) {
    const auto [end, error] = std::from_chars(at + (*at == '+' ? 1 : 0), word.end(), value);
    if (error != std::errc{} || !std::isfinite(value))
      refuse(file, word, "this is not a coefficient");
    return end;
  };
  double real = 0;
  double imaginary = 0;
  const char* end = number_at(word.begin(), real);
  if (word.ends_with('j')) {
    if (end + 1 == word.end()) std::swap(real, imaginary);
    end = (end + 1 == word.end() ? end : number_at(end, imaginary)) + 1;
  }
  if (end != word.end()) refuse(file, word, "this is not a coefficient");
  if (std::abs(imaginary) > 1e-12 * std::max(1.0, std::abs(real))) {
    refuse(file, word, "an observable's coefficients must be real");
  }
  return negated ? -real : real;
}

Term read_term(const Source& file, Words words, const Survey& survey) {
  const std::string_view start = words[0];
  if (words.size() > 1 && words.back() == "+") words.pop_back();
  const double sign = words[0] == "-" || words[0] == minus_sign ? -1 : 1;
  if (words.size() > 1 && (sign < 0 || words[0] == "+")) words.erase(words.begin());
  const auto number = std::find_if(words.begin(), words.end(), starts_a_number);
  if (number == words.end()) refuse(file, start, "expected a coefficient and a Pauli string");
  const auto second = std::find_if(number + 1, words.end(), starts_a_number);
  if (second != words.end()) {
    refuse(file, *second,
           *number->end() == ',' && second->begin() == number->end() + 1
               ? "a line has one coefficient; write a decimal point, not a comma"
               : "a line has one coefficient");
  }
  const double coefficient = sign * read_coefficient(file, *number);
  words.erase(number);
  Term term = PauliReader(file, survey).read(words);
  term.coefficient *= coefficient;
  return term;
}

}  // namespace

Term read_pauli(const Source& text, const Survey& survey) {
  const Words words = words_of(text, text.text);
  if (words.empty()) refuse(text, text.text, "the Pauli string is empty");
  return PauliReader(text, survey).read(words);
}

std::vector<Term> read_observable(Runtime& runtime, const Source& file, const Survey& survey) {
  std::vector<Term> terms;
  bool has_paulis = false;
  const auto is_entry = [](const Words& words) {
    return starts_a_number(words[0]) || std::any_of(words.begin(), words.end(), starts_a_pauli);
  };
  for_each_entry(
      runtime, file, "a coefficient and a Pauli string", is_entry, [&](const Words& words) {
        terms.push_back(read_term(file, words, survey));
        has_paulis = has_paulis || std::any_of(words.begin(), words.end(), starts_a_pauli);
      });
  if (!has_paulis) runtime.warn(file.name + ": no line has a Pauli string, so it is a constant");
  return terms;
}

std::vector<BitString> read_bit_strings(Runtime& runtime, const Source& file,
                                        const Survey& survey) {
  const std::vector<int>& wire_of = survey.wire_of;
  std::vector<BitString> strings;
  std::set<std::string> seen;
  const auto is_entry = [](const Words& words) {
    return is_all(words[0].substr(0, 1), digits) || is_nearly_all(words[0], "01");
  };
  for_each_entry(runtime, file, "a string of bits", is_entry, [&](const Words& words) {
    BitString string{{}, 0};
    for (const std::string_view word : words) {
      if (!is_all(word, "01"))
        refuse(file, word.substr(word.find_first_not_of("01")), "expected 0 or 1");
      string.bits += word;
    }
    if (string.bits.size() != wire_of.size()) {
      refuse(file, words[0],
             fmt::format("this line has {} bits, but the circuit has {} qubits", string.bits.size(),
                         wire_of.size()));
    }
    for (std::size_t qubit = 0; qubit < wire_of.size() && string.index; ++qubit) {
      if (string.bits[wire_of.size() - 1 - qubit] == '0') continue;
      wire_of[qubit] == Survey::no_wire ? string.index.reset()
                                        : void(*string.index |= bit(wire_of[qubit]));
    }
    if (seen.insert(string.bits).second) strings.push_back(std::move(string));
  });
  return strings;
}

}  // namespace outcore::quantum
