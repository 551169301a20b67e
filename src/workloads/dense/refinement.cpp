#include "workloads/dense/refinement.h"

#include "workloads/dense/submit.h"

namespace outcore::dense {
namespace {

/// Without `volatile`, GCC 12 drops the conversions of a complex number's parts when it vectorises.
double rounded_to_single(double value) {
  const volatile auto single = static_cast<float>(value);
  return single;
}
std::complex<double> rounded_to_single(std::complex<double> value) {
  return {rounded_to_single(value.real()), rounded_to_single(value.imag())};
}

bool has_gained(const Accuracy& before, const Accuracy& after, double epsilon) {
  const auto halves = [epsilon](double from, double to) { return to > epsilon && to <= from / 2; };
  return halves(before.backward.scaled, after.backward.scaled) ||
         halves(before.change, after.change) || halves(before.scaled_change, after.scaled_change);
}

}  // namespace

/// The largest magnitudes in one column, during a step.
template <class T>
struct Refinement<T>::Column {
  double scaled_residual;
  double x;
  double scaled_x;
  double change;
  double scaled_change;

  /// Brings the residual into the range of a T.
  double unit() const { return scaled_residual > 0 ? power_of_two(scaled_residual) : 1; }
};

template <class T>
Refinement<T>::Refinement(Runtime& runtime, ScaledFactors<T> factors, Matrix<W> b, Scales gauge,
                          Purpose purpose, Goal goal)
    : runtime_(runtime),
      factors_(std::move(factors)),
      gauge_(std::move(gauge)),
      purpose_(purpose),
      goal_(goal),
      b_(std::move(b)),
      x_(runtime.matrix<W>(b_.size(), b_.tiling().tile)),
      residual_(runtime.matrix<W>(b_.size(), b_.tiling().tile)) {}

template <class T>
bool Refinement<T>::is_done() const {
  if (!goal_.stops_early) return false;
  if (purpose_ == Purpose::probes) return accuracy_.scaled_change < 1e-3;
  return accuracy_.backward.scaled <= goal_.rounding(b_.size().rows);
}

template <class T>
void Refinement<T>::run(const Steps& steps, std::vector<Refinement*> all, const Pass<W>& pass,
                        Block<Norms> norms) {
  const Goal goal = all.front()->goal_;
  const int usual_steps = goal.precision == precision_of(scalar_of<T>()) ? 2 : 4;
  const int most_steps = steps.is_rehearsal() ? usual_steps : goal.stops_early ? 30 : 12;
  for (int step = 0, gains = 1; gains > 0 && step < most_steps; ++step) {
    std::vector<Accuracy> before;
    for (const Refinement* each : all) before.push_back(each->accuracy_);
    steps.run("refining", [&](Graph& graph) { record_step(graph, all, pass, norms); });
    gains = 0;
    for (std::size_t n = 0; n < all.size(); ++n) {
      ++all[n]->steps_;
      const bool goes_on =
          !all[n]->is_done() && has_gained(before[n], all[n]->accuracy_, goal.epsilon());
      gains += goes_on || steps.is_rehearsal() ? 1 : 0;
    }
    std::erase_if(all, [](const Refinement* each) { return each->is_done(); });
  }
}

template <class T>
void Refinement<T>::record_step(Graph& graph, const std::vector<Refinement*>& all,
                                const Pass<W>& pass, Block<Norms> norms) {
  Runtime& runtime = all.front()->runtime_;
  graph.may_throw<Overflow>();
  std::vector<Matrix<Column>> columns;
  std::vector<Matrix<T>> corrections;
  std::vector<Rhs<T>> sides;
  for (const Refinement* each : all) {
    const auto [size, tile] = each->b_.tiling();
    columns.push_back(temporary<Column>(runtime, graph, {1, size.cols}, tile));
    const Matrix<T>& made = corrections.emplace_back(temporary<T>(runtime, graph, size, tile));
    each->record_sides(graph, columns.back(), made);
    for (Index j = 0; j < made.grid().cols; ++j) sides.push_back(made.column(j));
  }
  solve_in_place(graph, all.front()->factors_.of_scaled, sides, "refining");

  graph.phase("checking");
  std::vector<Residual<W>> residuals;
  for (std::size_t n = 0; n < all.size(); ++n) {
    all[n]->record_update(graph, columns[n], corrections[n]);
    residuals.emplace_back(runtime, graph, all[n]->residual_, all[n]->x_, all[n]->gauge_);
  }
  pass(graph, [&](const Matrix<W>& a, Index i, Index j) {
    for (Residual<W>& residual : residuals) residual.subtract(a, i, j);
  });
  for (std::size_t n = 0; n < all.size(); ++n)
    all[n]->record_accuracy(graph, columns[n], residuals[n].conclude(norms));
}

template <class T>
void Refinement<T>::record_sides(Graph& graph, const Matrix<Column>& columns,
                                 const Matrix<T>& sides) const {
  const Matrix<W>& residual = steps_ > 0 ? residual_ : b_;
  for_each_index(b_.grid(), [&](Index i, Index j) {
    graph.task("unit", read(residual(i, j)), read(factors_.scales(i, 0)), update(columns(0, j)))
        .cpu([](In<W> r, In<Scale> scales, View<Column> of) {
          for_each_index({r.rows, r.cols}, [&](Index row, Index col) {
            double& most = of.data[col].scaled_residual;
            most = std::max(most, magnitude(r(row, col)) * scales.data[row].row);
          });
        });
  });
  for_each_index(b_.grid(), [&](Index i, Index j) {
    graph
        .task("scale residual", read(residual(i, j)), read(factors_.scales(i, 0)),
              read(columns(0, j)), write(sides(i, j)))
        .cpu([](In<W> r, In<Scale> scales, In<Column> of, View<T> to) {
          for_each_index({r.rows, r.cols}, [&](Index row, Index col) {
            to(row, col) = static_cast<T>(r(row, col) * scales.data[row].row / of.data[col].unit());
          });
        });
  });
}

template <class T>
void Refinement<T>::record_update(Graph& graph, const Matrix<Column>& columns,
                                  const Matrix<T>& sides) const {
  for_each_index(b_.grid(), [&](Index i, Index j) {
    graph
        .task("correct", read(sides(i, j)), read(factors_.scales(i, 0)), read(gauge_(i, 0)),
              update(columns(0, j)), update(x_(i, j)))
        .cpu([rounds = purpose_ == Purpose::solution && goal_.precision == Precision::float32](
                 In<T> solved, In<Scale> scales, In<Scale> gauge, View<Column> of, View<W> x) {
          for_each_index({x.rows, x.cols}, [&](Index row, Index col) {
            Column& most = of.data[col];
            const W change = W(solved(row, col)) * most.unit() * scales.data[row].column;
            const W sum = x(row, col) + change;
            x(row, col) = rounds ? rounded_to_single(sum) : sum;
            const double scale = gauge.data[row].column;
            most.x = std::max(most.x, magnitude(sum));
            most.scaled_x = std::max(most.scaled_x, magnitude(sum) / scale);
            most.change = std::max(most.change, magnitude(change));
            most.scaled_change = std::max(most.scaled_change, magnitude(change) / scale);
          });
        });
    record_copy_of_b(graph, i, j);
  });
}

template <class T>
void Refinement<T>::record_copy_of_b(Graph& graph, Index i, Index j) const {
  if (purpose_ != Purpose::sensitivity) return convert(graph, b_(i, j), residual_(i, j));
  graph.task("disturb", read(b_(i, j)), write(residual_(i, j)))
      .cpu([step = steps_, first = i * b_.tiling().tile.rows](In<W> b, View<W> to) {
        for_each_index({b.rows, b.cols}, [&](Index row, Index col) {
          to(row, col) =
              b(row, col) * (1 + 2 * limits_of<T>().epsilon * random_at(step, first + row));
        });
      });
}

template <class T>
void Refinement<T>::record_accuracy(Graph& graph, const Matrix<Column>& columns,
                                    Block<BackwardErrors> errors) {
  const auto worst = temporary<Accuracy>(runtime_, graph, {1, 1}, {1, 1});
  for (Index j = 0; j < columns.grid().cols; ++j) {
    graph.task("accuracy", read(columns(0, j)), read(errors), update(worst(0, 0)))
        .cpu([](In<Column> of, In<BackwardErrors> backward, View<Accuracy> to) {
          Accuracy& all = *to.data;
          all.backward = *backward.data;
          for (const Column& most : std::span(of.data, of.data + of.cols)) {
            if (most.change == 0) continue;
            all.change = std::max(all.change, most.change / most.x);
            all.scaled_change = std::max(all.scaled_change, most.scaled_change / most.scaled_x);
            all.scaled_size = std::max(all.scaled_size, most.scaled_x);
          }
        });
  }
  graph.fetch(worst(0, 0), &accuracy_);
}

#define INSTANTIATE(T) template class Refinement<T>;
OUTCORE_FOR_EACH_SCALAR(INSTANTIATE)
#undef INSTANTIATE

}  // namespace outcore::dense
