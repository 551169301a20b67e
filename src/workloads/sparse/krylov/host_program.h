#pragma once

#include <complex>

#include "outcore/kernel.h"
#include "workloads/sparse/krylov/program.h"

namespace outcore::sparse {

/// Runs a program on the CPU, for one column of a `Panel`. `sums` is empty if it takes none.
template <class T>
void run_program(const Program& program, Index column, View<const std::complex<double>> scalars,
                 Views<const T> read, Views<T> changed, Views<std::complex<double>> sums);

}  // namespace outcore::sparse
