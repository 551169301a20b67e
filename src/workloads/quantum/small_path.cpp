#include "workloads/quantum/small_path.h"

#include <cstring>
#include <numeric>

#include "workloads/quantum/kernels/host.h"
#include "workloads/quantum/readout/dealer.h"
#include "workloads/quantum/readout/paulis.h"

namespace outcore::quantum {
namespace {

/// For the dealer's tree, or for a chunk.
Index buffer_bytes(const Shape& shape) { return Index{2 * sizeof(double)} << shape.qubits; }

struct Shared {
  const Runtime& runtime;
  Shape shape;
  std::byte* buffer;
  Index& passes;
};

class SmallPath final : public Path {
 public:
  SmallPath(const Shared& shared, Layout layout, std::byte* amplitudes)
      : shared_(shared), layout_(std::move(layout)), amplitudes_(amplitudes) {}

  Answers advance(Stretch& gates, const Questions& questions, const std::vector<int>& qubit_of,
                  bool /*is_last_use*/) override {
    const Shape& shape = shared_.shape;
    shared_.runtime.check_stop();
    ++shared_.passes;
    const detail::Buffer block{amplitudes_, 1, shape.bytes_of(shape.qubits)};
    for (const Pass& pass : gates.passes(shape, layout_, 0)) {
      for (const Sweep& sweep : pass.sweeps) {
        const ChunkWork work{
            sweep, {shape.block, pass.local, 0}, Views<std::byte>({&block, 1}), shared_.buffer};
        for (Index n = 0; n < sweep.chunks.count(); ++n) sweep_chunk(shape.precision, work, n);
      }
    }
    Answers answers;
    if (questions.shots > 0) answers = draw(questions, layout_.wires(qubit_of).qubit_at);
    if (!questions.paulis.empty()) expect(questions, layout_.wires(qubit_of).positions(), answers);
    return answers;
  }

  std::unique_ptr<Path> fork() const override {
    const Index bytes = shared_.shape.bytes_of(shared_.shape.qubits);
    std::memcpy(amplitudes_ + bytes, amplitudes_, bytes);
    return std::make_unique<SmallPath>(shared_, layout_, amplitudes_ + bytes);
  }

 private:
  void expect(const Questions& questions, const std::vector<int>& positions,
              Answers& answers) const {
    const Shape& shape = shared_.shape;
    answers.norm = weigh(shape.precision, amplitudes_, shape.qubits).sum;
    for (const auto [flips, signs] : questions.paulis) {
      const PauliOnParts on({moved(flips, positions), moved(signs, positions)}, 0, shape.qubits);
      answers.expectations.push_back(on.sign * signed_overlap(shape.precision, amplitudes_,
                                                              amplitudes_, shape.qubits, on.flips,
                                                              on.signs));
    }
  }

  Answers draw(const Questions& questions, const std::vector<int>& wire_at) const {
    const Shape& shape = shared_.shape;
    auto* tree = reinterpret_cast<double*>(shared_.buffer);
    Answers answers;
    answers.outcomes.resize(questions.outcomes());
    Dealer dealer(questions.seed, questions.shots);
    dealer.deal(
        questions.shots, bit(shape.qubits), tree,
        [&](Mask n) { return std::norm(amplitude_at(shape.precision, amplitudes_, n)); },
        [&](Mask n, Index shots) {
          dealer.note({moved(n, wire_at) & questions.measured, shots}, answers.outcomes);
        });
    answers.outcomes.resize(dealer.merged(answers.outcomes).size());
    answers.norm = tree[1];
    return answers;
  }

  Shared shared_;
  Layout layout_;
  std::byte* amplitudes_;
};

}  // namespace

Index small_path_bytes(const Shape& shape, Index states) {
  return buffer_bytes(shape) + states * shape.bytes_of(shape.qubits);
}

std::unique_ptr<Path> start_small_path(const Runtime& runtime, const Shape& shape,
                                       std::span<std::byte> workspace, const std::byte* initial,
                                       Index& passes) {
  std::byte* amplitudes = &workspace[buffer_bytes(shape)];
  std::memset(amplitudes, 0, shape.bytes_of(shape.qubits));
  set_to_one(shape.precision, amplitudes);
  if (initial != nullptr) std::memcpy(amplitudes, initial, shape.bytes_of(shape.qubits));
  Layout layout{std::vector<int>(shape.qubits), initial != nullptr ? 0 : below(shape.qubits)};
  std::iota(layout.qubit_at.begin(), layout.qubit_at.end(), 0);
  return std::make_unique<SmallPath>(Shared{runtime, shape, workspace.data(), passes},
                                     std::move(layout), amplitudes);
}

}  // namespace outcore::quantum
