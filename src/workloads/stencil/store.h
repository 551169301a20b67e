#pragma once

#include <map>

#include "outcore/graph.h"
#include "workloads/stencil/partition.h"

namespace outcore::stencil {

using Blocks = std::vector<Block<std::byte>>;

/// One copy of a variable, as the engine's blocks.
///
/// Those of one size are the tiles of one matrix, since stored checkpoints know them by their
/// places there. A copy that the engine loads, from chunks or from another array, is one `Array`
/// instead.
class Store {
 public:
  Store(Runtime& runtime, const Program& program, const Variable& variable,
        const Partition& partition, bool as_array);

  /// It has the variable's own shape, and refers to none unless the store was made `as_array`.
  const Array& array() const { return array_; }
  /// Appends them in the patch's order.
  void append_blocks(const Patch& patch, Blocks& blocks) const;
  void discard(Graph& graph) const;

 private:
  const Partition& partition_;
  Array array_;
  /// For each segment, how many of its length precede it; and for each length, how many there are.
  std::array<std::vector<Index>, axes> ordinals_;
  std::array<std::map<Index, Index>, axes> counts_;
  std::map<Cell, Matrix<std::byte>> by_size_;
};

/// So many blocks of `bytes`, in `rows` rows.
Matrix<std::byte> equal_blocks(Runtime& runtime, Index rows, Index columns, Index bytes);

}  // namespace outcore::stencil
