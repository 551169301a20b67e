/// A checked stencil file, with its families unrolled and its inputs open.
#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "outcore/array_file.h"
#include "outcore/stencil.h"
#include "workloads/stencil/language/code.h"

namespace outcore::stencil {

struct Rule {
  enum class Kind : std::uint8_t { value, periodic, mirror, odd };
  Kind kind = Kind::value;
  Constant value = {};
};
/// For each axis, its low side and its high one.
using Rules = std::array<std::array<Rule, 2>, axes>;

/// Which row of a file each step reads.
struct Rows {
  Index first;   ///< That of the run's first step.
  Index stride;  ///< 1, or -1 for a file that is read backwards.

  /// The lowest row of so many `steps`, when the run has `done` others.
  Index lowest(Index done, Index steps) const {
    return stride > 0 ? first + done : first - done - steps + 1;
  }
};

/// An input, frames, a field, or a field's `prev`. Each member has a *slot*: one value for each
/// cell.
struct Variable {
  std::string name;
  bool is_input = false;
  bool is_family = false;
  std::size_t first_slot = 0;
  std::size_t members = 1;
  Cell size{};  ///< An input's is 1 along an axis that broadcasts.
  std::optional<Rules> rules = {};
  std::optional<ArrayFile> file = {};
  std::optional<std::size_t> previous_of = {};  ///< The field whose `prev` it is.
  bool changes = false;                         ///< After it has its initial value.
  std::optional<Rows> frames = {};              ///< For an input that has a row for each step.
};

/// Whether any part of it is read for the cost of its own bytes, by a task that names no blocks.
inline bool is_plain(const ArrayFile& file) {
  return file.array() == nullptr && file.info().chunk.empty();
}

struct Series {
  ArrayFile file;
  Rows rows;
  Index width;   ///< 1, or a value for each point.
  Index column;  ///< Where its values start, among those of all series for one step.
};

/// Positions along up to three axes: the rows of a file, or all combinations of some coordinates.
struct Positions {
  std::optional<ArrayFile> file;
  std::array<double, axes> first{};
  Cell counts{1, 1, 1};
  std::array<bool, axes> is_slice{};
  std::vector<Index> shape = {};  ///< Of a record's row.

  Index count() const { return file ? shape[0] : Box{{}, counts}.cells(); }
  bool may_lie_between(std::size_t axis, Index cells) const {
    return file ? cells > 1 : first[axis] != std::floor(first[axis]);
  }
};

struct Operation {
  enum class Kind : std::uint8_t {
    initial,
    stage,
    inject,
    record,
    frame,  ///< A record of a whole box of cells, which has no list of points.
    sum,    ///< This and the next are *totals*: one number a step, from all cells of the region.
    max,
    formula,  ///< A record that is computed from totals.
    stop,     ///< A condition that is computed from totals.
  };
  struct Read {
    std::size_t slot;
    Reach reach;
    /// If this is not 0, it is the offset of the only read, and the stage streams the slot in
    /// place: each new value takes the memory of the old one that its cell has read.
    Cell streams = {};
  };

  Kind kind = Kind::stage;
  Place place{};
  Code code = {};
  std::vector<NodeId> values = {};
  std::vector<std::size_t> written = {};  ///< The slot of each value. A record has none.
  /// With the slots that it changes in only some cells, and so reads in the others.
  std::vector<Read> reads = {};
  Box region = {};
  Positions positions = {};
  std::string name = {};  ///< A record's.
  /// Where a record starts among the points of all records, or the number of a total.
  Index column = 0;

  const Read* read_of(std::size_t slot) const {
    const auto found = std::find_if(reads.begin(), reads.end(),
                                    [slot](const Read& read) { return read.slot == slot; });
    return found != reads.end() ? &*found : nullptr;
  }
  bool is_at_points() const { return kind == Kind::inject || kind == Kind::record; }
  bool is_total() const { return kind == Kind::sum || kind == Kind::max; }
  /// Whether it has a value in each cell of its region, which no field takes.
  bool is_tap() const { return kind == Kind::frame || is_total(); }
  bool is_over_cells() const { return kind <= Kind::stage || is_tap(); }
  bool is_from_totals() const { return kind >= Kind::formula; }
  /// Whether it is a record whose rows share a block with those of the others.
  bool has_column() const { return kind == Kind::record || kind == Kind::formula; }
};

/// A `require` that needs the extremes of inputs. In its code, a load of a slot stands for the
/// least value, or with an offset for the greatest.
struct Requirement {
  Code code;
  Place place;
  std::string message;
};

/// A GPU's kernel takes them as an argument, whose size is limited.
constexpr std::size_t most_coefficients = 128;

struct Program {
  SourceText source;
  std::size_t dimensions = 0;
  Cell size{};
  Precision precision = Precision::float64;
  std::vector<Variable> variables;
  std::vector<std::size_t> variable_of_slot;
  std::vector<Series> series;
  Index series_width = 0;
  Index recorded_points = 0;
  Index totals = 0;
  std::vector<Operation> operations;
  /// The constants that follow from params. Kernels are given these, and have the others built in.
  std::vector<Constant> coefficients;
  std::vector<Requirement> requirements;
  /// The axes along which some read wraps around, into another image of the grid.
  std::array<bool, axes> periodic{};
  /// The axes that each sweep covers whole, so that it needs neither margin nor lag along them.
  std::array<bool, axes> closed{};
  Order order{0, 1, 2};  ///< Of the axes in files, and in blocks.

  /// The axis here for the file's axis `n`.
  std::size_t axis(std::size_t n) const { return order[n + 1 == dimensions ? axes - 1 : n]; }
  bool has(Operation::Kind kind) const {
    return std::ranges::any_of(operations, [=](const Operation& one) { return one.kind == kind; });
  }
  bool has_streams() const {
    return std::ranges::any_of(operations, [](const Operation& one) {
      return !std::ranges::all_of(one.reads, is_zero, &Operation::Read::streams);
    });
  }
  Box grid() const { return {{}, size}; }
  std::size_t slots() const { return variable_of_slot.size(); }
  const Variable& owner(std::size_t slot) const { return variables[variable_of_slot[slot]]; }
  /// Whether `prev` of it is read.
  bool has_previous(std::size_t slot) const {
    return std::ranges::count(variables, variable_of_slot[slot], &Variable::previous_of) > 0;
  }
  /// Whether no step reads it. Outputs see only the last step of a pass.
  bool is_only_shown(std::size_t slot) const {
    const auto reads = [slot](const Operation& one) {
      return one.kind != Operation::Kind::initial && one.read_of(slot) != nullptr;
    };
    return std::ranges::none_of(operations, reads) && !has_previous(slot);
  }
  Index element_bytes() const { return precision == Precision::float32 ? 4 : 8; }

  /// The file's own axes of `cell`, after a family's `member`.
  std::vector<Index> in_file(const Cell& cell, std::optional<Index> member = {}) const {
    std::vector<Index> indices;
    if (member) indices.push_back(*member);
    for (std::size_t n = 0; n < dimensions; ++n) indices.push_back(cell[axis(n)]);
    return indices;
  }
  std::vector<Index> shape_of(const Variable& variable) const {
    return in_file(variable.size,
                   variable.is_family ? std::optional<Index>(variable.members) : std::nullopt);
  }
};

/// Parses and checks `source`, with the settings, inputs and steps of `options`.
Program check_program(Runtime& runtime, SourceText source, const StencilOptions& options);

/// Refuses a read that can leave the grid with no rule, and fills in each operation's `reads` and
/// the program's `periodic`.
void check_edges(Program& program);

/// For messages, as NumPy writes it.
std::string shape_text(const std::vector<Index>& shape);

}  // namespace outcore::stencil
