/// The steps of a breadth-first search, on whichever pieces a task holds.
///
/// A level is found top-down, from the edges of the frontier, or bottom-up, where each vertex that
/// is left looks for one visited neighbour (Beamer, Asanović and Patterson, SC 2012). Bottom-up
/// needs the edges that enter a vertex, which are at hand only in an undirected graph.
#pragma once

#include "workloads/sparse/graphs/frontier.h"

namespace outcore::sparse {

/// The head of the search's block. Its arrays follow.
struct SearchState {
  enum class Step : std::uint8_t { top_down_from_queue, top_down_from_bitmap, bottom_up };

  std::int32_t level;  ///< Of the frontier, which is [begin, end) of the queue.
  Vertex begin;
  Vertex end;
  Vertex tail;  ///< Where the next level has come to.
  std::uint64_t frontier_edges;
  std::uint64_t found_edges;  ///< Those that leave the next level.
  std::uint64_t edges_left;
  Step step;

  bool is_over() const { return begin == end; }
};

class Search {
 public:
  static Index bytes_for(Index vertices) { return 64 + 16 * words_for(vertices) + 4 * vertices; }

  Search(const SparseMatrix& matrix, bool undirected, std::byte* block, Level* levels,
         const Vertex* degrees);

  const SearchState& state() const { return state_; }
  void start(Workers& workers, Vertex source);

  /// Adds to the next level what these pieces show. Their numbers rise.
  void expand(Workers& workers, std::span<const Index> numbers, Views<const std::byte> blocks);
  /// Makes the next level the frontier, and chooses the next step.
  void advance();
  /// Calls `visit` with the number of each piece that the next expansion needs, perhaps repeatedly.
  void for_each_needed(const std::function<void(Index)>& visit) const;

 private:
  class QueueBuffer;

  static Index words_for(Index vertices) { return vertices / 64 + 1; }
  /// The vertices of a word that this level looks at, within the rows from `begin` to `end`.
  std::uint64_t active(Index word, Index begin, Index end) const;
  void top_down_step(Workers& workers, std::span<const Index> numbers,
                     Views<const std::byte> blocks);
  void expand_rows(const Piece& piece, const Edges& edges, Index begin, Index end);
  void claim_unvisited(std::span<const Vertex> others, QueueBuffer& buffer);

  const SparseMatrix& matrix_;
  bool undirected_;
  Index vertices_;
  SearchState& state_;
  std::uint64_t* visited_;
  /// Top-down, the frontier. Bottom-up, all that were visited before this level.
  std::uint64_t* marks_;
  Vertex* queue_;
  Level* levels_;
  const Vertex* degrees_;
};

}  // namespace outcore::sparse
