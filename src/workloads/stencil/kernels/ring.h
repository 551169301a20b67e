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
  /// `widest` has the greatest margin, lag and count of buffers of any pass.
  RingLayout(const Program& program, const Shape& shape, const Schedule& widest);

  /// Where a cell is once the gaps are counted.
  Cell position(Cell at) const;
  /// The positions that a tile's workspace covers. A cell is *placed* relative to their first.
  Box span_of(const Box& tile) const;

  /// Vectors at the ends of rows stray into these elements before and after the buffers.
  static constexpr Index slack = 256;
  Index elements() const { return 2 * slack + buffers * buffer_stride; }

  Index planes = 0;
  Index buffers = 0;
  Index row_stride = 0;
  Index plane_stride = 0;
  Index buffer_stride = 0;

 private:
  const Program& program_;
  Reach margin_;
  Cell gap_;
  Cell pitch_;
};

template <class T>
struct Ring {
  const RingLayout& layout;
  T* data;  ///< Past the slack.

  T* at(Buffer buffer, const Cell& placed) const {
    return data + buffer * layout.buffer_stride + placed[0] % layout.planes * layout.plane_stride +
           placed[1] * layout.row_stride + placed[2];
  }
  /// They hold within one plane.
  Cell strides() const { return {0, layout.row_stride, 1}; }
};

/// Fills the ghost cells among `wanted`, a box around cells that `placement` places.
template <class T>
void fill_ghosts(const Ring<T>& ring, Buffer buffer, const Rules& rules, const Program& program,
                 const Cell& placement, const Box& wanted);

}  // namespace outcore::stencil
