#include "workloads/stencil/language/places.h"

#include <fmt/core.h>

#include <cmath>

namespace outcore::stencil {
namespace {

void require_axes(const Lowering& lowering, const Program& program, std::size_t given,
                  const Statement& statement, std::string_view what) {
  if (given == program.dimensions) return;
  lowering.refuse(
      statement.list.empty() ? statement.place : statement.list[0].place,
      fmt::format("the grid needs one {} for each axis: {}, not {}{}", what, program.dimensions,
                  given, lowering.comma_hint(statement.list, program.dimensions)));
}

/// As in NumPy, a negative end counts from the last cell, and a single index is a slice of one.
std::pair<Index, Index> slice_of(Lowering& lowering, const Expr& expr, Index size) {
  if (expr.kind != Expr::Kind::slice) {
    const Index index = floor_mod(lowering.whole(expr, "the index", -size, size - 1), size);
    return {index, index + 1};
  }
  const auto end_of = [&](const Expr& end, Index absent) {
    if (end.kind == Expr::Kind::absent) return absent;
    const Index index = lowering.whole(end, "this end of the slice", -size, size);
    return index < 0 ? index + size : index;
  };
  const Index begin = end_of(expr.parts[0], 0);
  return {begin, std::max(begin, end_of(expr.parts[1], size))};
}

Rule rule_of(Lowering& lowering, const Expr& expr, Index size) {
  // In the order of `Rule::Kind`.
  const std::vector<std::string> names{"value", "periodic", "mirror", "odd"};
  const auto found = std::find(names.begin(), names.end(), lower_case(expr.name));
  const auto kind = static_cast<Rule::Kind>(found - names.begin());
  if (found == names.end() || expr.parts.size() != (kind == Rule::Kind::value ? 1 : 0)) {
    lowering.refuse(expr.place, "a rule is value(c), periodic, mirror or odd" +
                                    (found == names.end() ? suggestion(expr.name, names)
                                                          : lowering.comma_hint(expr.parts, 1)));
  }
  if (kind == Rule::Kind::odd && size == 1) {
    lowering.refuse(expr.place, "odd needs two cells or more along its axis");
  }
  return {kind, kind == Rule::Kind::value ? lowering.constant(expr.parts[0]) : Constant{}};
}

}  // namespace

void set_grid(Program& program, const std::vector<Index>& shape, Place place) {
  double cells = 1;
  for (const Index size : shape) cells *= static_cast<double>(size);
  if (shape.empty() || shape.size() > axes || cells < 1 || cells > most_cells) {
    program.source.refuse(place, fmt::format("a grid has 1 to 3 axes and 1 to 2^44 cells, but this "
                                             "one's shape is {}",
                                             shape_text(shape)));
  }
  program.dimensions = shape.size();
  program.size = {1, 1, 1};
  for (std::size_t n = 0; n < shape.size(); ++n) program.size[program.axis(n)] = shape[n];
}

Box region_of(Lowering& lowering, const Program& program, const Statement& stage) {
  // As in NumPy, axes that are left out are whole.
  if (stage.list.size() > program.dimensions) {
    require_axes(lowering, program, stage.list.size(), stage, "slice");
  }
  Box region = program.grid();
  for (std::size_t n = 0; n < stage.list.size(); ++n) {
    const std::size_t axis = program.axis(n);
    const auto [begin, end] = slice_of(lowering, stage.list[n], program.size[axis]);
    region = region.with(axis, begin, end);
  }
  return region;
}

Rules rules_of(Lowering& lowering, const Program& program, const Statement& boundary) {
  const std::size_t given = boundary.list.size() / 2;
  if (given != 1) require_axes(lowering, program, given, boundary, "rule for all axes, or one");
  Rules rules;
  for (std::size_t n = 0; n < program.dimensions; ++n) {
    const Expr* sides = &boundary.list[given == 1 ? 0 : 2 * n];
    auto& [low, high] = rules[program.axis(n)];
    low = rule_of(lowering, sides[0], program.size[program.axis(n)]);
    high = rule_of(lowering, sides[1], program.size[program.axis(n)]);
    if ((low.kind == Rule::Kind::periodic) != (high.kind == Rule::Kind::periodic)) {
      lowering.refuse(sides[0].place, "periodic holds for both sides of an axis, or for neither");
    }
  }
  return rules;
}

Positions positions_of(Lowering& lowering, const Program& program, const Statement& statement) {
  require_axes(lowering, program, statement.list.size(), statement, "coordinate");
  Positions positions;
  for (std::size_t n = 0; n < program.dimensions; ++n) {
    const Expr& expr = statement.list[n];
    const std::size_t axis = program.axis(n);
    const Index size = program.size[axis];
    if (expr.kind == Expr::Kind::slice) {
      const auto [begin, end] = slice_of(lowering, expr, size);
      if (begin == end) lowering.refuse(expr.place, "this slice is empty");
      positions.first[axis] = static_cast<double>(begin);
      positions.is_slice[axis] = true;
      positions.shape.push_back(positions.counts[axis] = end - begin);
      continue;
    }
    const double at = positions.first[axis] = lowering.constant(expr).value;
    if (at < 0 || at > static_cast<double>(size - 1)) {
      lowering.refuse(expr.place, fmt::format("{} is outside the grid, where {} runs from 0 to {}",
                                              at, "ijk"[n], size - 1));
    }
  }
  return positions;
}

Box cells_around(const Positions& positions, const Program& program) {
  Box box = program.grid();
  for (std::size_t a = 0; !positions.file && a < axes; ++a) {
    box = box.with(a, static_cast<Index>(positions.first[a]),
                   static_cast<Index>(std::ceil(positions.first[a])) + positions.counts[a]);
  }
  return box;
}

}  // namespace outcore::stencil
