#include "workloads/stencil/language/bindings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "outcore/error.h"
#include "workloads/common/axes.h"
#include "workloads/stencil/language/places.h"

namespace outcore::stencil {
namespace {

using Kind = Statement::Kind;

template <class Pairs>
const auto* find_in(const Pairs& pairs, std::string_view name) {
  const auto found = std::find_if(pairs.begin(), pairs.end(),
                                  [&](const auto& pair) { return pair.first == name; });
  return found != pairs.end() ? &found->second : nullptr;
}

}  // namespace

void Bindings::refuse_unknown_names(const std::vector<Statement>& statements) const {
  const auto check = [&](const auto& pairs, std::string_view flag, std::string_view what,
                         const std::set<Kind>& kinds) {
    std::vector<std::string> known;
    for (const Statement& statement : statements) {
      if (kinds.contains(statement.kind)) known.emplace_back(statement.target.name);
    }
    for (const auto& [name, value] : pairs) {
      const auto refuse = [&, &given = name](const std::string& cause) {
        throw Error(ErrorKind::bad_input, fmt::format("{} {}: {}", flag, given, cause));
      };
      if (flag != "--out" && find_in(pairs, name) != &value) refuse("it is given twice");
      if (kinds.contains(Kind::field) && name.ends_with(".prev")) continue;
      if (std::find(known.begin(), known.end(), name) != known.end()) continue;
      const std::string near = suggestion(name, known);
      refuse(fmt::format("{} has no such {}{}", program_.source.name, what,
                         !near.empty() || known.empty()
                             ? near
                             : fmt::format("; it has {}", fmt::join(known, ", "))));
    }
  };
  check(options_.settings, "--set", "param", {Kind::param});
  check(options_.inputs, "--in", "input, field, frames, series or points",
        {Kind::input, Kind::frames, Kind::field, Kind::series, Kind::points});
  check(options_.outputs, "--out", "field or record", {Kind::field, Kind::record});
}

std::optional<double> Bindings::setting(std::string_view name) const {
  const std::string* text = find_in(options_.settings, name);
  if (text == nullptr) return std::nullopt;
  Program alone;
  alone.source = {fmt::format("--set {}", name), *text};
  Scope scope(alone.source);
  return Lowering(alone, scope).constant(parse_expression(alone.source)).value;
}

std::optional<ArrayFile> Bindings::open(std::string_view name) const {
  const Input* input = find_in(options_.inputs, name);
  return input != nullptr ? std::optional(ArrayFile(runtime_, *input)) : std::nullopt;
}

ArrayFile Bindings::need(const Expr& name) const {
  if (const std::optional<ArrayFile> file = open(name.name)) return *file;
  program_.source.refuse(name.place,
                         fmt::format("\"{0}\" needs a file: give --in {0}=FILE.npy", name.name));
}

Variable Bindings::input(const Statement& statement) const {
  Variable input{
      .name = std::string(statement.target.name), .is_input = true, .file = need(statement.target)};
  if (statement.kind != Kind::frames) return input;
  input.frames = rows_of(*input.file, statement.is_backwards);
  if (!input.frames) refuse_shape(*input.file, input.name, "a first axis with " + rows_wanted());
  return input;
}

void Bindings::fit_input(Variable& input) const {
  const auto shape = std::span(input.file->shape()).subspan(input.frames ? 1 : 0);
  bool fits = shape.size() == program_.dimensions;
  input.size = {1, 1, 1};
  for (std::size_t n = 0; fits && n < shape.size(); ++n) {
    input.size[program_.axis(n)] = shape[n];
    fits = shape[n] == 1 || shape[n] == program_.size[program_.axis(n)];
  }
  if (fits) return require_one_grid(*input.file);
  const bool has_steps = !input.frames && shape.size() == program_.dimensions + 1;
  refuse_shape(
      *input.file, input.name,
      fmt::format(
          "{}{}, or 1 along some of those axes{}", input.frames ? "an axis of steps and then " : "",
          shape_text(program_.in_file(program_.size)),
          has_steps ? "; if its first axis counts time steps, declare it with frames" : ""));
}

void Bindings::open_field(Variable& field) const {
  field.file = open(field.name);
  const std::vector<Index> wanted = program_.shape_of(field);
  if (field.file && field.file->shape() != wanted) {
    refuse_shape(*field.file, field.name, shape_text(wanted));
  }
  if (field.file) require_one_grid(*field.file);
}

void Bindings::require_one_grid(const ArrayFile& file) const {
  for (const Variable& other : program_.variables) {
    if (other.file)
      workload::require_same_grid(file.info(), other.file->info(), program_.dimensions);
  }
}

void Bindings::open_previous_fields() const {
  std::set<std::string> known;
  for (Variable& variable : program_.variables) {
    if (variable.previous_of) open_field(variable);
    known.insert(variable.name);
  }
  const auto require_known = [&](const std::string& name) {
    if (!name.ends_with(".prev") || known.contains(name)) return;
    throw Error(ErrorKind::bad_input,
                fmt::format("{}: {} never reads prev({})", name, program_.source.name,
                            name.substr(0, name.rfind('.'))));
  };
  for (const auto& input : options_.inputs) require_known(input.first);
  for (const auto& output : options_.outputs) require_known(output.first);
}

void Bindings::require_whole_state() const {
  const std::vector<Variable>& variables = program_.variables;
  const auto is_continued = [](const Variable& field) { return field.changes && field.file; };
  if (options_.first_step == 0 || std::none_of(variables.begin(), variables.end(), is_continued))
    return;
  std::set<std::string> missing;
  const auto need_file = [&](const Variable& field) {
    if (field.changes && !field.file) missing.insert(field.name);
  };
  std::vector<bool> is_renewed(program_.slots());
  for (const Operation& operation : program_.operations) {
    if (operation.kind == Operation::Kind::initial) continue;
    for (const Node& node : operation.code.nodes()) {
      if (node.op != Op::load || is_renewed[node.which]) continue;
      const Variable& field = program_.owner(node.which);
      need_file(field);
      if (field.previous_of) need_file(variables[*field.previous_of]);
    }
    for (const std::size_t slot : operation.written) {
      if (operation.kind == Operation::Kind::inject && !is_renewed[slot])
        need_file(program_.owner(slot));
      if (operation.kind == Operation::Kind::stage &&
          operation.region.cells() == program_.grid().cells())
        is_renewed[slot] = true;
    }
  }
  if (missing.empty()) return;
  throw Error(ErrorKind::bad_input,
              fmt::format("--first-step {}: to continue a run, {} also needs --in {}=FILE.npy; the "
                          "earlier run saves each with --out",
                          options_.first_step, program_.source.name,
                          fmt::join(missing, "=FILE.npy --in ")));
}

std::optional<Rows> Bindings::rows_of(const ArrayFile& file, bool backwards) const {
  if (file.shape().empty()) return std::nullopt;
  const Index rows = file.shape()[0];
  const Index skipped = rows == options_.steps ? 0 : options_.first_step;
  if (rows < skipped + options_.steps) return std::nullopt;
  return backwards ? Rows{rows - 1 - skipped, -1} : Rows{skipped, 1};
}

std::string Bindings::rows_wanted() const {
  const Index end = options_.first_step + options_.steps;
  return fmt::format(
      "a row for each step of this run, which has {}{}", options_.steps,
      end > options_.steps ? fmt::format(", or {} rows or more from step 0", end) : "");
}

Series Bindings::series(const Statement& statement) const {
  const ArrayFile file = need(statement.target);
  const std::vector<Index>& shape = file.shape();
  const std::optional<Rows> rows = rows_of(file, statement.is_backwards);
  if (!rows || shape.size() > 2 ||
      (shape.size() == 2 && (shape[1] == 0 || shape[1] > most_points))) {
    refuse_shape(file, statement.target.name,
                 fmt::format("({0},) or ({0}, N): {1}", options_.steps, rows_wanted()));
  }
  return {file, *rows, shape.size() == 2 ? shape[1] : 1, program_.series_width};
}

Positions Bindings::points(const Expr& name) const {
  const ArrayFile file = need(name);
  const std::vector<Index>& shape = file.shape();
  if (shape.size() != 2 || shape[0] == 0 || shape[1] != static_cast<Index>(program_.dimensions)) {
    refuse_shape(file, name.name,
                 fmt::format("(N, {}): a row for each point", program_.dimensions));
  }
  return {.file = file, .shape = {shape[0]}};
}

void Bindings::refuse_shape(const ArrayFile& file, std::string_view name,
                            const std::string& wanted) {
  throw Error(ErrorKind::bad_input,
              fmt::format("{}: its shape is {}, but \"{}\" needs {}", file.path().string(),
                          shape_text(file.shape()), name, wanted));
}

}  // namespace outcore::stencil
