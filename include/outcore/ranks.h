/// For a program that runs under `mpirun` or `srun`.
#pragma once

#include <exception>

namespace outcore {

/// This process's number among those that were started together; 0 with no launcher, or with
/// `OUTCORE_ALONE=1` in the environment.
int this_rank();
int count_ranks();
/// For the program's outermost handler. It ends the other ranks' work, and returns the failure that
/// came first on any of them.
std::exception_ptr share_failure(const std::exception_ptr& failure);

}  // namespace outcore
