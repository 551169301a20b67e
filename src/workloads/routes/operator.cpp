#include "outcore/operator.h"

#include <fmt/core.h>

#include <array>

#include "outcore/error.h"
#include "runtime/processors.h"
#include "runtime/tasks.h"
#include "support/division.h"
#include "workloads/common/inputs.h"
#include "workloads/dense/held_matrix.h"
#include "workloads/sparse/held_matrix.h"

namespace outcore {

struct Operator::State {
  /// The last product in one direction. Its plan serves again for as many columns.
  struct Direction {
    workload::Application application;
    std::optional<Plan> plan;
  };

  Runtime runtime;
  std::string name;
  std::unique_ptr<workload::HeldMatrix> matrix = {};
  std::array<Direction, 2> directions = {};

  void apply(const workload::Application& application) {
    Direction& last = directions[application.adjoint ? 1 : 0];
    if (last.application.x.cols != application.x.cols) last.plan.reset();
    last.application = application;
    if (!last.plan) {
      Graph graph(runtime);
      graph.phase("multiplying");
      graph.keep_order();
      keep_to_one_kind_of_processor(graph);
      trust_costs(graph);
      matrix->record(graph, last.application);
      last.plan = graph.plan();
    }
    matrix->run(*last.plan, last.application);
  }
};

Operator::Operator(Runtime& runtime, const Input& a, const RunOptions& options)
    : state_(std::make_shared<State>(State{runtime, a.name()})) {
  if (options.dry_run) throw Error(ErrorKind::bad_input, "an operator takes no dry run");
  const MatrixFile file = workload::open_input(runtime, a, options);
  if (file.dimensions() != 2) {
    throw Error(ErrorKind::bad_input, fmt::format("{}: it is {}, but an operator needs a matrix",
                                                  a.name(), workload::shape_of(file)));
  }
  const Scalar scalar = workload::working_scalar({file}, options.precision);
  const KeepProcessors keep(runtime);
  state_->matrix = file.is_sparse() ? sparse::hold(runtime, a, scalar, options.tile)
                                    : dense::hold(runtime, file, scalar, options.tile);
}

const RunReport& Operator::report() const { return state_->matrix->report; }

void Operator::apply(bool adjoint, Scalar scalar, View<const std::byte> x, View<std::byte> y) {
  const auto [rows, cols] = report().size;
  if (scalar != report().scalar) {
    throw Error(ErrorKind::bad_input,
                fmt::format("{}: it is held as {}, but the vectors are {}", state_->name,
                            name_of(report().scalar), name_of(scalar)));
  }
  if (x.rows != (adjoint ? rows : cols) || y.rows != (adjoint ? cols : rows) || x.cols != y.cols) {
    throw Error(ErrorKind::bad_input,
                fmt::format("{}: the shapes do not fit: {} is {} x {}, x is {} x {}, and y {} x {}",
                            state_->name, adjoint ? "its adjoint" : "it", adjoint ? cols : rows,
                            adjoint ? rows : cols, x.rows, x.cols, y.rows, y.cols));
  }
  if (y.rows == 0 || y.cols == 0) return;
  const KeepProcessors keep(state_->runtime);
  const Index width = even_length(x.cols, state_->matrix->most_width);
  const auto element_bytes = static_cast<Index>(bytes_of(scalar));
  for (Index first = 0; first < x.cols; first += width) {
    const Index count = std::min(width, x.cols - first);
    state_->apply({adjoint,
                   {x.data + first * element_bytes, x.rows, count, x.stride},
                   {y.data + first * element_bytes, y.rows, count, y.stride}});
  }
}

}  // namespace outcore
