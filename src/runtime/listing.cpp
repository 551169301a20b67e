#include "runtime/listing.h"

namespace outcore::detail {
namespace {

void count_graph(Listing& listing) {
  if (listing.source->header().heap_bytes > 0) listing.input->require_room();
  Arena arena(Listing::memory_bytes + IdCollector::memory_bytes);
  arena.limit(0);  // Small pages, of which few may be touched.
  IdCollector collector(listing.input->name, arena.data() + Listing::memory_bytes);
  const bool has_ids = listing.source->header().has_ids;
  listing.stored = 0;
  const SparseFindings findings =
      listing.source->read({.memory = {arena.data(), Listing::memory_bytes},
                            .poll = [&] { listing.input->engine->check_stop(); },
                            .sink =
                                [&](int /*thread*/, const Entries& entries) {
                                  listing.stored += static_cast<std::uint64_t>(entries.count);
                                  if (has_ids) collector.add(entries);
                                }});
  if (has_ids) listing.ids = std::make_shared<VertexIds>(collector.finish(findings.negative_ids));
}

void name_graph(Listing& listing) {
  const Arena arena(Listing::memory_bytes);
  const std::span memory(arena.data(), Listing::memory_bytes);
  const auto poll = [&] { listing.input->engine->check_stop(); };
  const VertexCensus census = VertexCensus::of(*listing.source, memory, poll);
  listing.stored = census.ids.edges();
  VertexIds::require_few(listing.input->name, census.most_vertices() / 10 * 9);
  listing.input->require_room(8 * (census.names->list_words() + census.names->table_slots()));
  listing.ids = std::make_shared<VertexIds>(*census.names, [&](NameDictionary& dictionary) {
    return collect_names(*listing.source, memory, poll, dictionary);
  });
  VertexIds::require_few(listing.input->name, static_cast<std::size_t>(listing.ids->size()));
}

}  // namespace

Listing::Listing(std::shared_ptr<const SparseInput> opened)
    : input(std::move(opened)),
      source(input->source.get()),
      size(source->header().size),
      stored(source->header().stored *
             (source->header().symmetry == MarketHeader::Symmetry::general ? 1 : 2)) {}

void Listing::find_vertices() {
  VertexIds::require_few(input->name, static_cast<std::size_t>(size.rows));
  const CsrFolder* folder = source->folder();
  if (source->header().has_names) {
    name_graph(*this);
  } else if (source->header().is_graph) {
    count_graph(*this);
  } else if (folder != nullptr && folder->id_words() > 0) {
    if (folder->has_names()) input->require_room(8 * folder->id_words());
    const Arena staging(CsrFolder::staging_bytes);
    std::vector<std::uint64_t> list(folder->id_words());
    const bool negative = folder->read_ids(list, {staging.data(), CsrFolder::staging_bytes});
    ids = folder->has_names()
              ? std::make_shared<VertexIds>(VertexIds::of_names(std::move(list), size.rows))
              : std::make_shared<VertexIds>(std::move(list), negative);
  }
  if (source->header().has_ids) size = {ids->size(), ids->size()};
}

SparseFindings Listing::for_each(std::span<std::byte> memory,
                                 const std::function<void(const Entry&)>& visit) const {
  const SparseHeader& header = source->header();
  using Symmetry = MarketHeader::Symmetry;
  const auto changed = [this] {
    return Error(ErrorKind::bad_input, input->name + ": it was changed during the run");
  };
  const auto vertex = [&, has_ids = header.has_ids && !header.has_names](std::uint64_t given) {
    const std::optional<Index> found = has_ids ? ids->find(given) : static_cast<Index>(given);
    if (!found) throw changed();
    return static_cast<std::uint32_t>(*found);
  };
  std::uint64_t count = 0;
  const auto sink = [&](int /*thread*/, const Entries& entries) {
    count += static_cast<std::uint64_t>(entries.count);
    if (count > stored) throw changed();
    for (Index i = 0; i < entries.count; ++i) {
      Entry entry{vertex(entries.rows[i]), vertex(entries.cols[i]), 1};
      if (entries.width > 0) entry.value.real(entries.values[i * entries.width]);
      if (entries.width > 1) entry.value.imag(entries.values[i * entries.width + 1]);
      if (is_transposed) std::swap(entry.row, entry.col);
      visit(entry);
      if (header.symmetry == Symmetry::general || entry.row == entry.col) continue;
      if (header.symmetry == Symmetry::skew && entries.width > 0) entry.value = -entry.value;
      if (header.symmetry == Symmetry::hermitian) entry.value = std::conj(entry.value);
      visit({entry.col, entry.row, entry.value});
    }
  };
  return source->read({.memory = memory,
                       .poll = [&] { input->engine->check_stop(); },
                       .sink = sink,
                       .id_of = [&](std::string_view text) { return ids->number_of(text); }});
}

}  // namespace outcore::detail
