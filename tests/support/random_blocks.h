/// Random task programs on the blocks of a runtime. Every element of a block holds its value.
#pragma once

#include "outcore/graph.h"
#include "runtime/needs.h"
#include "support/random_program.h"

namespace outcore::testing {

using Word = std::uint64_t;

/// Matrices of random sizes, with all their blocks in one list.
struct RandomBlocks {
  RandomBlocks(Runtime& runtime, Dice& dice, std::uint64_t most_matrices, Index most_tiles) {
    for (std::uint64_t count = dice.between(3, most_matrices); count > 0; --count) {
      const auto length = [&](Word most) { return static_cast<Index>(dice.between(1, most)); };
      const Extent tile = dice.one_in(4) ? Extent{1, 1} : Extent{100 + length(50), length(150)};
      const Matrix<Word>& matrix = matrices.emplace_back(runtime.matrix<Word>(
          {length(most_tiles * tile.rows), length(most_tiles * tile.cols)}, tile));
      for (Index j = 0; j < matrix.grid().cols; ++j) {
        for (const Block<Word>& block : matrix.column(j)) all.push_back(block);
      }
    }
  }

  /// Those that the operands name in that mode.
  std::vector<Block<Word>> named(const std::vector<Operand>& operands, Mode mode) const {
    std::vector<Block<Word>> blocks;
    for (const Operand& operand : operands) {
      if (operand.mode == mode) blocks.push_back(all[index(operand.block)]);
    }
    return blocks;
  }

  std::vector<Matrix<Word>> matrices;
  std::vector<Block<Word>> all;
};

/// A block whose elements differ gives a value that no task makes.
inline Word value_of_block(View<const Word> block) {
  const Word first = block.data[0];
  const auto differs = [first](Word word) { return word != first; };
  return std::any_of(block.data, block.data + block.rows * block.cols, differs) ? ~first : first;
}

/// `apply_task`, as a kernel.
inline void apply_to_blocks(Word task, const std::vector<Operand>& operands, Views<const Word> read,
                            Views<Word> updated, Views<Word> written) {
  std::vector<Word> values(operands.size());
  for (Index n = 0; n < read.size(); ++n) values[n] = value_of_block(read[n]);
  for (Index n = 0; n < updated.size(); ++n) values[read.size() + n] = value_of_block(updated[n]);
  apply_task(task, operands, [&](std::size_t i) -> Word& { return values[i]; });
  auto value = values.begin() + read.size();
  for (const Views<Word> changed : {updated, written}) {
    for (Index n = 0; n < changed.size(); ++n)
      std::fill_n(changed[n].data, changed[n].rows * changed[n].cols, *value++);
  }
}

/// Just enough for the largest task that can occur, whatever this machine's overheads are.
inline Needs needs_of_largest_task(const Options& options) {
  Runtime probe(options);
  return needs_of(probe, [](Graph& graph) {
    graph.task("largest", scratch<char>(1000 * kib)).cpu([](auto) {}).cuda([](Stream, auto) {});
  });
}

}  // namespace outcore::testing
