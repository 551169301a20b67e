/// Breadth-first search in rounds. Each round's graph names only the pieces that its level needs,
/// so no other is read. Where one task can hold them, it goes on for as many levels as they
/// suffice.

#include <numeric>

#include "outcore/error.h"
#include "runtime/runtime_state.h"
#include "workloads/sparse/graphs/search.h"

namespace outcore {
namespace sparse {
namespace {

class BreadthFirst {
 public:
  BreadthFirst(GraphJob& job, const SparseMatrix& matrix, Matrix<Vertex> degrees)
      : levels(job.per_vertex<std::int32_t>()),
        job_(job),
        matrix_(matrix),
        degrees_(std::move(degrees)),
        block_(job.runtime.matrix<std::byte>({Search::bytes_for(job.vertices), 1},
                                             {Search::bytes_for(job.vertices), 1})),
        news_(job.runtime.matrix<Vertex>({1, 2 + std::ssize(matrix.pieces)},
                                         {1, 2 + std::ssize(matrix.pieces)})),
        seen_(2 + matrix.pieces.size()),
        // With checkpoints, the graphs must be the same in any budget.
        room_(has_checkpoints(job.runtime)
                  ? 2 * matrix.blocking.most_piece_bytes()
                  : job.needs.host_room - 13 * job.vertices - 3 * block_bytes(0) -
                        block_bytes(4 * seen_.size())) {}

  /// Returns the source.
  Vertex run(std::optional<Vertex> source) {
    job_.run("searching", [&](Graph& graph) {
      add_task(graph, {}, true, [&](Step& step) {
        step.news[found_source] =
            source ? *source
                   : std::max_element(step.degrees, step.degrees + job_.vertices) - step.degrees;
        step.search.start(step.workers, step.news[found_source]);
        note_needs(step);
      });
      graph.fetch(news_(0, 0), seen_.data());
    });
    while (seen_[is_over] == 0) {
      job_.run("searching", [&](Graph& graph) {
        record_round(graph);
        graph.fetch(news_(0, 0), seen_.data());
      });
    }
    return seen_[found_source];
  }

  Matrix<std::int32_t> levels;

 private:
  /// What a round tells the host program. The last goes on for each piece.
  enum News : std::uint8_t { found_source, is_over, is_needed };

  struct Step {
    Workers& workers;
    Search search;
    const Vertex* degrees;
    Views<const std::byte> held;
    Vertex* news;
  };

  template <class Body>
  void add_task(Graph& graph, std::span<const Index> numbers, bool first, Body body) const {
    std::vector<Block<std::byte>> pieces;
    for (const Index number : numbers) pieces.push_back(matrix_.blocks(number, 0));
    auto task = graph.task("search", first ? write(block_(0, 0)) : update(block_(0, 0)),
                           first ? write(levels(0, 0)) : update(levels(0, 0)), read(degrees_(0, 0)),
                           read(std::move(pieces)), update(news_(0, 0)));
    if (!numbers.empty()) task.near(matrix_.position_of(matrix_.pieces[numbers[0]].strip));
    task.parallel(
        [this, body](Workers& workers, View<std::byte> block, View<std::int32_t> of,
                     View<const Vertex> degrees, Views<const std::byte> held, View<Vertex> news) {
          Step step{workers,
                    {matrix_, job_.is_undirected, block.data, of.data, degrees.data},
                    degrees.data,
                    held,
                    news.data};
          body(step);
        },
        job_.runtime.threads());
  }

  bool holds_all() const { return matrix_.bytes <= room_; }

  void note_needs(const Step& step) const {
    step.news[is_over] = step.search.state().is_over() ? 1 : 0;
    std::fill_n(step.news + is_needed, matrix_.pieces.size(), holds_all() ? 1 : 0);
    if (!holds_all())
      step.search.for_each_needed([&](Index number) { step.news[is_needed + number] = 1; });
  }

  void record_round(Graph& graph) {
    numbers_.clear();
    for (Index number = 0; number < std::ssize(matrix_.pieces); ++number) {
      if (seen_[is_needed + number] != 0) numbers_.push_back(number);
    }
    const std::uint64_t each = matrix_.blocking.most_piece_bytes();
    if (holds_all() || numbers_.size() * each <= room_ / 2) {
      return add_task(graph, numbers_, false, [this](Step& step) {
        bool suffice = true;
        while (suffice && !step.search.state().is_over()) {
          job_.runtime.check_stop();
          step.search.expand(step.workers, numbers_, step.held);
          step.search.advance();
          if (!holds_all())
            step.search.for_each_needed(
                [&](Index number) { suffice = suffice && step.news[is_needed + number] != 0; });
        }
        note_needs(step);
      });
    }
    // Small groups leave room to read ahead, and for pieces to stay.
    const std::size_t group =
        std::clamp<std::size_t>(room_ / 32 / each, 1, 4 * job_.runtime.threads());
    for (std::size_t first = 0; first < numbers_.size(); first += group) {
      const auto some =
          std::span(numbers_).subspan(first, std::min(group, numbers_.size() - first));
      add_task(graph, some, false,
               [some](Step& step) { step.search.expand(step.workers, some, step.held); });
    }
    add_task(graph, {}, false, [this](Step& step) {
      step.search.advance();
      note_needs(step);
    });
  }

  GraphJob& job_;
  const SparseMatrix& matrix_;
  Matrix<Vertex> degrees_;
  Matrix<std::byte> block_;
  Matrix<Vertex> news_;
  std::vector<Vertex> seen_;    ///< The last round's news.
  std::uint64_t room_;          ///< For pieces.
  std::vector<Index> numbers_;  ///< Of the pieces in this round.
};

void summarise(GraphJob& job, const Matrix<std::int32_t>& levels, Vertex source) {
  job.run("writing", [&](Graph& graph) {
    graph.reserve(4 * job.vertices);
    job.with_ids(graph, levels,
                 [&](const GraphJob::Names& names, std::span<const std::int32_t> of) {
                   job.result.source = names(source);
                   job.result.level_sizes.resize(*std::max_element(of.begin(), of.end()) + 1);
                   for (const std::int32_t level : of) {
                     if (level >= 0) ++job.result.level_sizes[level];
                   }
                 });
  });
}

}  // namespace
}  // namespace sparse

GraphResult bfs(Runtime& runtime, const GraphFiles& files, const GraphOptions& options) {
  using namespace sparse;  // NOLINT(google-build-using-namespace)
  GraphJob job(runtime, files, options, {});
  const auto [matrix, degrees] = job.load(job.direction());
  BreadthFirst search(job, matrix, degrees);
  std::optional<Vertex> source;
  if (!options.run.dry_run) {
    if (options.source) source = job.find_vertex(*options.source);
    if (job.vertices > 0) source = search.run(source);
  }
  job.note_end(matrix, 1, 13);
  if (source) summarise(job, search.levels, *source);
  job.save("level", search.levels,
           [](const auto&, std::int32_t level) { return std::to_string(level); });
  return std::move(job.result);
}

}  // namespace outcore
