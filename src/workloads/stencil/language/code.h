/// The intermediate form: a list of nodes, each after its operands.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "workloads/stencil/box.h"
#include "workloads/stencil/language/source.h"

namespace outcore::stencil {

// clang-format off
enum class Op : std::uint8_t {
  constant, index, step, load, series, total,  // No operands.
  narrow,                                      // Rounds a double to the grid's type.
  negate, abs, sqrt, floor, sin, cos, exp, log, tanh,
  add, subtract, multiply, divide, min, max, remainder, power, atan2,
  less, less_equal, equal, unequal, both, either,  // These give 0 or 1.
  select,
};
// clang-format on

constexpr std::size_t operands_of(Op op) {
  return op < Op::narrow ? 0 : op < Op::add ? 1 : op < Op::select ? 2 : 3;
}
constexpr bool is_condition(Op op) { return op >= Op::less && op <= Op::either; }

using NodeId = std::uint32_t;

/// A hash of how a constant is computed from params, whatever their values. It is 0 for a constant
/// that `--set` cannot change.
using Origin = std::uint64_t;

struct Constant {
  double value = 0;
  Origin origin = 0;

  bool operator==(const Constant&) const = default;
};

struct Node {
  Op op = Op::constant;
  std::array<NodeId, 3> operands{};
  double value = 0;
  Origin origin = 0;      ///< A constant's.
  std::size_t which = 0;  ///< The axis of an index, the slot of a load, the series or the total.
  Cell offset{};
  Place place{};

  /// Whether it has the grid's type. What reads no data is a double.
  bool narrow = false;
  /// The axes along which it varies, a bit for each.
  unsigned varies = 0;

  std::span<const NodeId> used() const { return std::span(operands).first(operands_of(op)); }
};

double apply(Op op, double a, double b, double c);

class Code {
 public:
  NodeId constant(double value, Origin origin = 0) {
    return leaf({.value = value, .origin = origin});
  }
  NodeId leaf(Node node);
  /// Folds constants, and narrows the operands that meet data.
  NodeId make(Op op, NodeId a, NodeId b = 0, NodeId c = 0);
  NodeId narrowed(NodeId id);
  /// 1 where the node is not zero, else 0.
  NodeId truth(NodeId id);

  /// Appends all of `other` as it is at a cell `offset` further on. Returns its first node.
  NodeId append_moved(const Code& other, const Cell& offset);

  std::optional<double> constant_of(NodeId id) const;
  /// Drops the nodes that `roots` do not need, and renumbers the rest.
  void keep_only(std::span<NodeId> roots);

  /// That of the node's value, if all its operands are constants.
  Origin origin_of(const Node& node) const;

  void set_offset(NodeId load, const Cell& offset);
  /// Makes each axis `a` the axis `order[a]`.
  void move_axes(const Order& order);

  /// Computes every node. `precision` is the grid's, and `leaf` gives the nodes that have no
  /// operands and are not constants.
  void evaluate(Precision precision, std::vector<double>& values,
                const std::function<double(const Node&)>& leaf) const;

  const std::vector<Node>& nodes() const { return nodes_; }
  const Node& operator[](NodeId id) const { return nodes_[id]; }

 private:
  NodeId append(const Node& node);

  std::vector<Node> nodes_;
};

}  // namespace outcore::stencil
