/// Breadth-first search in rounds. Each round's graph names only the pieces that its level needs,
/// so no other is read. Where one task can hold them, it goes on for as many levels as they
/// suffice.

#include <numeric>

#include "outcore/error.h"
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
        room_(job.needs.host_room - 13 * job.vertices - 3 * block_bytes(0)),
        needed_(matrix.pieces.size()) {}

  /// Returns the source.
  Vertex run(std::optional<Vertex> source) {
    job_.run("searching", [&](Graph& graph) {
      add_task(graph, {}, true, [&](Workers& workers, Search& search, const Vertex* degrees, auto) {
        if (!source)
          source =
              static_cast<Vertex>(std::max_element(degrees, degrees + job_.vertices) - degrees);
        search.start(workers, *source);
        note_needs(search);
      });
    });
    while (!over_) job_.run("searching", [&](Graph& graph) { record_round(graph); });
    return *source;
  }

  Matrix<std::int32_t> levels;

 private:
  /// `body(workers, search, degrees, pieces)`.
  template <class Body>
  void add_task(Graph& graph, std::span<const Index> numbers, bool first, Body body) const {
    std::vector<Block<std::byte>> pieces;
    for (const Index number : numbers) pieces.push_back(matrix_.blocks(number, 0));
    graph
        .task("search", first ? write(block_(0, 0)) : update(block_(0, 0)),
              first ? write(levels(0, 0)) : update(levels(0, 0)), read(degrees_(0, 0)),
              read(std::move(pieces)))
        .parallel(
            [this, body](Workers& workers, View<std::byte> block, View<std::int32_t> of,
                         View<const Vertex> degrees, Views<const std::byte> held) {
              Search search(matrix_, job_.is_undirected, block.data, of.data, degrees.data);
              body(workers, search, degrees.data, held);
            },
            job_.runtime.threads());
  }

  bool holds_all() const { return matrix_.bytes <= room_; }

  void note_needs(const Search& search) {
    over_ = search.state().is_over();
    std::fill(needed_.begin(), needed_.end(), holds_all());
    if (!holds_all()) search.for_each_needed([&](Index number) { needed_[number] = true; });
  }

  void record_round(Graph& graph) {
    numbers_.clear();
    for (Index number = 0; number < std::ssize(needed_); ++number) {
      if (needed_[number]) numbers_.push_back(number);
    }
    const std::uint64_t each = matrix_.blocking.most_piece_bytes();
    if (holds_all() || numbers_.size() * each <= room_ / 2) {
      return add_task(
          graph, numbers_, false, [this](Workers& workers, Search& search, auto, auto held) {
            bool suffice = true;
            while (suffice && !search.state().is_over()) {
              job_.runtime.check_stop();
              search.expand(workers, numbers_, held);
              search.advance();
              if (!holds_all())
                search.for_each_needed([&](Index number) { suffice = suffice && needed_[number]; });
            }
            note_needs(search);
          });
    }
    // Small groups leave room to read ahead, and for pieces to stay.
    const std::size_t group =
        std::clamp<std::size_t>(room_ / 32 / each, 1, 4 * job_.runtime.threads());
    for (std::size_t first = 0; first < numbers_.size(); first += group) {
      const auto some =
          std::span(numbers_).subspan(first, std::min(group, numbers_.size() - first));
      add_task(graph, some, false, [some](Workers& workers, Search& search, auto, auto held) {
        search.expand(workers, some, held);
      });
    }
    add_task(graph, {}, false, [this](Workers&, Search& search, auto, auto) {
      search.advance();
      note_needs(search);
    });
  }

  GraphJob& job_;
  const SparseMatrix& matrix_;
  Matrix<Vertex> degrees_;
  Matrix<std::byte> block_;
  std::uint64_t room_;  ///< For pieces.
  std::vector<bool> needed_;
  std::vector<Index> numbers_;  ///< Of the pieces in this round.
  bool over_ = false;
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
  const auto [matrix, degrees] = job.load(direction_of(options));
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
