#include "runtime/sparse_file.h"

#include "runtime/sparse_input.h"
#include "support/scalars.h"

namespace outcore {

using Symmetry = MarketHeader::Symmetry;

static_assert(SortedEntries::staging_bytes >= CsrFolder::staging_bytes);

SparseFile::SparseFile(Runtime& runtime, const Inputs& inputs, SparseRole role, EntryValues values,
                       const GraphInput& input, bool undirected)
    // Only a solve takes a dense file this way.
    : input_(std::make_shared<detail::SparseInput>(
          detail::Engine::of(runtime), inputs,
          SourceRequest{.role = role, .values = values, .input = input, .shape = {.square = true}},
          undirected)) {}

const std::string& SparseFile::name() const { return input_->name; }

Scalar SparseFile::scalar() const {
  const ElementType type = input_->source->header().type;
  if (type.kind == ElementType::Kind::complex) {
    return type.bytes > 8 ? Scalar::complex128 : Scalar::complex64;
  }
  return type.kind == ElementType::Kind::real && type.bytes <= 4 ? Scalar::float32
                                                                 : Scalar::float64;
}

Index SparseFile::first_index() const { return input_->source->header().first_index; }

bool SparseFile::declared_hermitian() const { return input_->source->header().is_hermitian(); }

bool SparseFile::is_edge_list() const { return input_->source->header().has_ids; }

bool SparseFile::has_values() const { return input_->source->width() > 0; }

std::optional<int> SparseFile::integer_bytes() const {
  const ElementType type = input_->source->header().type;
  const bool is_whole = type.is_integer() || type.kind == ElementType::Kind::boolean ||
                        traits().values == GraphTraits::Values::none;
  return is_whole ? std::optional(type.bytes) : std::nullopt;
}

const GraphTraits& SparseFile::traits() const { return input_->source->header().traits; }

const GraphReading& SparseFile::reading() const { return input_->reading; }

SparseFile::Outline SparseFile::outline() const {
  const SparseHeader& header = input_->source->header();
  if (!header.has_ids) {
    const CsrFolder* folder = input_->source->folder();
    return {header.size, header.stored * (header.symmetry == Symmetry::general ? 1 : 2),
            folder != nullptr && folder->has_names() ? 8 * folder->id_words() : 0};
  }
  if (!input_->census) {
    constexpr std::uint64_t bytes = detail::SparseInput::reading_bytes;
    if (heap_bytes() > 0) input_->require_room();
    const Arena memory(bytes);
    input_->census = detail::VertexCensus::of(*input_->source, {memory.data(), bytes},
                                              [this] { input_->engine->check_stop(); });
  }
  const detail::VertexCensus& census = *input_->census;
  const auto vertices = static_cast<Index>(census.most_vertices());
  return {
      {vertices, vertices}, census.ids.edges(), census.names ? 8 * census.names->list_words() : 0};
}

std::uint64_t SparseFile::heap_bytes() const { return input_->source->header().heap_bytes; }

double SparseFile::reading_seconds() const {
  // In bytes of memory traffic that take a core as long.
  constexpr double for_each_character = 16;
  constexpr double to_sort_an_entry = 200;
  constexpr double to_place_an_entry = 80;
  const SparseHeader& header = input_->source->header();
  const Hardware& hardware = input_->engine->resources.hardware;
  const auto bytes = static_cast<double>(header.file_bytes);
  const double work =
      (header.is_text ? for_each_character * bytes * (header.has_names ? 12 : 1) : 0) +
      static_cast<double>(outline().entries) *
          (to_place_an_entry + (input_->source->folder() ? 0 : to_sort_an_entry));
  return bytes / hardware.disk.read_rate +
         work / hardware.cpu.core.memory_rate /
             std::min(input_->engine->resources.threads, hardware.cpu.cores);
}

SortedEntries SparseFile::sort(Runtime& runtime, Direction direction, std::uint64_t spare,
                               const std::function<void()>& check) const {
  return SortedEntries(detail::sort_input(runtime, input_, direction, spare, check));
}

void detail::Sorted::visit(std::uint64_t first, std::uint64_t entries,
                           const SortedEntries::Access& access,
                           const std::function<void(const Entries&)>& visitor) const {
  if (first > count || entries > count - first) {
    throw Error(ErrorKind::bad_input, input->name + ": there are no such entries");
  }
  if (entries == 0) return;
  sorter ? sorter->visit(first, entries, access.held.data, access.staging, visitor)
         : input->source->folder()->visit(first, entries, access.staging, visitor);
}

Extent SortedEntries::size() const { return state_->size; }

std::uint64_t SortedEntries::count() const { return state_->count; }

bool SortedEntries::is_undirected() const { return state_->undirected; }

bool SortedEntries::has_repeats() const { return state_->sorter && state_->sorter->has_repeats(); }

const RowIds& SortedEntries::ids() const { return state_->ids; }

Block<std::byte> SortedEntries::held() const { return (*state_->held)(0, 0); }

std::uint64_t SortedEntries::first_of_row(Index row, const Access& access) const {
  if (row <= 0 || row >= size().rows) return row <= 0 ? 0 : count();
  return state_->sorter ? state_->sorter->first_of_row(row, access.held.data, access.staging)
                        : state_->input->source->folder()->first_of_row(row, access.staging);
}

void SortedEntries::visit(std::uint64_t first, std::uint64_t count, const Access& access,
                          const std::function<void(const Entries&)>& visitor) const {
  state_->visit(first, count, access, visitor);
}

SortedEntries SortedEntries::renumbered(Runtime& runtime, Block<std::uint32_t> numbers,
                                        std::uint64_t spare) const {
  return SortedEntries(detail::sort_renumbered(runtime, *state_, numbers, spare));
}

}  // namespace outcore
