/// Pauli strings and strings of bits, as users write them.
#pragma once

#include "workloads/quantum/pauli_product.h"

namespace outcore::quantum {

/// Bounds the entries of either kind of file. A printed operator's terms count twice, since they
/// take more memory to read.
std::uint64_t most_entries(const workload::Source& file);

/// A letter for each qubit, or letters with qubits' numbers.
Term read_pauli(const workload::Source& text, const Survey& survey);

/// A coefficient and a Pauli string on each line, or a printed operator.
std::vector<Term> read_observable(const workload::Source& file, const Survey& survey);

struct BitString {
  std::string bits;
  std::optional<Mask> index;  ///< None where a qubit that no gate touches is 1.
};

/// One on each line, or a Python list of them. Repeats are left out.
std::vector<BitString> read_bit_strings(const workload::Source& file, const Survey& survey);

}  // namespace outcore::quantum
