#pragma once

#include "shuffle/chains.h"
#include "shuffle/id_dictionary.h"
#include "shuffle/lanes.h"

namespace outcore {

/// Keeps an edge list as it was parsed, until all its ids are known and can be numbered.
class EdgeBuffer {
 public:
  using Sink = std::function<void(int lane, const Entries&)>;

  EdgeBuffer(ChunkStore& store, int width) : store_(store), width_(width) {}

  /// `produce` passes all edges to its sink, from the lanes.
  void fill(const SortLanes& lanes, const std::function<void(const Sink&)>& produce);
  const IdCensus& census() const { return census_; }
  /// Leaves nothing in the store's memory.
  void spill(const SortLanes& lanes);

  /// In these, each lane's memory holds a chunk.
  void collect(const SortLanes& lanes, IdDictionary& dictionary) const;
  /// Yields the edges with their ids numbered, and frees them.
  void drain(const SortLanes& lanes, const IdDictionary& dictionary, const Sink& sink) const;

 private:
  void visit(const SortLanes& lanes, Afterwards afterwards, const Sink& visitor) const;
  std::vector<Chain> store(const SortLanes& lanes, std::uint64_t offset,
                           const std::function<void(const Sink&)>& produce);

  ChunkStore& store_;
  int width_;
  IdCensus census_;
  std::vector<Chain> chains_;
};

}  // namespace outcore
