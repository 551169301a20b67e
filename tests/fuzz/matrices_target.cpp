/// The readers of matrices and graphs.

#include <cmath>

#include "fuzz/targets.h"
#include "io/copy.h"
#include "io/npy/header.h"
#include "support/parts.h"

namespace outcore::fuzz {
namespace {

using Paths = std::vector<std::filesystem::path>;
using Listed = std::vector<std::tuple<std::uint64_t, std::uint64_t, double>>;

void check_entries(const EntrySource& source, EntryValues values, const Entries& entries) {
  const SparseHeader& header = source.header();
  for (Index i = 0; i < entries.count; ++i) {
    demand(header.has_ids || (entries.rows[i] < static_cast<std::uint64_t>(header.size.rows) &&
                              entries.cols[i] < static_cast<std::uint64_t>(header.size.cols)),
           "an entry lies within the matrix");
  }
  for (Index i = 0; i < entries.count * entries.width; ++i) {
    demand(std::isfinite(entries.values[i]) ||
               (values == EntryValues::lengths && entries.values[i] > 0),
           "a value is finite");
  }
}

Listed read_entries(Rig& rig, const Paths& paths, SparseRole role, EntryValues values) {
  const auto source = open_entry_source(paths, {role, values}, [&](const auto& path) {
    return std::make_shared<File>(File::open(path, rig.meter));
  });
  Listed listed;
  source->read({.memory = rig.memory(),
                .poll = {},
                .sink =
                    [&](int, const Entries& entries) {
                      check_entries(*source, values, entries);
                      for (Index i = 0; i < entries.count; ++i) {
                        listed.emplace_back(
                            entries.rows[i], entries.cols[i],
                            entries.width > 0 ? entries.values[i * entries.width] : 0);
                      }
                    },
                .id_of = std::hash<std::string_view>()});
  if (const CsrFolder* folder = source->folder()) {
    const std::uint64_t half = source->header().stored / 2;
    folder->visit(half, half, rig.memory(),
                  [&](const Entries& entries) { check_entries(*source, values, entries); });
    std::vector<std::uint64_t> ids(folder->id_words());
    folder->read_ids(ids, rig.memory());
  }
  return listed;
}

/// The input's length picks one more way to read it, which may refuse what is a valid graph.
void read_as_graph(Rig& rig, const Paths& paths, std::size_t length) {
  try {
    read_entries(rig, paths, length % 4 < 2 ? SparseRole::matrix : SparseRole::graph,
                 length % 2 == 0 ? EntryValues::lengths : EntryValues::ignored);
  } catch (const Error& error) {
    demand(error.kind() == ErrorKind::bad_input, "a refusal blames the input");
  }
  read_entries(rig, paths, SparseRole::graph, EntryValues::numbers);
}

void read_tiles(Rig& rig, const File& file) {
  const RawArray array = read_npy_array(file);
  const auto source = raw_source(file.name(), {std::shared_ptr<void>(), &file}, array);
  const Scalar scalar = array.type.is_complex() ? Scalar::complex64 : Scalar::float32;
  const Cuts cuts(array.shape, std::vector<Index>(array.shape.size(), 5));
  for (Index n = 0; n < cuts.blocks(); ++n) {
    const ArrayPart part = cuts.part(n);
    std::vector<std::byte> bytes(product_of(part.size) * bytes_of(scalar));
    source->read(part, rig.memory().first(4 * page_bytes), [&](const Piece& piece) {
      copy_overlap(source->info(), piece, {part, bytes.data(), scalar}, Allowed::finite);
    });
  }
}

/// The quick route through plain lines must agree with the careful one.
void compare_market_readers(Rig& rig, const std::filesystem::path& path) {
  const File file = File::open(path, rig.meter);
  Listed listed;
  try {
    MarketReader reader(file);
    while (const auto entry = reader.next()) {
      listed.emplace_back(entry->row, entry->col, entry->value.real());
    }
    if (!reader.header().coordinate) return;
  } catch (const Error&) {
    return;
  }
  try {
    demand(listed == read_entries(rig, {path}, SparseRole::matrix, EntryValues::numbers),
           "both readers of Matrix Market give the same entries");
  } catch (const Error& error) {
    demand(false, error.what());
  }
}

}  // namespace

void feed_npy(Rig& rig, std::string_view input) {
  constexpr std::array names{"indptr.npy",  "indices.npy", "data.npy",
                             "format.json", "ids.npy",     "shape.npy"};
  const auto parts = parts_of(input, names.size());
  if (parts.size() == 1) {
    const std::filesystem::path path = rig.write("a.npy", input);
    // Text has a target of its own.
    if (!starts_as_npy(File::open(path, rig.meter))) return;
    read_as_graph(rig, {path}, input.size());
    return read_tiles(rig, File::open(path, rig.meter));
  }
  for (std::size_t n = 0; n < names.size(); ++n) {
    const std::string name = std::string("csr/") + names[n];
    std::filesystem::remove(rig.folder / name);
    if (n < parts.size() && !parts[n].empty()) rig.write(name, parts[n]);
  }
  read_as_graph(rig, {rig.folder / "csr"}, input.size());
}

void feed_npz(Rig& rig, std::string_view input) {
  if (input.starts_with("PK")) read_as_graph(rig, {rig.write("a.npz", input)}, input.size());
}

void feed_text(Rig& rig, std::string_view input) {
  Paths paths;
  for (const std::string_view part : parts_of(input, 2)) {
    paths.push_back(rig.write(paths.empty() ? "a.txt" : "b.txt", part));
  }
  compare_market_readers(rig, paths[0]);
  read_as_graph(rig, paths, input.size());
}

}  // namespace outcore::fuzz
