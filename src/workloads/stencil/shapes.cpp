#include "workloads/stencil/shapes.h"

#include <fmt/core.h>

#include "outcore/error.h"
#include "runtime/needs.h"
#include "runtime/runtime_state.h"
#include "support/division.h"
#include "support/units.h"
#include "workloads/stencil/costs.h"
#include "workloads/stencil/reel_graph.h"
#include "workloads/stencil/tally.h"

namespace outcore::stencil {
namespace {

constexpr Index most_depth = 256;
constexpr double most_tasks_in_a_pass = 2e6;

// As vector operations of one core.
constexpr double for_a_task = 1e6;
constexpr double for_a_byte_of_memory = 4;
constexpr double for_a_byte_of_disk = 25;
constexpr double for_a_fresh_byte = 25;

struct Estimate {
  double time;        ///< For each step.
  double task_bytes;  ///< Of a tile that is under way, with its next slice.
  GraphSize loading;  ///< The blocks, and the tasks that load and save them.
  GraphSize pass;     ///< What each pass adds to a graph.
};

/// What the margins of a shape's tiles add.
struct Overlap {
  double computed = 1;  ///< These two are shares of the grid.
  double gathered = 1;
  double segments = 1;                ///< The blocks of one variable in a slice.
  std::array<double, axes> padded{};  ///< A tile's sides.
  Cell usual_margins{};
};

class Model {
 public:
  Model(const Program& program, const Course& course, const StencilOptions& options, bool on_gpus)
      : program_(program),
        course_(course),
        options_(options),
        on_gpus_(on_gpus),
        costs_(program, on_gpus, sample_steps),
        sample_(schedule_of(program, false, sample_steps)),
        gap_(widest_read(program)) {
    for (const Index drift : final_drifts(sample_)) all_drifts_ += drift;
    for (const Variable& variable : program.variables) {
      const auto bytes = static_cast<double>(variable.members * program.element_bytes());
      read_bytes_ += variable.size == program.size && !variable.frames ? bytes : 0;
      written_bytes_ += variable.changes ? bytes : 0;
    }
  }

  template <class Visit>
  void for_each_shape(const Visit& visit) const {
    const std::array lengths{tile_lengths(0), tile_lengths(1), tile_lengths(2)};
    const Cell counts{std::ssize(lengths[0]), std::ssize(lengths[1]), std::ssize(lengths[2])};
    for (const Index depth : depths()) {
      for_each_cell({{}, counts}, [&](const Cell& n) {
        const Cell tile{lengths[0][n[0]], lengths[1][n[1]], lengths[2][n[2]]};
        const Index usual = std::max<Index>(32, (Index{1} << 21) / (tile[1] * tile[2]));
        const bool is_whole = on_gpus_ || stays_whole(0);
        const bool is_fixed = is_whole || options_.run.tile;
        for (Index slice = is_whole ? tile[0] : std::min(usual, tile[0]); slice > 0; slice /= 2) {
          visit(Shape{tile, even_length(tile[0], slice), depth});
          if (is_fixed) break;
        }
      });
    }
  }

  /// So much of what `sample_steps` steps make of something falls on a pass.
  static double for_pass(const Shape& shape, Index in_sample) {
    return static_cast<double>(shape.depth) * static_cast<double>(in_sample) / sample_steps;
  }

  Overlap overlap(const Shape& shape, const Cell& counts) const {
    Overlap all;
    for (std::size_t a = 0; a < axes; ++a) {
      const double margins = for_pass(shape, sample_.margin.down[a] + sample_.margin.up[a]);
      const auto seams = static_cast<double>(counts[a] - (program_.periodic[a] ? 0 : 1));
      all.computed *= 1 + seams * margins / 2 / static_cast<double>(program_.size[a]);
      all.gathered *= 1 + seams * margins / static_cast<double>(program_.size[a]);
      all.padded[a] =
          static_cast<double>(shape.tile[a] + 2 * gap_[a]) + std::min(seams / 2, 1.0) * margins;
      if (!program_.periodic[a] && counts[a] == 1)
        all.padded[a] += for_pass(shape, sample_.drift.down[a] + sample_.drift.up[a]);
      all.usual_margins[a] = static_cast<Index>(std::min(seams / 2, 1.0) * margins / 2);
      all.segments *= a > 0 && counts[a] > 1 ? 3 : 1;
    }
    return all;
  }

  Estimate estimate(const Shape& shape, bool on_disk) const {
    const auto depth = static_cast<double>(shape.depth);
    const Cell counts = Tiles(program_.size, shape.tile).counts();
    const auto [computed, gathered, segments, padded, usual_margins] = overlap(shape, counts);
    const auto slice = static_cast<double>(shape.slice);
    const double lag = for_pass(shape, sample_.lag);
    const double cross = padded[1] * (padded[2] + 24);
    const auto element = static_cast<double>(program_.element_bytes());
    const double workspace =
        on_gpus_
            ? 2 * static_cast<double>(program_.slots()) * padded[0]
            : static_cast<double>(sample_.buffers) *
                  std::min(padded[0], slice + lag -
                                          for_pass(shape, all_drifts_) /
                                              std::max(1.0, static_cast<double>(sample_.buffers)) +
                                          2 * static_cast<double>(gap_[0]));
    const auto tiles = static_cast<double>(Box{{}, counts}.cells());
    const double slices = std::ceil(static_cast<double>(shape.tile[0]) / slice);
    const double tasks = tiles * (slices > 1 ? std::ceil(slices + 2 * lag / slice) : 1);
    const auto variables = static_cast<double>(program_.variables.size());
    const double moved = (gathered * read_bytes_ + written_bytes_) / depth;
    // A thin slice brings the whole ring through the cache again for little work.
    const double ring =
        slices > 1 ? static_cast<double>(sample_.buffers) * element * lag / slice / depth : 0;
    const double busy =
        computed * (costs_.step * (1 + costs_.row_overhead / static_cast<double>(shape.tile[2])) +
                    for_a_byte_of_memory * (ring + costs_.step_bytes)) +
        for_a_byte_of_memory * moved;
    const auto cells = static_cast<double>(program_.grid().cells());
    const double rounds = std::ceil(tiles / static_cast<double>(shape.abreast));
    const double working =
        (cells * busy + tasks * for_a_task * (1 + variables * segments / 8) / depth) * rounds /
        tiles;
    const Reeling frames = reeling(shape, usual_margins);
    const double waiting =
        for_a_byte_of_disk *
        (frames.traffic +
         (on_disk ? cells * moved + 1e5 * tasks * variables * segments / depth : 0));
    const double reels = ReelGraph::turns * depth * frames.bytes;
    const double starting = for_a_fresh_byte * (cross * workspace * element + reels) /
                            static_cast<double>(std::max<Index>(course_.steps, 1));
    const double blocks = tiles * slices * segments * variables;
    const double on_points =
        static_cast<double>(program_.recorded_points + program_.series_width) * depth * element +
        static_cast<double>(program_.totals) * depth * sizeof(Tally);
    const double per_stretch = frames.bytes > 0 ? 3 : 1;
    return {std::max(working, waiting) + 0.2 * std::min(working, waiting) + starting,
            cross * (workspace * element +
                     std::min(2 * slice, padded[0] + slice) * (read_bytes_ + written_bytes_)) +
                reels + 2 * on_points + variables * segments * 3 * page_bytes,
            {.tasks = tiles * slices, .operands = blocks, .blocks = 2 * blocks},
            // A task writes its own blocks, and reads about three times as many.
            {.tasks = tasks * per_stretch, .operands = tasks * 4 * (1 + variables * segments)}};
  }

  double state_bytes() const {
    const double kept = program_.has(Operation::Kind::stop) ? written_bytes_ : 0;
    return static_cast<double>(program_.grid().cells()) * (read_bytes_ + kept);
  }

 private:
  static constexpr Index sample_steps = 4;

  /// The axes that come after k in files are short, and cutting them would leave tiny runs there.
  bool stays_whole(std::size_t axis) const {
    const Order& order = program_.order;
    return program_.closed[axis] || std::ranges::find(order, axis) > std::ranges::find(order, 2U);
  }

  /// Of the frames that a stretch plays or films.
  struct Reeling {
    double bytes = 0;    ///< Of one step.
    double traffic = 0;  ///< For one step of the whole grid, with its requests as bytes.
  };
  Reeling reeling(const Shape& shape, const Cell& margins) const {
    Reeling all;
    const auto add = [&](const Cell& size, const Cell& extra, double for_a_line) {
      Cell clip = shape.tile + extra;
      if (shape.slice < shape.tile[0]) clip[0] = shape.slice;
      double clips = 1;
      for (std::size_t a = 0; a < axes; ++a) {
        clip[a] =
            std::min(clip[a], size[a] == 1 || !program_.periodic[a] ? size[a] : size[a] + extra[a]);
        clips *= static_cast<double>(ceil_div(size[a], a == 0 ? shape.slice : shape.tile[a]));
      }
      const auto [i, j, k] = program_.order;
      const Index lines = clip[k] < size[k] ? clip[i] * clip[j] : clip[j] < size[j] ? clip[i] : 1;
      const auto bytes = static_cast<double>(Box{{}, clip}.cells() * program_.element_bytes());
      all.bytes += bytes;
      all.traffic += clips * (bytes + 2e5 + for_a_line * static_cast<double>(lines));
    };
    for (const Variable& variable : program_.variables) {
      if (variable.frames) add(variable.size, margins, 1e5);
    }
    for (const Operation& operation : program_.operations) {
      if (operation.kind == Operation::Kind::frame) add(operation.region.size(), {}, 2e4);
    }
    return all;
  }

  std::vector<Index> tile_lengths(std::size_t axis) const {
    const Index size = program_.size[axis];
    if (options_.run.tile) return {std::min(size, *options_.run.tile)};
    std::vector<Index> lengths{size};
    if (stays_whole(axis)) return lengths;
    for (Index count = 2; ceil_div(size, count) >= (axis == 2 ? 32 : 8);
         count += count < 8 ? 1 : Index{1} << (std::bit_width<std::uint64_t>(count) - 2)) {
      const Index length = axis == 2 ? ceil_div(size, 16 * count) * 16 : ceil_div(size, count);
      if (length < lengths.back()) lengths.push_back(length);
    }
    return lengths;
  }

  /// Each divides the steps between two stops about evenly.
  std::vector<Index> depths() const {
    const Index steps =
        std::max<Index>(1, std::min(course_.steps, course_.every.value_or(course_.steps)));
    if (options_.depth) return {std::min(*options_.depth, steps)};
    const auto evened = [steps](Index depth) { return even_length(steps, depth); };
    if (options_.run.tile) {
      const Index margins = *std::max_element(sample_.margin.up.begin(), sample_.margin.up.end());
      return {evened(std::clamp<Index>(*options_.run.tile / (2 * margins + 1), 1, 32))};
    }
    std::vector<Index> found;
    for (const Index depth : {1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128}) {
      if (depth * std::ssize(program_.operations) > 1024) break;
      // The last pass is mostly in vain.
      if (depth > 64 && program_.has(Operation::Kind::stop)) break;
      if (found.empty() || evened(depth) > found.back()) found.push_back(evened(depth));
    }
    return found;
  }

  const Program& program_;
  const Course& course_;
  const StencilOptions& options_;
  bool on_gpus_;
  Costs costs_;
  Schedule sample_;
  Cell gap_;
  Index all_drifts_ = 0;
  double read_bytes_ = 0;  ///< For each cell.
  double written_bytes_ = 0;
};

}  // namespace

std::vector<Shape> likely_shapes(const Program& program, const Course& course,
                                 const StencilOptions& options, Runtime& runtime,
                                 const Needs& room) {
  const Model model(program, course, options, runtime.gpus() > 0);
  const auto host_room = static_cast<double>(room.host_room);
  const auto memories = static_cast<double>(room.task_memories);
  const double task_room = static_cast<double>(room.task_room) * memories;
  const double workers = room.task_workers * memories;
  std::map<Index, std::pair<double, Shape>> by_depth;
  model.for_each_shape([&](Shape shape) {
    const Estimate alone = model.estimate(shape, false);
    const auto for_pass = static_cast<double>(plan_bytes(runtime, alone.pass));
    const double for_plan = static_cast<double>(plan_bytes(runtime, alone.loading)) + for_pass;
    const double fitting =
        std::floor(0.9 * (1 - for_plan / host_room) * task_room / memories / alone.task_bytes) *
        memories;
    if (fitting < 1 || alone.pass.tasks > most_tasks_in_a_pass) return;
    shape.abreast = static_cast<std::int32_t>(std::min(fitting, workers));
    const bool on_disk =
        model.state_bytes() + static_cast<double>(shape.abreast) * alone.task_bytes > task_room;
    // A checkpoint pins the graphs, and they should still fit a smaller budget.
    const double most_operands = has_checkpoints(runtime) ? 3e4 : 1e6;
    shape.passes_at_once = static_cast<Index>(
        std::max(1.0, std::min(host_room / 32 / for_pass, most_operands / alone.pass.operands)));
    // A run that may stop has a graph for each pass. Two tell the planning what a later one costs.
    if (program.has(Operation::Kind::stop))
      shape.passes_at_once = std::min<Index>(shape.passes_at_once, 2);
    if (runtime.ranks() > 1) shape.passes_at_once += shape.passes_at_once % 2;
    const double time = model.estimate(shape, on_disk).time;
    shape.abreast = static_cast<std::int32_t>(ceil_div(shape.abreast, runtime.ranks()));
    const auto [best, added] = by_depth.try_emplace(shape.depth, time, shape);
    if (time < best->second.first) best->second = {time, shape};
  });
  std::multimap<double, Shape> ranked;
  for (const auto& entry : by_depth) ranked.insert(entry.second);
  std::vector<Shape> shapes;
  for (const auto& entry : ranked) shapes.push_back(entry.second);
  return shapes;
}

Shape frugal_shape(const Program& program, const Course& course, const StencilOptions& options,
                   Runtime& runtime) {
  if (options.depth && (*options.depth < 1 || *options.depth > most_depth)) {
    throw Error(ErrorKind::bad_input, fmt::format("a depth of {} is out of range: use 1 to {}",
                                                  *options.depth, most_depth));
  }
  const Model model(program, course, options, runtime.gpus() > 0);
  std::optional<Shape> best;
  double least = HUGE_VAL;
  model.for_each_shape([&](const Shape& shape) {
    const Estimate estimate = model.estimate(shape, true);
    const double bytes =
        estimate.task_bytes + static_cast<double>(plan_bytes(runtime, estimate.loading) +
                                                  plan_bytes(runtime, estimate.pass));
    if (bytes >= least || estimate.pass.tasks > most_tasks_in_a_pass) return;
    least = bytes;
    best = shape;
  });
  if (best) return *best;
  throw Error(
      ErrorKind::bad_input,
      fmt::format("{}: the grid is too large for such tiles: a pass has at most {:.0e} tasks",
                  program.source.name, most_tasks_in_a_pass));
}

}  // namespace outcore::stencil
