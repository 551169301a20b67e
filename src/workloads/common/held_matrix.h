/// What `Operator` asks of a sparse or a dense matrix.
#pragma once

#include <cstring>

#include "outcore/graph.h"
#include "outcore/workload.h"
#include "runtime/needs.h"

namespace outcore::workload {

/// y = A·x or Aᴴ·x, in the caller's memory. The views count elements. Kernels look at their `data`
/// and `stride` when they run, so one plan serves for all products of a width.
struct Application {
  bool adjoint = false;
  View<const std::byte> x;
  View<std::byte> y;

  /// Adds the task that fills a tile from the rows of x that start at `first`.
  template <class T>
  void take(Graph& graph, Block<T> tile, Index first, double position) const {
    graph.task("take", write(tile))
        .near(position)
        .cpu([this, first](View<T> to) {
          const View<const T> all{reinterpret_cast<const T*>(x.data), x.rows, x.cols, x.stride};
          copy_rows<T>(all.row_range(first, to.rows), to);
        })
        .repeatable();
  }
  /// Likewise from a tile to y.
  template <class T>
  void give(Graph& graph, Block<T> tile, Index first) const {
    graph.task("give", read(tile)).for_host().cpu([this, first](View<const T> from) {
      const View<T> all{reinterpret_cast<T*>(y.data), y.rows, y.cols, y.stride};
      copy_rows<T>(from, all.row_range(first, from.rows));
    });
  }

 private:
  template <class T>
  static void copy_rows(View<const T> from, View<T> to) {
    if (from.stride == from.cols && to.stride == to.cols)
      return (void)std::copy_n(from.data, from.rows * from.cols, to.data);
    for (Index row = 0; row < from.rows; ++row) std::copy_n(&from(row, 0), from.cols, &to(row, 0));
  }
};

class HeldMatrix {
 public:
  virtual ~HeldMatrix() = default;

  /// `application` outlives the graph, and has at most `most_width` columns.
  virtual void record(Graph& graph, const Application& application) const = 0;
  virtual void run(Plan& plan, const Application& /*application*/) const { plan.run(); }

  RunReport report;
  Index most_width = 1;

 protected:
  /// As many columns as take a quarter of the room, given the bytes that one of them needs.
  void choose_width(Runtime& runtime, const Needs& needs, std::uint64_t column_bytes) {
    constexpr std::uint64_t widest = 64;
    most_width = runtime.pin([&] {
      const std::uint64_t room = std::min(needs.host_room, needs.task_room) / 4;
      return static_cast<Index>(std::clamp<std::uint64_t>(room / (column_bytes + 1), 1, widest));
    });
  }
};

}  // namespace outcore::workload
