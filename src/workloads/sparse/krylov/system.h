#pragma once

#include <memory>

#include "outcore/solve.h"
#include "runtime/needs.h"
#include "workloads/sparse/krylov/space.h"
#include "workloads/sparse/krylov/survey.h"
#include "workloads/sparse/multigrid/multigrid.h"

namespace outcore::sparse {

/// The dense side of a system.
struct SystemFiles {
  Scalar scalar;
  Extent size;  ///< Of B and X.
  std::optional<MatrixFile> b;
  std::optional<MatrixFile> x0;
  std::optional<Output> output;
  std::optional<MatrixFile> modes = {};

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
  static constexpr VectorId x{0};  ///< The columns of X that are selected.
  static constexpr VectorId inverse_diagonal{1};

  /// The matrix, the files and the panel must outlive it.
  static std::unique_ptr<System> create(Runtime& runtime, const SparseMatrix& matrix,
                                        const SystemFiles& files, const Needs& needs, Panel& panel,
                                        std::size_t scalars);

  void prepare(Graph& graph) const override;

  virtual Survey survey(bool tests_symmetry, bool counts_factors) = 0;
  /// Follows a survey that found the diagonal positive.
  virtual bool is_hermitian_when_scaled() = 0;
  /// Finds the rows' sizes: see `find_row_sizes`.
  virtual void measure_rows() = 0;
  /// A new vector with the inverses of those sizes.
  virtual VectorId inverse_sizes() = 0;
  /// Divides the rows of A by their sizes for good, and those of B and r from the next `load` on.
  virtual void divide_rows() = 0;
  /// Returns the factors' bytes. In a dry run they are only declared.
  virtual std::uint64_t factor(const Survey& survey, bool definite, bool dry_run) = 0;
  /// With the incomplete factors.
  virtual void substitute(Graph& graph, Index strip, VectorId from, VectorId to) = 0;
  /// Makes `inverse_diagonal` positive: see `DefiniteDiagonal`.
  virtual void make_diagonal_definite() = 0;
  /// Sets `multigrid`. In a dry run its levels are only imagined.
  virtual void coarsen(const Survey& survey, bool dry_run) = 0;
  /// Sets B, and X to the first guess.
  virtual void load() = 0;
  /// Makes that panel of X the vector `x`, with all its columns active. Returns the norms of B's.
  virtual std::vector<RowNorms> select(Index number) = 0;
  /// For each active column, sums b − Ax in double precision, and returns the norms of that and of
  /// x. Where the column's unit is not zero, r becomes the difference times that unit.
  virtual std::vector<std::pair<RowNorms, Norms>> residual(VectorId r,
                                                           std::span<const double> units) = 0;
  /// Sets the active columns of x to zero.
  virtual void clear_solution() = 0;
  /// This is the last call.
  virtual void save() = 0;

  Panel& panel;
  std::unique_ptr<Multigrid> multigrid;

 protected:
  System(Runtime& runtime, const SparseMatrix& matrix, Scalar scalar, const Needs& needs,
         Panel& columns, std::size_t scalars)
      : Space(runtime, matrix, {scalar, needs, &columns}, scalars), panel(columns) {}
};

}  // namespace outcore::sparse
