#include "api/input.h"

#include <fmt/core.h>

#include "api/description.h"
#include "api/engine.h"

namespace outcore {
namespace {

std::optional<detail::Description> description_in(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored) ? std::nullopt : detail::Description::parse(path);
}

OpenFile opener(detail::Engine& engine) {
  return [&engine](const std::filesystem::path& path) { return engine.open_input(path); };
}

detail::Input listed(const std::shared_ptr<detail::Engine>& engine, const std::string& name,
                     std::unique_ptr<EntrySource> source, SparseRole role) {
  const ElementType type = source->header().type;
  detail::Listing listing(*engine, name, std::move(source), role);
  const Extent size = listing.size;
  return {engine, name, nullptr, std::move(listing), type, size};
}

}  // namespace

detail::Input detail::open_input(const std::shared_ptr<Engine>& engine,
                                 const std::filesystem::path& path) {
  if (const auto described = description_in(path)) {
    const NpyHeader& header = described->header;
    return {engine,      path,        nullptr, header,
            header.type, header.size, 2,       described->positive_definite};
  }
  const std::shared_ptr<File> file = is_folder(path) ? nullptr : engine->open_input(path);
  if (!file || is_archive(*file)) {
    constexpr SparseRole role = SparseRole::matrix;
    return listed(engine, path,
                  open_entry_source({&path, 1}, role, EntryValues::numbers, opener(*engine)), role);
  }
  if (starts_as_npy(*file)) {
    const NpyHeader header = read_npy_header(*file);
    file->drop_pages(0, 0);
    file->go_direct();
    return {engine, path, file, header, header.type, header.size, header.dimensions};
  }
  const MarketHeader header = MarketReader(*file, [&] { engine->check_stop(); }).header();
  return {engine, path, file, header, header.type(), header.size, 2};
}

detail::Input detail::open_graph_input(const std::shared_ptr<Engine>& engine,
                                       std::span<const std::filesystem::path> paths) {
  if (paths.size() == 1 && description_in(paths[0])) return open_input(engine, paths[0]);
  auto source = open_entry_source(paths, SparseRole::graph, EntryValues::lengths, opener(*engine));
  if (!source->header().is_graph && !is_folder(paths[0]) &&
      !is_archive(*engine->open_input(paths[0]))) {
    return open_input(engine, paths[0]);
  }
  const std::string others = paths.size() > 1 ? fmt::format(" and {} more", paths.size() - 1) : "";
  return listed(engine, paths[0].string() + others, std::move(source), SparseRole::graph);
}

std::uint64_t detail::Input::stored() const {
  return listing() != nullptr ? listing()->stored : std::get<MarketHeader>(header).stored;
}

std::uint64_t detail::Input::expanded() const {
  return listing() != nullptr ? listing()->stored : std::get<MarketHeader>(header).expanded();
}

std::uint64_t detail::Input::file_bytes() const {
  return listing() != nullptr ? listing()->source->header().file_bytes : file->size();
}

Index detail::Input::first_index() const {
  if (listing() != nullptr) return listing()->source->header().first_index;
  return std::holds_alternative<MarketHeader>(header) ? 1 : 0;
}

std::string detail::Input::name_of(Index index) const {
  if (listing() != nullptr && listing()->ids) return listing()->ids->name_of(index);
  return std::to_string(index + first_index());
}

}  // namespace outcore
