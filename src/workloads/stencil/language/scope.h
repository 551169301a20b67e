#pragma once

#include <map>
#include <string>
#include <vector>

#include "workloads/stencil/language/syntax.h"

namespace outcore::stencil {

/// What a declared name stands for.
struct Symbol {
  enum class Kind : std::uint8_t { param, table, variable, series, points, record, let };

  Kind kind;
  std::size_t which = 0;              ///< A variable or a series.
  std::vector<Constant> values = {};  ///< Of a param or a table.
  std::vector<NodeId> nodes = {};     ///< Of a let.
  Code formula = {};  ///< Of a record that has no position. Its last node is its value.
  bool is_family = false;
  mutable std::size_t values_read = 0;  ///< One past the last of `values` that the file reads.
};

class Scope {
 public:
  explicit Scope(const SourceText& source) : source_(source) {}

  /// `name` must be new, and not built in.
  Symbol& declare(const Expr& name, Symbol symbol);
  void forget(std::string_view name) { symbols_.erase(symbols_.find(name)); }

  /// Null if it is not declared.
  const Symbol* find(std::string_view name) const;
  /// Refuses a name that is not declared, and suggests the nearest.
  const Symbol& get(const Expr& name) const;
  [[noreturn]] void refuse_unknown(const Expr& name) const;

 private:
  const SourceText& source_;
  std::map<std::string, Symbol, std::less<>> symbols_;
};

}  // namespace outcore::stencil
