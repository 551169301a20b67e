/// Linear systems in files, dense or sparse.
#pragma once

#include <complex>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>

#include "outcore/workload.h"

namespace outcore {

/// `automatic` iterates on a sparse file of an order above 20,000, and is otherwise direct.
enum class Method { automatic, cholesky, lu, cg, bicgstab, gmres };

enum class Preconditioner {
  none,
  jacobi,
  ilu,  ///< Incomplete factors, with no fill, of blocks along the diagonal.
};

struct IterationOptions {
  Preconditioner preconditioner = Preconditioner::jacobi;
  /// For ‖b − Ax‖₂ / ‖b‖₂, both as it is and with scaled rows. By default 1e-8. In single precision
  /// it is 3e-4, and the method goes on to 1e-5 as far as rounding lets it.
  std::optional<double> tolerance = {};
  /// By default ten times the order, and from 1,000 to 100,000.
  std::optional<Index> max_iterations = {};
  Index restart = 30;  ///< Of GMRES.
  /// The first guess, with the shape of B. By default zeros.
  std::optional<Input> x0 = {};
  /// No convergence is then a warning, and the last iterate the result.
  bool keep_unconverged = false;
  IterationLog log = {};
};

struct SolveOptions {
  /// The right-hand sides. Without them b = A·1, and the solution is all ones.
  std::optional<Input> b = {};
  std::optional<Output> output = {};
  Method method = Method::automatic;
  RunOptions run = {};
  IterationOptions iteration = {};
};

/// A dry run fills only `run` and `method`. It predicts one iteration of an iterative method.
struct SolveResult {
  RunReport run;
  Method method = Method::lu;
  /// ‖b − Ax‖∞ / (‖A‖∞‖x‖∞ + ‖b‖∞) for the worst column, in double precision against the input.
  double backward_error = 0;
  /// This and the next two come from a direct method.
  double log_abs_det = 0;
  std::complex<double> det_sign = 1;
  /// An estimate of 1 / (‖A‖₁‖A⁻¹‖₁).
  double rcond = 0;
  /// From an iterative method, for the worst column. The residual is the true ‖b − Ax‖₂ / ‖b‖₂.
  Index iterations = 0;
  double residual = 0;
  /// Whether the scaled residual is within the tolerance. The other is then too, unless rounding in
  /// the largest rows keeps it above.
  bool converged = true;
  /// The residual with each row divided by its size. It is the same where the rows are alike.
  double scaled_residual = 0;
  double tolerance = 0;
};

/// Solves A·X = B. Throws `SolveError` if no digit of X could be trusted.
SolveResult solve(Runtime& runtime, const Input& a, const SolveOptions& options = {});

/// A matrix in its factors, which lie on its runtime's scratch between the calls.
class Factors {
 public:
  /// `method` is `automatic`, `cholesky` or `lu`.
  Factors(Runtime& runtime, const Input& a, Method method = Method::automatic,
          const RunOptions& options = {});

  /// That of solving for a random vector, by which the factors were checked.
  const SolveResult& result() const { return result_; }
  /// Writes A⁻¹·B, in the factors' type. It makes two passes over them, and none over A. Factors
  /// that needed scaling or refinement keep a copy of A, and refine each solution with it.
  void solve(const Input& b, const Output& output);

 private:
  Runtime runtime_;
  std::filesystem::path name_;
  SolveResult result_;
  std::function<void(Runtime&, const MatrixFile&, const Output&)> solve_;
};

}  // namespace outcore
