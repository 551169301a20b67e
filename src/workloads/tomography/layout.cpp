#include "workloads/tomography/layout.h"

#include <array>

#include "runtime/engine.h"
#include "runtime/tasks.h"
#include "support/division.h"
#include "support/parts.h"
#include "support/units.h"
#include "workloads/tomography/back_projection.h"
#include "workloads/tomography/filter.h"
#include "workloads/tomography/series.h"

namespace outcore::tomography {
namespace {

/// Below this tile, pillars become shorter and the kernels slower.
constexpr Index least_fast_tile = 16;
constexpr Index least_graph_tasks = 512;

std::uint64_t bytes_of_floats(Index count) { return round_up(count * sizeof(float), page_bytes); }
Index rounded_up(Index value, Index unit) { return divide_up(value, unit) * unit; }

/// The sizes of the blocks.
struct Sizes {
  const Problem& problem;
  const Layout& layout;

  /// Finding the centre widens the rows a little, which should not raise the least budget.
  Index columns() const {
    return std::max(problem.geometry.columns, problem.scan.columns() * 9 / 8);
  }
  Index groups() const { return Span{0, problem.scan.views()}.count_pieces(layout.group_views); }
  Index slabs() const { return problem.solved.count_pieces(layout.slab_slices); }
  Index bands_seen(Span slab) const {
    const Span seen = rows_seen_by(problem.geometry, problem.weights(), slab);
    return problem.rows.pieces_holding(seen, band_rows).size();
  }
  Index most_bands_seen() const {
    Index most = 0;
    for (Index n = 0; n < slabs(); ++n) most = std::max(most, bands_seen(layout.slab(problem, n)));
    return most;
  }

  std::uint64_t brick() const {
    return bytes_of_floats(layout.slab(problem, 0).size() * layout.tile * problem.geometry.side);
  }
  std::uint64_t band() const { return bytes_of_floats(layout.group_views * columns() * band_rows); }
  std::uint64_t plane() const { return bytes_of_floats(layout.stripe_rows * columns()); }
  std::uint64_t raw() const { return layout.read_views * plane(); }
  std::uint64_t filtering() const {
    return raw() + 3 * plane() + layout.stripe_rows / band_rows * band();
  }
  std::uint64_t reading() const {
    const Scan& scan = problem.scan;
    std::uint64_t most = 0;
    for (const std::optional<ArrayFile>& file : {{scan.projections}, scan.flat, scan.dark}) {
      if (!file) continue;
      // A task may need any of the blocks of an `Array`, and these bound them.
      std::vector<Index> touched = file->shape();
      if (file->array() != nullptr) {
        const std::vector<Index>& tile = file->array()->cuts().tile();
        const std::size_t rows = tile.size() - 2;
        touched[rows] = std::min(touched[rows], layout.stripe_rows + 2 * tile[rows]);
        if (rows > 0 && file->array() == scan.projections.array())
          touched[0] = std::min(touched[0], layout.read_views + 2 * tile[0]);
      }
      const std::uint64_t blocks =
          file->array() != nullptr ? product_of(touched) * bytes_of(file->info().scalar) : 0;
      most = std::max(most, file->workspace_bytes() + blocks + blocks / 8);
    }
    return raw() + 2 * plane() + most;
  }
  std::uint64_t projecting() const {
    return brick() + most_bands_seen() * band() + bytes_of_floats(4 * problem.scan.views());
  }

  /// The blocks that hold data at one time.
  double live_blocks() const {
    const Index all_bands = problem.rows.count_pieces(band_rows);
    const Index bricks = layout.count_bricks(problem);
    if (!problem.is_direct()) return 4 * double(all_bands * groups() + slabs() * bricks);
    const Index bands = most_bands_seen() + 2 * layout.stripe_rows / band_rows;
    return double(std::min(bands, all_bands) * groups() + bricks);
  }
  double tasks() const { return double(slabs() * layout.count_bricks(problem)) * double(groups()); }
};

/// The layout of that tile that needs the least memory.
Layout frugal_layout(const Problem& problem, Index tile) {
  Index slices = slice_unit;
  while (slices < std::min<Index>(4 * tile, 64)) slices *= 2;
  const Index views = std::min(std::clamp<Index>(tile, 2, 32), problem.scan.views());
  return {
      std::min(tile, problem.geometry.side), slices, views, views, band_rows, least_graph_tasks};
}

/// Reads longer runs of a plain file, and each chunk of a store as seldom as the room allows.
Layout roomy_layout(const Problem& problem, Layout layout) {
  const ArrayInfo& info = problem.scan.projections.info();
  const std::vector<Index> unit = !info.chunk.empty()  ? info.chunk
                                  : info.fortran_order ? std::vector<Index>{info.shape[0], 1}
                                                       : std::vector<Index>{1, 1};
  const Index least_rows = unit[0] > layout.group_views ? band_rows : layout.slab_slices;
  Index views = std::min(unit[0], info.shape[0]);
  Index rows = std::min(std::max(unit[1], least_rows), problem.rows.size());
  for (;;) {
    layout.read_views = rounded_up(views, layout.group_views);
    layout.stripe_rows = rounded_up(std::max<Index>(rows, 1), band_rows);
    if (Sizes{problem, layout}.filtering() <= layout.room / 3) break;
    if (views <= layout.group_views && rows <= band_rows) break;
    Index& longer = views * band_rows > rows * layout.group_views ? views : rows;
    longer = (longer + 1) / 2;
  }
  constexpr std::uint64_t room_for_each_task = 12 * kib;
  layout.graph_tasks =
      std::clamp<Index>(Index(layout.room / room_for_each_task), least_graph_tasks, 100'000);
  return layout;
}

/// Whether a batch has enough bricks, and the next group's bands room to arrive meanwhile.
bool is_comfortable(const Problem& problem, const Layout& layout) {
  const Sizes sizes{problem, layout};
  const Index bricks = layout.group_views > least_fast_tile ? 10 : 4;
  return bricks * sizes.brick() + 2 * sizes.most_bands_seen() * sizes.band() <= layout.room;
}

/// It counts a graph that stands for the largest of the series.
Needs needs_of_layout(Runtime& runtime, const Problem& problem, const Layout& layout,
                      const SavingBytes& saving_bytes, std::uint64_t survey_bytes) {
  const Sizes sizes{problem, layout};
  const std::uint64_t combining =
      problem.is_direct() ? 0 : 3 * std::max(sizes.brick(), sizes.band()) + page_bytes;
  const std::uint64_t largest = std::max({sizes.reading(), sizes.filtering(), sizes.projecting(),
                                          combining, sizes.brick() + saving_bytes(layout),
                                          sizes.raw() + 3 * sizes.plane() + survey_bytes});
  return needs_of(runtime, [&](Graph& graph) {
    reserve_for_kernels(graph, problem);
    graph.reserve(GraphSeries::most_bytes(runtime, layout.graph_tasks, sizes.live_blocks()));
    const auto workspace = [](std::uint64_t bytes) { return scratch<std::byte>(Index(bytes)); };
    const auto idle = [](std::span<std::byte>) {};
    graph.task("largest", workspace(largest)).io(idle);
    auto projecting = graph.task("project", workspace(sizes.projecting()));
    projecting.cpu(idle);
    if (problem.is_direct()) add_gpu_kernel(projecting, Scalar::float32, BackProjection{});
  });
}

/// The largest first.
std::vector<Layout> frugal_layouts(const Problem& problem) {
  if (problem.options.run.tile) return {frugal_layout(problem, *problem.options.run.tile)};
  constexpr double most_tasks = 3e7;
  std::vector<Layout> layouts;
  for (Index tile = 64; tile >= 1; tile /= 2) {
    const Layout layout = frugal_layout(problem, tile);
    if (layouts.empty() || Sizes{problem, layout}.tasks() <= most_tasks) layouts.push_back(layout);
  }
  return layouts;
}

}  // namespace

Span Layout::slab(const Problem& problem, Index n) const {
  const Span slices = problem.solved.piece(n, slab_slices);
  return {slices.begin, slices.begin + rounded_up(slices.size(), slice_unit)};
}

Index Layout::count_bricks(const Problem& problem) const {
  return Span{0, problem.geometry.side}.count_pieces(tile);
}

Index Layout::batch_bricks(const Problem& problem, Span slab) const {
  const Sizes sizes{problem, *this};
  const std::uint64_t passing =
      5 * sizes.bands_seen(slab) * sizes.band() / 2 + sizes.filtering() + sizes.brick() + room / 10;
  const auto most = static_cast<Index>((room - std::min(room, passing)) / sizes.brick());
  return even_length(count_bricks(problem), std::max<Index>(most, 1));
}

void reserve_for_kernels(Graph& graph, const Problem& problem) {
  graph.reserve(RowFilter::table_bytes(problem));
  graph.reserve_per_worker(RowFilter::working_bytes(problem));
}

LayoutChoice choose_layout(Runtime& runtime, const Problem& problem,
                           const SavingBytes& saving_bytes, std::uint64_t survey_bytes) {
  const auto measure = [&](const Layout& layout) {
    return needs_of_layout(runtime, problem, layout, saving_bytes, survey_bytes);
  };
  std::optional<Needs> nearest;
  std::optional<Layout> best;
  auto least_on_device = static_cast<std::uint64_t>(-1);
  for (Layout layout : frugal_layouts(problem)) {
    const Needs needs = measure(layout);
    if (!nearest || std::pair(!needs.fits_devices, needs.least_memory) <=
                        std::pair(!nearest->fits_devices, nearest->least_memory))
      nearest = needs;
    least_on_device = std::min(least_on_device, needs.least_device_memory);
    layout.room = needs.task_room;
    if (needs.fits && (!best || !is_comfortable(problem, *best))) best = layout;
  }
  if (!best) require_budget(runtime, *nearest);
  const Layout chosen = runtime.pin([&] {
    // A run with a given tile may be resumed in its least budget.
    if (problem.options.run.tile && detail::Engine::of(runtime)->checkpointer) return *best;
    Layout roomy = roomy_layout(problem, *best);
    const Needs needs = measure(roomy);
    roomy.room = needs.task_room;
    return needs.fits ? roomy : *best;
  });
  require_budget(runtime, measure(chosen), " with the checkpoint's tiles");
  return {chosen, nearest->least_memory, least_on_device};
}

}  // namespace outcore::tomography
