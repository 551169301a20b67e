#include "workloads/multifrontal/analysis/analysis.h"

#include <fmt/core.h>
#include <malloc.h>

#include "outcore/error.h"
#include "runtime/runtime_state.h"
#include "support/division.h"
#include "support/duration.h"
#include "workloads/multifrontal/analysis/dissection.h"
#include "workloads/multifrontal/analysis/entries.h"
#include "workloads/multifrontal/analysis/fronts.h"
#include "workloads/multifrontal/failures.h"

namespace outcore::multifrontal {
namespace {

constexpr Index library_bytes = mib;
/// The libraries count edges and their elbow room in 32 bits.
constexpr Index most_edges = INT32_MAX / 2;

void place_members(const NodeGraph& graph, const Row* first_positions, const Row* rows_of_columns,
                   std::span<Position> positions) {
  for (Row node = 0; node < graph.nodes; ++node) {
    Row position = first_positions[node];
    for (const Row member : graph.members_of(node)) positions[member].row = position++;
  }
  for (std::size_t j = 0; j < positions.size(); ++j)
    positions[j].column = positions[rows_of_columns != nullptr ? rows_of_columns[j] : j].row;
}

}  // namespace

Analysis Analysis::declare(Runtime& runtime, std::shared_ptr<const Outline> outline) {
  const Outline& of = *outline;
  return {std::move(outline),
          {runtime, of.order, of.nonzeros, of.is_complex},
          declare_structures(runtime, of),
          declare_entries(runtime, of)};
}

Index default_tile(const Fill& fill, bool is_complex) {
  // The largest front has tiles for many workers, and all fronts have few enough for a small plan.
  const auto for_plan = static_cast<Index>(std::sqrt(static_cast<double>(fill.entries) / 4000));
  return std::clamp<Index>(std::max(fill.largest_front / 14, for_plan) / 64 * 64, 256,
                           is_complex ? 768 : 1024);
}

Analyser::Analyser(Runtime& runtime, const Input& a, bool is_complex, std::optional<Index> tile)
    : runtime_(runtime),
      file_(runtime, a, {.shape = {.square = true}}),
      tile_(tile ? std::optional(std::min(*tile, largest_tile)) : tile),
      order_(file_.outline().size.rows),
      most_entries_(static_cast<Index>(file_.outline().entries)) {
  reserve_for_library(runtime, "ordering", library_bytes);
  outline_->order = order_;
  outline_->is_complex = is_complex;
}

Index Analyser::matrix_bytes() const {
  return 8 * order_ + (4 + outline_->element_bytes()) * most_entries_;
}

Needs Analyser::needs_for(Index task_bytes, Index heap_bytes) const {
  constexpr Index for_sorting = mib;
  return needs_of(runtime_, [&](Graph& graph) {
    graph.reserve(heap_bytes + for_sorting + file_.header().heap_bytes);
    graph.task("largest", scratch<std::byte>(task_bytes)).cpu([](auto) {});
  });
}

Needs Analyser::least_needs() const {
  // A residual holds the matrix, the scales, and three vectors of four probes.
  const Index vectors = (16 + 12 * outline_->element_bytes()) * order_;
  Needs needs = needs_for(matrix_bytes() + std::max<Index>(vectors, SparseFile::least_room), 0);
  needs.fits &= most_entries_ <= most_edges && 11 * order_ <= most_edges / 2;
  return needs;
}

Needs Analyser::likely_needs() const {
  const NodeCounts counts{static_cast<Row>(std::min<Index>(order_, INT32_MAX)),
                          (file_.header().is_hermitian() ? 1 : 2) * most_entries_};
  const Index to_dissect =
      16 * order_ + 4 * counts.edges + dissection_bytes(counts) + separator_bytes(counts);
  const Index to_solve = matrix_bytes() + (16 + 16 * outline_->element_bytes()) * order_ +
                         std::max<Index>(2 * most_entries_, SparseFile::least_room);
  // The largest front and the tiles are guessed as those of a mesh in three dimensions.
  const double front = 2 * std::cbrt(static_cast<double>(order_) * static_cast<double>(order_));
  const Index tile =
      std::min(order_, tile_.value_or(default_tile({.largest_front = static_cast<Index>(front)},
                                                   outline_->is_complex)));
  const double tiles = 8 + 8 * std::pow(front / static_cast<double>(tile), 2) +
                       4 * static_cast<double>(order_) / static_cast<double>(tile);
  const auto plan = static_cast<Index>(plan_bytes(runtime_, {12 * tiles, 48 * tiles, 3 * tiles}));
  constexpr Index for_blas = 8 * mib;
  return needs_for(std::max({to_dissect, to_solve, 8 * tile * tile * outline_->element_bytes()}),
                   plan + for_blas);
}

Graph Analyser::new_graph(std::string_view phase) const {
  Graph graph(runtime_);
  graph.phase(phase);
  graph.keep_order();
  graph.reserve(outline_->heap_bytes());
  return graph;
}

void Analyser::run(Graph& graph) {
  least_memory_ = std::max(least_memory_, needs_of(graph).least_memory);
  graph.plan().run();
}

NodeGraph Analyser::node_graph(View<const Row> tables, View<const Row> edges) const {
  return {order_, counts_.nodes, tables.data, edges.data};
}

template <class T>
void Analyser::load() {
  const SortedEntries entries =
      file_.sort(runtime_, SparseFile::Direction::as_given, matrix_bytes() + 2 * mib);
  const StoredMatrix& a =
      matrix_.emplace(runtime_, order_, static_cast<Index>(entries.count), outline_->is_complex);
  Graph graph = new_graph("surveying");
  record_compression<T>(graph, file_, entries, a);
  graph.discard(*entries.memory);
  graph
      .task("survey", read(a.starts.block()), read(a.columns.block()), read(a.values<T>()),
            Pool::workspace(survey_bytes(order_)))
      .for_host()
      .cpu([&](auto starts, auto columns, auto values, auto memory) {
        survey_ = survey_matrix({order_, starts.data, columns.data}, values.data, Pool(memory));
      });
  // The sorted entries take as much as the budget spares, so this graph says nothing of the least.
  graph.plan().run();
}

const Survey& Analyser::survey() {
  if (matrix_) return survey_;
  if (most_entries_ > most_edges || 11 * order_ > most_edges / 2) {
    throw Error(
        ErrorKind::bad_input,
        fmt::format("{}: sparse factors take at most {} rows and {} entries; try an iteration",
                    file_.name, most_edges / 22, most_edges));
  }
  const Needs needs = least_needs();
  require_budget(runtime_, needs);
  least_memory_ = needs.least_memory;
  const Stopwatch watch;
  with_wide_scalar(outline_->is_complex, [&]<class T>(T) { load<T>(); });
  read_seconds_ = watch.seconds();
  outline_->nonzeros = survey_.nonzeros;
  outline_->form = survey_.form();
  outline_->norm = survey_.norm;
  return survey_;
}

template <class T>
void Analyser::match_and_connect() {
  const StoredMatrix& a = *matrix_;
  partners_.emplace(runtime_, order_);
  Graph matching = new_graph("matching");
  matching
      .task("match", read(a.starts.block()), read(a.columns.block()), read(a.values<T>()),
            write(a.scales.block()), write(partners_->block()),
            Pool::workspace(survey_.has_strong_diagonal ? 0
                                                        : matching_bytes(order_, survey_.nonzeros)))
      .for_host()
      .cpu([&](auto starts, auto columns, auto values, auto scales, auto partners, auto memory) {
        matching_ = match(runtime_, {order_, starts.data, columns.data}, values.data, survey_,
                          scales.data, partners.data, Pool(memory));
      });
  run(matching);
  if (matching_.unmatched != none) {
    throw SingularMatrix(fmt::format(
        "{}: the matrix is singular whatever its values: some rows, among them row {} (counting "
        "from 1), have entries in fewer columns than there are of those rows",
        file_.name, matching_.unmatched + 1));
  }
  const Index edges = (has_mirrored_edges(survey_, matching_) ? 1 : 2) * survey_.nonzeros;
  tables_.emplace(runtime_, NodeGraph::table_words(order_));
  edges_.emplace(runtime_, edges);
  Graph graph = new_graph("ordering");
  graph
      .task("connect", read(a.starts.block()), read(a.columns.block()), read(partners_->block()),
            write(tables_->block()), write(edges_->block()),
            Pool::workspace(connecting_bytes(order_)))
      .for_host()
      .cpu([&](auto starts, auto columns, auto partners, auto tables, auto lists, auto memory) {
        counts_ = connect({order_, starts.data, columns.data}, survey_, matching_, partners.data,
                          tables.data, lists.data, Pool(memory));
      });
  run(graph);
  if (counts_.edges <= most_edges) return;
  throw Error(ErrorKind::bad_input,
              fmt::format("{}: sparse factors take at most {} entries in A + Aᵀ; try an iteration",
                          file_.name, most_edges));
}

std::pair<List<Row>, Fill> Analyser::order(const std::optional<List<Row>>& sets) {
  const List<Row> tree(runtime_, EliminationTree<Row>::words(counts_.nodes));
  Fill fill;
  Graph graph = new_graph("ordering");
  graph
      .task(
          "order", read(tables_->block()), read(edges_->block()),
          read(sets ? std::vector{sets->block()} : std::vector<Block<Row>>()), write(tree.block()),
          Pool::workspace(std::max(4 * OrderingLibrary::degree_words(counts_.nodes, counts_.edges),
                                   tree_bytes(counts_.nodes))))
      .for_host()
      .cpu([&](auto tables, auto edges, Views<const Row> given, View<Row> block, auto memory) {
        const NodeGraph nodes = node_graph(tables, edges);
        ordering_library().order_by_degree(nodes, given.size() > 0 ? given[0].data : nullptr,
                                           block.data, reinterpret_cast<Row*>(memory.data()));
        fill = grow_tree(nodes, {block.data, counts_.nodes}, Pool(memory));
      });
  run(graph);
  return {tree, fill};
}

const Fill& Analyser::first_fill() {
  if (tree_) return fill_;
  survey();
  with_wide_scalar(outline_->is_complex, [&]<class T>(T) { match_and_connect<T>(); });
  ordering_library();
  std::tie(tree_, fill_) = order(std::nullopt);
  outline_->ordering = "minimum degree";
  return fill_;
}

double Analyser::dissection_flops() const {
  return 2e4 * static_cast<double>(counts_.edges + 8 * Index{counts_.nodes});
}

double Analyser::expected_flops() {
  const double flops = first_fill().flops * outline_->flop_factor();
  // Where it is worth trying, dissection usually saves half of the work or more.
  return std::min(flops, flops / 2 + dissection_flops());
}

double Analyser::expected_bytes() {
  const auto entries = static_cast<double>(first_fill().entries * outline_->element_bytes());
  return outline_->is_symmetric() ? entries / 2 : entries;
}

List<Row> Analyser::find_separators() {
  const List<Row> sets(runtime_, counts_.nodes);
  const bool is_confined = ordering_library().confines_memory();
  bool has_succeeded = false;
  for (Index bytes = separator_bytes(counts_); !has_succeeded; bytes += bytes / 2) {
    Graph graph = new_graph("ordering");
    if (!is_confined) graph.reserve(2 * bytes);
    graph
        .task("dissect", read(tables_->block()), read(edges_->block()), write(sets.block()),
              Pool::workspace(dissection_bytes(counts_) + (is_confined ? bytes : 0)))
        .for_host()
        .parallel(
            [&](Workers& workers, auto tables, auto edges, View<Row> levels, auto memory) {
              has_succeeded =
                  dissect(runtime_, workers, node_graph(tables, edges), levels.data, Pool(memory));
              if (!is_confined) malloc_trim(0);
            },
            runtime_.threads());
    run(graph);
  }
  return sets;
}

Ragged<Row> Analyser::lay_out() {
  const Index nodes = counts_.nodes;
  const List<Front> fronts(runtime_, nodes);
  const List<Row> lists(runtime_, FrontTables<Front, Row>::words(nodes));
  Graph forming = new_graph("analysing");
  // Few units have less than a tenth of a tile's pivots.
  forming.reserve(32 * (sizeof(Unit) + 2 * sizeof(Stretch)) * (order_ / outline_->tile + 1));
  forming
      .task("form fronts", read(tables_->block()), read(edges_->block()), read(tree_->block()),
            read(partners_->block()), write(fronts.block()), write(lists.block()),
            write(matrix_->positions.block()), Pool::workspace(forming_bytes(nodes)))
      .for_host()
      .cpu([&](auto tables, auto edges, auto tree, auto partners, View<Front> records,
               View<Row> block, View<Position> positions, auto memory) {
        const NodeGraph graph = node_graph(tables, edges);
        const FrontTables<Front, Row> formed(records.data, block.data, nodes);
        form_fronts(graph, {tree.data, nodes}, formed, *outline_, Pool(memory));
        place_members(graph, formed.first_positions,
                      matching_.moves_columns ? partners.data : nullptr,
                      {positions.data, static_cast<std::size_t>(order_)});
      });
  run(forming);
  tree_.reset();
  partners_.reset();

  Ragged<Row> structures = declare_structures(runtime_, *outline_);
  std::vector<Block<Row>> blocks;
  for (std::size_t n = 0; n < outline_->units.size(); ++n) blocks.push_back(structures[n]);
  Graph listing = new_graph("analysing");
  listing
      .task("list borders", read(tables_->block()), read(edges_->block()), read(fronts.block()),
            read(lists.block()), write(blocks), Pool::workspace(listing_bytes(order_, nodes)))
      .for_host()
      .cpu([&](auto tables, auto edges, auto records, auto block, Views<Row> views, auto memory) {
        list_borders(node_graph(tables, edges), {records.data, block.data, nodes}, views, *outline_,
                     Pool(memory));
      });
  run(listing);
  tables_.reset();
  edges_.reset();
  return structures;
}

List<Index> Analyser::count_entries() {
  const List<Index> cursors(runtime_, order_);
  Graph graph = new_graph("analysing");
  record_counting(graph, *matrix_, *outline_, cursors);
  run(graph);
  return cursors;
}

Analysis Analyser::finish(bool deals_entries) {
  Outline& outline = *outline_;
  if (const double flops = expected_flops(); flops < fill_.flops * outline.flop_factor()) {
    if (const auto [tree, fill] = order(find_separators()); fill.flops < fill_.flops) {
      tree_ = tree;
      fill_ = fill;
      outline.ordering = "nested dissection";
    }
  }
  outline.tile = tile_.value_or(default_tile(fill_, outline.is_complex));
  const Index segment = std::max(outline.tile, divide_up(order_, most_segments));
  outline.segment_shift = std::bit_width(static_cast<std::uint64_t>(segment - 1));
  outline.factor_entries = outline.is_symmetric() ? fill_.entries : 2 * fill_.entries - order_;
  outline.scaled_norm = matching_.scaled_norm;
  outline.log_scale = matching_.log_scale;
  outline.permutation_sign = matching_.permutation_sign;
  const Ragged<Row> structures = lay_out();
  const List<Index> cursors = count_entries();
  const Ragged<Word> entries = declare_entries(runtime_, outline);
  if (deals_entries) {
    Graph dealing = new_graph("analysing");
    record_dealing(dealing, *matrix_, outline, cursors, entries);
    run(dealing);
  }
  return {outline_, *std::exchange(matrix_, std::nullopt), structures, entries};
}

}  // namespace outcore::multifrontal
