#include "workloads/stencil/kernels/ring.h"

#include <functional>

namespace outcore::stencil {
namespace {

constexpr Index rounded_up(Index value) { return ceil_div(value, granule) * granule; }

/// Strides that are an odd number of cache lines keep neighbours out of each other's cache sets.
Index skewed(Index elements, Index element_bytes) {
  const Index line = 64 / element_bytes;
  return (ceil_div(elements, line) | 1) * line;
}

/// Cells along one axis that all come about in the same way.
struct Run {
  Index at;
  Index length;
  Index from;  ///< In the image whose ghosts these are, or past it if the axis is periodic.
  double sign = 1;
  std::optional<double> value = {};
};

/// The run that starts at `at`, and ends by `end`.
Run run_at(const std::array<Rule, 2>& sides, Index size, bool has_images, Index at, Index end) {
  if (at >= 0 && at < size) return {at, std::min(end, size) - at, at};
  const Rule& first = sides[at < 0 ? 0 : 1];
  if (first.kind == Rule::Kind::periodic) {
    return {at, std::min(end, at - floor_mod(at, size) + size) - at,
            has_images ? at : floor_mod(at, size)};
  }
  Run run{at, first.kind == Rule::Kind::value ? (at < 0 ? std::min<Index>(end, 0) : end) - at : 1,
          at};
  while (!run.value && (run.from < 0 || run.from >= size)) {
    const bool low = run.from < 0;
    const Rule& rule = sides[low ? 0 : 1];
    if (rule.kind == Rule::Kind::value) run.value = rule.value.value;
    if (rule.kind == Rule::Kind::mirror) run.from = (low ? -1 : 2 * size - 1) - run.from;
    if (rule.kind == Rule::Kind::odd) {
      run.from = (low ? 0 : 2 * size - 2) - run.from;
      run.sign = -run.sign;
    }
  }
  return run;
}

template <class T>
void fill_run(const Ring<T>& ring, const Buffer& buffer, const Cell& placement,
              const std::array<Run, axes>& runs, const Order& order) {
  // Later axes extend what earlier ones have made, so the last constant wins.
  double sign = 1;
  std::optional<double> value;
  for (std::size_t n = axes; n-- > 0 && !value;) {
    sign *= runs[order[n]].sign;
    value = runs[order[n]].value;
  }
  const Cell from =
      value ? Cell{} : ring.layout.position({runs[0].from, runs[1].from, runs[2].from}) + placement;
  const Cell to = Cell{runs[0].at, runs[1].at, runs[2].at} + placement;
  const auto factor = static_cast<T>(sign * value.value_or(1));
  const Index stride = ring.layout.row_stride;
  for (Index i = 0; i < runs[0].length; ++i) {
    T* target = ring.at(buffer, to + Cell{i});
    const T* source = value ? nullptr : ring.at(buffer, from + Cell{i});
    // Most are the ends of rows.
    if (runs[2].length == 1 && source != nullptr) {
      for (Index n = 0; n < runs[1].length * stride; n += stride) target[n] = factor * source[n];
      continue;
    }
    for (Index n = 0; n < runs[1].length * stride; n += stride) {
      if (source == nullptr) {
        std::fill_n(target + n, runs[2].length, factor);
      } else if (factor == 1) {
        std::copy_n(source + n, runs[2].length, target + n);
      } else {
        std::transform(source + n, source + n + runs[2].length, target + n, std::negate());
      }
    }
  }
}

}  // namespace

RingLayout::RingLayout(const Program& program, const Shape& shape, const Schedule& widest)
    : buffers(static_cast<Index>(widest.buffers)),
      program_(program),
      margin_(widest.margin),
      drift_(widest.drift),
      gap_(widest_read(program)),
      pitch_(program.size + gap_) {
  pitch_[2] = rounded_up(pitch_[2]);
  Cell extent{};
  for (std::size_t a = 0; a < axes; ++a) {
    for (Index at = 0; at < program.size[a]; at += shape.tile[a]) {
      const Box tile = program.grid() & program.grid().with(a, at, at + shape.tile[a]);
      extent[a] = std::max(extent[a], span_of(tile).length(a));
    }
  }
  spanned_planes_ = extent[0];
  wavefront_ = shape.slice + widest.lag + gap_[0];
  row_stride = rounded_up(extent[2]);
  plane_stride = skewed(extent[1] * row_stride, program.element_bytes());
}

Index RingLayout::planes(Index drift) const {
  if (program_.closed[0]) return spanned_planes_;
  const Index seams = program_.periodic[0] ? wavefront_ / program_.size[0] + 2 : 0;
  return std::min(spanned_planes_, wavefront_ + seams * gap_[0] - drift);
}

Index RingLayout::place(Schedule& schedule) const {
  const std::vector<Index> drifts = final_drifts(schedule);
  std::vector<Index> firsts{0};
  for (const Index drift : drifts)
    firsts.push_back(firsts.back() +
                     skewed(planes(drift) * plane_stride, program_.element_bytes()));
  for (Sweep& sweep : schedule.sweeps) {
    for (Buffer& buffer : sweep.buffers) {
      buffer.first = firsts[buffer.number];
      buffer.planes = planes(drifts[buffer.number]);
    }
  }
  return 2 * slack + firsts.back();
}

Cell RingLayout::position(Cell at) const {
  for (std::size_t a = 0; a < axes; ++a) {
    const Index size = program_.size[a];
    if (at[a] < 0 || at[a] >= size) at[a] += floor_div(at[a], size) * (pitch_[a] - size);
  }
  return at;
}

Box RingLayout::span_of(const Box& tile) const {
  constexpr Cell one{1, 1, 1};
  const Box cells = clipped(program_, tile.grown(margin_));
  Box span{position(cells.begin) - gap_, position(cells.end - one) + one + gap_};
  // Values drift no faster than the margin shrinks, so they need room only where that is cut off.
  const Box whole = tile.grown(margin_);
  for (std::size_t a = 0; a < axes; ++a) {
    if (program_.closed[a] || cells.begin[a] != whole.begin[a]) span.begin[a] -= drift_.down[a];
    if (program_.closed[a] || cells.end[a] != whole.end[a]) span.end[a] += drift_.up[a];
  }
  span.begin[2] -= floor_mod(span.begin[2], granule);
  return span;
}

template <class T>
void fill_ghosts(const Ring<T>& ring, const Buffer& buffer, const Rules& rules,
                 const Program& program, const Cell& placement, const Box& wanted) {
  const Cell& size = program.size;
  std::array<Run, axes> runs;
  const auto along = [&](std::size_t a, const auto& visit) {
    for (Index at = wanted.begin[a]; at < wanted.end[a]; at += runs[a].length) {
      runs[a] = run_at(rules[a], size[a], program.periodic[a], at, wanted.end[a]);
      visit();
    }
  };
  along(0, [&] {
    along(1, [&] {
      along(2, [&] {
        if (Box{{}, size}.holds({runs[0].at, runs[1].at, runs[2].at})) return;
        fill_run(ring, buffer, placement, runs, program.order);
      });
    });
  });
}

template void fill_ghosts(const Ring<float>&, const Buffer&, const Rules&, const Program&,
                          const Cell&, const Box&);
template void fill_ghosts(const Ring<double>&, const Buffer&, const Rules&, const Program&,
                          const Cell&, const Box&);

}  // namespace outcore::stencil
