#include "workloads/stencil/kernels/cpu_sweeper.h"

#include <limits>

#include "workloads/stencil/kernels/emit.h"

namespace outcore::stencil {

template <class T>
CpuSweeper<T>::CpuSweeper(const Setting& setting, const RingLayout& layout, const Kernels& kernels,
                          const Stretch& stretch, const Operands& operands)
    : setting_(setting),
      program_(setting.program),
      kernels_(kernels),
      stretch_(stretch),
      operands_(operands),
      ring_{layout, reinterpret_cast<T*>(operands.workspace.data) + RingLayout::slack},
      origin_(layout.span_of(stretch.tile).begin),
      gathered_(setting.gathered_by(stretch)),
      scattered_(setting.scattered_by(stretch)),
      played_(setting.played_by(stretch)),
      filmed_(setting.filmed_by(stretch)),
      series_(program_.series.empty() ? nullptr
                                      : reinterpret_cast<const T*>(operands.tables[0].data)) {}

template <class T>
void CpuSweeper<T>::apply(const Sweep& sweep, const Box& box) {
  for_each_image(program_.size, box, [&](const Box& cells, const Cell& shift) {
    const Cell placement = ring_.layout.position(shift) - origin_;
    if (sweep.kind == Sweep::Kind::frame) return play(sweep, cells, shift, placement);
    sweep.kind == Sweep::Kind::operation ? operate(sweep, cells, placement)
                                         : transfer(sweep, cells, placement);
  });
}

template <class T>
void CpuSweeper<T>::transfer(const Sweep& sweep, const Box& cells, const Cell& placement) const {
  const bool gather = sweep.kind == Sweep::Kind::gather;
  const Patches::Entry& entry = (gather ? gathered_ : scattered_).of(sweep.subject);
  entry.patch.for_each_fragment(cells, [&](const Fragment& fragment) {
    const Index block = entry.first_block + fragment.block;
    const Cell plane{1, fragment.box.length(1), fragment.box.length(2)};
    for (Index member = 0; member < std::ssize(sweep.buffers); ++member) {
      for (Index i = 0; i < fragment.box.length(0); ++i) {
        T* in_ring = ring_.at(sweep.buffers[member], fragment.box.begin + placement + Cell{i});
        const Index offset =
            fragment.offset + member * fragment.member_stride + i * fragment.strides[0];
        if (gather) {
          const auto* from = reinterpret_cast<const T*>(operands_.gathered[block].data);
          copy_cells(plane, from + offset, fragment.strides, in_ring, ring_.strides());
          continue;
        }
        auto* to = reinterpret_cast<T*>(operands_.scattered[block].data);
        copy_cells<T>(plane, in_ring, ring_.strides(), to + offset, fragment.strides);
        for (Index j = 0; j < plane[1]; ++j) {
          if (all_finite(in_ring + j * ring_.layout.row_stride, plane[2])) continue;
          if (!stretch_.is_trial) setting_.blow_up(stretch_, sweep.subject);
          tally(0).is_bad = 1;
        }
      }
    }
  });
}

template <class T>
void CpuSweeper<T>::play(const Sweep& sweep, const Box& cells, const Cell& shift,
                         const Cell& placement) const {
  const Index reel = position_among(played_, sweep.subject);
  const Clip& clip = *std::ranges::find(played_[reel].clips_of(sweep.step), shift, &Clip::shift);
  const T* from = reinterpret_cast<const T*>(operands_.played[reel].data) + clip.offset +
                  dot(cells.begin - clip.cells.begin, clip.strides);
  for (Index i = 0; i < cells.length(0); ++i) {
    copy_cells({1, cells.length(1), cells.length(2)}, from + i * clip.strides[0], clip.strides,
               ring_.at(sweep.buffers[0], cells.begin + placement + Cell{i}), ring_.strides());
  }
}

template <class T>
void CpuSweeper<T>::tap(const Sweep& sweep, const Box& cells, const Cell& placement) const {
  constexpr Index planes_at_least = 4;
  alignas(64) T values[most_tapped];
  const Index lanes = kernels_.lanes;
  const Box padded =
      cells.with(2, cells.begin[2] / lanes * lanes, ceil_div(cells.end[2], lanes) * lanes);
  Cell size{std::min(cells.length(0), planes_at_least), 0, 0};
  size[2] = std::min(padded.length(2), most_tapped / planes_at_least);
  size[1] = std::min(cells.length(1), most_tapped / size[0] / size[2]);
  size[0] = most_tapped / size[1] / size[2];
  const Tiles pieces(padded.size(), size);
  for (Index n = 0; n < pieces.count(); ++n) {
    const Box piece{padded.begin + pieces[n].begin, padded.begin + pieces[n].end};
    Call call = call_for(sweep, piece & cells, placement);
    call.out = values;
    kernels_.of_operations[sweep.subject](ring_.data, series_, &call, sweep.buffers.data());
    take(sweep, call.cells, values, piece.length(2));
  }
}

template <class T>
void CpuSweeper<T>::take(const Sweep& sweep, const Box& cells, const T* values, Index pitch) const {
  const Operation& operation = program_.operations[sweep.subject];
  if (operation.kind == Operation::Kind::frame) {
    const Index reel = position_among(filmed_, sweep.subject);
    const Clip& clip = filmed_[reel].clips_of(sweep.step).front();
    T* to = reinterpret_cast<T*>(operands_.filmed[reel].data) + clip.offset +
            dot(cells.begin - clip.cells.begin, clip.strides);
    return copy_cells(cells.size(), values + cells.begin[2] % kernels_.lanes,
                      {cells.length(1) * pitch, pitch, 1}, to, clip.strides);
  }
  Tally& total = tally(tally_index(program_, sweep.step, operation.column));
  const Index count = cells.length(0) * cells.length(1) * pitch;
  if (operation.kind == Operation::Kind::max) {
    const double top = kernels_.greatest(values, count);
    return total.raise_to(std::abs(top) < std::numeric_limits<T>::min() ? 0 : top);
  }
  alignas(64) double rest[most_tapped];
  double parts[64];
  const Index made = kernels_.split_sum(values, count, rest, parts);
  for (const double part : std::span(parts, made < 0 ? ~made : made)) total.add(part);
  for (const double term : std::span(rest, made < 0 ? count : 0)) total.add(term);
}

template <class T>
Tally& CpuSweeper<T>::tally(Index index) const {
  return reinterpret_cast<Tally*>(operands_.tallies[0].data)[index];
}

template <class T>
Call CpuSweeper<T>::call_for(const Sweep& sweep, const Box& cells, const Cell& placement) const {
  return {cells,
          placement,
          stretch_.first_step + sweep.step,
          sweep.step,
          sweep.step + 1 == stretch_.kind.steps ? 1 : 0,
          kernels_.coefficients.data()};
}

template <class T>
void CpuSweeper<T>::operate(const Sweep& sweep, const Box& cells, const Cell& placement) {
  const Operation& operation = program_.operations[sweep.subject];
  const Box inside = cells & operation.region;
  for (std::size_t n = 0; n < operation.reads.size() && !inside.empty(); ++n) {
    const Operation::Read& read = operation.reads[n];
    // Beside the ghosts that streaming reads, there are new values already.
    const Cell shift{read.streams[0], read.streams[1],
                     kernel_wraps_rows(program_, read) ? 0 : read.streams[2]};
    const Box wanted = is_zero(read.streams) ? inside.grown(read.reach)
                                             : Box{inside.begin + shift, inside.end + shift};
    const std::optional<Rules>& rules = program_.owner(read.slot).rules;
    if (!rules || (wanted & program_.grid()) == wanted) continue;
    fill_ghosts(ring_, sweep.buffers[n], *rules, program_, placement, wanted);
  }
  if (operation.is_at_points() || inside.empty()) {
    keep_others(sweep, cells, {}, placement);
    if (!inside.empty()) at_points(sweep, inside, placement);
    return;
  }
  if (operation.is_tap()) return tap(sweep, inside, placement);
  const Box vectors = inside.with(2, inside.begin[2] / granule * granule,
                                  ceil_div(inside.end[2], granule) * granule);
  const Call call = call_for(sweep, vectors & cells, placement);
  kernels_.of_operations[sweep.subject](ring_.data, series_, &call, sweep.buffers.data());
  if (call.cells != cells) keep_others(sweep, cells, call.cells, placement);
}

template <class T>
void CpuSweeper<T>::keep_others(const Sweep& sweep, const Box& cells, const Box& computed,
                                const Cell& placement) const {
  const Operation& operation = program_.operations[sweep.subject];
  for (std::size_t n = 0; n < operation.written.size(); ++n) {
    const Buffer& from = sweep.buffers[position_of(operation, operation.written[n])];
    const Buffer& to = sweep.buffers[operation.reads.size() + n];
    const auto copy = [&](const Box& box) {
      for (Index i = 0; i < box.length(0) && !box.empty() && from.number != to.number; ++i) {
        const Cell at = box.begin + placement + Cell{i};
        copy_cells<T>({1, box.length(1), box.length(2)}, ring_.at(from, at), ring_.strides(),
                      ring_.at(to, at), ring_.strides());
      }
    };
    Box rest = cells;
    if (computed.empty()) copy(cells);
    for (std::size_t a = 0; a < axes && !computed.empty(); ++a) {
      copy(rest.with(a, rest.begin[a], computed.begin[a]));
      copy(rest.with(a, computed.end[a], rest.end[a]));
      rest = rest.with(a, computed.begin[a], computed.end[a]);
    }
  }
}

template <class T>
void CpuSweeper<T>::at_points(const Sweep& sweep, const Box& cells, const Cell& placement) {
  const PointRange range = points_of(program_, sweep.subject);
  const auto points = std::span(setting_.points).subspan(range.first, range.count);
  const Cell strides = strides_of(program_.size);
  for (Index i = cells.begin[0]; i < cells.end[0]; ++i) {
    const Index first = dot({i, cells.begin[1], cells.begin[2]}, strides);
    const Index last = dot({i, cells.end[1] - 1, cells.end[2] - 1}, strides);
    auto point = std::partition_point(points.begin(), points.end(),
                                      [first](const Point& at) { return at.cell < first; });
    for (; point != points.end() && point->cell <= last; ++point) {
      const Cell cell{i, point->cell % strides[0] / strides[1], point->cell % strides[1]};
      if (cells.holds(cell)) at_point(sweep, *point, cell, placement);
    }
  }
}

template <class T>
void CpuSweeper<T>::at_point(const Sweep& sweep, const Point& point, const Cell& cell,
                             const Cell& placement) {
  const Operation& operation = program_.operations[sweep.subject];
  const auto evaluate_at = [&](const Cell& at) {
    operation.code.evaluate(program_.precision, values_, [&](const Node& node) -> double {
      if (node.op == Op::index) return static_cast<double>(at[node.which]);
      if (node.op == Op::step) return static_cast<double>(stretch_.first_step + sweep.step);
      if (node.op == Op::series) {
        return series_[series_index(program_.series[node.which], setting_.shape.depth, sweep.step,
                                    point.number)];
      }
      return *ring_.at(sweep.buffers[position_of(operation, node.which)],
                       at + node.offset + placement);
    });
  };
  if (operation.kind == Operation::Kind::inject) {
    if (point.shares[0] == 0) return;
    evaluate_at(cell);
    for (std::size_t n = 0; n < operation.values.size(); ++n) {
      *ring_.at(sweep.buffers[operation.reads.size() + n], cell + placement) +=
          static_cast<T>(point.shares[0] * values_[operation.values[n]]);
    }
    return;
  }
  double sum = 0;
  for_each_cell({{}, {2, 2, 2}}, [&](const Cell& corner) {
    if (weight_of(point, corner) == 0) return;
    evaluate_at(cell + corner);
    sum += weight_of(point, corner) * values_[operation.values[0]];
  });
  reinterpret_cast<T*>(operands_.records[0].data)[record_index(
      operation, setting_.shape.depth, sweep.step, point.number)] = static_cast<T>(sum);
}

template class CpuSweeper<float>;
template class CpuSweeper<double>;

}  // namespace outcore::stencil
