/// Algebraic multigrid by smoothed aggregation (Vaněk, Mandel and Brezina, Computing 56, 1996).
///
/// The levels are made for a real matrix with a positive diagonal: see `slabs_of`. For a Hermitian
/// matrix, a cycle is a fixed positive definite operator, as CG and MINRES need.
#pragma once

#include <memory>

#include "outcore/solve.h"
#include "workloads/sparse/krylov/definite_diagonal.h"
#include "workloads/sparse/krylov/space.h"

namespace outcore::sparse {

struct Level;

class Multigrid {
 public:
  struct Knowledge {
    std::optional<MatrixFile> modes;
    /// Unless the real parts on the matrix's diagonal are all positive.
    std::optional<DefiniteDiagonal> diagonal;
    bool is_hermitian;
  };

  /// Runs the graphs of the set-up. The matrix must outlive the result, and stay as it is.
  static std::unique_ptr<Multigrid> build(Runtime& runtime, const SparseMatrix& matrix,
                                          const VectorKind& kind, const Knowledge& knowledge);
  /// For a dry run: levels of the sizes that are usual in three dimensions.
  static std::unique_ptr<Multigrid> imagine(Runtime& runtime, const SparseMatrix& matrix,
                                            const VectorKind& kind);
  /// Adds what the set-up and the cycles of an iteration need, for a matrix with so many `entries`.
  static void add_needs(Requirements& wanted, const Blocking& blocking, std::uint64_t entries,
                        std::uint64_t cycles, const std::optional<MatrixFile>& modes);

  Multigrid(Runtime& runtime, const VectorKind& kind);
  ~Multigrid();
  Multigrid(const Multigrid&) = delete;
  Multigrid& operator=(const Multigrid&) = delete;

  /// Adds the tasks for to ≈ A⁻¹ · from. It first calls `before(strip)`, which sets that strip of
  /// `from`.
  void record_cycle(Graph& graph, const Vector& from, const Vector& to,
                    const std::function<void(Index)>& before);

  /// It has no time yet.
  MultigridReport report() const;
  /// Of the blocks of the matrices that it adds.
  std::uint64_t matrix_bytes() const;
  std::uint64_t heap_bytes() const;

 private:
  friend class Coarsener;

  /// x ≈ A⁻¹·b on a level. It starts from zero, unless it `improves` x.
  void visit(Graph& graph, std::size_t number, bool improves,
             const std::function<void(Index)>& before);

  Runtime& runtime_;
  VectorKind kind_;
  std::vector<std::unique_ptr<Level>> levels_;
};

}  // namespace outcore::sparse
