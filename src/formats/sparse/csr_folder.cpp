/// A folder with the arrays of a CSR matrix, each in a `.npy` file.

#include <fmt/core.h>

#include <algorithm>
#include <atomic>

#include "formats/sparse/lanes.h"
#include "formats/sparse/row_walker.h"
#include "formats/sparse/sources.h"
#include "formats/text.h"
#include "machine/json_reader.h"

namespace outcore::sources {
namespace {

struct Arrays {
  StoredArray indptr;
  StoredArray indices;
  std::optional<StoredArray> data;
  std::optional<StoredArray> ids;
  std::shared_ptr<const File> shape;  ///< It stays open, and so among the inputs.
};

class FolderSource final : public Source, public CsrFolder {
 public:
  FolderSource(const std::string& name, Arrays arrays, const SparseHeader& header,
               EntryValues values)
      : Source(name, header, values), arrays_(std::move(arrays)), pivots_(cached_pivots) {
    const SmallBuffer buffer;
    first_of_row(0, buffer.span());
    first_of_row(header.size.rows, buffer.span());
  }

  const CsrFolder* folder() const override { return this; }

  SparseFindings read(const Reading& reading) const override {
    constexpr std::uint64_t each = std::uint64_t{1} << 21;
    const std::uint64_t parcels = header_.stored / each + 1;
    // Parcels are whole rows, so that between them they check all of `indptr`.
    const auto read_parcel = [&](std::uint64_t n, Batch& batch, std::span<std::byte> memory) {
      const Index top = n == 0 ? 0 : row_before(n * each, memory);
      const Index end = n + 1 == parcels ? header_.size.rows : row_before((n + 1) * each, memory);
      const std::uint64_t first = first_of_row(top, memory);
      const std::uint64_t stop = std::max(first, first_of_row(end, memory));
      RowWalker walker = walk(top, end, memory, reading.poll);
      read_entries(walker, first, stop - first, batch, memory);
      walker.finish();
    };
    for_each_parcel(reading, width_, parcels, read_parcel);
    return {};
  }

  std::uint64_t first_of_row(Index row, std::span<std::byte> staging) const override {
    std::uint64_t pointer = 0;
    ArrayStream(arrays_.indptr, row, 1, staging).read_integers(1, &pointer);
    RowWalker::check(arrays_.indptr, row, pointer, header_.stored);
    return pointer;
  }

  void visit(std::uint64_t first, std::uint64_t count, std::span<std::byte> staging,
             const std::function<void(const Entries&)>& visitor) const override {
    if (count == 0) return;
    const Index top = row_before(first, staging);
    Batch batch(staging, width_, std::cref(visitor));
    RowWalker walker = walk(top, header_.size.rows, staging, {});
    read_entries(walker, first, count, batch, staging);
  }

  bool names_rows() const override { return arrays_.ids.has_value(); }

  bool read_ids(std::span<std::uint64_t> ids, std::span<std::byte> staging) const override {
    if (!arrays_.ids || ids.empty()) return false;
    const StoredArray& array = *arrays_.ids;
    ArrayStream stream(array, staging);
    for (std::size_t done = 0; done < ids.size(); done += Batch::capacity) {
      stream.read_integers(piece_of(ids.size() - done), &ids[done]);
    }
    const std::uint64_t sign = array.npy.type.kind == ElementType::Kind::integer ? 1ULL << 63 : 0;
    for (std::size_t i = 1; i < ids.size(); ++i) {
      if ((ids[i - 1] ^ sign) < (ids[i] ^ sign)) continue;
      array.refuse_element(i, fmt::format("is {}, after {}; the ids must rise", array.show(ids[i]),
                                          array.show(ids[i - 1])));
    }
    return (ids[0] & sign) != 0;
  }

 private:
  static constexpr std::size_t cached_pivots = 4096;

  /// A row that starts at or before `entry`, and less than a page of `indptr` before its row. All
  /// searches begin with the same few pivots, which are read once.
  Index row_before(std::uint64_t entry, std::span<std::byte> staging) const {
    constexpr Index close_enough = 256;
    Index low = 0;
    Index high = header_.size.rows;
    for (std::size_t node = 1; high - low > close_enough;) {
      const Index middle = (low + high) / 2;
      std::uint64_t plus_one = node < cached_pivots ? pivots_[node].load() : 0;
      if (plus_one == 0) plus_one = first_of_row(middle, staging) + 1;
      if (node < cached_pivots) pivots_[node] = plus_one;
      const bool above = plus_one - 1 <= entry;
      (above ? low : high) = middle;
      node = 2 * node + (above ? 1 : 0);
    }
    return low;
  }

  RowWalker walk(Index top, Index end, std::span<std::byte>& memory,
                 const std::function<void()>& poll) const {
    return {arrays_.indptr, top, end, header_.stored, carve(memory, memory.size() / 6), poll};
  }

  void read_entries(RowWalker& walker, std::uint64_t first, std::uint64_t count, Batch& batch,
                    std::span<std::byte> memory) const {
    std::optional<ArrayStream> data;
    if (arrays_.data && width_ > 0) {
      const int bytes = arrays_.data->npy.type.bytes;
      const std::uint64_t for_requests = memory.size() - 2 * ArrayStream::spare_bytes;
      const std::uint64_t share = for_requests * bytes / (bytes + arrays_.indices.npy.type.bytes);
      data.emplace(*arrays_.data, first, count, carve(memory, ArrayStream::spare_bytes + share));
    } else {
      std::fill_n(batch.values, width_ * piece_of(count), 1.0);
    }
    ArrayStream indices(arrays_.indices, first, count, carve(memory, memory.size()));
    for (std::uint64_t done = 0; done < count; done += Batch::capacity) {
      const Index piece = piece_of(count - done);
      walker.rows_of(first + done, piece, batch.rows);
      indices.read_indices(piece, batch.cols, header_.size.cols, "columns");
      if (data) data->read_values(piece, batch.values, lengths());
      batch.count = piece;
      batch.flush();
    }
  }

  Arrays arrays_;
  mutable std::vector<std::atomic<std::uint64_t>> pivots_;  ///< Plus one; 0 until read.
};

std::vector<Index> shape_in_json(const File& file) {
  if (file.size() > 64 * kib) refuse(file.name(), "it is longer than the limit of 64 KiB");
  std::string text(file.size(), '\0');
  text.resize(file.read(0, std::as_writable_bytes(std::span(text))));
  const auto json = parse_json(file.name(), lower_case(text));
  const auto version = json.find("outcore_csr");
  const auto shape = json.find("shape");
  const bool has_version = version != json.end() && version->is_number_unsigned() && *version > 0;
  if (has_version && *version > 1) {
    refuse(file.name(), fmt::format("the folder is of version {}, and this outcore reads only 1",
                                    version->dump()));
  }
  if (!has_version || shape == json.end() || !shape->is_array() ||
      !std::all_of(shape->begin(), shape->end(),
                   [](const auto& side) { return side.is_number_integer(); })) {
    refuse(file.name(), R"(expected {"outcore_csr": 1, "shape": [ROWS, COLUMNS]})");
  }
  return shape->get<std::vector<Index>>();
}

}  // namespace

SourcePointer open_csr_folder(const std::filesystem::path& folder, EntryValues values,
                              const OpenFile& open) {
  const auto has = [&](const char* name) {
    std::error_code ignored;
    return std::filesystem::exists(std::filesystem::symlink_status(folder / name, ignored));
  };
  for (const char* name : {"indptr.npy", "indices.npy"}) {
    if (!has(name)) {
      refuse(folder, fmt::format("is a directory, but no CSR folder: it lacks {}", name));
    }
  }
  const auto array = [&](const char* name) { return StoredArray::open(open(folder / name)); };
  Arrays arrays{array("indptr.npy"), array("indices.npy"), {}, {}, {}};
  arrays.indptr.require_indices();
  arrays.indices.require_indices();
  const Index rows = std::max<Index>(arrays.indptr.npy.shape[0] - 1, 0);
  Extent size;
  if (has("format.json")) {
    arrays.shape = open(folder / "format.json");
    size = checked_size(arrays.shape->name(), shape_in_json(*arrays.shape));
  } else if (has("shape.npy")) {
    const StoredArray shape = array("shape.npy");
    arrays.shape = shape.file;
    size = read_shape(shape);
  } else {
    size = checked_size(arrays.indptr.name, {rows, rows});
  }
  arrays.indptr.require_length(size.rows + 1, "one more than there are rows");

  SparseHeader header{.size = size,
                      .type = {},
                      .stored = arrays.indices.elements(),
                      .file_bytes = arrays.indptr.end + arrays.indices.end};
  if (has("data.npy")) {
    const StoredArray& data = arrays.data.emplace(array("data.npy"));
    data.require_length(header.stored, "one for each index");
    header.type = data.npy.type;
    header.file_bytes += data.end;
  }
  if (has("ids.npy")) {
    const StoredArray& ids = arrays.ids.emplace(array("ids.npy"));
    ids.require_indices();
    ids.require_length(size.rows, "one for each row");
  }
  return std::make_unique<FolderSource>(folder, std::move(arrays), header, values);
}

}  // namespace outcore::sources
