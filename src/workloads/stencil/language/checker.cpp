/// Statements become a `Program`.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <limits>

#include "outcore/error.h"
#include "workloads/stencil/language/bindings.h"
#include "workloads/stencil/language/lowering.h"
#include "workloads/stencil/language/places.h"
#include "workloads/stencil/language/records.h"

namespace outcore::stencil {
namespace {

using Kind = Statement::Kind;
using Use = Lowering::Use;

constexpr std::size_t most_operations = 128;
constexpr std::size_t most_nodes = 10'000;

class Checker {
 public:
  Checker(Runtime& runtime, Program& program, const StencilOptions& options)
      : program_(program),
        options_(options),
        scope_(program.source),
        lowering_(program, scope_),
        bindings_(runtime, program, options) {}

  void check(const std::vector<Statement>& statements) {
    bindings_.refuse_unknown_names(statements);
    for (const Statement& statement : statements) {
      const bool needs_grid = statement.kind >= Kind::field;
      if (needs_grid) lowering_.require_grid(statement.place);
      check(statement);
      lowering_.end();
    }
    if (std::all_of(program_.variables.begin(), program_.variables.end(),
                    [](const Variable& variable) { return variable.is_input; })) {
      throw Error(ErrorKind::bad_input, program_.source.name + ": it declares no field");
    }
    for (Variable& variable : program_.variables) {
      if (variable.previous_of) variable.rules = program_.variables[*variable.previous_of].rules;
    }
    bindings_.open_previous_fields();
    check_edges(program_);
    drop_unused_records(program_, options_);
    require_few_points(program_);
    place_records(program_);
    for (const Statement& statement : statements) check_table_size(statement);
    bindings_.require_whole_state();
  }

 private:
  void check(const Statement& statement) {
    // clang-format off
    switch (statement.kind) {
      case Kind::param: return param(statement);
      case Kind::table: return table(statement);
      case Kind::require: return require(statement);
      case Kind::grid: return grid(statement);
      case Kind::input: case Kind::frames: return input(statement);
      case Kind::series: return series(statement);
      case Kind::points: return static_cast<void>(scope_.declare(statement.target, {Symbol::Kind::points}));
      case Kind::field: return field(statement);
      case Kind::boundary: return boundary(statement);
      case Kind::stage: return stage(statement);
      case Kind::inject: return inject(statement);
      case Kind::stop: return stop(statement);
      default: return statement.has_position ? record(statement) : record_of_totals(statement);
    }
    // clang-format on
  }

  void param(const Statement& statement) {
    const std::optional<double> set = bindings_.setting(statement.target.name);
    const Constant value{set ? *set : lowering_.constant(statement.value).value, ++params_};
    scope_.declare(statement.target, {Symbol::Kind::param, 0, {value}});
  }

  void table(const Statement& statement) {
    Symbol symbol{.kind = Symbol::Kind::table, .is_family = true};
    for (const Expr& entry : statement.list) symbol.values.push_back(lowering_.constant(entry));
    if (symbol.values.empty()) lowering_.refuse(statement.place, "the table is empty");
    scope_.declare(statement.target, std::move(symbol));
  }

  /// Decimal commas make `[0,5,0,25]` a table with more entries than the file reads.
  void check_table_size(const Statement& statement) const {
    if (!statement.doubtful_comma) return;
    const Symbol& table = scope_.get(statement.target);
    if (table.values_read == 0 || table.values_read == table.values.size()) return;
    lowering_.refuse(
        *statement.doubtful_comma,
        fmt::format("the table has {} entries and the file reads none past the first {}, so this "
                    "may be a decimal comma: write a decimal point, or a blank after each comma",
                    table.values.size(), table.values_read));
  }

  /// The kernels would take a smaller number for 0, and a larger one for infinity.
  void require_in_range(double constant, Place place) const {
    using Limits = std::numeric_limits<float>;
    const double size = std::abs(constant);
    if (program_.precision != Precision::float32 || size == 0 || !std::isfinite(size) ||
        (size >= Limits::min() && size <= Limits::max())) {
      return;
    }
    lowering_.refuse(place, fmt::format("a constant here comes to {:.3g}, which single precision "
                                        "cannot hold; use other units, or --precision double",
                                        constant));
  }

  void require(const Statement& statement) {
    Requirement requirement{{}, statement.place, "this requirement is not met"};
    if (!statement.text.empty()) requirement.message = statement.text;
    for (char& c : requirement.message) c = c >= 0 && c < ' ' ? ' ' : c;
    lowering_.begin(requirement.code, Use::requirement);
    NodeId met = requirement.code.truth(lowering_.lower(statement.value));
    const std::optional<double> known = requirement.code.constant_of(met);
    if (known == 0) lowering_.refuse(statement.place, requirement.message);
    requirement.code.keep_only({&met, 1});
    if (!known) program_.requirements.push_back(std::move(requirement));
  }

  void grid(const Statement& statement) {
    if (program_.dimensions > 0) lowering_.refuse(statement.place, "there is a grid already");
    std::vector<Index> shape;
    for (const Expr& size : statement.list) {
      shape.push_back(lowering_.whole(size, "the size", 1, most_cells));
    }
    if (shape.empty()) {
      const Variable& like = variable(statement.target);
      shape.assign(like.file->shape().begin() + (like.frames ? 1 : 0), like.file->shape().end());
    }
    set_grid(program_, shape, statement.place);
    program_.precision = options_.run.precision.value_or(
        statement.text == "f32" ? Precision::float32 : Precision::float64);
    for (Variable& earlier : program_.variables) bindings_.fit_input(earlier);
  }

  void input(const Statement& statement) {
    const Expr& name = statement.target;
    Variable declared = bindings_.input(statement);
    if (program_.dimensions > 0) bindings_.fit_input(declared);
    scope_.declare(
        name, {Symbol::Kind::variable, lowering_.add_variable(std::move(declared), name.place)});
  }

  void series(const Statement& statement) {
    scope_.declare(statement.target, {Symbol::Kind::series, program_.series.size()});
    program_.series_width += program_.series.emplace_back(bindings_.series(statement)).width;
  }

  void field(const Statement& statement) {
    Operation operation = new_operation(Operation::Kind::initial, statement);
    lowering_.begin(operation.code, Use::initial);
    lowering_.for_each_member(statement.target, 0, [&](std::size_t member) {
      operation.written.push_back(program_.slots() + member);
      operation.values.push_back(operation.code.narrowed(lowering_.lower(statement.value)));
    });
    Variable declared{.name = std::string(statement.target.name),
                      .is_family = statement.target.kind == Expr::Kind::member,
                      .members = operation.values.size(),
                      .size = program_.size};
    bindings_.open_field(declared);
    if (!declared.file) add(std::move(operation));
    scope_.declare(
        statement.target,
        {Symbol::Kind::variable, lowering_.add_variable(std::move(declared), statement.place)});
  }

  void boundary(const Statement& statement) {
    Variable& of = variable(statement.target);
    if (of.rules) lowering_.refuse(statement.place, "it has a boundary already");
    of.rules = rules_of(lowering_, program_, statement);
    for (const auto& sides : *of.rules) {
      for (const Rule& rule : sides) {
        require_in_range(rule.value.value, statement.place);
        note_coefficient(rule.value);
      }
    }
  }

  void stage(const Statement& statement) {
    Operation operation = new_operation(Operation::Kind::stage, statement);
    operation.region = region_of(lowering_, program_, statement);
    lowering_.begin(operation.code, Use::step);
    for (const Statement& line : statement.body) {
      if (line.kind == Kind::assignment) {
        assign(operation, line);
        continue;
      }
      Symbol let{.kind = Symbol::Kind::let, .is_family = line.target.kind == Expr::Kind::member};
      lowering_.for_each_member(
          line.target, 0, [&](std::size_t) { let.nodes.push_back(lowering_.lower(line.value)); });
      scope_.declare(line.target, std::move(let));
    }
    for (const Statement& line : statement.body) {
      if (line.kind == Kind::let) scope_.forget(line.target.name);
    }
    if (!operation.values.empty() && !operation.region.empty()) add(std::move(operation));
  }

  void assign(Operation& operation, const Statement& line) {
    const Expr& target = line.target;
    const Variable field = variable(target);
    if (field.is_input) lowering_.refuse(target.place, "an input cannot change; use a field");
    if (target.kind == Expr::Kind::member && !field.is_family) {
      lowering_.refuse(target.place, fmt::format("\"{}\" has no members", target.name));
    }
    variable(target).changes = true;
    lowering_.for_each_member(target, field.is_family ? field.members : 0, [&](std::size_t member) {
      const std::size_t slot = field.first_slot + member;
      if (std::count(operation.written.begin(), operation.written.end(), slot) > 0) {
        lowering_.refuse(target.place, fmt::format("this stage sets \"{}\" twice", target.name));
      }
      operation.written.push_back(slot);
      operation.values.push_back(operation.code.narrowed(lowering_.lower(line.value)));
    });
  }

  void inject(const Statement& statement) {
    Operation operation = at_points(Operation::Kind::inject, statement);
    lowering_.begin(operation.code, Use::step, operation.positions.count());
    assign(operation, statement);
    add(std::move(operation));
  }

  void record(const Statement& statement) {
    Operation operation = at_points(Operation::Kind::record, statement);
    lowering_.begin(operation.code, Use::step, operation.positions.count());
    operation.values.push_back(operation.code.narrowed(lowering_.lower(statement.value)));
    operation.name = statement.target.name;
    scope_.declare(statement.target, {Symbol::Kind::record});
    add(std::move(operation));
  }

  void record_of_totals(const Statement& statement) {
    Operation operation = from_totals(Operation::Kind::formula, statement);
    operation.name = statement.target.name;
    scope_.declare(statement.target, {.kind = Symbol::Kind::record, .formula = operation.code});
    add(std::move(operation));
  }

  void stop(const Statement& statement) {
    Operation operation = from_totals(Operation::Kind::stop, statement);
    const Node& condition = operation.code[operation.values[0]];
    if (condition.op != Op::constant && !is_condition(condition.op))
      lowering_.refuse(statement.place, "stop needs a comparison, as in: stop when r < 1e-6");
    if (operation.code.constant_of(operation.values[0]) != 0) add(std::move(operation));
  }

  /// Adds the totals that the result is computed from.
  Operation from_totals(Operation::Kind kind, const Statement& statement) {
    const Box region = region_of(lowering_, program_, statement);
    if (region.empty()) lowering_.refuse(statement.list[0].place, "this region is empty");
    Operation operation = new_operation(kind, statement);
    lowering_.begin(operation.code, Use::formula);
    operation.values.push_back(lowering_.lower(statement.value));
    operation.code.keep_only(operation.values);
    std::vector<Operation> totals = lowering_.take_totals();
    if (totals.empty() && !statement.list.empty())
      lowering_.refuse(statement.list[0].place, "over needs a sum, min or max in this statement");
    for (Operation& total : totals) {
      total.region = region;
      add(std::move(total));
    }
    return operation;
  }

  Operation at_points(Operation::Kind kind, const Statement& statement) {
    Operation operation = new_operation(kind, statement);
    const Expr& name = statement.points;
    if (name.kind == Expr::Kind::absent) {
      operation.positions = positions_of(lowering_, program_, statement);
    } else if (scope_.get(name).kind == Symbol::Kind::points) {
      operation.positions = bindings_.points(name);
    } else {
      lowering_.refuse(name.place, "a position in ( ), or the name of points, is needed here");
    }
    operation.region = cells_around(operation.positions, program_);
    return operation;
  }

  Operation new_operation(Operation::Kind kind, const Statement& statement) const {
    return {.kind = kind, .place = statement.place, .region = program_.grid()};
  }

  void add(Operation operation) {
    operation.code.keep_only(operation.values);
    for (const Node& node : operation.code.nodes()) {
      note_coefficient({node.value, node.origin});
      if (node.op != Op::narrow) continue;
      require_in_range(operation.code.constant_of(node.operands[0]).value_or(0), operation.place);
    }
    nodes_ += operation.code.nodes().size();
    if (nodes_ > most_nodes || program_.operations.size() == most_operations) {
      lowering_.refuse(operation.place,
                       fmt::format("once unrolled, a file has at most {} terms, in {} fields, "
                                   "stages, injections and records",
                                   most_nodes, most_operations));
    }
    program_.operations.push_back(std::move(operation));
  }

  void note_coefficient(const Constant& constant) {
    std::vector<Constant>& all = program_.coefficients;
    if (constant.origin != 0 && all.size() < most_coefficients &&
        std::ranges::count(all, constant) == 0)
      all.push_back(constant);
  }

  Variable& variable(const Expr& name) {
    const Symbol& symbol = scope_.get(name);
    if (symbol.kind == Symbol::Kind::variable) return program_.variables[symbol.which];
    lowering_.refuse(name.place, fmt::format("\"{}\" is neither a field nor an input", name.name));
  }

  Program& program_;
  const StencilOptions& options_;
  Scope scope_;
  Lowering lowering_;
  Bindings bindings_;
  std::size_t nodes_ = 0;
  Origin params_ = 0;
};

}  // namespace

Program check_program(Runtime& runtime, SourceText source, const StencilOptions& options) {
  Program program;
  program.source = std::move(source);
  Checker(runtime, program, options).check(parse_statements(program.source));
  return program;
}

std::string shape_text(const std::vector<Index>& shape) {
  return fmt::format("({}{})", fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
}

}  // namespace outcore::stencil
