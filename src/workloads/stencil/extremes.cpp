#include "workloads/stencil/extremes.h"

#include <fmt/core.h>

#include <map>

#include "workloads/common/tiles.h"
#include "workloads/stencil/stepper.h"

namespace outcore::stencil {
namespace {

/// The input is never held: each task reads a part into its workspace.
Extremes extremes_of(Runtime& runtime, const Program& program, const Variable& input) {
  constexpr Index cells_at_once = Index{1} << 18;
  constexpr Index chains = 4;
  Cell part{};
  for (Index left = cells_at_once, a = axes; a-- > 0; left /= part[a])
    part[a] = std::min(input.size[a], left);
  const Tiles parts(input.size, part);
  Graph graph(runtime);
  graph.phase("checking inputs");
  const auto partial = workload::temporary<Extremes>(runtime, graph, {chains, 1}, {1, 1});
  // Few tasks, however large the file: the plan must fit any budget.
  const Index tasks = std::min<Index>(parts.count(), 1024);
  const auto in_file = [&program, &parts](Index n) {
    return ArrayPart{program.in_file(parts[n].begin), program.in_file(parts[n].size())};
  };
  for (Index task = 0; task < tasks; ++task) {
    FileCost cost;
    for (Index n = task; n < parts.count(); n += tasks)
      cost.bytes += input.file->cost(in_file(n)).bytes;
    graph
        .task("extremes", update(partial(task % chains, 0)),
              scratch<std::byte>(cells_at_once * program.element_bytes()),
              scratch<std::byte>(ArrayFile::staging_bytes))
        .io(
            [&, task](View<Extremes> total, std::span<std::byte> values,
                      std::span<std::byte> staging) {
              for (Index n = task; n < parts.count(); n += tasks) {
                input.file->read(in_file(n), program.precision, values.data(), staging);
                total(0, 0).include(program, values.data(), parts[n].cells());
              }
            },
            cost.bytes);
  }
  std::array<Extremes, chains> found{};
  for (Index n = 0; n < chains; ++n) graph.fetch(partial(n, 0), &found[n]);
  graph.plan().run();
  for (Index n = 1; n < chains; ++n) found[0].include(found[n]);
  return found[0];
}

}  // namespace

void Extremes::include(const Extremes& other) {
  if (!other.any) return;
  *this = any ? Extremes{true, std::min(min, other.min), std::max(max, other.max), sum + other.sum}
              : other;
}

void Extremes::include(const Program& program, const std::byte* values, Index count) {
  with_real(program, [&]<class T>(T) {
    // Several chains, which the compiler turns into vectors.
    constexpr Index chains = 8;
    const auto* numbers = reinterpret_cast<const T*>(values);
    std::array<T, chains> least;
    std::array<T, chains> most;
    std::array<double, chains> sums{};
    least.fill(numbers[0]);
    most.fill(numbers[0]);
    const auto take = [&](Index chain, T value) {
      least[chain] = value < least[chain] ? value : least[chain];
      most[chain] = value > most[chain] ? value : most[chain];
      sums[chain] += value;
    };
    Index n = 0;
    for (; n + chains <= count; n += chains) {
      for (Index chain = 0; chain < chains; ++chain) take(chain, numbers[n + chain]);
    }
    for (; n < count; ++n) take(0, numbers[n]);
    for (Index chain = 0; chain < chains; ++chain)
      include({true, least[chain], most[chain], sums[chain]});
  });
}

void check_requirements(Runtime& runtime, const Program& program) {
  std::map<std::size_t, Extremes> known;
  std::vector<double> values;
  for (const Requirement& requirement : program.requirements) {
    std::string seen;
    requirement.code.evaluate(program.precision, values, [&](const Node& load) {
      const Variable& input = program.owner(load.which);
      if (!known.contains(load.which)) known[load.which] = extremes_of(runtime, program, input);
      const bool greatest = load.offset != Cell{};
      const double value = greatest ? known[load.which].max : known[load.which].min;
      seen += fmt::format("; {}({}) is {:.7g}", greatest ? "max" : "min", input.name, value);
      return value;
    });
    if (values.back() == 0) program.source.refuse(requirement.place, requirement.message + seen);
  }
}

}  // namespace outcore::stencil
