#include "workloads/stencil/store.h"

#include "support/scalars.h"

namespace outcore::stencil {

namespace {

Array array_for(Runtime& runtime, const Program& program, const Variable& variable,
                const Partition& partition) {
  std::vector<std::vector<Index>> lengths;
  if (variable.is_family) lengths.push_back({static_cast<Index>(variable.members)});
  for (std::size_t n = 0; n < program.dimensions; ++n) {
    std::vector<Index>& along = lengths.emplace_back();
    for (Index segment = 0; segment < partition.segments(program.axis(n)); ++segment)
      along.push_back(partition.stored_length(program.axis(n), segment));
  }
  return runtime.array(scalar_of(program.precision, false), Cuts::of_lengths(lengths));
}

}  // namespace

Store::Store(Runtime& runtime, const Program& program, const Variable& variable,
             const Partition& partition, bool as_array)
    : partition_(partition) {
  if (as_array) {
    array_ = array_for(runtime, program, variable, partition);
    return;
  }
  const Index cell_bytes = static_cast<Index>(variable.members) * program.element_bytes();
  for (std::size_t a = 0; a < axes; ++a) {
    for (Index segment = 0; segment < partition.segments(a); ++segment) {
      ordinals_[a].push_back(counts_[a][partition.stored_length(a, segment)]++);
    }
  }
  for (const auto& [planes, along_i] : counts_[0]) {
    for (const auto& [rows, along_j] : counts_[1]) {
      for (const auto& [columns, along_k] : counts_[2]) {
        by_size_.emplace(Cell{planes, rows, columns},
                         equal_blocks(runtime, along_i, along_j * along_k,
                                      planes * rows * columns * cell_bytes));
      }
    }
  }
}

void Store::append_blocks(const Patch& patch, Blocks& blocks) const {
  patch.for_each_segment([&](const Cell& segment) {
    if (array_) {
      const Cell grid{partition_.segments(0), partition_.segments(1), partition_.segments(2)};
      return blocks.push_back(array_.block(dot(segment, strides_of(grid, partition_.order()))));
    }
    const Cell size = partition_.stored_size(segment);
    blocks.push_back(by_size_.at(size)(
        ordinals_[0][segment[0]],
        ordinals_[1][segment[1]] * counts_[2].at(size[2]) + ordinals_[2][segment[2]]));
  });
}

void Store::discard(Graph& graph) const {
  if (array_) graph.discard(array_);
  for (const auto& entry : by_size_) graph.discard(entry.second);
}

Matrix<std::byte> equal_blocks(Runtime& runtime, Index rows, Index columns, Index bytes) {
  return runtime.matrix<std::byte>({rows, columns * bytes}, {1, std::max<Index>(bytes, 1)});
}

}  // namespace outcore::stencil
