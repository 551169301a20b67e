#include "runtime/sparse_input.h"

#include <fmt/core.h>

#include "runtime/array_snapshot.h"
#include "runtime/internals.h"
#include "runtime/needs.h"
#include "runtime/open_array.h"

namespace outcore::detail {
namespace {

/// The same input, in a form that the readers of entries take. Each of its sources is opened as a
/// dense input is, and so known to the checkpoint.
Input admitted(const std::shared_ptr<Engine>& engine, const Input& input) {
  const auto admit = [&engine = *engine](const Input::Source& source) {
    return source ? open_array(engine, source).source : nullptr;
  };
  if (input.path() != nullptr && is_array_store(*input.path()))
    return open_array(*engine, input).source;
  if (input.array() != nullptr) return snapshot_of(engine, *input.array());
  if (input.source() != nullptr) return admit(*input.source());
  if (input.sparse() != nullptr) {
    SparseArrays arrays = *input.sparse();
    for (Input::Source* member : {&arrays.data, &arrays.minor, &arrays.major})
      *member = admit(*member);
    return arrays;
  }
  if (input.table() == nullptr) return input;
  TableOfEdges table = *input.table();
  for (TableOfEdges::Column& column : table.columns) {
    if (column.open) column.open = [admit, open = column.open] { return admit(open()); };
  }
  return table;
}

std::string joint_name(const Inputs& inputs) {
  if (inputs.empty()) throw Error(ErrorKind::bad_input, "no input file is named");
  if (inputs.size() == 1) return inputs[0].name();
  return fmt::format("{} and {} more file{}", inputs[0].name(), inputs.size() - 1,
                     inputs.size() == 2 ? "" : "s");
}

}  // namespace

SparseInput::SparseInput(std::shared_ptr<Engine> owner, const Inputs& inputs, SourceRequest request,
                         bool undirected)
    : engine(std::move(owner)),
      name(joint_name(inputs)),
      role(request.role),
      values(request.values) {
  GraphInput& input = request.input;
  if (undirected && input.directed)
    throw Error(ErrorKind::bad_input, "--directed and --undirected contradict each other");
  request.poll = [&running = *engine] { running.check_stop(); };
  Inputs parts = inputs;
  for (Input& part : parts) part = admitted(engine, part);
  const auto open = [&] {
    return open_entry_source(parts, request,
                             [&](const auto& path) { return engine->open_input(path); });
  };
  source = open();
  const bool says_undirected = source->header().traits.undirected && !undirected && !input.directed;
  const bool has_weights = request.values == EntryValues::weights && source->width() > 0;
  // Version 0.1.0 heeded neither, and what its checkpoints hold cannot be mixed with the other way.
  if ((says_undirected || has_weights) && request.values != EntryValues::numbers &&
      engine->checkpointer &&
      !engine->checkpointer->pin_if_begun_with("a graph as its files describe it")) {
    engine->warn(fmt::format(
        "{}: the checkpoint was begun by an older outcore, so this run ends as that one began, {}",
        inputs[0].name(), has_weights ? "without the weights" : "with directed edges"));
    input.directed = says_undirected;
    input.unweighted = input.unweighted || has_weights;
    source = open();
  }
  const GraphTraits& traits = source->header().traits;
  const bool uses_values = source->width() > 0 && traits.values != GraphTraits::Values::none;
  reading = {traits.format, traits.columns, undirected || (traits.undirected && !input.directed),
             uses_values ? traits.origin_of_values : ""};
}

void SparseInput::require_room(std::uint64_t bytes) const {
  auto runtime = Internals::make<Runtime>(engine);
  require_budget(runtime, needs_of(runtime, [&](Graph& graph) {
                   graph.reserve(bytes + source->header().heap_bytes);
                   graph.task("parse", scratch<std::byte>(2 * reading_bytes)).cpu([](auto) {});
                 }));
}

}  // namespace outcore::detail
