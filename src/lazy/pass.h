/// A pass runs one fused program over the tiles of a space, and stores or reduces its values.
#pragma once

#include <functional>
#include <optional>

#include "lazy/emitter.h"
#include "lazy/guarded_memory.h"
#include "lazy/node.h"

namespace outcore::lazy {

/// What a pass makes of one expression.
struct Product {
  Expression value;
  std::optional<Reducer> reducer = {};
  std::optional<Expression> labels = {};
  /// The program's memory, if the value is stored there and not in blocks.
  std::byte* memory = nullptr;
  /// Is given each block of a stored value, as soon as its task has been added.
  std::function<void(Index, Block<std::byte>)> take = {};
};

Product product_of_reduction(const Definition& reduction);

struct PassKernel;

struct PassInput {
  Scalar scalar;
  IndexMap indices;
  std::optional<Blocks> blocks = {};
  Elements elements = {};  ///< Where there are no blocks.
  const GuardedMemory* guard = nullptr;
};

class Pass : public std::enable_shared_from_this<Pass> {
 public:
  struct Setup {
    Cuts cuts;
    Shape hull = {};  ///< The tiles within such a box are added together.
    std::vector<PassInput> inputs = {};
    std::vector<Value> values = {};
    std::vector<Outcome> outcomes = {};  ///< One for each product.
    std::vector<Product> products = {};
  };

  Pass(Emitter& emitter, Setup setup);

  Blocks blocks_of(std::size_t product);
  void add_all_tasks();

 private:
  /// The blocks of one product.
  struct Output {
    Cuts cuts;
    Array array = {};  ///< It is declared when it is first written.
    std::vector<detail::BlockRef> blocks = {};
    /// A reduction has several states for each of its blocks, so that tiles run side by side.
    Array states = {};
    Index lanes = 0;  ///< Of each rank.
    std::vector<bool> is_started = {};
    std::vector<Index> tiles_seen = {};
  };

  /// What one tile does to a product.
  struct Turn {
    Index number = 0;             ///< Of the product's block.
    Block<std::byte> block = {};  ///< That block, or some states of it.
    bool is_first = false;        ///< To touch `block`.
    bool is_last = false;         ///< Of the tiles that the product's block waits for.
  };
  /// An input's boxes that lie in several of its blocks.
  struct Gathered {
    Array buffers = {};
    std::optional<ArrayPart> last_box = {};
    Index last_tile = 0;
  };

  Turn take_turn(std::size_t product, const Shape& position);
  Output output_for(const Product& product) const;
  Block<std::byte> declared_block(std::size_t product, Index number);
  void add_group(Index group);
  void add_tile(const ArrayPart& position);
  /// For a pass that only copies. It needs no task where the input's block is the tile.
  void add_copy(Index tile);
  Block<std::byte> block_of_input(std::size_t input, Index tile);
  void finish_reduction(std::size_t product, Index number);
  void hand_over(std::size_t product, Index number, Block<std::byte> block);

  Emitter& emitter_;
  std::vector<PassInput> inputs_;
  std::vector<Product> products_;
  std::shared_ptr<const PassKernel> kernel_;
  bool only_copies_;
  Shape hull_;   ///< In tiles.
  Cuts groups_;  ///< Of the grid of tiles: the hulls, and all of any axis that is reduced.
  std::vector<bool> is_added_;
  std::vector<Output> outputs_;
  std::vector<Gathered> gathered_;
  Index hulls_added_ = 0;
};

}  // namespace outcore::lazy
