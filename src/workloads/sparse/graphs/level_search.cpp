/// Each round's graph names only the pieces that its level needs, so no other is read.

#include "workloads/sparse/graphs/level_search.h"

#include "workloads/sparse/graphs/search.h"

namespace outcore::sparse {
namespace {

class LevelSearch {
 public:
  LevelSearch(const GraphJob& job, const SparseMatrix& matrix, const Matrix<Vertex>& degrees,
              const Matrix<Level>& levels, std::uint64_t room)
      : job_(job),
        matrix_(matrix),
        degrees_(degrees),
        levels_(levels),
        block_(job.one_block<std::byte>(Search::bytes_for(job.vertices))),
        status_(job.one_block<Vertex>(is_needed + std::ssize(matrix.pieces))),
        last_status_(is_needed + matrix.pieces.size()),
        room_(room - std::min<std::uint64_t>(room, 9 * job.vertices)) {
    for (const Piece& piece : matrix.pieces) bytes_ += room_to_hold(matrix, piece);
  }

  std::optional<Level> run(Vertex source) {
    // A small world has ended by then, or has only a thin tail left.
    constexpr Level most_rounds = 24;
    constexpr std::uint64_t most_passes = 4;
    job_.run("searching", [&](Graph& graph) {
      add_task(graph, {}, true, [&](Round& round) {
        round.search.start(round.workers, source);
        note_needs(round);
      });
      graph.fetch(status_(0, 0), last_status_.data());
    });
    for (Level level = 0; last_status_[is_over] == 0; ++level) {
      if (level == most_rounds || named_bytes_ > most_passes * bytes_) return level;
      job_.run("searching", [&](Graph& graph) {
        record_round(graph);
        graph.fetch(status_(0, 0), last_status_.data());
      });
    }
    return std::nullopt;
  }

 private:
  /// What a round tells the host program. The last goes on for each piece.
  enum StatusWord : std::uint8_t { is_over, is_needed };

  struct Round {
    Workers& workers;
    Search search;
    Views<const std::byte> held;
    Vertex* status;
  };

  template <class Body>
  void add_task(Graph& graph, std::span<const Index> numbers, bool first, Body body) const {
    auto task =
        graph.task("search", first ? write(block_(0, 0)) : update(block_(0, 0)),
                   first ? write(levels_(0, 0)) : update(levels_(0, 0)), read(degrees_(0, 0)),
                   read(blocks_of(matrix_, numbers)), update(status_(0, 0)));
    if (!numbers.empty()) task.near(matrix_.position_of(matrix_.pieces[numbers[0]].strip));
    task.parallel(
        [this, body](Workers& workers, View<std::byte> block, View<Level> of,
                     View<const Vertex> degrees, Views<const std::byte> held, View<Vertex> status) {
          Round round{workers,
                      {matrix_, job_.is_undirected, block.data, of.data, degrees.data},
                      held,
                      status.data};
          body(round);
        },
        job_.runtime.threads());
  }

  bool holds_all() const { return bytes_ <= room_; }

  void note_needs(const Round& round) const {
    round.status[is_over] = round.search.state().is_over() ? 1 : 0;
    std::fill_n(round.status + is_needed, matrix_.pieces.size(), holds_all() ? 1 : 0);
    if (!holds_all())
      round.search.for_each_needed([&](Index number) { round.status[is_needed + number] = 1; });
  }

  void record_round(Graph& graph) {
    numbers_.clear();
    for (Index number = 0; number < std::ssize(matrix_.pieces); ++number) {
      if (last_status_[is_needed + number] == 0) continue;
      numbers_.push_back(number);
      named_bytes_ += room_to_hold(matrix_, matrix_.pieces[number]);
    }
    if (holds_all()) {
      return add_task(graph, numbers_, false, [this](Round& round) {
        while (!round.search.state().is_over()) {
          if (round.search.state().level % 64 == 0) job_.runtime.check_stop();
          round.search.expand(round.workers, numbers_, round.held);
          round.search.advance();
        }
        note_needs(round);
      });
    }
    // Small groups leave room to read ahead, and for pieces to stay.
    const std::size_t group =
        std::clamp<std::size_t>(room_ / 32 / matrix_.blocking.most_piece_bytes(), 1, 32);
    for (std::size_t first = 0; first < numbers_.size(); first += group) {
      const auto some =
          std::span(numbers_).subspan(first, std::min(group, numbers_.size() - first));
      add_task(graph, some, false,
               [some](Round& round) { round.search.expand(round.workers, some, round.held); });
    }
    add_task(graph, {}, false, [this](Round& round) {
      round.search.advance();
      note_needs(round);
    });
  }

  const GraphJob& job_;
  const SparseMatrix& matrix_;
  const Matrix<Vertex>& degrees_;
  const Matrix<Level>& levels_;
  Matrix<std::byte> block_;
  Matrix<Vertex> status_;
  std::vector<Vertex> last_status_;
  std::uint64_t room_;       ///< For pieces.
  std::uint64_t bytes_ = 0;  ///< That all of them take.
  std::uint64_t named_bytes_ = 0;
  std::vector<Index> numbers_;  ///< Of the pieces in this round.
};

}  // namespace

std::optional<Level> search_by_levels(const GraphJob& job, const SparseMatrix& matrix,
                                      const Matrix<Vertex>& degrees, const Matrix<Level>& levels,
                                      Vertex source, std::uint64_t room) {
  return LevelSearch(job, matrix, degrees, levels, room).run(source);
}

}  // namespace outcore::sparse
