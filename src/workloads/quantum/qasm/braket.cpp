#include "workloads/quantum/qasm/braket.h"

#include <array>

namespace outcore::quantum::qasm {
namespace {

/// The tolerance is Braket's own.
bool is_unitary(const Unitary& matrix) {
  constexpr double tolerance = 1e-5;
  const Unitary product = matrix * power(matrix, -1);
  for (std::size_t n = 0; n < product.entries.size(); ++n) {
    const double due = n % (product.size + 1) == 0 ? 1 : 0;
    if (!(std::abs(product.entries[n] - due) <= tolerance)) return false;
  }
  return true;
}

}  // namespace

void Braket::read_pragma(Place place) {
  const bool is_brakets = !lexer_.at_line_end() && lexer_.accept("braket") && !lexer_.at_line_end();
  if (is_brakets && lexer_.accept("result")) {
    read_result();
  } else if (is_brakets && lexer_.accept("unitary")) {
    read_unitary();
  } else if (is_brakets && lexer_.peek().is("noise")) {
    lexer_.refuse(place,
                  "Braket's noise is not read; remove this pragma, and give a noise model with "
                  "--noise");
  } else if (!is_brakets || !lexer_.accept("verbatim")) {
    lexer_.refuse(place,
                  "this pragma is not known, and may change the result; remove it if it does not");
  }
  if (!lexer_.at_line_end()) lexer_.expected("the end of the pragma's line");
}

void Braket::read_result() {
  if (lexer_.at_line_end()) builder_.refuse("this pragma names no result");
  const Token type = lexer_.name("a type of result");
  if (type.is("expectation") || type.is("variance") || type.is("sample")) {
    return read_observable(type.is("expectation"));
  }
  if (!type.is("state_vector") && !type.is("probability") && !type.is("amplitude") &&
      !type.is("density_matrix") && !type.is("adjoint_gradient")) {
    lexer_.refuse(type.place, fmt::format("unknown type of result \"{}\"", type.spelling));
  }
  while (!lexer_.at_line_end()) lexer_.take();
}

/// Reads a product such as `x(q[0]) @ z(q[1])`, or `z all`.
void Braket::read_observable(bool is_expectation) {
  std::string pauli;
  std::vector<bool> named;
  do {
    const Token letter = lexer_.name("an observable");
    if (!letter.is("z") && !letter.is("i")) builder_.note_other_basis();
    if (!letter.is("x") && !letter.is("y") && !letter.is("z") && !letter.is("i")) {
      while (!lexer_.at_line_end()) lexer_.take();
      return;
    }
    const auto upper = static_cast<char>(letter.spelling[0] & ~0x20);
    if (pauli.empty() && lexer_.accept("all")) {
      for (std::uint32_t qubit = 0; is_expectation && qubit < declarations_.qubits(); ++qubit) {
        builder_.spend(1);
        builder_.add_expectation(fmt::format("{}{}", upper, qubit));
      }
      return;
    }
    lexer_.expect("(");
    const std::uint32_t qubit = read_qubit();
    lexer_.expect(")");
    named.resize(std::max<std::size_t>(named.size(), qubit + 1));
    if (named[qubit]) lexer_.refuse(letter.place, "this observable names a qubit twice");
    named[qubit] = true;
    pauli += fmt::format("{}{}{}", pauli.empty() ? "" : ",", upper, qubit);
  } while (!lexer_.at_line_end() && lexer_.accept("@"));
  if (is_expectation) builder_.add_expectation(std::move(pauli));
}

void Braket::read_unitary() {
  constexpr std::size_t most_rows = std::size_t{1} << most_instruction_targets;
  std::vector<std::vector<Complex>> rows;
  lexer_.expect("(");
  lexer_.expect("[");
  do {
    lexer_.expect("[");
    std::vector<Complex>& row = rows.emplace_back();
    do {
      row.push_back(read_entry());
      if (std::max(row.size(), rows.size()) > most_rows) {
        builder_.refuse(
            fmt::format("a unitary acts on at most {} qubits; decompose this one before exporting",
                        most_instruction_targets));
      }
    } while (lexer_.accept(","));
    lexer_.expect("]");
  } while (lexer_.accept(","));
  lexer_.expect("]");
  lexer_.expect(")");

  // Braket's first qubit is the highest bit of an index.
  std::vector<std::uint32_t> targets;
  do {
    const std::uint32_t qubit = read_qubit();
    if (std::count(targets.begin(), targets.end(), qubit) > 0)
      builder_.refuse("this unitary is given the same qubit twice");
    targets.insert(targets.begin(), qubit);
  } while (targets.size() < most_instruction_targets && lexer_.accept(","));
  Unitary matrix(targets.size());
  matrix.entries.clear();
  for (const std::vector<Complex>& row : rows) {
    if (rows.size() != matrix.size || row.size() != matrix.size) {
      builder_.refuse(
          fmt::format("a unitary on these qubits has {0} rows of {0} entries", matrix.size));
    }
    matrix.entries.insert(matrix.entries.end(), row.begin(), row.end());
  }
  if (!is_unitary(matrix)) builder_.refuse("this matrix is not unitary");
  builder_.add(Instruction::Kind::gate, targets, {}, builder_.add_matrix(matrix));
}

/// Reads `a`, `bim` or `a + bim`, with any signs.
Complex Braket::read_entry() {
  Complex entry;
  do {
    const double sign = lexer_.take_signs();
    if (lexer_.peek().kind != Token::Kind::number) lexer_.expected("a number");
    const double number = sign * lexer_.take().number;
    entry += lexer_.accept("im") ? Complex(0, number) : number;
  } while (lexer_.peek().is("+") || lexer_.peek().is("-"));
  return entry;
}

std::uint32_t Braket::read_qubit() {
  const Place place = lexer_.peek().place;
  const Range qubits = declarations_.read_qubits(lexer_);
  if (qubits.size != 1) lexer_.refuse(place, "one qubit is needed here, not a register");
  return qubits.first;
}

void Braket::read_measure_ff() {
  lexer_.expect("(");
  const std::int64_t key = read_integer(lexer_, scope_);
  lexer_.expect(")");
  const std::uint32_t qubit = read_qubit();
  lexer_.expect(";");
  if (!bit_of_key_.contains(key)) {
    builder_.hold(bytes_per_name);
    bit_of_key_[key] = declarations_.allocate(1);
  }
  builder_.add(Instruction::Kind::measure, std::array{qubit}, {}, bit_of_key_[key]);
}

/// A `prx` that acts if the key's last measurement gave 1.
void Braket::read_cc_prx() {
  std::array<double, 2> angles{};
  lexer_.expect("(");
  for (double& angle : angles) {
    angle = read_number(lexer_, scope_);
    lexer_.expect(",");
  }
  const Place place = lexer_.peek().place;
  const auto key = bit_of_key_.find(read_integer(lexer_, scope_));
  if (key == bit_of_key_.end()) lexer_.refuse(place, "no \"measure_ff\" above has this key");
  lexer_.expect(")");
  const std::uint32_t qubit = read_qubit();
  lexer_.expect(";");
  const auto prx = std::find_if(library().begin(), library().end(),
                                [](const LibraryGate& gate) { return gate.name == "prx"; });
  const auto unless =
      builder_.add_jump_unless({{{Condition::Operation::bits, key->second, 1}}, {}});
  builder_.add(Instruction::Kind::gate, std::array{qubit}, {},
               builder_.add_matrix(prx->matrix(angles)));
  builder_.land(unless);
}

}  // namespace outcore::quantum::qasm
