#include "workloads/stencil/language/code.h"

#include <bit>
#include <cmath>

#include "support/serialize.h"

namespace outcore::stencil {

double apply(Op op, double a, double b, double c) {
  // clang-format off
  switch (op) {
    case Op::negate: return -a;
    case Op::abs: return std::abs(a);
    case Op::sqrt: return std::sqrt(a);
    case Op::floor: return std::floor(a);
    case Op::sin: return std::sin(a);
    case Op::cos: return std::cos(a);
    case Op::exp: return std::exp(a);
    case Op::log: return std::log(a);
    case Op::tanh: return std::tanh(a);
    case Op::add: return a + b;
    case Op::subtract: return a - b;
    case Op::multiply: return a * b;
    case Op::divide: return a / b;
    case Op::min: return b < a ? b : a;
    case Op::max: return a < b ? b : a;
    case Op::remainder: return std::fmod(a, b);
    case Op::power: return std::pow(a, b);
    case Op::atan2: return std::atan2(a, b);
    case Op::less: return a < b ? 1 : 0;
    case Op::less_equal: return a <= b ? 1 : 0;
    case Op::equal: return a == b ? 1 : 0;
    case Op::unequal: return a != b ? 1 : 0;
    case Op::both: return a != 0 && b != 0 ? 1 : 0;
    case Op::either: return a != 0 || b != 0 ? 1 : 0;
    case Op::select: return a != 0 ? b : c;
    default: return a;
  }
  // clang-format on
}

NodeId Code::leaf(Node node) {
  node.narrow = node.op == Op::load || node.op == Op::series;
  node.varies = node.op == Op::load ? 7U : node.op == Op::index ? 1U << node.which : 0U;
  return append(node);
}

NodeId Code::make(Op op, NodeId a, NodeId b, NodeId c) {
  Node node{op, {a, b, c}};
  bool all_constant = true;
  for (const NodeId id : node.used()) {
    all_constant &= nodes_[id].op == Op::constant;
    node.narrow |= nodes_[id].narrow;
    node.varies |= nodes_[id].varies;
  }
  if (all_constant)
    return constant(apply(op, nodes_[a].value, nodes_[b].value, nodes_[c].value), origin_of(node));

  // The sums of a lattice model are mostly products with 0, 1 and -1. Those of params stay, so that
  // the code is the same for other values; but the language promises to drop a product with 0.
  const auto is = [this](NodeId id, double value) {
    return constant_of(id) == value && nodes_[id].origin == 0;
  };
  if (op == Op::multiply && constant_of(b)) std::swap(a, b);
  if (op == Op::multiply && constant_of(a) == 0) return constant(nodes_[a].value);
  if (op == Op::multiply && is(a, 1)) return b;
  if (op == Op::multiply && is(a, -1)) return make(Op::negate, b);
  if (op == Op::add && (is(a, 0) || is(b, 0))) return is(a, 0) ? b : a;
  if (op == Op::add && nodes_[b].op == Op::negate) {
    return make(Op::subtract, a, nodes_[b].operands[0]);
  }

  for (std::size_t n = 0; node.narrow && n < operands_of(op); ++n) {
    node.operands[n] = narrowed(node.operands[n]);
  }
  return append(node);
}

NodeId Code::narrowed(NodeId id) {
  if (nodes_[id].narrow) return id;
  return append({.op = Op::narrow, .operands = {id}, .narrow = true, .varies = nodes_[id].varies});
}

NodeId Code::truth(NodeId id) {
  return is_condition(nodes_[id].op) ? id : make(Op::unequal, id, constant(0));
}

NodeId Code::append_moved(const Code& other, const Cell& offset) {
  const auto first = static_cast<NodeId>(nodes_.size());
  for (Node node : other.nodes_) {
    for (NodeId& operand : node.operands) operand += first;
    node.offset = node.offset + offset;
    append(node);
  }
  return first;
}

std::optional<double> Code::constant_of(NodeId id) const {
  return nodes_[id].op == Op::constant ? std::optional(nodes_[id].value) : std::nullopt;
}

void Code::keep_only(std::span<NodeId> roots) {
  std::vector<bool> needed(nodes_.size());
  for (const NodeId root : roots) needed[root] = true;
  for (std::size_t id = nodes_.size(); id-- > 0;) {
    for (const NodeId operand : nodes_[id].used()) needed[operand] = needed[operand] || needed[id];
  }
  std::vector<NodeId> renumbered(nodes_.size());
  std::vector<Node> kept;
  for (std::size_t id = 0; id < nodes_.size(); ++id) {
    if (!needed[id]) continue;
    renumbered[id] = static_cast<NodeId>(kept.size());
    Node& node = kept.emplace_back(nodes_[id]);
    for (NodeId& operand : node.operands) operand = renumbered[operand];
  }
  for (NodeId& root : roots) root = renumbered[root];
  nodes_ = std::move(kept);
}

void Code::evaluate(Precision precision, std::vector<double>& values,
                    const std::function<double(const Node&)>& leaf) const {
  values.resize(nodes_.size());
  for (std::size_t id = 0; id < nodes_.size(); ++id) {
    const Node& node = nodes_[id];
    const auto [a, b, c] = node.operands;
    values[id] = node.op == Op::constant ? node.value
                 : node.used().empty()   ? leaf(node)
                                         : apply(node.op, values[a], values[b], values[c]);
    if (node.narrow && precision == Precision::float32) values[id] = static_cast<float>(values[id]);
  }
}

Origin Code::origin_of(const Node& node) const {
  auto hash = static_cast<Origin>(node.op);
  bool is_settable = false;
  for (const NodeId id : node.used()) {
    const Node& operand = nodes_[id];
    is_settable = is_settable || operand.origin != 0;
    hash = mix(hash, operand.origin != 0 ? operand.origin : std::bit_cast<Origin>(operand.value));
  }
  return is_settable ? hash | 1U : 0;
}

void Code::set_offset(NodeId load, const Cell& offset) { nodes_[load].offset = offset; }

void Code::move_axes(const Order& order) {
  for (Node& node : nodes_) {
    const Node old = node;
    node.varies = 0;
    for (std::size_t a = 0; a < axes; ++a) {
      node.offset[order[a]] = old.offset[a];
      node.varies |= (old.varies >> a & 1U) << order[a];
    }
    if (node.op == Op::index) node.which = order[old.which];
  }
}

NodeId Code::append(const Node& node) {
  nodes_.push_back(node);
  return static_cast<NodeId>(nodes_.size() - 1);
}

}  // namespace outcore::stencil
