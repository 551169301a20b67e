/// Sparse matrices and graphs on their way from files into blocks.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/entries.h"
#include "outcore/graph_input.h"
#include "outcore/runtime.h"

namespace outcore {

namespace detail {
struct Sorted;
struct SparseInput;
}  // namespace detail

/// What a file calls its rows.
struct RowIds {
  /// One block that starts with each row's id. They rise. Without it they count from `first`.
  std::optional<Matrix<std::uint64_t>> list;
  Index first = 0;
  bool is_signed = true;
  bool is_text = false;  ///< The list is then one of names; see `name_in`.
};

/// A matrix's entries by row and then by column, each place once. They are in one block as far as
/// the budget allows, and beyond that on the disk.
class SortedEntries {
 public:
  static constexpr Index staging_bytes = Index{768} << 10;

  /// What a task that reads them passes on from `read(held())` and
  /// `scratch<std::byte>(staging_bytes)`.
  struct Access {
    View<const std::byte> held;
    std::span<std::byte> staging;
  };

  Extent size() const;
  std::uint64_t count() const;
  /// For a graph: whether each edge also leads back.
  bool is_undirected() const;
  /// Whether the input had several entries for one place.
  bool has_repeats() const;
  const RowIds& ids() const;

  Block<std::byte> held() const;
  /// The number of entries before `row`, which may be the number of rows.
  std::uint64_t first_of_row(Index row, const Access& access) const;
  void visit(std::uint64_t first, std::uint64_t count, const Access& access,
             const std::function<void(const Entries&)>& visitor) const;

  /// Sorts a graph again, with vertex i renumbered `numbers[i]`, and leaves `ids` as they are.
  SortedEntries renumbered(Runtime& runtime, Block<std::uint32_t> numbers,
                           std::uint64_t spare) const;

 private:
  friend class SparseFile;
  explicit SortedEntries(std::shared_ptr<const detail::Sorted> state) : state_(std::move(state)) {}

  std::shared_ptr<const detail::Sorted> state_;
};

/// The open inputs of one matrix or graph. While they are open, their runtime will not overwrite
/// them.
class SparseFile {
 public:
  enum class Direction : std::uint8_t { as_given, transposed, both };

  struct Outline {
    Extent size;
    std::uint64_t entries = 0;     ///< With their mirror images, and before repeats are merged.
    std::uint64_t name_bytes = 0;  ///< If its vertices are text.
  };

  /// The room for blocks that `sort` needs. An edge list needs more for each vertex.
  static constexpr std::uint64_t least_room = std::uint64_t{5} << 20;
  static constexpr std::uint64_t room_per_vertex = 24;

  /// Reads only headers and first lines.
  SparseFile(Runtime& runtime, const Inputs& inputs, SparseRole role, EntryValues values,
             const GraphInput& input = {}, bool undirected = false);

  /// For messages.
  const std::string& name() const;
  Scalar scalar() const;
  /// The number of the first row in the file's own convention.
  Index first_index() const;
  /// Whether the header itself says that the matrix equals its conjugate transpose.
  bool declared_hermitian() const;
  bool is_edge_list() const;
  /// Whether its entries come with values.
  bool has_values() const;
  /// The size of its values, if they are integers.
  std::optional<int> integer_bytes() const;
  /// These two are for a graph: what its files say, and what was made of that and the options.
  const GraphTraits& traits() const;
  const GraphReading& reading() const;
  /// That of an edge list takes a pass over it, unless it has been sorted, and has a few percent
  /// too many vertices.
  Outline outline() const;
  /// What reading it allocates outside its tasks, for `Graph::reserve`.
  std::uint64_t heap_bytes() const;
  /// About how long it takes to bring it into blocks.
  double reading_seconds() const;

  /// Runs graphs of its own. Of repeated lengths the least is kept, and other values are
  /// summed. `SortedEntries::held` leaves `spare` bytes for the tasks that read it, and
  /// their plan. `check` is called as soon as `outline` costs nothing, and may throw.
  SortedEntries sort(Runtime& runtime, Direction direction, std::uint64_t spare,
                     const std::function<void()>& check = {}) const;

 private:
  std::shared_ptr<detail::SparseInput> input_;
};

}  // namespace outcore
