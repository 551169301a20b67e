#include "workloads/stencil/extremes.h"

#include <fmt/core.h>

#include <cstring>
#include <map>

#include "support/parts.h"
#include "workloads/common/tiles.h"
#include "workloads/stencil/stepper.h"

namespace outcore::stencil {
namespace {

/// An array's own blocks, or else runs of whole chunks.
Cuts parts_to_read(const ArrayFile& file) {
  constexpr Index cells_at_once = Index{1} << 18;
  if (file.array() != nullptr) return file.array()->cuts();
  std::vector<Index> chunk = file.info().chunk;
  chunk.resize(file.shape().size(), 1);
  std::vector<Index> size =
      leading_size(Cuts(file.shape(), chunk).grid(), cells_at_once / product_of(chunk));
  for (std::size_t a = 0; a < size.size(); ++a)
    size[a] = std::min(size[a] * chunk[a], file.shape()[a]);
  return {file.shape(), size};
}

/// With explicit vectors, as the compiler makes none of a floating-point minimum.
template <class T>
Extremes extremes_in(const T* numbers, Index count) {
  constexpr Index lanes = 16 / sizeof(T);
  constexpr Index chains = 4;
  using Vector [[gnu::vector_size(16)]] = T;
  Vector least[chains];
  Vector most[chains];
  for (Index chain = 0; chain < chains; ++chain) least[chain] = most[chain] = numbers[0] - Vector{};
  std::array<double, chains * lanes> sums{};
  Index n = 0;
  for (; n + chains * lanes <= count; n += chains * lanes) {
    for (Index chain = 0; chain < chains; ++chain) {
      Vector some;
      std::memcpy(&some, numbers + n + chain * lanes, sizeof some);
      least[chain] = some < least[chain] ? some : least[chain];
      most[chain] = some > most[chain] ? some : most[chain];
    }
    for (Index at = 0; at < chains * lanes; ++at) sums[at] += numbers[n + at];
  }
  Extremes all{};
  for (Index at = 0; at < chains * lanes; ++at)
    all.include({true, least[at / lanes][at % lanes], most[at / lanes][at % lanes], sums[at]});
  for (; n < count; ++n) all.include({true, numbers[n], numbers[n], numbers[n]});
  return all;
}

/// The input is never held: each task reads a part into its workspace.
Extremes extremes_of(Runtime& runtime, const Program& program, const ArrayFile& file) {
  constexpr Index chains = 4;
  const Cuts parts = parts_to_read(file);
  Graph graph(runtime);
  graph.phase("checking inputs");
  const auto partial = workload::temporary<Extremes>(runtime, graph, {chains, 1}, {1, 1});
  // Few tasks, however large a file: the plan must fit any budget.
  const Index tasks =
      file.array() != nullptr ? parts.blocks() : std::min<Index>(parts.blocks(), 1024);
  for (Index task = 0; task < tasks; ++task) {
    std::uint64_t bytes = 0;
    for (Index n = task; n < parts.blocks(); n += tasks) bytes += file.cost(parts.part(n)).bytes;
    graph
        .task("extremes", update(partial(task % chains, 0)), read(file.blocks(parts.part(task))),
              scratch<std::byte>(product_of(parts.tile()) * program.element_bytes()),
              scratch<std::byte>(file.workspace_bytes()))
        .io(
            [&, task](View<Extremes> total, Views<const std::byte> blocks,
                      std::span<std::byte> values, std::span<std::byte> staging) {
              for (Index n = task; n < parts.blocks(); n += tasks) {
                const ArrayPart part = parts.part(n);
                file.read(part, program.precision, values.data(), staging, blocks);
                total(0, 0).include(program, values.data(), product_of(part.size));
              }
            },
            bytes);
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
  with_real(program,
            [&]<class T>(T) { include(extremes_in(reinterpret_cast<const T*>(values), count)); });
}

void check_requirements(Runtime& runtime, const Program& program) {
  std::map<std::size_t, Extremes> known;
  std::vector<double> values;
  for (const Requirement& requirement : program.requirements) {
    std::string seen;
    requirement.code.evaluate(program.precision, values, [&](const Node& load) {
      const Variable& input = program.owner(load.which);
      if (!known.contains(load.which))
        known[load.which] = extremes_of(runtime, program, *input.file);
      const bool greatest = load.offset != Cell{};
      const double value = greatest ? known[load.which].max : known[load.which].min;
      seen += fmt::format("; {}({}) is {:.7g}", greatest ? "max" : "min", input.name, value);
      return value;
    });
    if (values.back() == 0) program.source.refuse(requirement.place, requirement.message + seen);
  }
}

}  // namespace outcore::stencil
