#include "api/input.h"

#include <fmt/core.h>

#include "api/description.h"
#include "api/engine.h"
#include "formats/npy_reader.h"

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

const std::filesystem::path& MatrixFile::path() const { return input_->path; }

Extent MatrixFile::size() const { return input_->size; }

int MatrixFile::dimensions() const { return input_->dimensions; }

MatrixFile MatrixFile::as_row() const {
  if (dimensions() != 1) throw Error(ErrorKind::bad_input, path().string() + ": not a vector");
  detail::Input row = *input_;
  row.size = {1, size().rows * size().cols};
  return MatrixFile(std::make_shared<const detail::Input>(std::move(row)));
}

bool MatrixFile::is_description() const {
  return input_->file == nullptr && input_->listing() == nullptr;
}

bool MatrixFile::is_sparse() const {
  const auto* header = std::get_if<MarketHeader>(&input_->header);
  return input_->listing() != nullptr || (header != nullptr && header->coordinate);
}

Index MatrixFile::first_index() const { return input_->first_index(); }

bool MatrixFile::has_ids() const { return input_->listing() != nullptr && input_->listing()->ids; }

std::string MatrixFile::name_of(Index row) const { return input_->name_of(row); }

bool MatrixFile::is_corner_at_hand() const {
  constexpr std::uint64_t few_entries = 50'000;
  if (is_description()) return false;
  return !is_sparse() || input_->stored() <= few_entries;
}

bool MatrixFile::declared_hermitian() const {
  if (input_->described_positive_definite) return true;
  const auto* header = std::get_if<MarketHeader>(&input_->header);
  return header != nullptr && (header->symmetry == MarketHeader::Symmetry::hermitian ||
                               (header->symmetry == MarketHeader::Symmetry::symmetric &&
                                header->field != MarketHeader::Field::complex));
}

std::vector<std::complex<double>> MatrixFile::corner(Index side) const {
  if (is_description() || side < 0 || side > std::min(size().rows, size().cols)) {
    throw Error(ErrorKind::bad_input, path().string() + ": it has no corner of that size");
  }
  std::vector<std::complex<double>> values(static_cast<std::size_t>(side * side));
  if (side == 0) return values;
  if (const auto* header = std::get_if<NpyHeader>(&input_->header)) {
    constexpr std::uint64_t staging_bytes = 64 * kib;
    const Arena staging(staging_bytes);
    const NpyReader reader(input_->file.get(), *header, {size(), {side, side}}, Scalar::complex128,
                           false, staging_bytes);
    const detail::Buffer tile{reinterpret_cast<std::byte*>(values.data()), side, side};
    reader.read({}, Views<std::byte>({&tile, 1}), {staging.data(), staging_bytes});
    return values;
  }
  const View<std::complex<double>> view{values.data(), side, side, side};
  const auto add = [&](const Entry& entry) {
    if (entry.row < side && entry.col < side) view(entry.row, entry.col) += entry.value;
  };
  if (const detail::Listing* listing = input_->listing()) {
    const Arena memory(detail::Listing::memory_bytes);
    listing->for_each(*input_->engine, {memory.data(), detail::Listing::memory_bytes}, add);
    return values;
  }
  MarketReader reader(*input_->file, [this] { input_->engine->check_stop(); });
  while (const auto entry = reader.next()) {
    add(*entry);
    // An array goes column by column, and mirror images follow their entries.
    if (!is_sparse() && std::min(entry->row, entry->col) >= side) break;
  }
  return values;
}

Scalar MatrixFile::common_scalar(const std::vector<MatrixFile>& files) {
  bool complex = false;
  bool floating = false;
  bool wide = false;
  for (const MatrixFile& file : files) {
    const ElementType type = file.input_->type;
    const bool is_complex = type.kind == ElementType::Kind::complex;
    const bool is_real = type.kind == ElementType::Kind::real;
    complex |= is_complex;
    floating |= is_complex || is_real;
    // Single precision holds every integer of 16 bits, but not of 32.
    wide |= type.bytes > (is_complex ? 8 : is_real ? 4 : 2);
  }
  if (complex) return wide ? Scalar::complex128 : Scalar::complex64;
  return wide || !floating ? Scalar::float64 : Scalar::float32;
}

}  // namespace outcore
