#include "workloads/sparse/graphs/job.h"

#include <fmt/core.h>

#include <atomic>

#include "outcore/error.h"
#include "runtime/files.h"
#include "runtime/sparse_costs.h"
#include "runtime/tasks.h"
#include "shuffle/sort_threads.h"
#include "workloads/sparse/prediction.h"

namespace outcore::sparse {
namespace {

using Direction = SparseFile::Direction;

/// The least budget allows for the plans of that many pieces, whether the graph has them or not.
constexpr std::uint64_t usual_pieces = 1536;
/// For a vertex in a result: its name, and the same again in a report.
constexpr std::uint64_t bytes_per_listed = 256;

/// Adds to the degrees of the rows, or of the columns. Returns the number of loops.
std::uint64_t count(const Entries& edges, bool by_rows, bool with_loops, Vertex* degrees) {
  const std::uint64_t* ends = by_rows ? edges.rows : edges.cols;
  std::uint64_t loops = 0;
  Vertex run = 0;
  for (Index n = 0; n < edges.count; ++n) {
    const bool loop = edges.rows[n] == edges.cols[n];
    loops += loop ? 1 : 0;
    run += with_loops || !loop ? 1 : 0;
    if (n + 1 < edges.count && ends[n + 1] == ends[n]) continue;
    std::atomic_ref(degrees[ends[n]]).fetch_add(std::exchange(run, 0), std::memory_order_relaxed);
  }
  return loops;
}

SourceRequest request_for(const GraphOptions& options, EntryValues values) {
  const bool keeps_zeros = values == EntryValues::lengths && options.zero_edges;
  return {SparseRole::graph, values, options.input,
          keeps_zeros ? SourceRequest::Zeros::edges : SourceRequest::Zeros::dropped};
}

}  // namespace

std::uint64_t room_to_hold(const SparseMatrix& matrix, const Piece& piece) {
  constexpr std::uint64_t in_the_plan = 1024;
  return block_bytes(piece.bytes<One>() + piece.value_count() * matrix.blocking.value_bytes) +
         in_the_plan;
}

std::vector<Block<std::byte>> blocks_of(const SparseMatrix& matrix,
                                        std::span<const Index> numbers) {
  std::vector<Block<std::byte>> blocks;
  for (const Index number : numbers) blocks.push_back(matrix.blocks(number, 0));
  return blocks;
}

std::vector<Block<std::byte>> blocks_of(const SparseMatrix& matrix, std::span<const Piece> pieces) {
  std::vector<Block<std::byte>> blocks;
  for (const Piece& piece : pieces) blocks.push_back(matrix.block(piece));
  return blocks;
}

GraphJob::GraphJob(Runtime& owner, const Inputs& inputs, const GraphOptions& given,
                   const Traits& traits)
    : runtime(owner),
      options(given),
      file(owner, inputs, request_for(given, traits.values), given.undirected),
      traits_(traits),
      direction_(direction()),
      output_(owner, given) {
  result.run.graph = file.reading;
  const SparseFile::Outline known = file.is_edge_list() ? SparseFile::Outline{} : file.outline();
  if (traits.side) require_matrix();
  if (known.size.rows != known.size.cols && !traits.is_conversion && !traits.side) {
    throw Error(ErrorKind::bad_input,
                fmt::format("{}: the matrix of a graph must be square, but its shape is {} x {}; "
                            "{}read an array of edges with --columns or --format edge-rows",
                            file.name, known.size.rows, known.size.cols,
                            given.distance == 2 ? "colour one side with --partial, or " : ""));
  }
  const Requirements wanted = requirements(known);
  spare = wanted.plan_bytes - listing_bytes(known) +
          (file.is_edge_list() ? SparseFile::least_room : wanted.host_task);
  if (traits.checks_later) return;
  // Only a pass over an edge list tells what it needs, and the run makes one anyway.
  if (!file.is_edge_list() || options.run.dry_run || !measure(wanted).fits) check_budget();
}

void GraphJob::require_matrix() const {
  if (!file.is_edge_list() || options.input.format != GraphFormat::automatic ||
      !options.input.columns.empty())
    return;
  throw Error(ErrorKind::bad_input,
              file.name +
                  ": --partial colours a matrix, but this could be an edge list; give --format "
                  "matrix, or --format edges if it lists the row and the column of each entry");
}

Blocking GraphJob::blocking_of(Extent size, bool with_values) const {
  Blocking blocking(runtime, size, 0, options.run.tile);
  blocking.value_bytes = with_values ? sizeof(double) : 0;
  blocking.has_lengths = traits_.values == EntryValues::lengths;
  return blocking;
}

std::uint64_t GraphJob::listing_bytes(const SparseFile::Outline& outline) const {
  // JSON may take six bytes for one, and is copied as it grows.
  constexpr std::uint64_t copies_of_a_name = 16;
  const std::uint64_t listed = std::min<std::uint64_t>(outline.size.rows, traits_.listed_vertices);
  return bytes_per_listed * listed + traits_.result_per_vertex * outline.size.rows +
         copies_of_a_name * std::min(outline.name_bytes, listed * longest_vertex_name);
}

Requirements GraphJob::requirements(const SparseFile::Outline& outline) const {
  const auto [rows, cols] = outline.size;
  const auto count = static_cast<std::uint64_t>(traits_.side ? std::max(rows, cols) : rows);
  const Extent size = traits_.side ? Extent{Index(count), Index(count)} : outline.size;
  const Blocking blocking = blocking_of(size, file.has_values() && !traits_.is_conversion);
  const std::uint64_t strips = std::max<Index>(blocking.strips(), 256);
  const std::uint64_t pieces = std::max(usual_pieces, blocking.most_pieces(2 * outline.entries));
  Requirements wanted(runtime, file);
  wanted.add_plan(pieces + 2 * strips, pieces + 3 * strips);
  wanted.plan_bytes += traits_.heap_bytes + TextOutput::buffer_bytes + listing_bytes(outline);
  if (traits_.is_conversion && !file.is_edge_list() && outline.name_bytes == 0) return wanted;
  wanted.host_task = (traits_.room_per_vertex - traits_.result_per_vertex) * count +
                     outline.name_bytes +
                     std::max(SparseFile::least_room, 2 * blocking.room_to_build());
  if (options.returns_names && outline.name_bytes > 0) {
    // A string of Python's takes two bytes for each character if one of them is not in Latin-1.
    constexpr std::uint64_t per_string = 80;
    wanted.host_task = std::max(wanted.host_task, per_string * count + 2 * outline.name_bytes);
  }
  if (options.run.tile) wanted.host_task += blocking.strips() * block_bytes(0);
  if (traits_.uses_devices) {
    wanted.device_task =
        blocking.most_piece_bytes() + block_bytes(8 * count) + block_bytes(8 * blocking.tile.rows);
  }
  return wanted;
}

void GraphJob::check_budget(const std::function<void(Graph&)>& record_more) {
  if (std::exchange(has_checked_budget_, true)) return;
  const SparseFile::Outline outline = file.outline();
  Requirements wanted = requirements(outline);
  wanted.record_files = record_more;
  needs = require(wanted);
  // The lists of the result are made at the very end, and until then their room is the arena's.
  needs.host_room += listing_bytes(outline) / 8 * 7;
  result.run.least_memory = needs.least_memory;
  result.run.least_device_memory = needs.least_device_memory;
}

SortedEntries GraphJob::sort(Direction direction) {
  direction_ = direction;
  SortedEntries entries = file.sort(runtime, direction, spare, [this] { check_budget(); });
  result.vertices = vertices =
      traits_.side == MatrixSide::columns ? entries.size.cols : entries.size.rows;
  result.edges = entries.count;
  is_undirected = entries.is_undirected;
  ids = entries.ids;
  result.has_names = ids.is_text;
  output_.refuse_lost_ids(*this);
  return entries;
}

SortedEntries GraphJob::sort_again(const Matrix<Vertex>& numbers) const {
  return file.sort(runtime, direction_, spare).renumbered(runtime, numbers(0, 0), spare);
}

std::uint64_t GraphJob::most_entries(Direction direction) const {
  const bool is_symmetric = file.header().is_hermitian() ||
                            (file.source->folder() != nullptr && file.header().traits.undirected);
  return file.outline().entries * (direction == Direction::both && !is_symmetric ? 2 : 1);
}

Matrix<Vertex> GraphJob::count_degrees(const SortedEntries& entries, bool with_loops) {
  Matrix<Vertex> degrees = per_vertex<Vertex>();
  const bool by_rows = direction_ != Direction::transposed || entries.is_undirected;
  const Index readers =
      std::clamp<Index>(needs.host_room / 8 / SortedEntries::staging_bytes, 1, runtime.threads());
  std::atomic<std::uint64_t> loops = 0;
  const auto count_all = [&](Workers& workers, View<Vertex> to, auto held,
                             std::span<std::byte> staging) {
    const SortThreads threads{&workers, static_cast<int>(readers), staging,
                              [this] { runtime.check_stop(); }};
    threads.deal_stretches(entries.count, [&](int thread, std::uint64_t first, std::uint64_t some) {
      entries.visit(first, some, {held, threads.memory_of(thread)}, [&](const Entries& edges) {
        loops += count(edges, by_rows, with_loops, to.data);
      });
    });
  };
  run("counting", [&](Graph& graph) {
    graph
        .task("degrees", update(degrees(0, 0)), read(entries.held()),
              scratch<std::byte>(readers * SortedEntries::staging_bytes))
        .for_host()
        .parallel(count_all, readers);
  });
  if (file.reading.undirected) result.edges = (entries.count + loops) / 2;
  return degrees;
}

SparseMatrix GraphJob::build(const SortedEntries& entries, const Blocking& blocking) {
  const auto typed = blocking.value_bytes > 0 ? build_matrix<double> : build_matrix<One>;
  SparseMatrix matrix = typed(runtime, file, entries, blocking);
  heap_bytes_ = matrix.heap_bytes();
  if (read_seconds_ == 0) read_seconds_ = watch_.seconds();
  return matrix;
}

std::pair<SparseMatrix, Matrix<Vertex>> GraphJob::load(
    Direction direction, const std::function<void(std::uint64_t)>& note) {
  if (!options.run.dry_run) {
    const SortedEntries entries = sort(direction);
    const Matrix<Vertex> degrees = count_degrees(entries);
    if (note) note(entries.count);
    return {build(entries), degrees};
  }
  direction_ = direction;
  Extent size = file.outline().size;
  if (traits_.side == MatrixSide::columns) std::swap(size.rows, size.cols);
  vertices = size.rows;
  is_undirected = direction == Direction::both || file.header().is_hermitian();
  if (note) note(most_entries(direction));
  return {imagine_matrix(runtime, blocking_of(size, file.has_values()), most_entries(direction)),
          per_vertex<Vertex>()};
}

std::vector<std::span<const Piece>> GraphJob::groups_of(const SparseMatrix& matrix) const {
  const std::uint64_t room = 6 * vertices + matrix.blocking.most_piece_bytes();
  std::vector<std::span<const Piece>> groups;
  std::uint64_t bytes = room;
  for (const Piece& piece : matrix.pieces) {
    if ((bytes += room_to_hold(matrix, piece)) > room) {
      groups.emplace_back(&piece, 0);
      bytes = room_to_hold(matrix, piece);
    }
    groups.back() = {groups.back().data(), groups.back().size() + 1};
  }
  return groups;
}

void GraphJob::prepare(Graph& graph, std::string_view phase) const {
  graph.phase(phase);
  graph.keep_order();
  keep_to_one_kind_of_processor(graph);
  graph.reserve(heap_bytes_ + traits_.heap_bytes + TextOutput::buffer_bytes);
}

void GraphJob::run(std::string_view phase, const std::function<void(Graph&)>& record) const {
  Graph graph(runtime);
  prepare(graph, phase);
  record(graph);
  graph.plan().run();
}

void GraphJob::look_at_ids(const std::function<void(const VertexNames&)>& look) const {
  run("naming", [&](Graph& graph) {
    graph.task("ids", read(blocks_of(ids))).for_host().cpu([&](Views<const std::uint64_t> list) {
      look({ids, list});
    });
  });
}

Vertex GraphJob::find_vertex(const std::string& id) const {
  std::optional<Index> vertex;
  look_at_ids([&](const VertexNames& names) { vertex = names.find(id, vertices); });
  if (vertex) return static_cast<Vertex>(*vertex);
  throw Error(
      ErrorKind::bad_input,
      fmt::format("{}: the source {} is not a vertex of the graph{}", file.name, id,
                  ids.list || vertices == 0 ? ""
                                            : fmt::format(", whose ids run from {} to {}",
                                                          ids.first, ids.first + vertices - 1)));
}

Vertex GraphJob::find_busiest(const Matrix<Vertex>& degrees) const {
  Vertex busiest = 0;
  run("counting", [&](Graph& graph) {
    graph.task("busiest", read(degrees(0, 0))).for_host().cpu([&](View<const Vertex> of) {
      const std::span all(of.data, of.rows);
      Vertex most = 0;
      for (const Vertex degree : all) most = std::max(most, degree);
      busiest = static_cast<Vertex>(std::ranges::find(all, most) - all.begin());
    });
  });
  return busiest;
}

double GraphJob::reading_seconds() const {
  return seconds_to_prepare(file, {.direction = direction_,
                                   .entries = most_entries(direction_),
                                   .counts_degrees = true,
                                   .renumbers = traits_.sorts_twice});
}

double GraphJob::writing_seconds() const {
  constexpr double in_an_array = 130;
  double per_vertex = options.vertices ? in_an_array : 0;
  if (options.output) {
    // The algorithms that take the values of edges give real numbers.
    const double in_a_line = (traits_.values == EntryValues::ignored ? 700 : 1600) +
                             (file.outline().name_bytes > 0 ? 2000 : 0);
    per_vertex += takes_any_array(runtime, *options.output) ? in_an_array : in_a_line;
  }
  return seconds_for(runtime, per_vertex * static_cast<double>(vertices), false);
}

void GraphJob::note_end(const SparseMatrix& matrix, Index passes, const PassCost& cost,
                        const std::function<void(Graph&)>& record_pass) {
  const bool dry = options.run.dry_run;
  result.run.size = {vertices, 1};
  result.run.tile = matrix.blocking.tile;
  result.run.sparse = {matrix.entries, matrix.bytes, cost.state * vertices,
                       dry ? reading_seconds() : read_seconds_,
                       dry ? 0 : watch_.seconds() - read_seconds_};
  const auto record = [&](Graph& graph) {
    prepare(graph, "visiting");
    if (record_pass) return record_pass(graph);
    const auto state = one_block<std::byte>(static_cast<Index>(cost.state) * vertices);
    for (const Piece& piece : matrix.pieces) {
      graph.task("visit", read(matrix.block(piece)), update(state(0, 0)))
          .touches(cost.per_entry * piece.entries + cost.per_vertex * piece.rows)
          .near(matrix.position_of(piece.strip))
          .parallel([](auto&...) {}, cost.is_parallel ? runtime.threads() : 1);
    }
  };
  Statistics& planned = result.run.planned;
  planned = predict(runtime, file, dry ? std::nullopt : std::optional(passes), record);
  if (record_pass && runtime.gpus() == 0) {
    const double work = cost.per_entry * matrix.entries + cost.per_vertex * vertices;
    planned.predicted_seconds += seconds_for(runtime, work * (dry ? 1 : passes), cost.is_parallel);
  }
  result.predicts_one_pass = dry && !cost.is_the_only;
  if (!result.predicts_one_pass)
    planned.predicted_setup_seconds = reading_seconds() + writing_seconds();
  heap_bytes_ += listing_bytes(file.outline());
}

}  // namespace outcore::sparse
