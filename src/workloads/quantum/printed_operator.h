/// Observables as Qiskit, OpenFermion, PennyLane, Cirq and pytket print them: Python's lists and
/// dictionaries of terms, and sums of products.
#pragma once

#include "workloads/quantum/pauli_product.h"

namespace outcore::quantum {

/// Whether the text is such an operator, and not a table with a term on each line.
bool is_printed_operator(std::string_view text);

std::vector<Term> read_printed_operator(const workload::SourceText& file, const Survey& survey);

}  // namespace outcore::quantum
