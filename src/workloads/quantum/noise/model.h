/// A noise model of Qiskit Aer, as `NoiseModel.to_dict(serializable=True)` gives it.
#pragma once

#include <array>
#include <functional>
#include <map>

#include "workloads/common/program_text.h"
#include "workloads/quantum/noise/channel.h"

namespace outcore::quantum {

class NoiseModel {
 public:
  static constexpr std::uint64_t most_bytes = std::uint64_t{64} << 20U;

  /// The probability that a measurement's 0 is recorded as 1, and its 1 as 0.
  using Misreading = std::array<double, 2>;

  /// No noise.
  NoiseModel() = default;
  /// `hold` is told of memory before it is taken, and may throw.
  NoiseModel(const workload::SourceText& json, const std::function<void(std::uint64_t)>& hold);

  /// The numbers of the channels that go with an operation: those for these very qubits, or else
  /// those for any.
  std::span<const std::uint32_t> channels_for(std::string_view operation,
                                              std::span<const std::uint32_t> qubits) const;
  const Channel& channel(std::uint32_t number) const { return channels_[number]; }
  /// It is null for a qubit that is always read rightly.
  const Misreading* misreading(std::uint32_t qubit) const;

 private:
  class Reader;
  using Qubits = std::vector<std::uint32_t>;  ///< None stands for any.

  std::vector<Channel> channels_;
  std::map<std::string, std::map<Qubits, std::vector<std::uint32_t>>, std::less<>> rules_;
  std::map<Qubits, Misreading> misreadings_;
};

}  // namespace outcore::quantum
