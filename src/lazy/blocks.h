#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "outcore/array.h"

namespace outcore::lazy {

inline Index element_bytes(Scalar scalar) { return static_cast<Index>(bytes_of(scalar)); }

/// A shared handle on an array whose tasks are added when its blocks are first asked for. So blocks
/// that nothing wants are never computed, and each is computed just before its first use.
///
/// A block's elements lie together in C order. Its size is `cuts().part(number)`: the rows and the
/// columns of a kernel's view say nothing. Tasks may only read it.
class Blocks {
 public:
  /// Adds the tasks that compute a block, unless they are there, and returns that block.
  using Make = std::function<Block<std::byte>(Index number)>;

  Blocks(Scalar scalar, Cuts cuts, Make make);

  Scalar scalar() const { return state_->scalar; }
  const Cuts& cuts() const { return *state_->cuts; }
  /// For a kernel, which must not hold the `Blocks`.
  const std::shared_ptr<const Cuts>& shared_cuts() const { return state_->cuts; }
  /// Call it before the task that reads the block is begun. It calls `make` once for each block.
  Block<std::byte> operator[](Index number) const;
  /// Whether every block has been asked for.
  bool is_complete() const { return state_->made == cuts().blocks(); }

 private:
  struct State {
    Scalar scalar;
    std::shared_ptr<const Cuts> cuts;
    Make make;
    std::vector<detail::BlockRef> blocks = {};
    Index made = 0;
  };
  std::shared_ptr<State> state_;
};

}  // namespace outcore::lazy
