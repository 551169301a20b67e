/// The vertices that a search for shortest paths has yet to expand, the nearest first.
#pragma once

#include <bit>
#include <limits>

#include "workloads/sparse/graphs/job.h"

namespace outcore::sparse {

/// A vertex's *label* is the length of the shortest path to it that is known: a `Level`, which
/// counts edges, or a `double`.
using Level = std::uint32_t;

template <class Label>
constexpr Label unreached = std::is_same_v<Label, Level> ? std::numeric_limits<Label>::max()
                                                         : std::numeric_limits<Label>::infinity();

template <class T, class Label>
T as_distance(Label label) {
  return label == unreached<Label> ? unreached<T> : static_cast<T>(label);
}

/// A piece of a graph whose paths have such lengths.
template <class Label>
using EdgesFor = PieceView<std::conditional_t<std::is_same_v<Label, Level>, One, double>>;

/// Lowers the labels that the edges of a `row` lead to, and tells `note(vertex, its old label)`.
template <class Label, class Note>
void relax_row(const EdgesFor<Label>& edges, Index row, Label own, Label* labels,
               const Note& note) {
  const Vertex* heads = edges.indices();
  for (Index n = edges.offsets()[row], end = edges.offsets()[row + 1]; n < end; ++n) {
    Label label = own;
    if constexpr (std::is_same_v<Label, Level>) {
      label += 1;
    } else {
      label += edges.values[n];
    }
    if (label < labels[heads[n]]) note(heads[n], std::exchange(labels[heads[n]], label));
  }
}

/// First `push` the vertices to start from, and call `begin`. After that, push a vertex whenever
/// its label falls. `memory` is for so many different `vertices`.
template <class Label>
class Frontier;

/// A queue. The vertices to start from may be of any levels, and are merged into it.
template <>
class Frontier<Level> {
 public:
  static constexpr Index bytes_for(Index vertices) { return 8 * vertices + 8; }

  Frontier(const Level* labels, std::span<std::byte> memory)
      : labels_(labels), seed_(reinterpret_cast<Vertex*>(memory.data())), end_(seed_) {}

  void push(Vertex vertex) { *end_++ = vertex; }
  void begin() {
    std::sort(seed_, end_, [this](Vertex a, Vertex b) {
      return std::pair(labels_[a], a) < std::pair(labels_[b], b);
    });
    seeds_end_ = next_ = end_;
  }
  /// One of those to start from comes twice if its label has fallen.
  std::optional<Vertex> pop() {
    if (seed_ != seeds_end_ && (next_ == end_ || labels_[*seed_] <= labels_[*next_]))
      return *seed_++;
    return next_ != end_ ? std::optional(*next_++) : std::nullopt;
  }

 private:
  const Level* labels_;
  Vertex* seed_;
  Vertex* seeds_end_ = nullptr;
  Vertex* next_ = nullptr;
  Vertex* end_;
};

/// A heap with four children to a node. An entry whose vertex has since got a lower label stays
/// until it comes up, or until the heap is full.
template <>
class Frontier<double> {
 public:
  static constexpr Index bytes_for(Index vertices) { return 20 * vertices + 64; }

  Frontier(const double* labels, std::span<std::byte> memory)
      : labels_(labels),
        heap_(reinterpret_cast<Item*>(memory.data())),
        capacity_(memory.size() / sizeof(Item)) {}

  void push(Vertex vertex) {
    if (size_ == capacity_) drop_stale();
    sift_up(size_++, {key_of(vertex), vertex});
  }
  void begin() {}
  std::optional<Vertex> pop() {
    while (size_ > 0) {
      const Item top = heap_[0];
      remove_top();
      if (is_current(top)) return top.vertex;
    }
    return std::nullopt;
  }

 private:
  struct Item {
    std::uint64_t key;  ///< The bits of a label, which is not negative, so they sort alike.
    Vertex vertex;
  };

  std::uint64_t key_of(Vertex vertex) const {
    return std::bit_cast<std::uint64_t>(labels_[vertex]);
  }
  bool is_current(const Item& item) const { return item.key == key_of(item.vertex); }

  void sift_up(std::size_t place, Item item) {
    for (; place > 0 && item.key < heap_[(place - 1) / 4].key; place = (place - 1) / 4)
      heap_[place] = heap_[(place - 1) / 4];
    heap_[place] = item;
  }

  /// The hole sinks to the bottom, which takes no branch that could be mispredicted.
  void remove_top() {
    const std::size_t size = --size_;
    std::size_t hole = 0;
    for (std::size_t first = 1; first + 4 <= size; first = 4 * hole + 1) {
      const std::size_t left = first + (heap_[first + 1].key < heap_[first].key ? 1 : 0);
      const std::size_t right = first + (heap_[first + 3].key < heap_[first + 2].key ? 3 : 2);
      const std::size_t least = left + (right - left) * (heap_[right].key < heap_[left].key);
      heap_[hole] = heap_[least];
      hole = least;
    }
    if (std::size_t least = 4 * hole + 1; least < size) {
      for (std::size_t other = least + 1; other < size; ++other)
        least = heap_[other].key < heap_[least].key ? other : least;
      heap_[hole] = heap_[least];
      hole = least;
    }
    sift_up(hole, heap_[size]);
  }

  void drop_stale() {
    for (const Item item : std::span(heap_, std::exchange(size_, 0))) {
      if (is_current(item)) sift_up(size_++, item);
    }
  }

  const double* labels_;
  Item* heap_;
  std::size_t capacity_;
  std::size_t size_ = 0;
};

}  // namespace outcore::sparse
