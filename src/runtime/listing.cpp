#include "runtime/listing.h"

#include "backends/cpu/arena.h"

namespace outcore::detail {
namespace {

void count_graph(Listing& listing) {
  listing.require_room();
  Arena arena(Listing::reading_bytes + IdCollector::memory_bytes);
  arena.limit(0);  // Small pages, of which few may be touched.
  IdCollector collector(listing.name, arena.data() + Listing::reading_bytes);
  const bool has_ids = listing.is_edge_list();
  listing.stored = 0;
  EntrySource::Reading reading = listing.reading_in({arena.data(), Listing::reading_bytes});
  reading.sink = [&](int /*thread*/, const Entries& entries) {
    listing.stored += static_cast<std::uint64_t>(entries.count);
    if (has_ids) collector.add(entries);
  };
  const SparseFindings findings = listing.source->read(reading);
  if (has_ids) listing.ids = std::make_shared<VertexIds>(collector.finish(findings.negative_ids));
}

void name_graph(Listing& listing) {
  const Arena arena(Listing::reading_bytes);
  const EntrySource::Reading reading = listing.reading_in({arena.data(), Listing::reading_bytes});
  const auto census = VertexCensus::of(*listing.source, reading);
  listing.stored = census->ids.edges();
  VertexIds::require_few(listing.name, census->most_vertices() / 10 * 9);
  listing.require_room(8 * (census->names->list_words() + census->names->table_slots()));
  listing.ids = std::make_shared<VertexIds>(*census->names, [&](NameDictionary& dictionary) {
    return collect_names(*listing.source, reading, dictionary);
  });
  VertexIds::require_few(listing.name, static_cast<std::size_t>(listing.ids->size()));
}

}  // namespace

void Listing::find_vertices() {
  VertexIds::require_few(name, static_cast<std::size_t>(size.rows));
  const CsrFolder* folder = source->folder();
  if (header().has_names) {
    name_graph(*this);
  } else if (header().is_graph) {
    count_graph(*this);
  } else if (folder != nullptr && folder->id_words() > 0) {
    if (folder->has_names()) require_room(8 * folder->id_words());
    const Arena staging(CsrFolder::staging_bytes);
    std::vector<std::uint64_t> list(folder->id_words());
    const bool negative = folder->read_ids(list, {staging.data(), CsrFolder::staging_bytes});
    ids = folder->has_names()
              ? std::make_shared<VertexIds>(VertexIds::of_names(std::move(list), size.rows))
              : std::make_shared<VertexIds>(std::move(list), negative);
  }
  if (header().has_ids) size = {ids->size(), ids->size()};
}

SparseFindings Listing::for_each(std::span<std::byte> memory,
                                 const std::function<void(const Entry&)>& visit) const {
  using Symmetry = MarketHeader::Symmetry;
  const Symmetry symmetry = header().symmetry;
  const auto changed = [this] {
    return Error(ErrorKind::bad_input, name + ": it was changed during the run");
  };
  const auto vertex = [&, has_ids = is_edge_list() && !header().has_names](std::uint64_t given) {
    const std::optional<Index> found = has_ids ? ids->find(given) : static_cast<Index>(given);
    if (!found) throw changed();
    return static_cast<std::uint64_t>(*found);
  };
  std::uint64_t count = 0;
  EntrySource::Reading serial = reading_in(memory);
  serial.id_of = [&](std::string_view text) { return ids->number_of(text); };
  serial.sink = [&](int /*thread*/, const Entries& entries) {
    count += static_cast<std::uint64_t>(entries.count);
    if (count > stored) throw changed();
    for (Index i = 0; i < entries.count; ++i) {
      Entry entry{vertex(entries.rows[i]), vertex(entries.cols[i]), 1};
      if (entries.width > 0) entry.value.real(entries.values[i * entries.width]);
      if (entries.width > 1) entry.value.imag(entries.values[i * entries.width + 1]);
      if (is_transposed) std::swap(entry.row, entry.col);
      visit(entry);
      if (symmetry == Symmetry::general || entry.row == entry.col) continue;
      if (symmetry == Symmetry::skew && entries.width > 0) entry.value = -entry.value;
      if (symmetry == Symmetry::hermitian) entry.value = std::conj(entry.value);
      visit({entry.col, entry.row, entry.value});
    }
  };
  return source->read(serial);
}

}  // namespace outcore::detail
