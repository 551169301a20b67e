/// A Pauli string pairs each block with one other. Strings share a pass while the differences of
/// their pairs span no more than a group, however many qubits they act on.

#include "workloads/quantum/readout/readout.h"

namespace outcore::quantum {
namespace {

/// A task's blocks are summed in so many parts, whatever the threads, for so many terms at a time.
constexpr Index most_parts = 64;
constexpr Index terms_at_once = 256;

class Expectations final : public Readout {
 public:
  explicit Expectations(const Reading& reading)
      : Readout(reading),
        sums_(reading.row<double>(std::ssize(reading.questions.paulis))),
        rounds_{{reading.last}} {
    const std::size_t most_steps = reading.last.steps.size();
    for (std::size_t n = 0; n < reading.questions.paulis.size(); ++n) {
      const Mask difference = term(n).flips >> shape_.block;
      auto round = std::find_if(rounds_.begin(), rounds_.end(), [&](const Round& each) {
        return each.gathering.remainder(difference) == 0;
      });
      if (round == rounds_.end()) {
        if (rounds_.back().gathering.steps.size() == most_steps) rounds_.emplace_back();
        round = rounds_.end() - 1;
        round->gathering.widen(difference);
      }
      round->terms.push_back(n);
    }
    for (int n = 0; rounds_.back().gathering.steps.size() < most_steps; ++n) {
      rounds_.back().gathering.widen(bit(n));
    }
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
  struct Round {
    Gathering gathering;
    std::vector<std::size_t> terms = {};
  };

  /// Over positions.
  Pauli term(std::size_t n) const {
    const Pauli& pauli = reading_.questions.paulis[n];
    return {reading_.to_positions(pauli.flips), reading_.to_positions(pauli.signs)};
  }

  void add_task(Graph& graph, const Round& round, Mask first) const {
    const Index parts = std::min(most_parts, round.gathering.size());
    const auto kernel = [=, this, &round](Workers& workers, View<double> sums,
                                          Views<const std::byte> blocks,
                                          std::span<double> partial) {
      for (Index from = 0; from < std::ssize(round.terms); from += terms_at_once) {
        const Index count = std::min(terms_at_once, std::ssize(round.terms) - from);
        std::fill(partial.begin(), partial.end(), 0);
        workers.parallel_for(parts, [&](Index part) {
          for (Index block = part; block < blocks.size(); block += parts) {
            reading_.runtime.check_stop();
            for (Index n = 0; n < count; ++n) {
              partial[part * count + n] +=
                  share_of(term(round.terms[from + n]), round.gathering, first, blocks, block);
            }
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

  /// A block's part of the real part of Σ conj(ψ[n ^ flips]) ψ[n] i^(count of Y) (-1)^|n & signs|.
  double share_of(Pauli pauli, const Gathering& gathering, Mask first,
                  Views<const std::byte> blocks, Index block) const {
    const Mask partner = block ^ extract(pauli.flips >> shape_.block, gathering.pivots);
    // The two blocks of a pair give the same.
    if (partner < static_cast<Mask>(block)) return 0;
    const int ys = size_of(pauli.flips & pauli.signs);
    const Mask crossed = ys % 2;
    const Mask inside = below(shape_.block);
    const double sum =
        signed_overlap(shape_.precision, blocks[block].data, blocks[partner].data, shape_.block,
                       2 * (pauli.flips & inside) + crossed, 2 * (pauli.signs & inside) + crossed);
    const int turns =
        ys / 2 + size_of(gathering.member(first, block) & pauli.signs >> shape_.block);
    return (turns % 2 == 0 ? sum : -sum) * (partner == static_cast<Mask>(block) ? 1 : 2);
  }

  Matrix<double> sums_;
  std::vector<Round> rounds_;
};

}  // namespace

std::unique_ptr<Readout> read_expectations(const Reading& reading) {
  return std::make_unique<Expectations>(reading);
}

}  // namespace outcore::quantum
