/// Collects the letters of one Pauli string.
#pragma once

#include <span>
#include <string_view>

#include "workloads/quantum/readout/questions.h"
#include "workloads/quantum/survey.h"

namespace outcore::quantum {

inline constexpr std::string_view pauli_letters = "IXYZixyz";

struct Term {
  double coefficient = 1;  ///< Zero where it flips a qubit that no gate touches.
  Pauli pauli;
};

inline bool is_all(std::string_view word, std::string_view allowed) {
  return word.find_first_not_of(allowed) == std::string_view::npos;
}

/// Refuses at `part`, which is a view of the source's text, as all views here are.
[[noreturn]] inline void refuse_at(const workload::SourceText& source, std::string_view part,
                                   std::string_view cause) {
  source.refuse(static_cast<workload::Place>(part.data() - source.text.data()), cause);
}

/// Removes the first line from `rest`, and returns it without its comment. A spreadsheet's `#N/A`
/// is refused, since as a comment it would hide an entry.
std::string_view take_line(const workload::SourceText& source, std::string_view& rest);

/// Blanks, commas, brackets, quotes and the like separate words.
std::vector<std::string_view> words_of(const workload::SourceText& source, std::string_view line);

class PauliProduct {
 public:
  PauliProduct(const workload::SourceText& source, const Survey& survey)
      : source_(source), wire_of_(survey.wire_of), named_in_(wire_of_.size()) {}

  /// Starts the next string, in which any qubit may be named again.
  void restart() { ++string_; }
  /// Reads a letter for each qubit, or words such as `Z0` and `X1Y2`.
  Term read(std::span<const std::string_view> words);
  /// Multiplies `term` by a letter on the qubit that `number` gives.
  void add(Term& term, char letter, std::string_view number);

 private:
  void add(Term& term, char letter, std::size_t qubit, std::string_view at);

  const workload::SourceText& source_;
  const std::vector<int>& wire_of_;
  std::vector<std::uint32_t> named_in_;  ///< The last string that named each qubit.
  std::uint32_t string_ = 1;
};

/// The real part, where the imaginary one is no more than rounding.
double real_coefficient(const workload::SourceText& source, std::string_view at, Complex value);

}  // namespace outcore::quantum
