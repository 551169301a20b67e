/// Walks the wavefront of a task in pieces that stay in the core's cache.

#include <fmt/core.h>
#include <unistd.h>

#include <cstring>

#include "runtime/compile.h"
#include "support/division.h"
#include "workloads/stencil/kernels/cpu_sweeper.h"
#include "workloads/stencil/kernels/subnormals.h"

namespace outcore::stencil {
namespace {

/// The sweeps of so many `steps` go through the grid together, a `window` at a time.
struct Blocking {
  Cell window;
  Index steps;
};

/// Most of a server core's second level. One of less than 1 MiB holds too few steps to be of use,
/// so such a core works from its share of the third.
Index cache_bytes() {
  const Index second_level = sysconf(_SC_LEVEL2_CACHE_SIZE);
  return second_level > 0 && second_level < (1 << 20) ? 4 << 20 : 1400 << 10;
}

/// The window and the steps that bring the fewest planes and rows into the cache for each update.
Blocking blocking_for(const Program& program, const Schedule& schedule, const RingLayout& layout,
                      Index depth) {
  const Index buffers = std::max<Index>(layout.buffers, 2);
  const Index cells_per_call = 16384 / buffers;
  const Cell gap = widest_read(program);
  // What streams in place touches no cells but those that it overwrites.
  const Cell halo = schedule.drift == Reach{} ? gap : Cell{};
  const Index row = std::min<Index>(layout.row_stride, program.dimensions == 3 ? 1024 : 2048);
  const Index rows = layout.plane_stride / layout.row_stride;
  const Index rows_that_fit = cache_bytes() / program.element_bytes() / row / buffers;
  Index together = 1;
  for (const Operation& operation : program.operations)
    together = std::max(together, planes_together(operation));

  Blocking best{};
  double least_traffic = HUGE_VAL;
  for (Index steps = 1; steps <= depth; ++steps) {
    const Index planes = schedule.lag * steps / depth + halo[0] + together;
    const Index fitting = std::max<Index>(4, rows_that_fit / planes - gap[1] - halo[1]);
    if (steps > 1 && planes * std::min(rows, fitting + gap[1] + halo[1]) > rows_that_fit) break;
    const double traffic =
        1 / static_cast<double>(steps) +
        (fitting < rows ? static_cast<double>(2 * gap[1] - halo[1]) / static_cast<double>(fitting)
                        : 0);
    if (traffic >= least_traffic) continue;
    least_traffic = traffic;
    best = {{ceil_div(cells_per_call, std::min(rows, fitting) * row * together) * together, fitting,
             row},
            steps};
  }
  best.steps = even_length(depth, best.steps);
  return best;
}

class CpuStepper final : public Stepper {
 public:
  CpuStepper(const Setting& setting, const std::vector<PassKind>& kinds)
      : setting_(setting),
        layout_(setting.program, setting.shape, schedule_all(kinds)),
        blocking_(blocking_for(setting.program, schedules_.at({false, setting.shape.depth}),
                               layout_, setting.shape.depth)) {
    for (auto& [kind, schedule] : schedules_)
      elements_ = std::max(elements_, layout_.place(schedule));
  }

  Footprint footprint(PassKind kind) const override {
    return footprint_of(setting_.program, schedules_.at(kind));
  }
  Index workspace_bytes() const override { return elements_ * setting_.program.element_bytes(); }
  std::uint64_t least_memory(Runtime& runtime) const override {
    // Its length must not depend on the tile.
    const RingLayout plain(setting_.program, {setting_.program.size}, {});
    return least_memory_to_compile(runtime, cpu_source(setting_.program, plain, 1).size());
  }

  void compile(Runtime& runtime) override {
    const Program& program = setting_.program;
    code_ = compile_for_cpu(runtime, cpu_source(program, layout_, setting_.shape.depth));
    for (std::size_t n = 0; n < program.operations.size(); ++n) {
      kernels_.of_operations.push_back(program.operations[n].is_over_cells()
                                           ? code_->function<Kernel>(fmt::format("kernel_{}", n))
                                           : nullptr);
    }
    for (const Constant& constant : program.coefficients)
      kernels_.coefficients.push_back(constant.value);
    kernels_.lanes = code_->function<Index()>("lanes")();
    const auto find = [this]<class Function>(Function*& to, const char* name) {
      to = code_->function<Function>(name);
    };
    if (program.has(Operation::Kind::sum)) find(kernels_.split_sum, "split_sum");
    if (program.has(Operation::Kind::max)) find(kernels_.greatest, "greatest");
  }

  void advance(const Stretch& stretch, const Operands& operands,
               const Stream& /*stream*/) const override {
    const WithoutSubnormals flushing;
    for (const Views<std::byte>& totals : {operands.records, operands.tallies}) {
      if (stretch.is_first && totals.size() > 0)
        std::memset(totals[0].data, 0, static_cast<std::size_t>(totals[0].cols));
    }
    with_real(setting_.program, [&]<class T>(T) {
      CpuSweeper<T> sweeper(setting_, layout_, kernels_, stretch, operands);
      const std::vector<Sweep>& sweeps = schedules_.at(stretch.kind).sweeps;
      for (Index begin = stretch.begin; begin < stretch.end; begin += setting_.shape.slice) {
        const Index end = std::min(stretch.end, begin + setting_.shape.slice);
        for (auto first = sweeps.begin(), last = first; first != sweeps.end(); first = last) {
          last = std::find_if(first, sweeps.end(), [&](const Sweep& sweep) {
            return sweep.step >= first->step + blocking_.steps;
          });
          walk(sweeper, {first, last}, stretch.tile, begin, end);
        }
      }
    });
  }

 private:
  /// Returns what the widest of them needs.
  Schedule schedule_all(const std::vector<PassKind>& kinds) {
    Schedule widest;
    for (const PassKind kind : kinds) {
      const Schedule& schedule = schedules_[kind] =
          schedule_of(setting_.program, kind.initial, kind.steps);
      widest.margin.include(schedule.margin);
      widest.drift.include(schedule.drift);
      widest.lag = std::max(widest.lag, schedule.lag);
      widest.buffers = std::max(widest.buffers, schedule.buffers);
    }
    return widest;
  }

  /// Takes a group of sweeps over the wavefront's planes from `begin` to `end`.
  template <class Sweeper>
  void walk(Sweeper& sweeper, std::span<const Sweep> group, const Box& tile, Index begin,
            Index end) const {
    std::vector<Box> fronts;  // Where the wavefront is while each sweep has work.
    Box all;
    for (const Sweep& sweep : group) {
      const Box cells = clipped(setting_.program, tile.grown(sweep.margin));
      const Box front{cells.begin + sweep.lag, cells.end + sweep.lag};
      all = all | fronts.emplace_back(front & front.with(0, begin, end));
    }
    if (all.empty()) return;
    Cell window = blocking_.window;
    // A short row is not worth cutting for the lag alone.
    if (window[2] == layout_.row_stride && all.length(2) <= longest_row) window[2] = all.length(2);
    for (std::size_t a = 0; a < axes; ++a) {
      if (setting_.program.closed[a]) window[a] = all.length(a);
    }
    window[1] = even_length(all.length(1), window[1]);
    Cell at{};
    for (at[2] = all.begin[2]; at[2] < all.end[2]; at[2] += window[2]) {
      for (at[1] = all.begin[1]; at[1] < all.end[1]; at[1] += window[1]) {
        for (at[0] = all.begin[0]; at[0] < all.end[0]; at[0] += window[0]) {
          setting_.runtime.check_stop();
          for (std::size_t n = 0; n < group.size(); ++n) {
            const Box front = fronts[n] & Box{at, at + window};
            sweeper.apply(group[n], {front.begin - group[n].lag, front.end - group[n].lag});
          }
        }
      }
    }
  }

  const Setting& setting_;
  std::map<PassKind, Schedule> schedules_;
  RingLayout layout_;
  Blocking blocking_;
  Index elements_ = 0;
  std::optional<CpuCode> code_;
  Kernels kernels_;
};

}  // namespace

std::unique_ptr<Stepper> cpu_stepper(const Setting& setting, const std::vector<PassKind>& kinds) {
  return std::make_unique<CpuStepper>(setting, kinds);
}

}  // namespace outcore::stencil
