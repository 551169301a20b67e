#include "runtime/sparse_file.h"

#include <fmt/core.h>

#include "runtime/array_snapshot.h"
#include "runtime/engine.h"
#include "runtime/internals.h"
#include "runtime/needs.h"
#include "runtime/open_array.h"
#include "runtime/sparse_costs.h"
#include "shuffle/entry_sorter.h"
#include "shuffle/vertex_ids.h"

namespace outcore {
namespace {

/// The same input, in a form that the readers of entries take. Each of its sources is opened as a
/// dense input is, and so known to the checkpoint.
Input admitted(const std::shared_ptr<detail::Engine>& engine, const Input& input) {
  const auto admit = [&engine = *engine](const Input::Source& source) {
    return source ? open_array(engine, source).source : nullptr;
  };
  if (input.path() != nullptr && detail::is_array_store(*input.path()))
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

SparseFile::SparseFile(Runtime& runtime, const Inputs& inputs, SourceRequest request,
                       bool undirected)
    : engine(detail::Engine::of(runtime)),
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
  const bool says_undirected = header().traits.undirected && !undirected && !input.directed;
  const bool has_weights = request.values == EntryValues::weights && has_values();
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
  const GraphTraits& traits = header().traits;
  const bool uses_values = has_values() && traits.values != GraphTraits::Values::none;
  reading = {traits.format, traits.columns, undirected || (traits.undirected && !input.directed),
             uses_values ? traits.origin_of_values : ""};
}

void SparseFile::require_room(std::uint64_t bytes) const {
  // A budget that lacks room for so little holds no job. The job's own refusal is the better one,
  // because it can name a budget for all of the work.
  constexpr std::uint64_t little = 6 * mib;
  if (bytes + header().heap_bytes <= little) return;
  auto runtime = detail::Internals::make<Runtime>(engine);
  const Needs needs = needs_of(runtime, [&](Graph& graph) {
    graph.reserve(bytes + header().heap_bytes);
    graph.task("parse", scratch<std::byte>(2 * reading_bytes)).cpu([](auto) {});
  });
  require_budget(runtime, needs, "; that is to learn the graph's size, and the work may need more");
}

EntrySource::Reading SparseFile::reading_in(std::span<std::byte> memory) const {
  return {.memory = memory, .poll = [this] { engine->check_stop(); }};
}

Scalar SparseFile::scalar() const {
  const ElementType type = header().type;
  if (type.kind == ElementType::Kind::complex) {
    return type.bytes > 8 ? Scalar::complex128 : Scalar::complex64;
  }
  return type.kind == ElementType::Kind::real && type.bytes <= 4 ? Scalar::float32
                                                                 : Scalar::float64;
}

std::optional<int> SparseFile::integer_bytes() const {
  const ElementType type = header().type;
  const bool is_whole = type.is_integer() || type.kind == ElementType::Kind::boolean ||
                        header().traits.values == GraphTraits::Values::none;
  return is_whole ? std::optional(type.bytes) : std::nullopt;
}

SparseFile::Outline SparseFile::outline() const {
  if (!is_edge_list()) {
    const CsrFolder* folder = source->folder();
    return {header().size, header().entries(),
            folder != nullptr && folder->has_names() ? 8 * folder->id_words() : 0};
  }
  if (!census) {
    require_room();
    const Arena memory(reading_bytes);
    census = VertexCensus::of(*source, reading_in({memory.data(), reading_bytes}));
  }
  const auto vertices = static_cast<Index>(census->most_vertices());
  return {{vertices, vertices},
          census->ids.edges(),
          census->names ? 8 * census->names->list_words() : 0};
}

double SparseFile::reading_seconds() const {
  return seconds_to_prepare(*this, {.entries = outline().entries});
}

static_assert(SortedEntries::staging_bytes >= CsrFolder::staging_bytes);

bool SortedEntries::has_repeats() const { return sorter && sorter->has_repeats(); }

std::uint64_t SortedEntries::first_of_row(Index row, const Access& access) const {
  if (row <= 0 || row >= size.rows) return row <= 0 ? 0 : count;
  return sorter ? sorter->first_of_row(row, access.held.data, access.staging)
                : file.source->folder()->first_of_row(row, access.staging);
}

void SortedEntries::visit(std::uint64_t first, std::uint64_t entries, const Access& access,
                          const std::function<void(const Entries&)>& visitor) const {
  if (first > count || entries > count - first) {
    throw Error(ErrorKind::bad_input, file.name + ": there are no such entries");
  }
  if (entries == 0) return;
  sorter ? sorter->visit(first, entries, access.held.data, access.staging, visitor)
         : file.source->folder()->visit(first, entries, access.staging, visitor);
}

}  // namespace outcore
