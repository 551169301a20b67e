#include "api/listing.h"

#include "api/engine.h"

namespace outcore::detail {
namespace {

SparseFindings read_in_order(const Engine& engine, const EntrySource& source,
                             std::span<std::byte> memory,
                             const std::function<void(const Entries&)>& sink) {
  return source.read({.memory = memory,
                      .poll = [&] { engine.check_stop(); },
                      .sink = [&](int /*lane*/, const Entries& entries) { sink(entries); }});
}

void count_graph(Engine& engine, Listing& listing) {
  Arena arena(Listing::memory_bytes + IdCollector::memory_bytes);
  arena.limit(0);  // Small pages, of which few may be touched.
  IdCollector collector(listing.name, arena.data() + Listing::memory_bytes);
  const bool has_ids = listing.source->header().has_ids;
  listing.stored = 0;
  SparseFindings findings = read_in_order(
      engine, *listing.source, {arena.data(), Listing::memory_bytes}, [&](const Entries& entries) {
        listing.stored += static_cast<std::uint64_t>(entries.count);
        if (has_ids) collector.add(entries);
      });
  for (std::string& warning : findings.warnings) engine.warn(std::move(warning));
  if (!has_ids) return;
  const Index vertices = listing.ids.emplace(collector.finish(findings.negative_ids)).size();
  listing.size = {vertices, vertices};
}

}  // namespace

Listing::Listing(Engine& engine, std::string file, std::unique_ptr<EntrySource> opened,
                 SparseRole role)
    : name(std::move(file)),
      source(std::move(opened)),
      size(source->header().size),
      stored(source->header().stored) {
  if (role == SparseRole::matrix) return;
  VertexIds::require_few(name, static_cast<std::size_t>(size.rows));
  if (source->header().is_graph) count_graph(engine, *this);
  if (const CsrFolder* folder = source->folder(); folder != nullptr && folder->names_rows()) {
    const Arena staging(CsrFolder::staging_bytes);
    std::vector<std::uint64_t> rising(static_cast<std::size_t>(size.rows));
    const bool negative = folder->read_ids(rising, {staging.data(), CsrFolder::staging_bytes});
    ids.emplace(std::move(rising), negative);
  }
}

void Listing::for_each(const Engine& engine, std::span<std::byte> memory,
                       const std::function<void(const Entry&)>& visit) const {
  const auto changed = [this] {
    return Error(ErrorKind::bad_input, name + ": it was changed during the run");
  };
  const auto vertex = [&, has_ids = source->header().has_ids](std::uint64_t given) {
    const std::optional<Index> found = has_ids ? ids->find(given) : static_cast<Index>(given);
    if (!found) throw changed();
    return static_cast<std::uint32_t>(*found);
  };
  std::uint64_t count = 0;
  read_in_order(engine, *source, memory, [&](const Entries& entries) {
    count += static_cast<std::uint64_t>(entries.count);
    if (count > stored) throw changed();
    for (Index i = 0; i < entries.count; ++i) {
      const double* value = entries.values + i * entries.width;
      visit({vertex(entries.rows[i]),
             vertex(entries.cols[i]),
             {value[0], entries.width > 1 ? value[1] : 0}});
    }
  });
}

}  // namespace outcore::detail
