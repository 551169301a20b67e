#pragma once

#include <memory>

#include "outcore/solve.h"
#include "runtime/needs.h"
#include "workloads/sparse/krylov/space.h"
#include "workloads/sparse/krylov/survey.h"

namespace outcore::sparse {

/// The dense side of a system.
struct SystemFiles {
  Scalar scalar;
  Extent size;  ///< Of B and X.
  std::optional<MatrixFile> b;
  std::optional<MatrixFile> x0;
  std::optional<Output> output;

  /// Only to measure them.
  void record(Runtime& runtime, Graph& graph, Index tile) const;
};

struct Norms {
  double two = 0;
  double most = 0;
};

/// Of b, or of b − Ax.
struct RowNorms {
  Norms plain;
  Norms scaled;  ///< With each row divided by its size. Before `measure_rows` all sizes are 1.
};

/// A·X = B in blocks. Each call that takes no graph runs its own.
class System : public Space {
 public:
  static constexpr VectorId inverse_diagonal{1};

  static std::unique_ptr<System> create(Runtime& runtime, const SparseMatrix& matrix,
                                        const SystemFiles& files, const Needs& needs,
                                        std::size_t scalars);

  virtual Survey survey(bool tests_symmetry, bool counts_factors) = 0;
  /// Follows a survey that found the diagonal positive.
  virtual bool is_hermitian_when_scaled() = 0;
  /// Finds the rows' sizes: see `find_row_sizes`.
  virtual void measure_rows() = 0;
  /// Divides the rows of A by their sizes for good, and those of B and r from the next `load` on.
  virtual void divide_rows() = 0;
  /// Returns the factors' bytes. In a dry run they are only declared.
  virtual std::uint64_t factor(const Survey& survey, bool definite, bool dry_run) = 0;
  /// Sets B, and X to the first guess.
  virtual void load() = 0;
  /// Makes that column of X the vector `x`, and returns the norms of B's.
  virtual RowNorms select(Index column) = 0;
  /// Sets r, unless it is `none`, to `unit` times b − Ax, which is summed in double precision.
  /// Returns the norms of that difference, and of x.
  virtual std::pair<RowNorms, Norms> residual(VectorId r, double unit) = 0;
  /// Sets x to zero.
  virtual void clear_solution() = 0;
  virtual void save() = 0;

 protected:
  using Space::Space;
};

}  // namespace outcore::sparse
