#include "workloads/sparse/graphs/search.h"

#include <array>
#include <atomic>
#include <bit>

namespace outcore::sparse {
namespace {

using Step = SearchState::Step;

constexpr auto relaxed = std::memory_order_relaxed;
constexpr std::uint64_t bit_of(Index vertex) { return std::uint64_t{1} << vertex % 64; }
/// A level with fewer edges is over before another worker has woken.
constexpr std::uint64_t thin_edges = 1U << 15U;
static_assert(sizeof(SearchState) <= 64);

}  // namespace

/// Collects one thread's new vertices, and adds them to the queue a batch at a time.
class Search::QueueBuffer {
 public:
  explicit QueueBuffer(Search& search) : search_(search) {}
  ~QueueBuffer() { flush(); }
  QueueBuffer(const QueueBuffer&) = delete;
  QueueBuffer& operator=(const QueueBuffer&) = delete;

  void add(Vertex vertex) {
    found_[count_++] = vertex;
    if (count_ == found_.size()) flush();
  }

 private:
  void flush() {
    if (count_ == 0) return;
    SearchState& state = search_.state_;
    Vertex* place = search_.queue_ + std::atomic_ref(state.tail).fetch_add(count_, relaxed);
    const auto level = static_cast<Level>(state.level + 1);
    std::uint64_t edges = 0;
    for (const Vertex vertex : std::span(found_).first(std::exchange(count_, 0))) {
      *place++ = vertex;
      search_.levels_[vertex] = level;
      edges += search_.degrees_[vertex];
    }
    std::atomic_ref(state.found_edges).fetch_add(edges, relaxed);
  }

  Search& search_;
  std::array<Vertex, 1024> found_;
  Vertex count_ = 0;
};

Search::Search(const SparseMatrix& matrix, bool undirected, std::byte* block, Level* levels,
               const Vertex* degrees)
    : matrix_(matrix),
      undirected_(undirected),
      vertices_(matrix.blocking.size.rows),
      state_(*reinterpret_cast<SearchState*>(block)),
      visited_(reinterpret_cast<std::uint64_t*>(block + 64)),
      marks_(visited_ + words_for(vertices_)),
      queue_(reinterpret_cast<Vertex*>(marks_ + words_for(vertices_))),
      levels_(levels),
      degrees_(degrees) {}

void Search::start(Workers& workers, Vertex source) {
  constexpr Index stretch = 1 << 16;
  workers.parallel_for(vertices_ / stretch + 1, [&](Index part) {
    const Index end = std::min(vertices_, (part + 1) * stretch);
    std::fill(levels_ + part * stretch, levels_ + end, unreached<Level>);
    for (Index word = part * stretch / 64;
         word < std::min(words_for(end), (part + 1) * stretch / 64); ++word) {
      // No search can reach an isolated vertex, so none needs to look at it.
      std::uint64_t isolated = 0;
      for (Index vertex = 64 * word; undirected_ && vertex < std::min(end, 64 * word + 64);
           ++vertex) {
        isolated |= degrees_[vertex] == 0 ? bit_of(vertex) : 0;
      }
      visited_[word] = isolated;
    }
  });
  state_ = {-1, 0, 0, 0, 0, 0, matrix_.entries, Step::top_down_from_queue};
  visited_[source / 64] |= bit_of(source);
  QueueBuffer(*this).add(source);
  advance();
}

void Search::advance() {
  // The paper's thresholds.
  constexpr std::uint64_t alpha = 14;
  constexpr Index beta = 24;
  const Index before = state_.end - state_.begin;
  const Index count = state_.tail - state_.end;
  const std::uint64_t edges = state_.found_edges;
  const bool growing = count > before;
  const bool bottom_up =
      state_.step == Step::bottom_up
          ? growing || count > vertices_ / beta
          : growing && edges > state_.edges_left / alpha && Index(edges) > vertices_ / 64;
  const Step step = undirected_ && bottom_up ? Step::bottom_up
                    : count > vertices_ / 512 + 64 && edges >= thin_edges
                        ? Step::top_down_from_bitmap
                        : Step::top_down_from_queue;
  state_ = {state_.level + 1,          state_.end, state_.tail, state_.tail, edges, 0,
            state_.edges_left - edges, step};
  if (step == Step::bottom_up) std::copy_n(visited_, words_for(vertices_), marks_);
  if (step != Step::top_down_from_bitmap) return;
  std::fill_n(marks_, words_for(vertices_), 0);
  for (const Vertex vertex : std::span(queue_ + state_.begin, count))
    marks_[vertex / 64] |= bit_of(vertex);
}

std::uint64_t Search::active(Index word, Index begin, Index end) const {
  std::uint64_t bits = state_.step == Step::bottom_up
                           ? ~std::atomic_ref(visited_[word]).load(relaxed)
                           : marks_[word];
  if (word == begin / 64) bits &= ~(bit_of(begin) - 1);
  if (word == end / 64) bits &= bit_of(end) - 1;
  return bits;
}

void Search::for_each_needed(const std::function<void(Index)>& visit) const {
  const Piece* pieces = matrix_.pieces.data();
  if (state_.step == Step::top_down_from_queue) {
    for (const Vertex vertex : std::span(queue_ + state_.begin, queue_ + state_.end)) {
      for (const Piece* piece = degrees_[vertex] > 0 ? pieces + first_piece_of(matrix_, vertex)
                                                     : nullptr;
           piece != nullptr;) {
        visit(piece - pieces);
        piece = piece->is_continued && piece->row + piece->rows == vertex + 1 ? piece + 1 : nullptr;
      }
    }
    return;
  }
  for (const Piece& piece : matrix_.pieces) {
    const Index end = piece.row + piece.rows;
    Index word = piece.row / 64;
    while (64 * word < end && active(word, piece.row, end) == 0) ++word;
    if (64 * word < end && piece.entries > 0) visit(&piece - pieces);
  }
}

void Search::claim_unvisited(std::span<const Vertex> others, QueueBuffer& buffer) {
  for (const Vertex other : others) {
    const std::atomic_ref word(visited_[other / 64]);
    const std::uint64_t bit = bit_of(other);
    if ((word.load(relaxed) & bit) == 0 && (word.fetch_or(bit, relaxed) & bit) == 0)
      buffer.add(other);
  }
}

void Search::top_down_step(Workers& workers, std::span<const Index> numbers,
                           Views<const std::byte> blocks) {
  const std::span frontier(queue_ + state_.begin, queue_ + state_.end);
  const Index at_once = state_.frontier_edges < thin_edges ? std::ssize(frontier) : 64;
  const auto expand_part = [&](Index part) {
    QueueBuffer buffer(*this);
    for (Index n = part * at_once; n < std::min(std::ssize(frontier), (part + 1) * at_once); ++n) {
      const Vertex vertex = frontier[n];
      const Index first = first_piece_of(matrix_, vertex);
      auto held = numbers.size() == matrix_.pieces.size()
                      ? numbers.begin() + first
                      : std::lower_bound(numbers.begin(), numbers.end(), first);
      for (; held != numbers.end() && matrix_.pieces[*held].row <= vertex; ++held) {
        const Piece& piece = matrix_.pieces[*held];
        claim_unvisited(
            neighbours({piece, blocks[held - numbers.begin()].data}, vertex - piece.row), buffer);
      }
    }
  };
  const Index parts = (std::ssize(frontier) + at_once - 1) / at_once;
  parts == 1 ? expand_part(0) : workers.parallel_for(parts, expand_part);
}

void Search::expand_rows(const Piece& piece, const Edges& edges, Index begin, Index end) {
  QueueBuffer buffer(*this);
  const std::uint64_t* marks = marks_;
  const auto is_marked = [marks](Vertex other) { return (marks[other / 64] & bit_of(other)) != 0; };
  for (Index word = begin / 64; 64 * word < end; ++word) {
    // Only the first few neighbours are read, so the processor cannot guess where.
    for (std::uint64_t bits = 64 * word + 64 < end ? active(word + 1, begin, end) : 0; bits != 0;
         bits &= bits - 1) {
      __builtin_prefetch(
          neighbours(edges, 64 * word + 64 + std::countr_zero(bits) - piece.row).data());
    }
    std::uint64_t found = 0;
    for (std::uint64_t bits = active(word, begin, end); bits != 0; bits &= bits - 1) {
      const Index vertex = 64 * word + std::countr_zero(bits);
      const std::span<const Vertex> others = neighbours(edges, vertex - piece.row);
      if (state_.step != Step::bottom_up) {
        claim_unvisited(others, buffer);
      } else if (std::any_of(others.begin(), others.end(), is_marked)) {
        found |= bit_of(vertex);
      }
    }
    // Another piece may have found a vertex that the two share.
    if (found != 0) found &= ~std::atomic_ref(visited_[word]).fetch_or(found, relaxed);
    for (; found != 0; found &= found - 1)
      buffer.add(static_cast<Vertex>(64 * word + std::countr_zero(found)));
  }
}

void Search::expand(Workers& workers, std::span<const Index> numbers,
                    Views<const std::byte> blocks) {
  if (state_.step == Step::top_down_from_queue) return top_down_step(workers, numbers, blocks);
  const Index parts = std::max<Index>(16 / std::max<Index>(blocks.size(), 1), 1);
  workers.parallel_for(blocks.size() * parts, [&](Index n) {
    const Piece& piece = matrix_.pieces[numbers[n / parts]];
    const auto bound = [&](Index part) { return piece.row + piece.rows * part / parts; };
    expand_rows(piece, {piece, blocks[n / parts].data}, bound(n % parts), bound(n % parts + 1));
  });
}

}  // namespace outcore::sparse
