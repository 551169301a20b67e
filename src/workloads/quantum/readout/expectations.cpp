/// The expectation values of Pauli strings.

#include "workloads/quantum/readout/paulis.h"
#include "workloads/quantum/readout/readout.h"

namespace outcore::quantum {
namespace {

/// A task's blocks are summed in so many parts, whatever the threads, for so many terms at a time.
constexpr Index most_parts = 64;
constexpr Index terms_at_once = 256;

class Expectations final : public Readout {
 public:
  explicit Expectations(const Reading& reading)
      : Readout(reading), sums_(reading.row<double>(std::ssize(reading.questions.paulis))) {
    paulis_.reserve(reading.questions.paulis.size());
    for (const Pauli& pauli : reading.questions.paulis)
      paulis_.push_back({reading.to_positions(pauli.flips), reading.to_positions(pauli.signs)});
    rounds_ = rounds_for(shape_, paulis_, reading.last);
  }

  void visit(Graph& graph, Mask first) override { add_task(graph, rounds_[0], first); }

  Index passes() const override { return std::ssize(rounds_) - 1; }

  void add_pass(Graph& graph, Index number) override {
    const Round& round = rounds_[number + 1];
    reading_.state.for_each_group(round.gathering,
                                  [&](Mask first) { add_task(graph, round, first); });
  }

  void finish(Graph& graph) override {
    reading_.answers.expectations.resize(reading_.questions.paulis.size());
    graph.fetch(sums_(0, 0), reading_.answers.expectations.data());
  }

 private:
  void add_task(Graph& graph, const Round& round, Mask first) const {
    const Index parts = std::min(most_parts, round.gathering.size());
    const auto kernel = [=, this, &round](Workers& workers, View<double> sums,
                                          Views<const std::byte> blocks,
                                          std::span<double> partial) {
      const Pieces pieces(shape_, round.gathering, first, blocks);
      for (Index from = 0; from < std::ssize(round.terms); from += terms_at_once) {
        const Index count = std::min(terms_at_once, std::ssize(round.terms) - from);
        std::fill_n(partial.begin(), parts * count, 0);
        workers.parallel_for(parts, [&](Index part) {
          const Index length = pieces.count() / parts;
          for (Index piece = part * length; piece < (part + 1) * length; ++piece) {
            reading_.runtime.check_stop();
            for (Index n = 0; n < count; ++n)
              partial[part * count + n] += share_of(paulis_[round.terms[from + n]], pieces, piece);
          }
        });
        for (Index n = 0; n < parts * count; ++n)
          sums(0, round.terms[from + n % count]) += partial[n];
      }
    };
    const auto bytes = static_cast<double>(shape_.bytes_of(shape_.local));
    graph
        .task("expect", update(sums_(0, 0)), read(reading_.state.blocks(round.gathering, first)),
              scratch<double>(parts * terms_at_once))
        .touches(bytes * static_cast<double>(round.terms.size()) / 2)
        .parallel(kernel, parts);
  }

  /// A piece's part of <ψ|P|ψ>.
  double share_of(Pauli pauli, const Pieces<const std::byte>& pieces, Mask piece) const {
    const Mask partner = pieces.partner(piece, pauli.flips);
    // The two pieces of a pair give the same.
    if (partner < piece) return 0;
    const PauliOnParts on(pauli, pieces.index(piece), pieces.qubits());
    return (partner == piece ? 1 : 2) * on.sign *
           signed_overlap(shape_.precision, pieces.data(piece), pieces.data(partner),
                          pieces.qubits(), on.flips, on.signs);
  }

  Matrix<double> sums_;
  std::vector<Pauli> paulis_;  ///< Over positions.
  std::vector<Round> rounds_;
};

}  // namespace

std::unique_ptr<Readout> read_expectations(const Reading& reading) {
  return std::make_unique<Expectations>(reading);
}

}  // namespace outcore::quantum
