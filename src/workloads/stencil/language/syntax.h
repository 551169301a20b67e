/// A stencil file as it is written. Its names point into the `SourceText`.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "workloads/stencil/language/code.h"

namespace outcore::stencil {

struct Expr {
  enum class Kind : std::uint8_t {
    number,
    name,
    call,       ///< `name(parts...)`
    operation,  ///< `op` on the parts.
    member,     ///< `name{parts[0]}`
    offset,     ///< `parts[0][parts[1], ...]`
    range,      ///< `name in parts[0]`
    slice,      ///< `parts[0]:parts[1]`
    absent,     ///< An end of a slice that is left out.
  };

  Kind kind = Kind::absent;
  Place place{};
  std::string_view name = {};
  std::vector<Expr> parts = {};
  Op op = Op::constant;
  double number = 0;
  int height = 1;
};

struct Statement {
  // clang-format off
  enum class Kind : std::uint8_t {
    param, table, require, grid, input, frames, series, points, field, boundary, stage, inject,
    record, stop,
    let, assignment,  // In a stage.
  };
  // clang-format on

  Kind kind;
  Place place;
  /// What it declares or changes: a name, or a member whose part may be a range. For a grid, the
  /// input that it is like.
  Expr target = {};
  Expr value = {};
  /// A table's entries, a grid's sizes, a region's slices, a position, or each axis's two rules.
  std::vector<Expr> list = {};
  Expr points = {};            ///< The name after `at`.
  std::string_view text = {};  ///< A message, or a grid's type.
  std::vector<Statement> body = {};
  std::optional<Place> doubtful_comma = {};  ///< In a table, one that may be a decimal comma.
  bool has_position = false;
  bool is_backwards = false;
};

std::vector<Statement> parse_statements(const SourceText& source);
/// For a source that is one expression.
Expr parse_expression(const SourceText& source);

/// The text of a list that has all of its commas, and the digits beside them.
std::string_view text_of(const SourceText& source, const std::vector<Expr>& list);

}  // namespace outcore::stencil
