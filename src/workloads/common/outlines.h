/// What the command line and Python learn of a job before they run it.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "outcore/circuit.h"
#include "outcore/solve.h"
#include "outcore/stencil.h"

namespace outcore {

constexpr bool is_iterative(Method method) { return method >= Method::cg; }

/// Whether `solve` will take an iterative method.
inline bool will_iterate(Method method, const MatrixFile& a) {
  return is_iterative(method) ||
         (method == Method::automatic && a.is_sparse() && a.size().rows > 20'000);
}

/// Checks the circuit, and returns its amplitudes times its gates.
double count_amplitude_updates(Runtime& runtime, const std::filesystem::path& path,
                               const CircuitOptions& options);

struct StencilOutline {
  double cell_updates = 0;  ///< Cells times steps.
  std::vector<std::string> fields;
};

/// Checks the program, and plans nothing.
StencilOutline outline_stencil(Runtime& runtime, const std::filesystem::path& program,
                               const StencilOptions& options);

/// Whether this computer is not in the cache yet, and both the budget and the cache's folder allow
/// measuring it.
bool is_worth_measuring(const Options& options = {});

}  // namespace outcore
