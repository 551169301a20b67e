/// The kinds of blocks and workspaces that the sparse factors use.
#pragma once

#include <algorithm>
#include <bit>
#include <complex>
#include <span>
#include <stdexcept>
#include <vector>

#include "outcore/array.h"
#include "outcore/graph.h"
#include "support/units.h"

namespace outcore::multifrontal {

/// The number of a row, of a column, or of a *position* in the order of elimination.
using Row = std::int32_t;
constexpr Row none = -1;

/// The factors are always in double precision.
#define OUTCORE_FOR_EACH_WIDE_SCALAR(X) X(double) X(std::complex<double>)

template <class Function>
auto with_wide_scalar(bool is_complex, const Function& function) {
  if (is_complex) return function(std::complex<double>{});
  return function(double{});
}

/// An array that is one block.
template <class T>
class List {
 public:
  List(Runtime& runtime, Index count)
      : matrix_(runtime.matrix<T>({1, std::max<Index>(count, 1)}, {1, std::max<Index>(count, 1)})) {
  }
  Block<T> block() const { return matrix_(0, 0); }

 private:
  Matrix<T> matrix_;
};

/// Blocks of unequal lengths. A kernel finds a block's length in `View::rows`.
template <class T>
class Ragged {
 public:
  Ragged(Runtime& runtime, std::vector<Index> lengths) {
    for (Index& length : lengths) length = std::max<Index>(length, 1);
    array_ = runtime.array(scalar_of<T>(), Cuts::of_lengths({std::move(lengths)}));
  }
  Block<T> operator[](Index number) const { return array_.block<T>(number); }
  const Array& array() const { return array_; }

 private:
  Array array_;
};

/// A `Ragged` array holds records as these.
using Word = std::int64_t;

template <class Record>
constexpr Index words_for(Index records) {
  static_assert(sizeof(Record) % sizeof(Word) == 0 && sizeof(Record) > sizeof(Word));
  return records * static_cast<Index>(sizeof(Record) / sizeof(Word));
}

template <class Record, class Element>
std::span<Record> records_in(View<Element> block) {
  return {reinterpret_cast<Record*>(block.data), block.rows * sizeof(Word) / sizeof(Record)};
}

/// Each size of workspace is an array in the plan, so sizes are rounded up to a few.
template <class T>
auto rounded_scratch(Index count) {
  const std::uint64_t least = std::max<std::uint64_t>(count, page_bytes / sizeof(T));
  return scratch<T>(static_cast<Index>(round_up(least, std::bit_floor(least) / 2)));
}

/// Cuts arrays from a task's workspace. What a copy has handed out is free again for the original.
class Pool {
 public:
  /// The workspace for arrays of that many bytes in all, with the gaps between them.
  static auto workspace(Index bytes) { return scratch<std::byte>(bytes + 1024); }

  explicit Pool(std::span<std::byte> memory) : left_(memory) {}

  template <class T>
  std::span<T> take(Index count) {
    const std::size_t bytes = round_up(count * sizeof(T), alignof(std::max_align_t));
    if (bytes > left_.size()) throw std::logic_error("a workspace of the analysis is too small");
    const std::span<T> taken(reinterpret_cast<T*>(left_.data()), count);
    left_ = left_.subspan(bytes);
    return taken;
  }
  template <class T>
  std::span<T> take(Index count, T value) {
    const std::span<T> taken = take<T>(count);
    std::ranges::fill(taken, value);
    return taken;
  }
  std::span<std::byte> rest() const { return left_; }

 private:
  std::span<std::byte> left_;
};

}  // namespace outcore::multifrontal
