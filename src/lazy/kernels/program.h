/// Fused element-wise work and the first level of reductions, for one tile. It is interpreted over
/// strips that fit the cache, and knows nothing of expressions, blocks or tasks.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "outcore/cuts.h"
#include "outcore/lazy_functions.h"
#include "outcore/scalar.h"

namespace outcore::lazy {

/// The types to which a function's operands are cast, and that of its result.
struct Signature {
  std::vector<Scalar> operands;
  Scalar result;
};
/// Throws an `Error` that names the function if it does not take such operands.
Signature signature_of(Function function, std::span<const Scalar> operands);
/// As NumPy's `promote_types`.
Scalar promote(Scalar a, Scalar b);

/// One element for each position of a program's space.
struct Value {
  enum class Kind : std::uint8_t { input, constant, position, cast, function };

  Kind kind;
  Scalar scalar;
  Function function = {};
  /// Earlier values, which have the types of the signature. Of an input, the first is its number.
  std::array<int, 3> operands = {-1, -1, -1};
  std::array<std::byte, 16> constant = {};
  /// A position is the `int64` `offset` plus the sum of `weights[a] * position[a]`.
  Index offset = 0;
  std::vector<Index> weights = {};
};

/// A reduction keeps a state for each element of its result. The states of a tile lie together, in
/// a layout that only the kernels know.
struct Reducer {
  Reduction reduction;
  Scalar scalar;           ///< Of the elements that are reduced.
  std::uint64_t axes = 0;  ///< Bit `a` is set if it runs along axis `a`.
  bool skips_nan = false;
  double correction = 0;
  Index groups = 0;  ///< It is zero without labels. See `ReduceOptions`.
  /// How many elements lie along `axes`, or zero if that is not given. With it, most means keep no
  /// count in their states.
  Index length = 0;
  auto operator<=>(const Reducer&) const = default;

  bool runs_along(std::size_t axis) const { return (axes >> axis & 1U) != 0; }
  Scalar result_scalar() const;
  /// Of one state.
  Index state_bytes() const;
  /// Makes `count` states that have seen no element.
  void start(std::byte* states, Index count) const;
  /// Adds what `others` have seen. They may have seen earlier elements as well as later ones.
  void merge(std::byte* states, const std::byte* others, Index count) const;
  /// Writes the results in C order: the groups, if any, and then the tile's other axes.
  void finish(const std::byte* states, std::byte* results, Index count) const;
};

/// A value that is stored, or reduced.
struct Outcome {
  int value;
  std::optional<Reducer> reducer = {};
  int labels = -1;  ///< An `int64` value, if the reducer has groups.
};

/// The elements of a tile: the first of them, and the bytes from one to the next along each axis.
/// An input's strides may be zero or negative. The states of a reduction have none.
struct Strided {
  std::byte* data = nullptr;
  std::vector<Index> strides = {};
};

class Program {
 public:
  /// `shape` is that of the whole space. Making a short program takes a few microseconds.
  Program(const std::vector<Index>& shape, const std::vector<Value>& values,
          std::vector<Outcome> outcomes);

  /// What `run` needs for a tile of any size. It is aligned to 64 bytes.
  Index workspace_bytes() const;
  /// For each position, as the flops of `Arithmetic::vector` that take the same time.
  double flops() const;

  /// Works on `tile`, which is not empty. `outputs[n]` belongs to the nth outcome, and its states
  /// have been started. No output overlaps an input. Any threads may call it at once, and it
  /// allocates nothing large.
  void run(const ArrayPart& tile, std::span<const Strided> inputs, std::span<const Strided> outputs,
           std::span<std::byte> workspace) const;

  struct Compiled;
  const Compiled& compiled() const { return *compiled_; }

 private:
  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace outcore::lazy
