#include "runtime/matrix_file_state.h"

#include <fmt/ranges.h>

#include "runtime/description.h"
#include "runtime/graph_source.h"

namespace outcore {
namespace {

std::optional<detail::Description> description_in(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored) ? std::nullopt : detail::Description::parse(path);
}

detail::MatrixFileState listed(const std::shared_ptr<detail::Engine>& engine,
                               const detail::Listing& listing) {
  const SparseHeader& header = listing.source->header();
  return {
      engine, listing.name, nullptr, listing, header.type, listing.size, header.is_vector ? 1 : 2};
}

detail::MatrixFileState as_matrix(const std::shared_ptr<detail::Engine>& engine,
                                  const detail::OpenArray& array) {
  const ArrayInfo& info = array.info;
  if (info.shape.empty() || info.shape.size() > 2) {
    throw Error(ErrorKind::bad_input,
                fmt::format("{}: its shape ({}) has {} dimensions; a matrix or a vector is needed",
                            info.name, fmt::join(info.shape, ", "), info.shape.size()));
  }
  const Extent size{info.shape[0], info.shape.size() == 2 ? info.shape[1] : 1};
  return {engine,
          info.name,
          nullptr,
          array,
          element_type_of(info.scalar),
          size,
          static_cast<int>(info.shape.size())};
}

}  // namespace

detail::MatrixFileState detail::open_input(const std::shared_ptr<Engine>& engine,
                                           const Input& input, const ExpectedShape& shape) {
  if (input.path() == nullptr) return as_matrix(engine, open_array(*engine, input));
  const std::filesystem::path& path = *input.path();
  if (const auto described = description_in(path)) {
    MatrixFileState state =
        as_matrix(engine, as_open_array(raw_source(path, nullptr, described->array)));
    state.is_description = true;
    state.described_positive_definite = described->positive_definite;
    return state;
  }
  const std::shared_ptr<File> file = is_folder(path) ? nullptr : engine->open_input(path);
  if (!file || !is_npy_or_market(*file)) {
    const SourceRequest request{.shape = shape, .poll = [&] { engine->check_stop(); }};
    const auto open = [&](const std::filesystem::path& each) { return engine->open_input(each); };
    return listed(engine, {path, open_entry_source({&path, 1}, request, open)});
  }
  if (starts_as_npy(*file)) return as_matrix(engine, open_npy(file));
  const MarketHeader header = MarketReader(*file, [&] { engine->check_stop(); }).header();
  return {engine, path, file, header, header.type(), header.size, 2};
}

std::pair<detail::MatrixFileState, GraphReading> detail::open_graph_input(
    const std::shared_ptr<Engine>& engine, std::span<const std::filesystem::path> paths,
    const SourceRequest& request, bool undirected, const Listing::RequireHeap& require_heap) {
  if (paths.size() == 1 && description_in(paths[0]))
    return {open_input(engine, paths[0]), {"description", {}, undirected, ""}};
  auto [source, reading] = open_graph_source(*engine, paths, request, undirected);
  // Their own readers take less time and memory.
  if (!source->header().is_graph && !request.input.unweighted && !is_folder(paths[0]) &&
      is_npy_or_market(*engine->open_input(paths[0]))) {
    return {open_input(engine, paths[0]), reading};
  }
  const std::string others = paths.size() > 1 ? fmt::format(" and {} more", paths.size() - 1) : "";
  Listing listing(paths[0].string() + others, std::move(source));
  listing.find_vertices(*engine, require_heap);
  return {listed(engine, listing), reading};
}

std::uint64_t detail::MatrixFileState::stored() const {
  return listing() != nullptr ? listing()->stored : std::get<MarketHeader>(header).stored;
}

std::uint64_t detail::MatrixFileState::expanded() const {
  return listing() != nullptr ? listing()->stored : std::get<MarketHeader>(header).expanded();
}

std::uint64_t detail::MatrixFileState::file_bytes() const {
  return listing() != nullptr ? listing()->source->header().file_bytes : file->size();
}

Index detail::MatrixFileState::first_index() const {
  if (listing() != nullptr) return listing()->source->header().first_index;
  return std::holds_alternative<MarketHeader>(header) ? 1 : 0;
}

std::string detail::MatrixFileState::name_of(Index index) const {
  if (listing() != nullptr && listing()->ids) return listing()->ids->name_of(index);
  return std::to_string(index + first_index());
}

}  // namespace outcore
