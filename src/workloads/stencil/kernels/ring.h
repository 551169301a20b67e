/// A tile's workspace on the CPU: for each buffer, a ring of the planes that the wavefront spans.
///
/// Each image of the grid has a gap around it for *ghost cells*, which hold what a read sees past
/// the edge. Cells whose k is a multiple of `granule` start a vector.
#pragma once

#include "workloads/stencil/partition.h"
#include "workloads/stencil/schedule.h"

namespace outcore::stencil {

/// No vector has more elements.
constexpr Index granule = 16;

class RingLayout {
 public:
  /// `widest` has the greatest margin, drift, lag and count of buffers of any pass.
  RingLayout(const Program& program, const Shape& shape, const Schedule& widest);

  /// Where a cell is once the gaps are counted.
  Cell position(Cell at) const;
  /// The positions that a tile's workspace covers. A cell is *placed* relative to their first.
  Box span_of(const Box& tile) const;

  /// Vectors at the ends of rows stray into these elements before and after the buffers.
  static constexpr Index slack = 256;
  /// Gives each buffer its ring, and returns the elements of a workspace that holds them all.
  Index place(Schedule& schedule) const;
  /// Of a buffer whose values drift so far. Those that go with the wavefront need the fewest.
  Index planes(Index drift) const;

  Index buffers = 0;
  Index row_stride = 0;
  Index plane_stride = 0;

 private:
  const Program& program_;
  Reach margin_;
  Reach drift_;
  Cell gap_;
  Cell pitch_;
  Index spanned_planes_ = 0;  ///< By the largest tile.
  Index wavefront_ = 0;
};

template <class T>
struct Ring {
  const RingLayout& layout;
  T* data;  ///< Past the slack.

  T* at(const Buffer& buffer, const Cell& placed) const {
    const auto [i, j, k] = placed + Cell{buffer.drift[0], buffer.drift[1], buffer.drift[2]};
    return data + buffer.first + i % buffer.planes * layout.plane_stride + j * layout.row_stride +
           k;
  }
  /// They hold within one plane.
  Cell strides() const { return {0, layout.row_stride, 1}; }
};

/// Fills the ghost cells among `wanted`, a box around cells that `placement` places.
template <class T>
void fill_ghosts(const Ring<T>& ring, const Buffer& buffer, const Rules& rules,
                 const Program& program, const Cell& placement, const Box& wanted);

}  // namespace outcore::stencil
