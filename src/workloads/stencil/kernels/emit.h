/// Nodes as C++ text, for either processor. Nothing of the user's file gets into it but numbers.
///
/// The text needs the types `real` and `reals`, `from_bits`, `splat`, `fused`, and `f_sin` and its
/// kin for both `double` and `reals`; and the variables `step` and `coefficients`.
#pragma once

#include <functional>
#include <string>

#include "workloads/stencil/language/program.h"

namespace outcore::stencil {

/// `const TYPE vID = ...;` for a node. `leaf` spells a load or an index.
/// A series is read from `series`, at `row` and `point`, as `series_index` says. With `in_vectors`,
/// a double that varies along k has the type `doubles`, and `spread` makes one of any other.
std::string statement_of(const Program& program, const Code& code, NodeId id, Index depth,
                         bool in_vectors, const std::function<std::string(const Node&)>& leaf);
/// An exact literal, or one of `coefficients`.
std::string text_of(const Program& program, const Constant& constant);

constexpr bool varies_along_k(const Node& node) { return (node.varies & 4U) != 0; }

/// A pass's block holds `depth` rows of the first series, then of the second, and so on.
constexpr Index series_index(const Series& series, Index depth, Index row, Index point) {
  return series.column * depth + row * series.width + (series.width > 1 ? point : 0);
}

/// Likewise for the records.
inline Index record_index(const Operation& record, Index depth, Index row, Index point) {
  return record.column * depth + row * record.positions.count() + point;
}

/// Where the buffer of `slot` is among a sweep's.
std::size_t position_of(const Operation& operation, std::size_t slot);

/// Whether the node calls the mathematical library.
constexpr bool is_costly(Op op) {
  return (op >= Op::sin && op <= Op::tanh) || (op >= Op::remainder && op <= Op::atan2);
}

}  // namespace outcore::stencil
