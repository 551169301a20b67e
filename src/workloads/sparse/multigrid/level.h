#pragma once

#include "workloads/sparse/multigrid/coarsest.h"
#include "workloads/sparse/multigrid/smoother.h"

namespace outcore::sparse {

/// A matrix that takes vectors from one level to another.
struct Transfer {
  Transfer(Runtime& runtime, SparseMatrix pieces, const VectorKind& kind)
      : matrix(std::move(pieces)),
        multiplier(runtime, matrix, kind.needs,
                   bytes_of(kind.scalar) * matrix.blocking.tile.cols * kind.panel->width) {}
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;

  SparseMatrix matrix;
  Multiplier multiplier;
};

struct Level {
  enum : ScalarId { minus_one = 2, weight, end_of_scalars };

  /// It uses `given`, unless it has a matrix of its own.
  Level(Runtime& runtime, const SparseMatrix& given, std::optional<SparseMatrix> own_matrix,
        const VectorKind& kind)
      : own(std::move(own_matrix)),
        matrix(own ? *own : given),
        space(runtime, matrix, kind, end_of_scalars) {}

  std::optional<SparseMatrix> own;
  const SparseMatrix& matrix;
  Space space;
  /// On the finest level, these two stand for the caller's vectors.
  VectorId b = space.vector();
  VectorId x = space.vector();
  VectorId spare = space.vector();
  VectorId inverse_diagonal = space.adopt(space.declare(1));

  /// Only the last level has factors, and it has none if it is too large.
  std::optional<CoarsestFactors> factors;
  /// From the next level, and to it. The last has neither.
  std::optional<Transfer> prolongator;
  std::optional<Transfer> restrictor;
  bool visits_next_twice = false;
};

}  // namespace outcore::sparse
