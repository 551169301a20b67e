/// OpenQASM 2 and 3, as docs/qasm.md describes them.
#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "workloads/quantum/circuit.h"

namespace outcore::quantum {

inline constexpr std::uint64_t most_qasm_bytes = std::uint64_t{256} << 20U;

/// Names of `input` variables, each with a constant expression.
using Settings = std::vector<std::pair<std::string, std::string>>;

class NoiseModel;

/// What else shapes the circuit that is read.
struct Variations {
  /// The inputs that become its parameters, in this order.
  std::span<const std::string> parameters = {};
  bool varies_settings = false;  ///< Instead, all `float` and `angle` inputs do.
  const NoiseModel* noise = nullptr;
};

/// Is told the memory that reading will hold in all, beside the main file's text, before it is
/// taken. It may throw.
using Admit = std::function<void(std::uint64_t bytes)>;

/// The last call of `admit` covers the result. The runtime reads included files.
Circuit read_qasm(Runtime& runtime, const workload::SourceText& source, const Settings& settings,
                  const Admit& admit, const Variations& variations = {});

}  // namespace outcore::quantum
