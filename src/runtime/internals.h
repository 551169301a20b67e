#pragma once

#include <utility>

#include "outcore/graph.h"

namespace outcore::detail {

/// The friend of the public classes, through which the runtime's functions reach their state.
/// Workloads call those functions, and not this.
struct Internals {
  template <class Public, class State>
  static Public make(std::shared_ptr<State> state) {
    return Public(std::move(state));
  }

  static GraphBuilder& of(Graph& graph) { return *graph.builder_; }
  static ArrayState& of(const Array& array) {
    array.cuts();  // It throws if there is no state.
    return *array.state_;
  }
  static Schedule& of(Plan& plan) { return *plan.schedule_; }
  static const std::shared_ptr<const MatrixFileState>& of(const MatrixFile& file) {
    return file.input_;
  }
  template <class Counts>
  static Counts make_counts(std::vector<std::uint32_t>&& registers, std::size_t words,
                            std::vector<std::uint64_t>&& rows) {
    Counts counts;
    counts.registers_ = std::move(registers);
    counts.words_ = words;
    counts.rows_ = std::move(rows);
    return counts;
  }
  template <class... Parameters>
  static Graph& graph_of(Task<Parameters...>& task) {
    return *task.graph_;
  }

  template <class T>
  static void load_lengths(Graph& graph, const MatrixFile& file, const Matrix<T>& matrix,
                           const std::function<void(Index, Index)>& each) {
    graph.load(file, matrix.array_, scalar_of<T>(), true, each);
  }

  /// `body` takes a `Call`, whose operands have no types.
  template <class Body, class... Parameters>
  static void attach_cuda(Task<Parameters...>& task, Body body) {
    task.attach(Place::cuda, std::move(body));
  }
};

}  // namespace outcore::detail
