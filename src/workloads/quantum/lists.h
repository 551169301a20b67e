/// Pauli strings and strings of bits, as users write them.
#pragma once

#include <set>

#include "workloads/quantum/pauli_product.h"

namespace outcore::quantum {

/// Bounds the entries of either kind of file. A printed operator's terms count twice, since they
/// take more memory to read.
std::uint64_t most_entries(const workload::SourceText& file);

/// A letter for each qubit, or letters with qubits' numbers.
Term read_pauli(const workload::SourceText& text, const Survey& survey);

/// A coefficient and a Pauli string on each line, or a printed operator.
std::vector<Term> read_observable(const workload::SourceText& file, const Survey& survey);

struct BitString {
  std::string bits;
  std::optional<Mask> index;  ///< None where a qubit that no gate touches is 1.
};

/// Collects strings of bits, and leaves out repeats.
class BitStrings {
 public:
  explicit BitStrings(const Survey& survey) : survey_(survey) {}

  /// The file has one on each line, or a Python list of them.
  void read_lines(const workload::SourceText& file);
  void read_one(const workload::SourceText& text);

  std::vector<BitString> strings;

 private:
  void add(const workload::SourceText& source, std::span<const std::string_view> words);

  const Survey& survey_;
  std::set<std::string> seen_;
};

}  // namespace outcore::quantum
