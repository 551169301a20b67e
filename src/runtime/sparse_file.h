/// Sparse matrices and graphs on their way from files into blocks.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "io/entries/entry_source.h"
#include "outcore/runtime.h"

namespace outcore {

class ChunkStore;
class EntrySorter;
struct SortedEntries;
struct VertexCensus;

/// What a file calls its rows.
struct RowIds {
  /// One block that starts with each row's id. They rise. Without it they count from `first`.
  std::optional<Matrix<std::uint64_t>> list;
  Index first = 0;
  bool is_signed = true;
  bool is_text = false;  ///< The list is then one of names; see `name_in`.
};

/// The open inputs of one matrix or graph. While it or a copy lives, their runtime will not
/// overwrite them.
struct SparseFile {
  enum class Direction : std::uint8_t { as_given, transposed, both };

  struct Outline {
    Extent size;
    std::uint64_t entries = 0;     ///< With their mirror images, and before repeats are merged.
    std::uint64_t name_bytes = 0;  ///< If its vertices are text.
  };

  /// The room for blocks that `sort` needs. An edge list needs more for each vertex.
  static constexpr std::uint64_t least_room = std::uint64_t{5} << 20;
  /// What a reading on one thread is given.
  static constexpr std::uint64_t reading_bytes = 2 * EntrySource::least_bytes;

  /// Reads only headers and first lines. `undirected` is the caller's own option.
  SparseFile(Runtime& runtime, const Inputs& inputs, SourceRequest request,
             bool undirected = false);

  const SparseHeader& header() const { return source->header(); }
  Scalar scalar() const;
  bool is_edge_list() const { return header().has_ids; }
  /// Whether its entries come with values.
  bool has_values() const { return source->width() > 0; }
  /// The size of its values, if they are integers.
  std::optional<int> integer_bytes() const;
  /// That of an edge list takes a pass over it, unless it has been sorted, and has a few percent
  /// too many vertices.
  Outline outline() const;
  /// About how long it takes to bring it into blocks.
  double reading_seconds() const;
  /// Throws unless the budget has room to read it, beside `bytes` on the heap.
  void require_room(std::uint64_t bytes = 0) const;
  /// A reading on one thread, which stops when the runtime does. It has no sink yet.
  EntrySource::Reading reading_in(std::span<std::byte> memory) const;

  /// Runs graphs of its own. Of repeated lengths the least is kept, and other values are
  /// summed. `SortedEntries::held` leaves `spare` bytes for the tasks that read it, and
  /// their plan. `check` is called as soon as `outline` costs nothing, and may throw.
  SortedEntries sort(Runtime& runtime, Direction direction, std::uint64_t spare,
                     const std::function<void()>& check = {}) const;

  std::shared_ptr<detail::Engine> engine;
  std::string name;  ///< For messages.
  SparseRole role;
  EntryValues values;
  std::shared_ptr<const EntrySource> source;
  GraphReading reading;  ///< For a graph: what was made of its files and the options.
  mutable std::shared_ptr<const VertexCensus> census;  ///< Of an edge list, once it has been read.
};

/// A matrix's entries by row and then by column, each place once. They are in one block as far as
/// the budget allows, and beyond that on the disk.
struct SortedEntries {
  static constexpr Index staging_bytes = Index{768} << 10;

  /// What a task that reads them passes on from `read(held())` and
  /// `scratch<std::byte>(staging_bytes)`.
  struct Access {
    View<const std::byte> held;
    std::span<std::byte> staging;
  };

  /// Whether the input had several entries for one place.
  bool has_repeats() const;
  Block<std::byte> held() const { return (*memory)(0, 0); }
  /// The number of entries before `row`, which may be the number of rows.
  std::uint64_t first_of_row(Index row, const Access& access) const;
  void visit(std::uint64_t first, std::uint64_t entries, const Access& access,
             const std::function<void(const Entries&)>& visitor) const;

  /// Sorts a graph again, with vertex i renumbered `numbers[i]`, and leaves `ids` as they are.
  /// The columns may have numbers of their own, which start at `numbers[first_column]`.
  SortedEntries renumbered(Runtime& runtime, Block<std::uint32_t> numbers, std::uint64_t spare,
                           Index first_column = 0, bool transposes = false) const;

  SparseFile file;
  Extent size;
  std::uint64_t count = 0;
  bool is_undirected = false;  ///< For a graph: whether each edge also leads back.
  RowIds ids = {};
  std::optional<Matrix<std::byte>> memory = {};
  std::shared_ptr<ChunkStore> store = {};
  std::shared_ptr<EntrySorter> sorter = {};  ///< Null for a folder that was sorted already.
};

}  // namespace outcore
