#pragma once

#include "shuffle/chains.h"
#include "shuffle/id_dictionary.h"
#include "shuffle/sort_threads.h"

namespace outcore {

/// Keeps an edge list as it was parsed, until all its ids are known and can be numbered.
class EdgeBuffer {
 public:
  using Sink = std::function<void(int thread, const Entries&)>;

  EdgeBuffer(ChunkStore& store, int width) : store_(store), width_(width) {}

  /// `produce` passes all edges to its sink, from the threads.
  void fill(const SortThreads& threads, const std::function<void(const Sink&)>& produce);
  const IdCensus& census() const { return census_; }
  /// Leaves nothing in the store's memory.
  void spill(const SortThreads& threads);

  /// In these, each thread's memory holds a chunk.
  void collect(const SortThreads& threads, IdDictionary& dictionary) const;
  /// Yields the edges with their ids numbered, and frees them.
  void drain(const SortThreads& threads, const IdDictionary& dictionary, const Sink& sink) const;

 private:
  void visit(const SortThreads& threads, Afterwards afterwards, const Sink& visitor) const;
  std::vector<Chain> store(const SortThreads& threads, std::uint64_t offset,
                           const std::function<void(const Sink&)>& produce);

  ChunkStore& store_;
  int width_;
  IdCensus census_;
  std::vector<Chain> chains_;
};

}  // namespace outcore
