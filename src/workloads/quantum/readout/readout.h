/// The tasks that answer questions. They follow the last pass through its groups, so most need no
/// pass of their own. Sums run in a fixed order, and what is carried along is in blocks.
#pragma once

#include <memory>

#include "workloads/quantum/kernels/host.h"
#include "workloads/quantum/readout/bit_move.h"
#include "workloads/quantum/readout/questions.h"
#include "workloads/quantum/state.h"

namespace outcore::quantum {

/// It must outlive the run of the tasks, which fill in `answers`.
struct Reading {
  Runtime& runtime;
  const State& state;
  Gathering last;  ///< That of the last pass.
  BitMove to_positions;
  BitMove to_wires;
  const Questions& questions;
  Answers& answers;

  template <class T>
  Matrix<T> row(Index size) const {
    return runtime.matrix<T>({1, size}, {1, size});
  }
};

class Readout {
 public:
  explicit Readout(const Reading& reading) : reading_(reading), shape_(reading.state.shape) {}
  virtual ~Readout() = default;
  Readout(const Readout&) = delete;
  Readout& operator=(const Readout&) = delete;

  /// For each group of the last pass, in their order.
  virtual void visit(Graph& graph, Mask first) = 0;
  /// The passes that it needs after that one.
  virtual Index passes() const { return 0; }
  virtual void add_pass(Graph& /*graph*/, Index /*number*/) {}
  virtual void finish(Graph& /*graph*/) {}

 protected:
  const Reading& reading_;
  const Shape& shape_;
};

/// The norm, the likeliest indices, and shots.
std::unique_ptr<Readout> read_probabilities(const Reading& reading);
std::unique_ptr<Readout> read_expectations(const Reading& reading);
std::unique_ptr<Readout> read_amplitudes(const Reading& reading);
/// The positions within a vector must hold the lowest wires, and the last pass the `saved_run`
/// lowest.
std::unique_ptr<Readout> save_state(const Reading& reading, const ArrayOutput& file);

inline int saved_run(const Shape& shape) { return std::min(shape.block, 16); }

}  // namespace outcore::quantum
