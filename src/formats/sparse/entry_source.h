/// Every file that holds a sparse matrix or a graph, behind one interface.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "backends/disk/file.h"
#include "formats/element_type.h"
#include "formats/market_reader.h"
#include "outcore/kernel.h"
#include "toolkit/entries.h"

namespace outcore {

struct SparseHeader {
  /// An edge list has no size: its rows and columns are the bits of any 64-bit ids. Of repeated
  /// edges the least value counts, as it does in a DIMACS file.
  bool has_ids = false;
  bool is_graph = false;  ///< An edge list or a DIMACS file.
  Extent size;            ///< Each side is below 2^31.
  Index first_index = 0;  ///< What the file calls row 0.
  ElementType type;       ///< Of the values; double if there are none.
  /// With a symmetry, each entry off the diagonal also stands for its mirror image.
  MarketHeader::Symmetry symmetry = MarketHeader::Symmetry::general;
  std::uint64_t stored = 0;  ///< Exact, or guessed from the first lines and the files' sizes.
  std::uint64_t file_bytes = 0;
  bool is_text = false;
};

/// What only reading all of it shows.
struct SparseFindings {
  /// Ids are then signed. Otherwise they are unsigned; a mix that needs 65 bits is an error.
  bool negative_ids = false;
  std::vector<std::string> warnings;
};

/// A folder of CSR arrays, which can be read at any place, from any thread. Each call checks what
/// it reads, and `staging` is at least `staging_bytes`, aligned to a page.
class CsrFolder {
 public:
  static constexpr std::uint64_t staging_bytes = std::uint64_t{768} << 10;

  virtual ~CsrFolder() = default;
  /// The number of entries before `row`, which may be the number of rows.
  virtual std::uint64_t first_of_row(Index row, std::span<std::byte> staging) const = 0;
  /// Entries in the order of the arrays. A row's columns may be unsorted or repeated.
  virtual void visit(std::uint64_t first, std::uint64_t count, std::span<std::byte> staging,
                     const std::function<void(const Entries&)>& visitor) const = 0;

  /// Whether there is an `ids.npy`, with one integer for each row.
  virtual bool names_rows() const = 0;
  /// Reads all of it, and throws unless the ids rise. Returns whether one is negative.
  virtual bool read_ids(std::span<std::uint64_t> ids, std::span<std::byte> staging) const = 0;
};

/// An open input. Only headers and first lines have been read.
class EntrySource {
 public:
  /// A reading with n lanes takes at least n + 1 times this, and is fastest from `ample_bytes`
  /// each.
  static constexpr std::uint64_t least_bytes = std::uint64_t{1} << 20;
  static constexpr std::uint64_t ample_bytes = std::uint64_t{4} << 20;

  struct Reading {
    Workers* workers = nullptr;  ///< May be null with one lane, and entries then come in order.
    int lanes = 1;
    std::span<std::byte> memory;  ///< Aligned to a page. Nothing else of any size is allocated.
    std::function<void()> poll;   ///< Called often, from any lane. It may throw.
    /// Called from all lanes at once, in no order. Indices start at 0, and nothing is mirrored.
    /// Before a fault is thrown it may get entries from beyond it, even more than `stored`.
    std::function<void(int lane, const Entries&)> sink;
    std::function<void(double fraction)> progress = {};  ///< From any lane.
  };

  virtual ~EntrySource() = default;
  virtual const SparseHeader& header() const = 0;
  /// That of all `Entries` that it yields.
  virtual int width() const = 0;
  /// Reads and checks all of it. Of several faults the first is reported. It may be called again.
  virtual SparseFindings read(const Reading& reading) const = 0;
  /// Null unless it is one.
  virtual const CsrFolder* folder() const { return nullptr; }
};

/// What a file is taken for where its contents could be either.
enum class SparseRole : std::uint8_t { matrix, graph };

using OpenFile = std::function<std::shared_ptr<File>(const std::filesystem::path&)>;

/// Formats are told from the contents. Only edge lists come in several files. A dense `.npy` or
/// Matrix Market array yields its elements that are not zero.
std::unique_ptr<EntrySource> open_entry_source(std::span<const std::filesystem::path> paths,
                                               SparseRole role, EntryValues values,
                                               const OpenFile& open);

/// These two kinds of input only `open_entry_source` can read. The file must not be direct.
bool is_folder(const std::filesystem::path& path);
bool is_archive(const File& file);

}  // namespace outcore
