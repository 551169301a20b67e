#include "workloads/quantum/parameters.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <set>

#include "outcore/error.h"
#include "support/parse.h"
#include "support/text.h"
#include "workloads/common/spelling.h"
#include "workloads/quantum/pauli_product.h"
#include "workloads/quantum/qasm/library.h"

namespace outcore::quantum {
namespace {

constexpr std::string_view any_blank = " \t";
constexpr std::string_view blank_line = " \t,;\"";

std::string_view separators_in(std::string_view line) {
  const auto has = [&](char c) { return line.find(c) != std::string_view::npos; };
  return has(',') ? "," : has(';') ? ";" : any_blank;
}

/// Separators at the end of the line start no cells.
std::vector<std::string_view> cells_of(std::string_view line, std::string_view separators) {
  std::vector<std::string_view> cells;
  for (std::size_t at = 0; at <= line.size();) {
    std::string_view cell = line.substr(at, line.find_first_of(separators, at) - at);
    at += cell.size() + 1;
    cell.remove_prefix(std::min(cell.size(), cell.find_first_not_of(" \t\"")));
    cell.remove_suffix(cell.size() - (cell.find_last_not_of(" \t\"") + 1));
    if (!cell.empty() || separators != any_blank) cells.push_back(cell);
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

std::optional<double> number_in(std::string_view cell) {
  const bool negated = cell.starts_with(workload::minus_sign);
  cell.remove_prefix(negated ? workload::minus_sign.size() : cell.starts_with('+') ? 1 : 0);
  const std::optional<double> value = parse_number<double>(cell);
  return value && negated ? -*value : value;
}

std::vector<std::string> names_in(const workload::SourceText& file,
                                  std::span<const std::string_view> cells) {
  std::set<std::string_view> seen;
  for (const std::string_view cell : cells) {
    if (cell.empty() || is_all(cell.substr(0, 1), "0123456789+-.")) {
      refuse_at(file, cell,
                "the first line must name one of the circuit's inputs above each column");
    }
    if (cell.ends_with(']'))
      refuse_at(file, cell, "an input's name has no brackets; Qiskit exports t[0] as _t_0_");
    if (!seen.insert(cell).second) refuse_at(file, cell, "this input has two columns");
  }
  return {cells.begin(), cells.end()};
}

}  // namespace

std::uint64_t bytes_to_read_sets(const workload::SourceText& file) {
  constexpr std::uint64_t bytes_per_name = 160;
  std::uint64_t cells = 1;
  std::uint64_t in_line = 1;
  std::uint64_t widest = 1;
  for (const char c : file.text) {
    if (std::string_view(",; \t\r\n").find(c) == std::string_view::npos) continue;
    ++cells;
    in_line = c == '\r' || c == '\n' ? 1 : in_line + 1;
    widest = std::max(widest, in_line);
  }
  return 3 * sizeof(double) * cells + bytes_per_name * widest + file.text.size();
}

ParameterSets read_parameter_sets(const workload::SourceText& file) {
  ParameterSets sets;
  std::string_view separators;
  std::string_view comment;
  if (file.text.starts_with("\x93NUMPY")) {
    throw Error(ErrorKind::bad_input,
                fmt::format("{}: a .npy file has no names for its columns; write the table with "
                            "np.savetxt(file, sets, header=\"a b\")",
                            file.name));
  }
  for (std::string_view rest = file.text; !rest.empty();) {
    if (rest.starts_with('#')) comment = rest.substr(1, rest.find_first_of("\r\n") - 1);
    const std::string_view line = take_line(file, rest);
    if (is_all(line, blank_line)) continue;
    if (sets.names.empty()) {
      separators = separators_in(line);
      const std::vector<std::string_view> first = cells_of(line, separators);
      // `np.savetxt` writes its header as a comment.
      const bool follows_names = !is_all(comment, blank_line) && number_in(first[0]).has_value();
      sets.names =
          names_in(file, follows_names ? cells_of(comment, separators_in(comment)) : first);
      if (!follows_names) continue;
    }
    const std::vector<std::string_view> cells = cells_of(line, separators);
    if (cells.size() != sets.names.size()) {
      refuse_at(file, line,
                fmt::format("this line has {}, but the first one names {}",
                            counted(cells.size(), "value"), counted(sets.names.size(), "input")));
    }
    for (const std::string_view cell : cells) {
      const std::optional<double> value = number_in(cell);
      if (!value || !std::isfinite(*value))
        refuse_at(file, cell, "expected a finite number, such as 0.5 or 1e-3");
      sets.values.push_back(*value);
    }
  }
  if (sets.values.empty())
    refuse_at(file, file.text, "expected a line of names, and below it a line for each set");
  return sets;
}

std::optional<double> as_angle(double value, int width) {
  constexpr double turn = 2 * std::numbers::pi;
  if (value < 0 || value >= turn) return std::nullopt;
  const double step = std::ldexp(turn, -width);
  return width == 64 ? value : std::fmod(std::round(value / step) * step, turn);
}

std::vector<Complex> matrix_for(const VaryingGate& gate, std::span<const double> angles) {
  qasm::Unitary matrix = gate.kind->matrix(angles);
  return gate.is_inverted ? power(matrix, -1).entries : std::move(matrix.entries);
}

Binding::Binding(const Circuit& circuit, std::span<const double> parameters)
    : circuit_(circuit), values_(qasm::values_on(circuit.tape, parameters)) {}

std::span<const double> Binding::angles_of(const VaryingGate& gate) const {
  return std::span(values_).subspan(gate.first_angle, gate.kind->angles);
}

const VaryingGate* Binding::find_undefined() const {
  for (const VaryingGate& gate : circuit_.varying) {
    if (!std::ranges::all_of(angles_of(gate), [](double x) { return std::isfinite(x); }))
      return &gate;
  }
  return nullptr;
}

void Binding::fill_in(std::span<Complex> matrices) const {
  for (const VaryingGate& gate : circuit_.varying)
    std::ranges::copy(matrix_for(gate, angles_of(gate)), &matrices[gate.matrix]);
}

std::vector<double> Binding::gradient(std::span<const Complex> slopes) const {
  // A gate's entries are sums of sines and cosines of low frequency. So a central difference of
  // order 8 gives their derivatives to about 1e-13.
  constexpr std::array weights{4.0 / 5, -1.0 / 5, 4.0 / 105, -1.0 / 280};
  constexpr double step = 0x1p-7;
  std::vector<double> by_nodes(values_.size());
  for (const VaryingGate& gate : circuit_.varying) {
    std::vector<double> angles(angles_of(gate).begin(), angles_of(gate).end());
    for (std::size_t n = 0; n < angles.size(); ++n) {
      if (circuit_.tape[gate.first_angle + n].term.kind == qasm::Term::Kind::number) continue;
      const double middle = angles[n];
      const auto result_at = [&](double shift) {
        angles[n] = middle + shift;
        double sum = 0;
        const Complex* slope = &slopes[gate.matrix];
        for (const Complex entry : matrix_for(gate, angles)) sum += (*slope++ * entry).real();
        return sum;
      };
      double shift = 0;
      for (const double weight : weights) {
        shift += step;
        by_nodes[gate.first_angle + n] += weight * (result_at(shift) - result_at(-shift)) / step;
      }
      angles[n] = middle;
    }
  }
  std::vector<double> by_parameters(circuit_.parameters.size());
  qasm::pull_back(circuit_.tape, values_, std::move(by_nodes), by_parameters);
  return by_parameters;
}

}  // namespace outcore::quantum
