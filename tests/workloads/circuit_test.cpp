#include "outcore/circuit.h"

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <random>

#include "support/folder.h"

namespace outcore::testing {
namespace {

constexpr int qubits = 13;

/// A random circuit and its inverse, and then a turn of each qubit n by n + 1 radians.
std::string mirrored_circuit() {
  const std::vector<std::string> gates{
      "u3(1,2,3) A",           "cp(1) A,B", "rxx(1) A,B", "cx A,B", "rzz(2) A,B",
      "cswap A,B,C",           "swap A,B",  "t A",        "h A",    "pow(0.3) @ g A,B,C",
      "negctrl @ cry(2) A,B,C"};
  std::mt19937 random;
  std::string there;
  std::string back;
  for (int n = 0; n < 400; ++n) {
    std::string gate;
    std::size_t qubit = random();
    for (const char c : gates[random() % gates.size()] + ";\n") {
      const bool is_operand = c >= 'A' && c <= 'C';
      gate += is_operand ? "q[" + std::to_string((qubit += 1 + random() % 4) % qubits) + "]"
                         : std::string{c};
    }
    there += gate;
    back.insert(0, "inv @ " + gate);
  }
  return "qubit[13] q; gate g a,b,c { h a; cx a,b; h c; cx b,c; }\n" + there + back +
         "for int n in [0:12] { ry(n + 1) q[n]; }";
}

TEST(Circuit, IsUndoneByItsInverseWithEveryInstructionSet) {
  const Folder folder;
  const auto path = folder.write("c.qasm", mirrored_circuit());
  CircuitOptions options{.run = {.tile = 10}};
  for (int n = 0; n < qubits; ++n) {
    for (const char* letter : {"Z", "X"}) options.expect.push_back(letter + std::to_string(n));
  }
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (const Precision precision : {Precision::float32, Precision::float64}) {
      SCOPED_TRACE(hwy::TargetName(target));
      options.run.precision = precision;
      Runtime runtime({.device = "cpu", .scratch = folder.path(), .threads = 3});
      const CircuitResult result = run_circuit(runtime, path, options);
      const double tolerance = precision == Precision::float32 ? 1e-5 : 1e-12;
      for (int n = 0; n < qubits; ++n) {
        EXPECT_NEAR(result.expect[2 * n].second, std::cos(n + 1), tolerance);
        EXPECT_NEAR(result.expect[2 * n + 1].second, std::sin(n + 1), tolerance);
      }
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace
}  // namespace outcore::testing
