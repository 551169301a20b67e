#include <fmt/core.h>

#include <numbers>

#include "support/errors.h"
#include "support/folder.h"
#include "workloads/quantum/qasm/reader.h"

namespace outcore::quantum {
namespace {

using Kind = Instruction::Kind;
using std::numbers::pi;
using ::testing::ElementsAre;

constexpr Complex i{0, 1};

std::string repeated(const std::string& text, int times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

/// Defines `g0` by `first`, and each later `gN` by `next`, in which `{0}` is the one before it.
std::string chain(const std::string& first, const std::string& next, int length) {
  std::string text = "gate g0 a { " + first + " }\n";
  for (int n = 1; n <= length; ++n) {
    text += fmt::format("gate g{} a {{ {} }}\n", n,
                        fmt::format(fmt::runtime(next), fmt::format("g{}", n - 1)));
  }
  return text + fmt::format("qubit q; g{} q;", length);
}

std::vector<Complex> applied(const Circuit& circuit, const Instruction& gate,
                             const std::vector<Complex>& state) {
  static constexpr Complex swap[] = {1, 0, 0, 0, 0, 0, 1, 0, 0, 1, 0, 0, 0, 0, 0, 1};
  const auto matrix = gate.kind == Kind::swap ? swap : circuit.matrix_of(gate);
  const auto operands = circuit.operands_of(gate);
  std::vector<Complex> next(state.size());
  for (std::size_t from = 0; from < state.size(); ++from) {
    std::size_t column = 0;
    bool acts = true;
    for (std::size_t n = 0; n < operands.size(); ++n) {
      const std::size_t bit = from >> operands[n].qubit & 1U;
      if (n < gate.targets) column |= bit << n;
      if (n >= gate.targets) acts = acts && bit != operands[n].negated;
    }
    if (!acts) next[from] = state[from];
    for (std::size_t row = 0; acts && row < (1U << gate.targets); ++row) {
      std::size_t to = from;
      for (int n = 0; n < gate.targets; ++n) to ^= ((row ^ column) >> n & 1U) << operands[n].qubit;
      next[to] += matrix[row << gate.targets | column] * state[from];
    }
  }
  return next;
}

class Qasm : public ::testing::Test {
 protected:
  Circuit read(const std::string& text, const Settings& settings = {}) {
    return read_qasm(runtime_, {folder_ / "main.qasm", text}, settings,
                     [&](std::uint64_t bytes) { admitted_ = bytes; });
  }

  void refuses(const std::string& text, const std::string& words, const Settings& settings = {}) {
    EXPECT_THAT([&] { read(text, settings); }, testing::fails_with(ErrorKind::bad_input, words))
        << text.substr(0, 200);
  }

  /// What gates on the qubits a to e make of a state without symmetries.
  std::vector<Complex> image(const std::string& gates) {
    const Circuit circuit = read("qubit a; qubit b; qubit c; qubit d; qubit e;" + gates);
    std::vector<Complex> state(32);
    for (int n = 0; n < 32; ++n) state[n] = std::polar(1 + n / 32.0, 1.0 * n * n);
    for (const Instruction& gate : circuit.instructions) state = applied(circuit, gate, state);
    return state;
  }

  /// Global phase included.
  void same(const std::string& left, const std::string& right) {
    const auto one = image(left);
    const auto other = image(right);
    double distance = 0;
    for (std::size_t n = 0; n < one.size(); ++n) distance += std::abs(one[n] - other[n]);
    EXPECT_LT(distance, 1e-11) << left << " against " << right;
  }

  /// Of an expression between -pi and pi.
  double value_of(const std::string& angle) {
    return std::arg(read("gphase(" + angle + ");").matrices.at(0));
  }

  /// Where the register `c` has four bits and this value.
  bool holds(const std::string& condition, unsigned c) {
    return read("bit other; bit[4] c; if (" + condition + ") {}")
        .conditions.at(0)
        .holds({true, (c & 1U) != 0, (c & 2U) != 0, (c & 4U) != 0, (c & 8U) != 0});
  }

  /// A word for each instruction: its kind's letter, its qubits, and its bit or where it jumps.
  std::string listing(const std::string& text) {
    const Circuit circuit = read(text);
    std::string words;
    for (const Instruction& one : circuit.instructions) {
      words += fmt::format(" {}", "gsmrujwa"[static_cast<int>(one.kind)]);
      for (const Operand operand : circuit.operands_of(one)) {
        words += fmt::format("{}{}", operand.negated != 0 ? "!" : "", +operand.qubit);
      }
      if (one.kind == Kind::measure ||
          (one.kind >= Kind::jump_unless && one.kind != Kind::assign)) {
        words += fmt::format(">{}", one.argument);
      }
    }
    return words.erase(0, 1);
  }

  testing::Folder folder_;
  Runtime runtime_{{.device = "cpu"}};
  std::uint64_t admitted_ = 0;
};

TEST_F(Qasm, ArithmeticFollowsMathematics) {
  const std::pair<std::string, double> cases[] = {{"-pi/2^2", -pi / 4},
                                                  {"(1-2-3)/2", -2},
                                                  {"+-1", -1},
                                                  {"1e-3", 0.001},
                                                  {".5", 0.5},
                                                  {"2.", 2},
                                                  {"2^3^2/512", 1},
                                                  {"-2**2/2", -2},
                                                  {"2^-1", 0.5},
                                                  {"1/2", 0.5},
                                                  {"8/4/2", 1},
                                                  {"7%4", 3},
                                                  {"τ/4-π/4+tau/8", pi / 2},
                                                  {"ln(euler)*sqrt(4)", 2},
                                                  {"sin(1)/cos(1)-tan(1)+exp(0)", 1}};
  for (const auto& [text, value] : cases) EXPECT_NEAR(value_of(text), value, 1e-14) << text;
}

TEST_F(Qasm, AnglesMustBeFinite) {
  refuses("gphase(1/0);", "not a finite number");
  refuses("gphase(1e999);", "out of range");
  refuses("gate g(t) a { rx(sqrt(t)) a; }\nqubit q; g(-1) q;", ":2:10: a parameter of \"rx\"");
}

TEST_F(Qasm, ConstantGatesAreExactAndShareTheirMatrices) {
  EXPECT_THAT(read("x $0; cx $0, $1; x $1; cx $1, $0;").matrices,
              ElementsAre(0., 1., 1., 0., 0., 1., 1., 0.));
  EXPECT_THAT(read("y $0; s $0;").matrices, ElementsAre(0., -i, i, 0., 1., 0., 0., i));
  EXPECT_THAT(read("pow(1000002) @ sx $0;").matrices, ElementsAre(0., 1., 1., 0.));
  EXPECT_EQ(read("qreg q[9]; rz(pi/4) q; inv @ t q;").matrices.size(), 8);
}

TEST_F(Qasm, UHasItsClosedForm) {
  const auto u = read("U(1, 2, 3) $0;").matrices;
  const Complex wanted[] = {std::cos(0.5), -std::polar(std::sin(0.5), 3.0),
                            std::polar(std::sin(0.5), 2.0), std::polar(std::cos(0.5), 5.0)};
  for (int n = 0; n < 4; ++n) EXPECT_LT(std::abs(u.at(n) - wanted[n]), 1e-15);
}

TEST_F(Qasm, LibraryGatesObeyTheirIdentities) {
  same("x a; y b; z c; h d;", "u(pi,0,pi) a; u3(pi,pi/2,pi/2) b; p(pi) c; u2(0,pi) d;");
  same("s a; sdg b; t c; tdg d;", "u1(pi/2) a; phase(-pi/2) b; p(pi/4) c; U(0,0,-pi/4) d;");
  same("rx(1) a; ry(2) b; rz(3) c;", "U(1,-pi/2,pi/2) a; U(2,0,0) b; p(3) c; gphase(-1.5);");
  same("sx a; sxdg b;", "h a; s a; h a; h b; sdg b; h b;");
  same("rzz(1) a, c;", "cx a, c; rz(1) c; CX a, c;");
  same("rxx(1) a, c;", "cx a, c; rx(1) a; cx a, c;");
  same("swap a, c;", "cx a, c; cx c, a; cx a, c;");
  same("cswap b, a, c;", "cx a, c; ccx b, c, a; cx a, c;");
  same("cu(1,2,3,4) b, a;", "p(4) b; cu3(1,2,3) b, a;");
  same("rccx a, b, c;", "cz a, c; ccx a, b, c; ctrl @ s a, b;");
  same("rc3x a, b, c, d;", "ctrl(2) @ negctrl @ rz(-pi) a, b, c, d; ctrl(3) @ ry(-pi) a, b, c, d;");
  same("c4x a,b,c,d,e; c3x e,d,c,b; c3sqrtx a,b,c,d;",
       "ctrl(4) @ x a,b,c,d,e; ctrl @ ccx e,d,c,b; ctrl(3) @ sx a,b,c,d;");
  for (const std::string gate : {"x", "y", "z", "h", "sx", "p(1)", "phase(1)", "u1(1)", "rx(1)",
                                 "ry(1)", "rz(1)", "u3(1,2,3)"}) {
    same("c" + gate + " c, a;", "ctrl @ " + gate + " c, a;");
  }
}

TEST_F(Qasm, BraketsGatesObeyTheirIdentities) {
  same("i a; si b; ti c; v d; vi e; cnot a, b; ccnot b, c, d; cv e, a; phaseshift(1) b;",
       "sdg b; tdg c; sx d; sxdg e; cx a, b; ccx b, c, d; csx e, a; p(1) b;");
  same("xx(1) a, b; yy(2) b, c; zz(3) c, d;", "rxx(1) a, b; ryy(2) b, c; rzz(3) c, d;");
  same("cphaseshift(1) a, b; cphaseshift00(2) a, b; cphaseshift01(3) a, b; cphaseshift10(4) a, b;",
       "cp(1) a, b; negctrl(2) @ gphase(2) a, b; negctrl @ p(3) a, b; negctrl @ p(4) b, a;");
  same("xy(1) a, c; iswap b, d;", "rxx(-0.5) a, c; ryy(-0.5) a, c; xy(pi) b, d;");
  same("pswap(1) a, c;", "cx a, c; p(1) c; cx a, c; swap a, c;");
  same("prx(1, 2) a; gpi2(3) b; gpi(4) c;",
       "rz(-2) a; rx(1) a; rz(2) a; prx(pi/2, 3) b; x c; rz(8) c;");
  same("ms(1, 2, 3) c, a;", "rz(-1) c; rz(-2) a; rxx(3) c, a; rz(1) c; rz(2) a;");
}

TEST_F(Qasm, QiskitsAndQuantinuumsGatesObeyTheirIdentities) {
  same("ryy(1) a, c;", "sx a; sx c; rzz(1) a, c; sxdg a; sxdg c;");
  same("rzx(1) a, c;", "h c; rzz(1) a, c; h c;");
  same("ecr c, a;", "rzx(pi/4) c, a; x c; rzx(-pi/4) c, a;");
  same("dcx a, c; cs a, b; csdg b, c; ccz a, b, d; r(1, 2) e;",
       "cx a, c; cx c, a; cp(pi/2) a, b; cp(-pi/2) b, c; ctrl @ cz a, b, d; prx(1, 2) e;");
  same("xx_plus_yy(1, 2) a, c;", "rz(2) a; rxx(0.5) a, c; ryy(0.5) a, c; rz(-2) a;");
  same("xx_minus_yy(1, 2) a, c;", "rz(-2) c; rxx(0.5) a, c; ryy(-0.5) a, c; rz(2) c;");
  same(
      "include \"hqslib1_dev.inc\"; U1q(1, 2) a; ZZ a, b; RZZ(1) b, c; Rz(2) d; order2 a, b;"
      "Rxxyyzz(1, 2, 3) d, e; sleep(1) a;",
      "r(1, 2) a; rzz(pi/2) a, b; rzz(1) b, c; rz(2) d; rxx(1) d, e; ryy(2) d, e; rzz(3) d, e;");
}

TEST_F(Qasm, BqskitsGatesObeyTheirIdentities) {
  same("st a; ct a, b; ccp(1) a, b, c; cu2(1, 2) d, e; iccx c, d, e;",
       "p(pi/8) a; cp(pi/4) a, b; ctrl @ cp(1) a, b, c; ctrl @ u2(1, 2) d, e; ccx c, d, e; cs c, "
       "d;");
  same("b a, c; sqisw b, d;", "rxx(-pi/2) a, c; ryy(-pi/4) a, c; pow(1/2) @ iswap b, d;");
  same("fsim(1, 2) a, c; syc b, d;",
       "rxx(1) a, c; ryy(1) a, c; cp(-2) a, c; fsim(pi/2, pi/6) b, d;");
  same("pxz(0.3, 0.4, 0.5) a;", "pow(-0.5) @ z a; pow(0.3) @ x a; pow(0.9) @ z a;");
  same("diag(1) e; diag(1, 2, 4) c, a;", "p(1) e; p(2) c; p(1) a; cp(1) c, a;");
  same("diag(1, 2, 3, 4, 5, 6, 7) d, a, b;", "p(4) d; p(2) a; p(1) b;");
  refuses("mpry(1, 2) $0, $1;", "which qubit is the target");
}

TEST_F(Qasm, BqskitMayRepeatItsDeclarations) {
  const std::string head = "gate g(t) a { rx(t) a; } creg c[2];";
  EXPECT_THAT(read(head + head + "g(1) $0;").registers, ElementsAre(2));
  refuses(head + "creg c[3];", "already declared");
  refuses(head + "measure $0 -> c[0]; creg c[2];", "already declared");
}

TEST_F(Qasm, PennyLanesPhaseHasTheOppositeSign) {
  const auto phase_of = [&](const std::string& text) {
    return std::arg(read(text).matrices.at(0));
  };
  EXPECT_DOUBLE_EQ(phase_of("OPENQASM 2.0; qreg q[2]; gphase(1) q[0],q[1];"), -1);
  EXPECT_DOUBLE_EQ(phase_of("OPENQASM 2.0; gphase(1) ;"), -1);
  EXPECT_DOUBLE_EQ(phase_of("OPENQASM 2.0; gphase(1);"), 1);
  EXPECT_DOUBLE_EQ(phase_of("OPENQASM 3.0; gphase(1) $0;"), 1);
  EXPECT_EQ(listing("qreg q[2]; id q[0],q[1]; id ; gphase(1) q; ctrl @ gphase(1) q[1], q[0];"),
            "g g1");
}

TEST_F(Qasm, APragmaIsHonouredOrRefused) {
  same("\n#pragma braket verbatim\nbox{ h a; }\npragma braket result probability a, b\nx b;",
       "h a; x b;");
  same("#pragma braket unitary([[0, -1.0im], [1.0im, 0]]) a", "y a;");
  same("#pragma braket unitary([[1,0,0,0], [0,1,0,0], [0,0,0,1], [0,0,0.6 - 0.8im,0]]) c, a",
       "cx c, a; cp(-asin(0.8)) c, a;");
  EXPECT_THAT(read("qubit[2] q;\n#pragma braket result expectation x(q[1]) @ z(q[0])\n"
                   "#pragma braket result expectation y all")
                  .expect,
              ElementsAre("X1,Z0", "Y0", "Y1"));
  refuses("h $0;\n#pragma braket noise bit_flip(0.1) $0", ":2:1: Braket's noise is not read");
  refuses("#pragma qiskit anything", "may change the result");
  refuses("#pragma braket verbatim x $0;", "the end of the pragma's line");
  refuses("#pragma braket unitary([[1, 1], [0, 1]]) $0", "not unitary");
  refuses("#pragma braket unitary([[1, 0], [0, 1]]) $0, $1", "4 rows of 4 entries");
}

TEST_F(Qasm, AHintNeverNamesAnotherGate) {
  for (const std::string name : {"sd", "cxx", "rzy", "u4", "swapp", "mine2"}) {
    refuses("gate mine1 a { x a; } " + name + " $0;", name + "\"; define it with");
  }
  refuses("Toffoli $0, $1, $2;", "did you mean \"ccx\"?");
  refuses("mesure $0;", "did you mean \"measure\"?");
}

TEST_F(Qasm, AControlledGateIsOneInstructionAndAnIdleOneIsNone) {
  EXPECT_EQ(listing("c4x $0,$1,$2,$3,$4; cswap $0,$1,$2; swap $3,$1; negctrl @ cx $2,$1,$0;"),
            "g40123 g120 s31 g0!21");
  EXPECT_EQ(listing("opaque delay(t) a; qreg q[2]; id q; u0(1) q; barrier q, q[0]; barrier;"
                    "delay(5) q; delay[1.5us] q[0], q[1]; gate g a { barrier a; } g q;"),
            "");
}

TEST_F(Qasm, ModifiersReachIntoDefinitions) {
  const std::string g = "gate g(t) x, y { h x; gphase(t); crx(2*t) x, y; }";
  same(g + "ctrl @ g(1) c, a, b;", "ch c, a; p(1) c; ctrl @ crx(2) c, a, b;");
  same(g + "negctrl @ g(1) c, a, b;", g + "x c; ctrl @ g(1) c, a, b; x c;");
  same(g + "g(1) a, b; inv @ g(1) a, b;", "");
  same(g + "pow(-2) @ g(1) b, a;", g + "inv @ g(1) b, a; inv @ g(1) b, a;");
  const std::string wide = "gate w p, q, r, s { h p; c3x p, q, r, s; t s; }";
  same(wide + "pow(2) @ w a,b,c,d; pow(0) @ w a,b,c,d; inv @ w a,b,c,d;", wide + "w a,b,c,d;");
  refuses(wide + "pow(0.5) @ w $0,$1,$2,$3;", "fractional \"pow\" of \"w\"");
}

TEST_F(Qasm, FractionalPowersTakeThePrincipalBranch) {
  same("pow(1/2) @ x a; pow(0.5) @ inv @ z b; inv @ pow(0.5) @ z c;", "sx a; s b; sdg c;");
  same("pow(0.5) @ p(3*pi/2) a; pow(0.5) @ p(-pi) b;", "tdg a; s b;");
  same("gate m p,q,r,s { c3x p,q,r,s; } pow(0.5) @ m a,b,c,d;", "c3sqrtx a,b,c,d;");
  for (const std::string body : {"swap x, y; swap y, z;", "h x; ccx x, y, z; U(1,2,3) y;"}) {
    const std::string g = "gate g x, y, z {" + body + "}";
    same(g + repeated("pow(1/3) @ g c, a, b;", 3), g + "g c, a, b;");
  }
}

TEST_F(Qasm, RegistersAreNumberedInOrderAndBroadcast) {
  const std::string head = "qreg a[2]; creg c[1]; qubit[2] b; bit[2] d;";
  EXPECT_EQ(listing(head + "cx a, b; cx a[1], b; reset b; measure a -> d; c[0] = measure b[1];"),
            "g20 g31 g21 g31 r2 r3 m0>1 m1>2 m3>0");
  EXPECT_EQ(listing(head + "d = measure b; bit e = measure a[0];"), "m2>1 m3>2 m0>3");
  EXPECT_THAT(read(head + "bit e;").registers, ElementsAre(1, 2, 1));
  refuses(head + "qreg e[1]; cx a, e;", "has size 1, and the one before it 2");
  refuses(head + "measure a -> c;", "the sizes differ");
  refuses(head + "h a[2];", "index 2 is out of range");
  refuses(head + "creg a[1];", "already declared");
}

TEST_F(Qasm, PhysicalQubitsCountUpToTheHighest) {
  EXPECT_EQ(read("cx $13, $2;").qubits, 14);
  refuses("qubit q; h $0;", "cannot be mixed");
  refuses("h $0; qubit q;", "cannot be mixed");
}

TEST_F(Qasm, AQubitCannotBeGivenTwice) {
  for (const std::string call : {"cx q[0], q[0];", "cx q, q;", "cx q[1], q;",
                                 "ctrl @ x q[0], q[0];", "gate g a { cx a, a; }"}) {
    refuses("qreg q[2];" + call, "the same qubit twice");
  }
}

TEST_F(Qasm, AFilesOwnNamesComeFirst) {
  same("gate swap x, y { cz x, y; } swap a, b;", "cz a, b;");
  same("gate H x { z x; } H a; h b;", "z a; h b;");
  same("gate inv(pi) x { p(pi) x; } gate input x { s x; } inv(1) a; input b;", "p(1) a; s b;");
  EXPECT_EQ(listing("qreg x[1]; creg h[1]; h x; x x; h[0] = measure x;"), "g0 g0 m0>0");
  refuses("gate mine a { } MINE $0;", "unknown gate \"MINE\"; did you mean \"mine\"?");
  refuses("gate g a { } gate g a { x a; }", "already defined otherwise");
  refuses("gate x a { x a; }", "\"x\" is defined through itself");
  refuses("opaque magic a; gate g a { magic a; } g $0;", ":1:39: \"magic\" is opaque");
}

TEST_F(Qasm, BranchesBecomeForwardJumps) {
  EXPECT_EQ(listing("qreg q[2]; creg c[1]; if (c == 1) x q; h q[0];"), "u>3 g0 g1 g0");
  EXPECT_EQ(listing("bit c; if (c) { x $0; } else if (!c) x $1; else { x $2; } x $3;"),
            "u>3 g0 j>7 u>6 g1 j>7 g2 g3");
}

TEST_F(Qasm, LoopsAndSwitchesBecomeJumps) {
  EXPECT_EQ(listing("bit c; while (c) { if (c) continue; x $0; if (c) break; } x $1;"),
            "u>7 u>3 j>6 g0 u>6 j>7 w>0 g1");
  EXPECT_EQ(listing("for i in [0:1] { continue; break; } box[2ns] { x $0; }"),
            "j>2 j>4 j>4 j>4 g0");
  EXPECT_EQ(
      listing("bit[2] c; switch (c) { case 0, 1 { x $0; } case 2 { x $1; } default { x $2; } }"),
      "u>3 g0 j>7 u>6 g1 j>7 g2");
  refuses("break;", "in no loop");
  refuses("bit c; switch (c) { default {} case 0 {} }", "expected \"}\"");
}

TEST_F(Qasm, VariablesLastUntilTheirBlockEnds) {
  const Circuit circuit =
      read("bit[2] c; uint[8] n; for i in [0:99] { bool f; bit[3] t; } measure $0 -> c[1];");
  EXPECT_EQ(circuit.variable_bits, 12);
  EXPECT_THAT(circuit.registers, ElementsAre(2));
  EXPECT_EQ(circuit.instructions.back().argument, 13);
  refuses("{ bool f; } if (f) {}", "no classical register is named \"f\"");
  refuses("uint[2] n = 4;", "does not fit in 2 bits");
  refuses("int n = 1.5;", "needs a cast");
  refuses("float t = 1.5; rx(t) $0;", "declared \"const\"");
  refuses("const int n = 1; n = 2;", "cannot be assigned to");
  same("const int n = 2; const float t = pi / n; rx(t) a;", "rx(pi/2) a;");
}

TEST_F(Qasm, ConditionsComputeAsInC) {
  for (unsigned c = 0; c < 16; ++c) {
    const std::pair<std::string, bool> cases[] = {
        {"c == 5", c == 5},
        {"c != 0", c != 0},
        {"c == 21", false},
        {"!c", c == 0},
        {"c < 6 && c >= 3 || c > 14", (c < 6 && c >= 3) || c > 14},
        {"c <= 8", c <= 8},
        {"c[0] ^ !c[3]", (c & 1U) == c >> 3U},
        {"(~c & 6) == 2", (~c & 6U) == 2},
        {"~c == 3", c == 12},
        {"(c | 1) == 7", c / 2 == 3},
        {"c << 2 == 4", c % 4 == 1},
        {"c >> 2 == 1", c / 4 == 1},
        {"uint[2](c) == 3", c % 4 == 3},
        {"bool(c) == true", c != 0},
        {"(c & ~1) == 6", c / 2 == 3},
        {"c == ~1", c == 14},
        {"(c & 1 << 2) != 0", (c & 4U) != 0},
        {"c == \"0101\"", c == 5},
        {"c + 3 < 2", (c + 3) % 16 < 2},
        {"int(c) - 3 < -1", c < 2},
        {"c * c % 5 == 4", c * c % 16 % 5 == 4},
        {"float(c) / 4 > 1.6", c > 6},
        {"(c ^ 5)[2]", (c & 4U) == 0},
        {"c[c & 3]", (c >> (c & 3U) & 1U) != 0},
        {"c[1] == false", (c & 2U) == 0}};
    for (const auto& [text, wanted] : cases) EXPECT_EQ(holds(text, c), wanted) << text << ", " << c;
  }
  refuses("bit[2] c; if (~1 == 2) {}", "needs the width");
  refuses("bit[2] c; if (uint[8](1 << c)) {}", "needs the width");
  refuses("bit[2] c; if (c & 1.5) {}", "whole numbers");
  refuses("bit[2] c; if (0 < c < 3) {}", "do not chain");
  refuses("bit[2] c; if (c[0] + c[1] == 2) {}", "single bits");
  refuses("bit[2] c; if (int[2](c) == 3) {}", "into a sign");
  refuses("bit[65] c; if (c + 1) {}", "at most 64 bits");
}

TEST_F(Qasm, AConditionComparesThreeHundredBits) {
  const std::string two_to_299_plus_1 =
      "1018517988167243043134222844204689080525734196832968125318070224677190649881668353091698689";
  const Condition condition =
      read("creg b[2]; creg c[300]; if (c == " + two_to_299_plus_1 + ") x $0;").conditions.at(0);
  std::vector<bool> bits(302);
  bits[2] = true;
  EXPECT_FALSE(condition.holds(bits));
  bits[301] = true;
  EXPECT_TRUE(condition.holds(bits));
  bits[100] = true;
  EXPECT_FALSE(condition.holds(bits));
  EXPECT_THAT(condition.reads(), ElementsAre(::testing::FieldsAre(2, 300)));
}

TEST_F(Qasm, LoopsIncludeBothEnds) {
  const std::string q = "OPENQASM 3; qubit[9] q;";
  EXPECT_EQ(listing(q + "for int i in [0:2] { cx q[i], q[i + 1]; }"), "g10 g21 g32");
  EXPECT_EQ(listing(q + "for uint[8] i in [5:-2:0] x q[i]; for i in {7, 2} x q[i];"),
            "g5 g3 g1 g7 g2");
  EXPECT_EQ(listing(q + "for int i in [0:2] { for int i in [1:i] { x q[i]; } h q[i + 5]; }"),
            "g5 g1 g6 g1 g2 g7");
  same("for int k in [1:3] { rx(k / 2) a; }", "rx(3) a;");
  refuses(q + "for int i in [0:0:1] {}", "the step of this range is 0");
  refuses(q + "for int i in [0:1] {} x q[i];", "unknown name \"i\"");
  refuses(q + "x q[1/2];", "must be a whole number");
  refuses(q + "x q[2^1];", "exclusive or");
}

TEST_F(Qasm, InputsTakeTheirValuesFromSettings) {
  const std::string text = "input float[64] _θ_0_; input int n; gphase(n * _θ_0_);";
  EXPECT_NEAR(std::arg(read(text, {{"n", "2"}, {"_θ_0_", "pi/8"}}).matrices.at(0)), pi / 4, 1e-15);
  refuses(text, "give --set _θ_0_=VALUE");
  refuses(text, "--set n:1:1: this must be a whole", {{"n", "2.5"}, {"_θ_0_", "1"}});
  refuses("input uint[4] n;", "16 does not fit in the 4 bits", {{"n", "16"}});
  refuses("input angle phi;", "declare it \"float\"", {{"phi", "-1"}});
  EXPECT_DOUBLE_EQ(std::arg(read("input angle[2] t; gphase(t);", {{"t", "1"}}).matrices.at(0)),
                   pi / 2);
  refuses("input angle phi;", "the end of the value", {{"phi", "1,5"}});
  refuses("input angle phi;", "no input \"phy\"; did you mean", {{"phi", "1"}, {"phy", "1"}});
}

TEST_F(Qasm, IncludesAreFoundBesideTheFileThatNamesThem) {
  folder_.write("lib/a.inc", "include \"b.inc\"; g $1;");
  folder_.write("lib/b.inc", "\xef\xbb\xbfgate g a { x a; }");
  EXPECT_EQ(read("h $0; include \"lib/a.inc\";").instructions.at(1).place, workload::Place{6});
  folder_.write("bad.inc", "\nnope $0;");
  refuses("include \"bad.inc\";", "bad.inc:2:1: unknown gate");
  folder_.write("loop.inc", "include \"lib/../loop.inc\";");
  refuses("include \"loop.inc\";", "includes itself");
  refuses("include \"absent.inc\";", "main.qasm:1:9: cannot include");
}

TEST_F(Qasm, FilesAreReadAsUsersSaveThem) {
  EXPECT_EQ(
      listing("openqasm 2.0;\r\nINCLUDE \"qelib1.inc\"; // é\rQREG\tq [ 2 ];/* a\n*/ Creg c[2];"
              "H q[0]; RZ(PI) q[1];; Measure q->c; // end"),
      "g0 g1 m0>0 m1>1");
}

TEST_F(Qasm, ErrorsPointAtTheirCause) {
  refuses("qreg q[1];\r\nh q[0]\r\nx q[0];", "main.qasm:2:7: expected \";\"");
  refuses("OPENQASM 4.0;", ":1:10: expected version 2 or 3");
  refuses("rx $0;", "\"rx\" takes 1 parameter, and has 0");
  refuses("ctrl @ x $0;", "takes 2 qubits with these controls, and has 1");
  refuses("gate g a { measure a; }", "\"measure\" cannot stand here");
  refuses("/* open", "not closed");
  refuses("h \xff;", "unexpected byte 0xff");
  for (const std::string word : {"def", "defcal", "let", "extern", "array", "output"}) {
    refuses("h $0;\n  " + word + " (x) {}", ":2:3: \"" + word + "\" is not supported");
  }
}

TEST_F(Qasm, EveryPrefixOfAFileIsReadOrRefused) {
  const std::string text =
      "OPENQASM 3.0; include \"stdgates.inc\"; gate g(θ) a { pow(θ) @ x a; } qubit[2] q; bit c;"
      "for int i in {0, 1} { if (!c) ctrl @ g(.5) q[i], q[1 - i]; else delay[1ns] q; }"
      "for i in [1:0] h q; c = measure q[0]; /**/";
  for (std::size_t length = 0; length < text.size(); ++length) {
    try {
      read(text.substr(0, length));
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), ::testing::HasSubstr("main.qasm:1:"));
    }
  }
  EXPECT_EQ(listing(text), "u>3 g10 j>3 u>6 g01 j>6 m0>0");
}

TEST_F(Qasm, WhatExpandsTooFarIsRefusedAtOnce) {
  const std::string instructions = "limit of 16777216 instructions";
  refuses(chain("x a;", "{0} a; {0} a;", 100), instructions);
  refuses("for i in [0:9999] for j in [0:9999] rx(i * j) $0;", instructions);
  refuses("gate g a,b,c,d { x a; x b; } pow(1e9) @ g $0,$1,$2,$3;", instructions);
  refuses(chain("", "{0} a; {0} a;", 100), "steps");
  refuses("for i in [0:1e15] {}", "steps");
  refuses("for i in [0:99999] for j in [0:99999] {}", "steps");
}

TEST_F(Qasm, SizesAndDepthsHaveLimits) {
  EXPECT_EQ(read("qreg q[65536]; creg c[65536]; cx q[0], q[65535];").qubits, 65536);
  refuses("qreg q[65536]; qubit r;", "at most 65536 qubits");
  refuses("creg c[65537];", "a size is from 0 to 65536");
  refuses("h $65536;", "from $0 to $65535");
  refuses("gphase(" + repeated("1+", 20000) + "1);", "at most 16384 terms");
  for (const std::string opening : {"(", "-", "2^", "sin("}) {
    refuses("gphase(" + repeated(opening, 100000), "nested more than 200 deep");
  }
  refuses("bit c; if " + repeated("(!", 100000), "nested more than 200 deep");
  refuses("bit c;" + repeated("if (c) {", 100000), "nested more than 200 deep");
  refuses(chain("x a;", "{0} a;", 1000), "nested more than 200 deep");
}

TEST_F(Qasm, MemoryIsAdmittedBeforeItIsTaken) {
  const Circuit circuit = read("for i in [1:20000] { crx(i) $0, $1; }");
  const std::uint64_t bytes = circuit.instructions.capacity() * sizeof(Instruction) +
                              circuit.operands.capacity() * sizeof(Operand) +
                              circuit.matrices.capacity() * sizeof(Complex);
  EXPECT_GE(admitted_, bytes);
  EXPECT_LE(admitted_, bytes + (256U << 10U));
  const Admit tight = [](std::uint64_t wanted) {
    if (wanted > (1U << 20U)) throw std::bad_alloc();
  };
  const workload::SourceText unfinished{"big", "gate g a {" + repeated("x a;", 100000)};
  EXPECT_THROW(read_qasm(runtime_, unfinished, {}, tight), std::bad_alloc);
}

}  // namespace
}  // namespace outcore::quantum
