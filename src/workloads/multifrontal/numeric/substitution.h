#pragma once

#include "workloads/multifrontal/numeric/factor_blocks.h"

namespace outcore::multifrontal {

/// Records the two triangular solves for some vectors. Those are scaled, in the order of the
/// positions, and cut into the outline's segments.
template <class T>
class Substitution {
 public:
  Substitution(Graph& graph, const FactorBlocks& factors, const Ragged<Row>& structures,
               std::span<const Matrix<T>> vectors)
      : graph_(graph), factors_(factors), structures_(structures), vectors_(vectors) {}

  /// The step of the forward solve that uses one block of L. A block's step comes after those of
  /// the earlier units, of the blocks to its left, and of the diagonal block above it.
  void forward(const FactorPlace& place) const;
  void forward() const;
  void backward() const;

 private:
  void backward_in_tiles(Index number) const;
  /// Adds a task for each of the vectors, which calls `step` with a `Sweep`. It changes the
  /// segments `changed`, and also reads the segments `seen`.
  template <class Step>
  void add_step(const char* name, const FactorPlace& place, Segments changed, Segments seen,
                const Step& step) const;

  Graph& graph_;
  const FactorBlocks& factors_;
  const Ragged<Row>& structures_;
  std::span<const Matrix<T>> vectors_;
};

/// A kernel's view of some segments.
template <class T>
class SegmentRows {
 public:
  SegmentRows(int shift, Index columns) : shift_(shift), columns_(columns) {}

  /// The caller changes only those that it may.
  template <class Element>
  void add(Segments segments, Views<Element> views) {
    for (Index n = 0; segments != 0; segments &= segments - 1, ++n)
      starts_[std::countr_zero(segments)] = const_cast<T*>(views[n].data);
  }

  T* operator[](Row position) const {
    return starts_[position >> shift_] + (position & ((Row{1} << shift_) - 1)) * columns_;
  }
  Index columns() const { return columns_; }
  bool is_in_one_segment(Row first, Row count) const {
    return first >> shift_ == (first + count - 1) >> shift_;
  }

 private:
  std::array<T*, most_segments> starts_{};
  int shift_;
  Index columns_;
};

}  // namespace outcore::multifrontal
