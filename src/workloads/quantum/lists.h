/// Pauli strings and strings of bits, as users write them.
#pragma once

#include "workloads/quantum/readout/questions.h"
#include "workloads/quantum/survey.h"

namespace outcore::quantum {

struct Term {
  double coefficient = 1;  ///< Zero where it flips a qubit that no gate touches.
  Pauli pauli;
};

/// A letter for each qubit, or letters with qubits' numbers.
Term read_pauli(const workload::Source& text, const Survey& survey);

/// A coefficient and a Pauli string on each line.
std::vector<Term> read_observable(Runtime& runtime, const workload::Source& file,
                                  const Survey& survey);

struct BitString {
  std::string bits;
  std::optional<Mask> index;  ///< None where a qubit that no gate touches is 1.
};

/// One on each line. Repeats are left out.
std::vector<BitString> read_bit_strings(Runtime& runtime, const workload::Source& file,
                                        const Survey& survey);

}  // namespace outcore::quantum
