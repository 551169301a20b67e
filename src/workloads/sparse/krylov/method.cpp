#include "workloads/sparse/krylov/method.h"

namespace outcore::sparse {

std::function<void(Index)> Iteration::precondition(Graph& graph, std::vector<Operation> steps,
                                                   VectorId from, VectorId to) {
  if (preconditioner_ == Preconditioner::amg) {
    const auto before = [&](Index strip) {
      if (!steps.empty()) system_.combine(graph, strip, steps, 0);
    };
    system_.multigrid->record_cycle(graph, system_[from], system_[to], before);
    return [](Index) {};
  }
  if (is_diagonal()) steps.push_back(assign(to, one, from, zero, weights()));
  return [this, &graph, steps = std::move(steps), from, to](Index strip) {
    if (!steps.empty()) system_.combine(graph, strip, steps, 0);
    if (!is_diagonal()) system_.substitute(graph, strip, from, to);
  };
}

bool Iteration::activate(std::span<const Course> courses,
                         const std::function<bool(const Course&)>& chosen) {
  std::uint64_t& active = system_.panel.active = 0;
  for (const Course& course : courses) active |= chosen(course) ? Panel::bit_of(course.column) : 0;
  return active != 0;
}

bool Iteration::activate_unended(std::span<const Course> courses) {
  return activate(courses, [](const Course& course) { return !course.ending; });
}

void Iteration::compute(Graph& graph, std::span<const Course> courses,
                        std::function<void(const Course&, Scalars)> change) const {
  system_.compute(graph, [courses, change = std::move(change)](Index column, Scalars scalars) {
    change(*std::ranges::find(courses, column, &Course::column), scalars);
  });
}

void Iteration::execute(const std::function<void(Graph&)>& record,
                        const std::function<bool()>& again) {
  Graph graph(runtime_);
  system_.prepare(graph);
  record(graph);
  system_.fetch(graph);
  graph.plan().repeat(again ? again : [] { return false; });
}

void Iteration::iterate(std::span<Course> courses,
                        const std::function<std::optional<Ending>(const Course&)>& judge) {
  if (!activate_unended(courses)) return;
  execute([&](Graph& graph) { record_iteration(graph); },
          [&] {
            for (Course& course : courses) {
              if (!course.ending) course.ending = judge(course);
            }
            return activate_unended(courses);
          });
}

}  // namespace outcore::sparse
