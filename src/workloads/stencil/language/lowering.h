#pragma once

#include <utility>

#include "workloads/stencil/language/program.h"
#include "workloads/stencil/language/scope.h"

namespace outcore::stencil {

/// Turns expressions into code: it resolves names, unrolls families and folds constants.
class Lowering {
 public:
  /// What an expression may read.
  enum class Use : std::uint8_t { constant, requirement, formula, initial, step };

  Lowering(Program& program, Scope& scope) : program_(program), scope_(scope) {}

  /// Later nodes go into `code`. `points` is how many an injection or a record has.
  void begin(Code& code, Use use, Index points = 0);
  /// Back to constants alone.
  void end();
  NodeId lower(const Expr& expr);
  Constant constant(const Expr& expr);
  /// The sums and maxima that formulas have asked for since the last call. They have no region yet.
  std::vector<Operation> take_totals() { return std::exchange(totals_, {}); }
  /// `what` names it in a refusal.
  Index whole(const Expr& expr, std::string_view what, Index least, Index most);

  /// The members that `target` names, of a family of `members`; 0 for one that it declares. It
  /// calls `visit(member)` for each, with the name in its range standing for that member.
  void for_each_member(const Expr& target, std::size_t members,
                       const std::function<void(std::size_t)>& visit);

  /// Adds a variable with its slots, and returns its number.
  std::size_t add_variable(Variable variable, Place place);
  void require_grid(Place place) const;
  [[noreturn]] void refuse(Place place, std::string_view cause) const {
    program_.source.refuse(place, cause);
  }

  /// For a message about a list that has more than the `wanted` items.
  std::string comma_hint(const std::vector<Expr>& list, std::size_t wanted) const;

 private:
  struct Reference {
    std::size_t variable;
    std::size_t member;
    Cell offset{};
  };

  NodeId named(const Expr& expr);
  NodeId built_in(const Expr& expr);
  NodeId series(const Expr& expr, std::size_t which);
  NodeId operation(const Expr& expr);
  NodeId power(NodeId base, NodeId exponent);
  NodeId call(const Expr& expr);
  NodeId extreme(const Expr& expr, Op op);
  NodeId sum(const Expr& expr);
  NodeId total(const Expr& expr, Op op);
  NodeId inside(const Expr& expr);
  NodeId laplace(const Expr& expr);
  NodeId ricker(const Expr& expr);

  Reference reference(const Expr& expr);
  NodeId load(const Reference& reference, Place place);
  Cell offsets(std::span<const Expr> parts, Place place);
  std::size_t member(const Expr& expr, bool is_family, std::size_t members);
  void for_each_in(const Expr& range, Index most, const std::function<void(std::size_t)>& visit);
  void require_arguments(const Expr& call, std::size_t count) const;
  void require_use(Use least, const Expr& expr) const;

  Program& program_;
  Scope& scope_;
  Code* code_ = nullptr;
  Use use_ = Use::constant;
  Index points_ = 0;
  /// Where a bare family is assigned: the member at hand, and how many there are.
  std::optional<std::pair<std::size_t, std::size_t>> bare_;
  std::size_t effort_ = 0;
  std::vector<Operation> totals_;
};

}  // namespace outcore::stencil
