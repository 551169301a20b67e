#include "workloads/quantum/lists.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "outcore/error.h"
#include "workloads/common/spelling.h"
#include "workloads/quantum/printed_operator.h"

namespace outcore::quantum {
namespace {

using workload::minus_sign;
using workload::SourceText;
using Words = std::vector<std::string_view>;

constexpr std::string_view digits = "0123456789";

/// With at most one slip in four letters.
bool is_nearly_all(std::string_view word, std::string_view allowed) {
  const auto is_slip = [&](char c) { return allowed.find(c) == std::string_view::npos; };
  return 4 * std::count_if(word.begin(), word.end(), is_slip) <= std::ssize(word);
}

/// Passes over comments, empty lines, and titles. A title stands above the first line that
/// `may_be_entry`, which must hold for a mistyped entry too.
template <class MayBeEntry, class Visit>
void for_each_entry(const SourceText& file, std::string_view what, const MayBeEntry& may_be_entry,
                    const Visit& visit) {
  bool begun = false;
  for (std::string_view rest = file.text; !rest.empty();) {
    const std::string_view line = take_line(file, rest);
    const Words words = words_of(file, line);
    if (words.empty() || !(begun || may_be_entry(words))) continue;
    try {
      visit(line, words);
    } catch (const Error& error) {
      // What Python writes has a name like <observable>, and no title.
      if (begun || file.name.starts_with('<')) throw;
      std::string message = error.what();
      throw Error(error.kind(), message.insert(message.rfind('\n', message.rfind('\n') - 1),
                                               "; if the line is a title, put # before it"));
    }
    begun = true;
  }
  if (!begun) refuse_at(file, file.text, fmt::format("the file has no line with {}", what));
}

bool starts_a_number(std::string_view word) {
  return is_all(word.substr(0, 1), "0123456789+-.") || word.starts_with(minus_sign);
}

/// Unlike a date, a time or a name such as 6-31G.
bool is_a_number(std::string_view word) {
  if (word.starts_with(minus_sign)) word.remove_prefix(minus_sign.size());
  if (word.starts_with('+')) word.remove_prefix(1);
  double value = 0;
  return !word.empty() && (std::from_chars(word.begin(), word.end(), value).ptr == word.end() ||
                           (starts_a_number(word) && word.ends_with('j')));
}

bool starts_a_pauli(std::string_view word) {
  return is_nearly_all(word, pauli_letters) ||
         (is_all(word.substr(0, 1), pauli_letters) && is_all(word.substr(1, 1), digits));
}

/// A real number, which Python may have written as a complex one.
double read_coefficient(const SourceText& file, std::string_view word) {
  const bool negated = word.starts_with(minus_sign) && word != minus_sign;
  if (negated) word.remove_prefix(minus_sign.size());
  const auto number_at = [&](const char* at, double& value) {
    const auto [end, error] = std::from_chars(at + (*at == '+' ? 1 : 0), word.end(), value);
    if (error != std::errc{} || !std::isfinite(value))
      refuse_at(file, word, "this is not a coefficient");
    return end;
  };
  double real = 0;
  double imaginary = 0;
  const char* end = number_at(word.begin(), real);
  if (word.ends_with('j')) {
    if (end + 1 == word.end()) std::swap(real, imaginary);
    end = (end + 1 == word.end() ? end : number_at(end, imaginary)) + 1;
  }
  if (end != word.end()) refuse_at(file, word, "this is not a coefficient");
  return real_coefficient(file, word, {negated ? -real : real, imaginary});
}

/// Whether the number is as in `ZZ,(1.25)`, and not as in Python's or PennyLane's terms.
bool is_accountants_negative(std::string_view line, std::string_view number) {
  const auto at = static_cast<std::size_t>(number.data() - line.data());
  return at > 0 && line.find('(') == at - 1 && line.substr(at + number.size()).starts_with(')') &&
         is_all(number.substr(0, 1), digits) && !number.ends_with('j') &&
         line.find_first_of("[*") == std::string_view::npos;
}

Term read_term(const SourceText& file, std::string_view line, Words words, PauliProduct& product) {
  const std::string_view start = words[0];
  if (words.size() > 1 && words.back() == "+") words.pop_back();
  const double sign = words[0] == "-" || words[0] == minus_sign ? -1 : 1;
  if (words.size() > 1 && (sign < 0 || words[0] == "+")) words.erase(words.begin());
  const auto number = std::find_if(words.begin(), words.end(), starts_a_number);
  if (number == words.end()) refuse_at(file, start, "expected a coefficient and a Pauli string");
  const auto second = std::find_if(number + 1, words.end(), starts_a_number);
  if (second != words.end()) {
    refuse_at(file, *second,
              *number->end() == ',' && second->begin() == number->end() + 1
                  ? "a line has one coefficient; write a decimal point, not a comma"
                  : "a line has one coefficient");
  }
  if (is_accountants_negative(line, *number)) {
    refuse_at(file, *number,
              "a spreadsheet may mean a negative number by these brackets; write a sign, or leave "
              "them out");
  }
  const double coefficient = sign * read_coefficient(file, *number);
  words.erase(number);
  if (words.empty() && line.find("[]") == std::string_view::npos) {
    refuse_at(file, start,
              "a number alone may be a count or a constant; for a constant, write I after it");
  }
  product.restart();
  Term term = product.read(words);
  term.coefficient *= coefficient;
  return term;
}

BitString read_bit_string(const SourceText& file, std::span<const std::string_view> words,
                          const std::vector<int>& wire_of) {
  BitString string{{}, 0};
  for (const std::string_view word : words) {
    if (!is_all(word, "01"))
      refuse_at(file, word.substr(word.find_first_not_of("01")), "expected 0 or 1");
    string.bits += word;
  }
  if (string.bits.size() != wire_of.size()) {
    refuse_at(file, words[0],
              fmt::format("this line has {} bits, but the circuit has {} qubits",
                          string.bits.size(), wire_of.size()));
  }
  for (std::size_t qubit = 0; qubit < wire_of.size() && string.index; ++qubit) {
    if (string.bits[wire_of.size() - 1 - qubit] == '0') continue;
    wire_of[qubit] == Survey::no_wire ? string.index.reset()
                                      : void(*string.index |= bit(wire_of[qubit]));
  }
  return string;
}

}  // namespace

std::uint64_t most_entries(const SourceText& file) {
  const auto count = [&](char c) {
    return static_cast<std::uint64_t>(std::count(file.text.begin(), file.text.end(), c));
  };
  const std::uint64_t lines = 1 + std::max(count('\n'), count('\r'));
  if (is_printed_operator(file.text))
    return 2 * (lines + std::max(count(','), count('+') + count('-')));
  return lines + (file.text.find('[') == std::string::npos ? 0 : (count('\'') + count('"')) / 2);
}

Term read_pauli(const SourceText& text, const Survey& survey) {
  const Words words = words_of(text, text.text);
  if (words.empty()) refuse_at(text, text.text, "the Pauli string is empty");
  return PauliProduct(text, survey).read(words);
}

std::vector<Term> read_observable(const SourceText& file, const Survey& survey) {
  if (is_printed_operator(file.text)) return read_printed_operator(file, survey);
  std::vector<Term> terms;
  PauliProduct product(file, survey);
  const auto may_be_entry = [](const Words& words) {
    return starts_a_number(words[0]) || std::any_of(words.begin(), words.end(), is_a_number) ||
           std::any_of(words.begin(), words.end(), starts_a_pauli);
  };
  for_each_entry(file, "a coefficient and a Pauli string", may_be_entry,
                 [&](std::string_view line, const Words& words) {
                   terms.push_back(read_term(file, line, words, product));
                 });
  return terms;
}

void BitStrings::add(const SourceText& source, std::span<const std::string_view> words) {
  BitString string = read_bit_string(source, words, survey_.wire_of);
  if (seen_.insert(string.bits).second) strings.push_back(std::move(string));
}

void BitStrings::read_one(const SourceText& text) {
  const Words words = words_of(text, text.text);
  if (words.empty()) refuse_at(text, text.text, "the string of bits is empty");
  add(text, words);
}

void BitStrings::read_lines(const SourceText& file) {
  const auto may_be_entry = [&](const Words& words) {
    const auto is_string = [&](std::string_view word) {
      return word.size() == survey_.wire_of.size() && is_nearly_all(word, "01OoIl");
    };
    const auto is_bit = [](char c) { return c == '0' || c == '1'; };
    return is_all(words[0].substr(0, 1), digits) ||
           std::any_of(words.begin(), words.end(), is_string) ||
           2 * std::count_if(words[0].begin(), words[0].end(), is_bit) >= std::ssize(words[0]);
  };
  for_each_entry(file, "a string of bits", may_be_entry,
                 [&](std::string_view line, const Words& words) {
                   if (!line.starts_with("['") && !line.starts_with("[\"")) return add(file, words);
                   for (const std::string_view& word : words) add(file, {&word, 1});
                 });
}

}  // namespace outcore::quantum
