#include "runtime/graph_source.h"

#include <fmt/core.h>

#include "runtime/checkpointer.h"

namespace outcore::detail {

GraphSource open_graph_source(Engine& engine, std::span<const std::filesystem::path> paths,
                              SourceRequest request, bool undirected) {
  GraphInput& input = request.input;
  if (undirected && input.directed)
    throw Error(ErrorKind::bad_input, "--directed and --undirected contradict each other");
  request.poll = [&engine] { engine.check_stop(); };
  const auto open = [&] {
    return open_entry_source(paths, request,
                             [&](const auto& path) { return engine.open_input(path); });
  };
  std::unique_ptr<EntrySource> source = open();
  const bool says_undirected = source->header().traits.undirected && !undirected && !input.directed;
  const bool has_weights = request.values == EntryValues::weights && source->width() > 0;
  // Version 0.1.0 heeded neither, and what its checkpoints hold cannot be mixed with the other way.
  if ((says_undirected || has_weights) && request.values != EntryValues::numbers &&
      engine.checkpointer &&
      !engine.checkpointer->pin_if_begun_with("a graph as its files describe it")) {
    engine.warn(fmt::format(
        "{}: the checkpoint was begun by an older outcore, so this run ends as that one began, {}",
        paths[0].string(), has_weights ? "without the weights" : "with directed edges"));
    input.directed = says_undirected;
    input.unweighted = input.unweighted || has_weights;
    source = open();
  }
  const GraphTraits& traits = source->header().traits;
  const bool uses_values = source->width() > 0 && traits.values != GraphTraits::Values::none;
  GraphReading reading{traits.format, traits.columns,
                       undirected || (traits.undirected && !input.directed),
                       uses_values ? traits.origin_of_values : ""};
  return {std::move(source), std::move(reading)};
}

VertexCensus VertexCensus::of(const EntrySource& source, std::span<std::byte> memory,
                              const std::function<void()>& poll) {
  VertexCensus census;
  if (source.header().has_names) census.names.emplace();
  source.read({.memory = memory,
               .poll = poll,
               .sink = [&](int, const Entries& edges) { census.ids.add(edges); },
               .id_of = [&](std::string_view name) { return census.names->add(name), 0; }});
  return census;
}

std::uint64_t collect_names(const EntrySource& source, std::span<std::byte> memory,
                            const std::function<void()>& poll, NameDictionary& dictionary) {
  source.read({.memory = memory,
               .poll = poll,
               .sink = [](int, const Entries&) {},
               .id_of = [&](std::string_view name) { return dictionary.insert(name), 0; }});
  return dictionary.finish(source.header().names_may_be_numbers);
}

}  // namespace outcore::detail
