/// Turns a call into instructions: it opens definitions, and works controls and powers into them.
#pragma once

#include <array>

#include "workloads/quantum/qasm/builder.h"

namespace outcore::quantum::qasm {

class Expander {
 public:
  explicit Expander(Builder& builder);

  /// The call's `qubits` are the circuit's.
  void expand(const Call& call);
  /// How many calls had a `pow`. Without one, a call's work does not depend on its angles.
  std::uint64_t powers_met() const { return powers_met_; }

 private:
  using Qubits = std::span<const std::uint32_t>;
  using Numbers = std::span<const double>;
  using Angles = std::span<const Traced>;

  /// A gate, with everything evaluated.
  struct Use {
    const Gate& gate;
    Angles angles;
    Qubits qubits;
    Numbers powers;  ///< In the order in which they apply.
  };

  /// Where gates go: into `product` if there is one, and otherwise to the builder.
  struct Sink {
    Unitary* product = nullptr;
    std::vector<Operand> controls = {};
  };

  /// A matrix that the builder has.
  struct Stored {
    const LibraryGate* gate = nullptr;
    std::array<double, most_library_angles + 1> key = {};  ///< The angles, and last the exponent.
    std::uint32_t start = 0;
  };

  void apply(const Call& call, Angles parameters, Qubits qubits, Numbers outer_powers, Sink& sink);
  void apply_built_in(const Use& use, Sink& sink);
  void apply_varying(const Use& use, Sink& sink);
  void apply_defined(const Use& use, Sink& sink);
  void apply_body(const Use& use, bool inverted, Sink& sink);
  void apply_inner(const Call& call, const Use& use, Numbers outer_powers, Sink& sink);
  void apply_matrix(const Unitary& matrix, Qubits targets, Sink& sink);
  Unitary raised(Unitary matrix, Numbers powers);
  std::uint32_t shared_matrix(const Use& use);

  Builder& builder_;
  Record record_;
  Sink circuit_;
  std::vector<Stored> stored_;
  std::uint64_t powers_met_ = 0;
};

}  // namespace outcore::quantum::qasm
