/// Linear systems in files, dense or sparse.
#pragma once

#include <complex>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "outcore/workload.h"

namespace outcore {

enum class Method {
  automatic,  ///< Chooses among the others by their predicted costs.
  cholesky,
  lu,
  ldlt,    ///< Dense factors of a symmetric or Hermitian matrix that need not be definite.
  sparse,  ///< Sparse factors: Cholesky, LDLᵀ or LU, whichever suits the matrix.
  cg,
  bicgstab,
  gmres,
  minres,
};

enum class Preconditioner {
  none,
  jacobi,
  ilu,        ///< Incomplete factors, with no fill, of blocks along the diagonal.
  amg,        ///< Algebraic multigrid by aggregation.
  automatic,  ///< `jacobi`, unless `Method::automatic` expects `amg` to be faster.
};

/// How dense LU picks its pivots.
enum class Pivoting {
  automatic,   ///< `tournament` from four ranks on, unless the tile is given. Otherwise `partial`.
  partial,     ///< As LAPACK does. One task factors a whole column of tiles.
  tournament,  ///< The tiles of a column put up rows in rounds, so that ranks share the work.
};

struct IterationOptions {
  Preconditioner preconditioner = Preconditioner::automatic;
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
  /// For `amg`: vectors that A maps nearly to zero, such as rigid-body modes, as the columns of a
  /// matrix with A's rows. By default one vector of ones.
  std::optional<Input> modes = {};
};

/// The ordering and the fronts of one sparse matrix.
struct SparseAnalysis;

struct SolveOptions {
  /// The right-hand sides. Without them b = A·1, and the solution is all ones.
  std::optional<Input> b = {};
  std::optional<Output> output = {};
  Method method = Method::automatic;
  RunOptions run = {};
  IterationOptions iteration = {};
  /// From an earlier result with the same A, B and tile. A dry run of `Method::sparse` then need
  /// not analyse A again, as each budget of a sweep would.
  std::shared_ptr<const SparseAnalysis> analysis = {};
  /// Factors a dense matrix in single precision, and refines the solution to double precision.
  bool mixed_precision = false;
  Pivoting pivoting = Pivoting::automatic;
};

/// These mean what they do in `SolveOptions`. The method does not iterate.
struct FactorOptions {
  Method method = Method::automatic;
  RunOptions run = {};
  bool mixed_precision = false;
  Pivoting pivoting = Pivoting::automatic;
};

/// What sparse factors add to a result. A dry run fills it too.
struct SparseFactorReport {
  Method factorization = Method::lu;  ///< `cholesky`, `ldlt` or `lu`.
  std::string ordering;
  std::uint64_t entries = 0;  ///< In the factors.
  std::uint64_t bytes = 0;
  double flops = 0;
  Index fronts = 0;
  Index largest_front = 0;     ///< Its order.
  Index perturbed_pivots = 0;  ///< Those that were too small, and were replaced.
  double analysis_seconds = 0;
  std::shared_ptr<const SparseAnalysis> analysis = {};
};

/// What the preconditioner `amg` adds to a result.
struct MultigridReport {
  Index levels = 0;
  double operator_complexity = 0;  ///< The entries on all levels for each entry of A.
  double setup_seconds = 0;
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
  Preconditioner preconditioner = Preconditioner::none;  ///< The one that the iteration used.
  /// Why `Method::automatic` took this method for a sparse matrix. It is otherwise empty.
  std::string reason = {};
  /// The largest |b − Ax|ᵢ / (|A||x| + |b|)ᵢ, if the method has measured it.
  std::optional<double> componentwise_error = {};
  Index refinements = 0;         ///< The steps that improved a direct method's solution.
  bool mixed_precision = false;  ///< Whether factors in single precision gave the solution.
  std::optional<SparseFactorReport> sparse_factors = {};
  std::optional<MultigridReport> multigrid = {};
  Pivoting pivoting = Pivoting::automatic;  ///< That of dense LU. It stays `automatic` otherwise.
  std::uint64_t factor_file_bytes = 0;      ///< Of the factor file that was written or read.
};

/// Solves A·X = B. Throws `SolveError` if no digit of X could be trusted. A factor file may stand
/// for A.
SolveResult solve(Runtime& runtime, const Input& a, const SolveOptions& options = {});

/// Writes a factor file, with which any later process can solve. The result is that of solving for
/// a random vector, by which the factors were checked.
SolveResult factor(Runtime& runtime, const Input& a, const std::filesystem::path& file,
                   const FactorOptions& options = {});

/// A matrix in its factors, which lie on its runtime's scratch between the calls. If `a` is a
/// factor file, they stay in that.
class Factors {
 public:
  Factors(Runtime& runtime, const Input& a, const FactorOptions& options);
  Factors(Runtime& runtime, const Input& a, Method method = Method::automatic,
          const RunOptions& options = {})
      : Factors(runtime, a, FactorOptions{method, options}) {}

  /// That of solving for a random vector, by which the factors were checked.
  const SolveResult& result() const { return result_; }
  /// Writes A⁻¹·B, in the type of `result`. It makes two passes over the factors, and none over A.
  /// Factors that need refinement keep a copy of A, and refine each solution with it.
  void solve(const Input& b, const Output& output);

 private:
  Runtime runtime_;
  SolveResult result_;
  std::function<void(Runtime&, const MatrixFile&, const Output&)> solve_;
};

}  // namespace outcore
