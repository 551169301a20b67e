#include "runtime/ingest.h"

#include <fmt/core.h>

#include <cmath>

#include "support/scalars.h"

namespace outcore::detail {
namespace {

constexpr std::uint64_t least_room = 256 * kib;

bool has_complex_entries(const MatrixFileState& input) {
  return input.type.kind == ElementType::Kind::complex;
}

Cuts runs_of(const ArrayState& array, std::uint64_t spare) {
  const auto [size, tile] = array.shape.tiling;
  // Two columns at least, so that the groups of a single one do not run down it.
  const Cuts cuts({size.rows, size.cols == 1 ? 2 : size.cols},
                  {tile.rows, size.cols == 1 ? 2 : tile.cols});
  return group_blocks(cuts, array.shape.largest_bytes(), spare / 8 * 5, {});
}

/// The buckets get a quarter of what reading leaves of `spare`, and the staging buffer an eighth.
Ingest::Sizes choose_sizes(const MatrixFileState& input, const ArrayState& array,
                           std::uint64_t spare) {
  const std::uint64_t left = spare - std::min(spare, input.reading_bytes());
  const std::uint64_t room = std::max(round_down(left / 4, page_bytes), least_room);
  const std::uint64_t entries =
      input.expanded() * EntryBuckets::entry_bytes(has_complex_entries(input));
  const std::uint64_t in_one_chunk = round_up(entries + page_bytes, page_bytes);
  if (in_one_chunk <= room) return {1, in_one_chunk, page_bytes, 0};

  const auto runs = static_cast<std::uint64_t>(runs_of(array, spare).blocks());
  const std::uint64_t buckets = std::min(runs, room / page_bytes);
  const std::uint64_t chunk =
      std::min(round_down(room / buckets, page_bytes), staging_bytes(spare));
  return {static_cast<Index>(buckets), chunk, chunk, entries};
}

}  // namespace

Ingest::Ingest(std::shared_ptr<const MatrixFileState> source, ArrayState& array, Scalar element,
               bool as_lengths, std::uint64_t spare)
    : input(std::move(source)),
      tiling(array.shape.tiling),
      scalar(element),
      lengths(as_lengths),
      sizes(choose_sizes(*input, array, spare)),
      runs(runs_of(array, spare)),
      buckets(static_cast<std::size_t>(sizes.buckets), sizes.chunk_bytes,
              has_complex_entries(*input), input->engine->options.scratch, input->engine->meter) {
  // The least room is taken whole, so that a measured graph asks for no less than a stored one.
  const std::uint64_t least = sizes.expected_spill > 0 ? least_room : 0;
  const Extent extent{1, static_cast<Index>(std::max(sizes.memory_bytes(), least))};
  memory = std::make_shared<ArrayState>(array.engine, ArrayShape{{extent, extent}, 1});
}

std::size_t Ingest::bucket_of(Index run) const {
  return static_cast<std::size_t>(run * sizes.buckets / runs.blocks());
}

void Ingest::parse(std::span<std::byte> held, std::span<std::byte> workspace) {
  buckets.reset(sizes.expected_spill);
  const auto add = [&](const Entry& entry) {
    if (entry.value == (lengths ? HUGE_VAL : 0.0)) return;
    const Index run = entry.row / tiling.tile.rows * runs.grid()[1] +
                      entry.col / tiling.tile.cols / runs.tile()[1];
    buckets.add(bucket_of(run), entry, held);
  };
  if (const Listing* listing = input->listing()) {
    return listing->for_each(workspace, add);
  }
  MarketReader reader(
      *input->file, [this] { input->engine->check_stop(); }, lengths);
  const MarketHeader& opened = std::get<MarketHeader>(input->header);
  if (reader.header().size != opened.size || reader.header().expanded() != opened.expanded()) {
    throw Error(ErrorKind::bad_input, input->file->name() + ": it was changed during the run");
  }
  while (const auto entry = reader.next()) add(*entry);
  has_both_triangles = reader.stores_both_triangles() && !lengths;
}

void Ingest::build(Index run, Views<std::byte> tiles, std::span<const std::byte> held,
                   std::span<std::byte> staging) {
  const ArrayPart place = runs.part(run);
  with_scalar(scalar, [&]<class T>(T) {
    const auto elements = [&](Index n) { return reinterpret_cast<T*>(tiles[n].data); };
    for (Index n = 0; n < tiles.size(); ++n)
      std::fill_n(elements(n), tiles[n].rows * tiles[n].cols,
                  static_cast<T>(lengths ? HUGE_VALF : 0));

    buckets.for_each(bucket_of(run), held, staging, [&](const Entry& entry) {
      const Index row = entry.row - place.begin[0] * tiling.tile.rows;
      if (row < 0 || row >= tiling.tile.rows) return;
      const Index n = entry.col / tiling.tile.cols - place.begin[1];
      if (n < 0 || n >= place.size[1]) return;
      T& sum = elements(n)[row * tiles[n].cols + entry.col % tiling.tile.cols];
      if (has_both_triangles && sum != T{}) refuse_both_triangles(input->path);
      if constexpr (std::is_arithmetic_v<T>) {
        const auto value = static_cast<T>(entry.value.real());
        sum = !lengths ? sum + value : std::isfinite(value) ? std::min(sum, value) : value;
      } else {
        sum += static_cast<T>(entry.value);
      }
      if (std::isfinite(std::real(sum)) && std::isfinite(std::imag(sum))) return;
      throw Error(
          ErrorKind::bad_input,
          fmt::format("{}: the entry at row {}, column {} is too large for {} precision",
                      input->path.string(), input->name_of(entry.row), input->name_of(entry.col),
                      sizeof(std::real(sum)) == sizeof(float) ? "single" : "double"));
    });
  });
}

}  // namespace outcore::detail
