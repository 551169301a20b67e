#include "workloads/sparse/krylov/convergence.h"

#include <deque>

namespace outcore::sparse {
namespace {

using State = Convergence::State;

constexpr int most_fruitless_starts = 4;
constexpr double least_gain = 1e-4;
/// BiCGSTAB recovers from peaks that are far above where it began, but not from these.
constexpr double hopeless_growth = 1e16;

/// The starts of a method on one column.
class Starts {
 public:
  /// It keeps `at` up to date.
  Starts(Index own_column, const RowNorms& b, const Goal& goal, bool polishes, Convergence& at)
      : column(own_column), goal_(goal), polishes_(polishes), b_(b), at_(at) {
    if (goal.balance.is_even() || b_.scaled.two == 0) return;
    // The scaled residual hides a tie's equation. Large elements of b hide it from the other.
    hiding_ = {b_.plain.two / (goal.balance.typical() * b_.scaled.two),
               goal.balance.contrast_of_ties()};
    const double factor = std::min(hiding_.plain, hiding_.scaled) / Balance::slack;
    if (factor > 1) goal_.aim = std::min(goal.aim, std::max(goal.aim / factor, goal.epsilon));
  }

  bool is_b_zero() const { return own(b_).most == 0; }
  /// A scaled estimate may be of another norm, so its claim may be false without any drift.
  bool may_go_on() const {
    return goal_.residual_kind == ResidualKind::scaled_estimate && last_ == Ending::claimed;
  }
  /// What b − Ax is multiplied by, to give the method's r.
  double unit() const { return 1 / scale_of_b(); }

  /// Given the norms of the true residual and of x. There is none if the column is done. The log
  /// follows the first column that is active in `panel`.
  std::optional<Course> next_course(const RowNorms& r, const Norms& x, const Panel& panel) {
    if (const std::optional<State> end = judge(r, x)) {
      at_.state = is_good_enough(*end) ? State::converged : *end;
      if (at_.state == State::converged && are_ties_hidden()) at_.state = State::hidden;
      return std::nullopt;
    }
    const double scale = scale_of_b();
    const double target = next_target(own(r).two / own(b_).two);
    const Monitor monitor = [this, scale, target, &panel](double norm) -> std::optional<Ending> {
      const double estimate = norm / (own(b_).two / scale);
      ++at_.iterations;
      if (goal_.log && std::countr_zero(panel.active) == column)
        goal_.log(at_.iterations, estimate);
      if (estimate <= target) return Ending::claimed;
      if (!(estimate < hopeless_growth * best_)) return Ending::diverged;
      return at_.iterations >= goal_.max_iterations ? std::optional(Ending::cut_off) : std::nullopt;
    };
    const bool goes_on =
        may_go_on() && fruitless_ < 2 && own_backward_error(r, x) > 1000 * goal_.epsilon;
    return Course{column, scale, own(r).two / scale, goes_on, monitor};
  }
  void note(Ending ending) { last_ = ending; }

  const Index column;

 private:
  /// The norms that the method estimates.
  const Norms& own(const RowNorms& norms) const {
    return goal_.residual_kind == ResidualKind::plain ? norms.plain : norms.scaled;
  }

  /// CG's vectors and sums are of both kinds, so its scale lies between the two.
  double scale_of_b() const {
    const int exponent = std::ilogb(own(b_).most);
    const int of_kept =
        goal_.residual_kind == ResidualKind::scaled_estimate ? std::ilogb(b_.plain.most) : exponent;
    return std::ldexp(1.0, std::clamp<Index>((3 * Index{exponent} + of_kept) / 4, -1000, 1000));
  }

  double own_backward_error(const RowNorms& r, const Norms& x) const {
    const double norm =
        goal_.residual_kind == ResidualKind::plain ? goal_.norm : goal_.balance.scaled_norm;
    return own(r).most / (norm * x.most + own(b_).most);
  }

  /// None if the method should start again.
  std::optional<State> judge(const RowNorms& r, const Norms& x) {
    at_.residual = r.plain.two / b_.plain.two;
    at_.scaled_residual = r.scaled.two / b_.scaled.two;
    at_.backward_error = r.plain.most / (goal_.norm * x.most + b_.plain.most);
    const double residual = own(r).two / own(b_).two;
    const double backward_error = own_backward_error(r, x);

    const bool claimed = last_ == Ending::claimed;
    fruitless_ = residual < best_ * (claimed ? 0.5 : 1 - least_gain) ? 0 : fruitless_ + 1;
    best_ = std::min(best_, residual);
    // Where there is no solution x grows, and that too makes the backward error small.
    const double plausible = claimed ? 0.1 : 10 * std::sqrt(goal_.epsilon);
    const bool at_rounding = ((claimed && !polishes_) || fruitless_ > 0) && residual < plausible &&
                             backward_error <= goal_.epsilon * (fruitless_ > 0 ? 1000 : 10);
    const std::pair<bool, State> ends[] = {
        {is_within(goal_.aim), State::converged},
        {last_ == Ending::indefinite, State::indefinite},
        {last_ == Ending::diverged || !std::isfinite(residual), State::diverged},
        {at_rounding, State::at_rounding},
        {at_.iterations >= goal_.max_iterations, State::cut_off},
        {fruitless_ == most_fruitless_starts, State::stalled}};
    for (const auto& [holds, state] : ends) {
      if (holds) return state;
    }
    return std::nullopt;
  }

  bool is_within(double limit) const {
    return at_.residual <= limit && at_.scaled_residual <= limit;
  }

  bool are_ties_hidden() const {
    return std::min(at_.residual * hiding_.plain, at_.scaled_residual * hiding_.scaled) >
           std::max(std::sqrt(goal_.tolerance), Balance::slack * goal_.tolerance);
  }

  /// In a row of 1e30 whose b is 0, the rounding of x alone leaves a huge residual.
  bool is_good_enough(State end) const {
    const bool at_limit = (end == State::at_rounding && polishes_) ||
                          (end == State::stalled && goal_.residual_kind != ResidualKind::plain);
    return is_within(goal_.tolerance) || (at_limit && at_.scaled_residual <= goal_.tolerance);
  }

  /// For the method's estimate, which is now `residual`. Once that is small enough, the other norm
  /// is taken to fall with it. No method gets far below ε.
  double next_target(double residual) {
    if (last_ == Ending::claimed && goal_.residual_kind == ResidualKind::scaled_estimate)
      lead_ = std::min(lead_, 0.4);
    if (residual <= goal_.aim) lead_ = residual / std::max(at_.residual, at_.scaled_residual) / 2;
    const double least = std::min(goal_.aim / 4, goal_.epsilon);
    return std::max(least, goal_.aim * lead_ * (polishes_ ? 0.25 : 1));
  }

  Goal goal_;
  bool polishes_;
  RowNorms b_;
  Convergence& at_;
  /// How many times larger than each residual that of the equations in the ties may be.
  struct {
    double plain = 0;
    double scaled = 0;
  } hiding_;
  Ending last_ = Ending::restart;
  double best_ = HUGE_VAL;
  double lead_ = 1;
  int fruitless_ = 0;
};

/// Checks the open columns together, and starts those that are not done together, until all are.
void run_together(System& system, Iteration& method, std::vector<Starts*> open) {
  std::vector<double> units(system.panel.width);
  while (!open.empty()) {
    system.panel.active = 0;
    for (const Starts* each : open) {
      system.panel.active |= Panel::bit_of(each->column);
      units[each->column] = each->may_go_on() ? 0 : each->unit();
    }
    const auto norms = system.residual(method.r, units);
    std::vector<Course> courses;
    system.panel.active = 0;
    for (Starts* each : std::exchange(open, {})) {
      const auto& [r, x] = norms[each->column];
      const std::optional<Course> course = each->next_course(r, x, system.panel);
      if (!course) continue;
      courses.push_back(*course);
      open.push_back(each);
      if (!each->may_go_on() || course->goes_on) continue;
      system.panel.active |= Panel::bit_of(each->column);
      units[each->column] = each->unit();
    }
    if (system.panel.active != 0) system.residual(method.r, units);
    if (!courses.empty()) method.run(courses);
    for (std::size_t n = 0; n < open.size(); ++n) open[n]->note(*courses[n].ending);
  }
}

}  // namespace

std::vector<Convergence> converge(System& system, Iteration& method, Index panel,
                                  const Goal& goal) {
  const std::vector<RowNorms> b = system.select(panel);
  std::vector<Convergence> columns(b.size());
  std::deque<Starts> starts;
  std::vector<Starts*> open;
  system.panel.active = 0;
  for (Index column = 0; column < std::ssize(b); ++column) {
    Starts& each = starts.emplace_back(column, b[column], goal, false, columns[column]);
    if (each.is_b_zero()) {
      system.panel.active |= Panel::bit_of(column);
    } else {
      open.push_back(&each);
    }
  }
  if (system.panel.active != 0) system.clear_solution();
  run_together(system, method, open);
  return columns;
}

void polish(System& system, Iteration& method, Index panel, const Goal& goal,
            std::span<Convergence> columns) {
  if (std::ranges::count(columns, State::at_rounding, &Convergence::state) == 0) return;
  const std::vector<RowNorms> b = system.select(panel);
  std::deque<Starts> starts;
  std::vector<Starts*> open;
  for (Index column = 0; column < std::ssize(b); ++column) {
    if (columns[column].state == State::at_rounding)
      open.push_back(&starts.emplace_back(column, b[column], goal, true, columns[column]));
  }
  run_together(system, method, open);
}

}  // namespace outcore::sparse
