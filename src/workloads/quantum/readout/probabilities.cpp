/// Each batch of blocks is weighed as the last pass leaves it. Only blocks that can hold one of the
/// likeliest indices are then searched. Shots need all the weights, so they are drawn afterwards,
/// from the last batch back to the first.

#include "workloads/quantum/readout/dealer.h"
#include "workloads/quantum/readout/readout.h"

namespace outcore::quantum {
namespace {

using Blocks = Views<const std::byte>;

constexpr int batch_qubits = 6;
constexpr int row_qubits = 8;

bool ranks_before(const Ranked& a, const Ranked& b) {
  return a.probability > b.probability || (a.probability == b.probability && a.index < b.index);
}

class Probabilities final : public Readout {
 public:
  explicit Probabilities(const Reading& reading)
      : Readout(reading),
        batch_(Gathering::over(deposit(below(batch_qubits), reading.last.pivots))),
        // After its blocks' weights, a batch has the sum of all before it.
        weights_(reading.runtime.matrix<Weight>(
            {shape_.blocks() / batch_.size(), batch_.size() + 1}, {1, batch_.size() + 1})),
        norm_(reading.row<double>(1)),
        best_(reading.row<Ranked>(std::max<Index>(1, reading.questions.top))),
        dealer_(reading.row<Dealer>(1)),
        outcomes_(reading.row<Outcome>(std::max<Index>(1, reading.questions.outcomes()))) {}

  void visit(Graph& graph, Mask first) override {
    for_each_subset(reading_.last.pivots & ~batch_.pivots, [&](Mask rest) {
      const Block<Weight> weights = weights_(std::ssize(firsts_), 0);
      const auto blocks = reading_.state.blocks(batch_, firsts_.emplace_back(first | rest));
      graph.task("weigh", write(weights), update(norm_(0, 0)), read(blocks))
          .parallel([this](auto&&... operands) { weigh_batch(operands...); }, batch_.size());
      if (reading_.questions.top == 0) return;
      graph.task("rank", update(best_(0, 0)), read(weights), read(blocks))
          .touches(0)
          .cpu([this, at = firsts_.back()](auto... operands) { rank(at, operands...); });
    });
  }

  void finish(Graph& graph) override {
    graph.fetch(norm_(0, 0), &reading_.answers.norm);
    if (reading_.questions.top > 0) {
      graph.task("fetch", read(best_(0, 0)))
          .for_host()
          .cpu([&top = reading_.answers.top](auto best) {
            top.assign(best.data, best.data + best.cols);
            std::erase_if(top, [](Ranked each) { return each.probability == 0; });
            std::sort(top.begin(), top.end(), ranks_before);
          });
    }
    if (reading_.questions.shots > 0) add_draws(graph);
    graph.discard(weights_);
    graph.discard(best_);
    graph.discard(outcomes_);
  }

 private:
  void weigh_batch(Workers& workers, View<Weight> weights, View<double> norm, Blocks blocks) const {
    workers.parallel_for(blocks.size(), [&](Index n) {
      weights(0, n) = weigh(shape_.precision, blocks[n].data, shape_.block);
    });
    weights(0, blocks.size()) = {norm(0, 0), 0};
    for (Index n = 0; n < blocks.size(); ++n) norm(0, 0) += weights(0, n).sum;
  }

  /// `best` is a heap with its last rank on top. It starts as zeros.
  void rank(Mask first, View<Ranked> best, View<const Weight> weights, Blocks blocks) const {
    const bool single = shape_.precision == Precision::float32;
    const double noise = single ? 1e-15 : 1e-24;
    const double slack = single ? 1 + 1e-6 : 1 + 1e-15;
    const auto bar = [&] { return std::max(noise, best(0, 0).probability); };
    const int row = std::min(row_qubits, shape_.block);
    for (Index n = 0; n < blocks.size(); ++n) {
      const Mask start = batch_.member(first, n) << shape_.block;
      for (Mask at = 0; at < bit(shape_.block) && weights(0, n).max * slack >= bar();
           at += bit(row)) {
        const std::byte* amplitudes = blocks[n].data + shape_.bytes_of(0) * at;
        if (weigh(shape_.precision, amplitudes, row).max * slack < bar()) continue;
        const Mask of_row = reading_.to_wires(start | at);
        for (Mask k = 0; k < bit(row); ++k) {
          const Ranked one{std::norm(amplitude_at(shape_.precision, amplitudes, k)),
                           of_row | reading_.to_wires(k)};
          if (one.probability < noise || !ranks_before(one, best(0, 0))) continue;
          std::pop_heap(best.data, best.data + best.cols, ranks_before);
          best(0, best.cols - 1) = one;
          std::push_heap(best.data, best.data + best.cols, ranks_before);
        }
      }
    }
  }

  void add_draws(Graph& graph) const {
    const Questions& questions = reading_.questions;
    const Index rows = Index{1} << std::max(0, shape_.block - row_qubits);
    const double share_hit =
        std::min(1.0, static_cast<double>(questions.shots) / static_cast<double>(shape_.blocks()));
    graph.phase("shots");
    graph.task("seed", write(dealer_(0, 0)), read(norm_(0, 0)))
        .cpu([&questions](auto dealer, auto) {
          new (dealer.data) Dealer(questions.seed, questions.shots);
        });
    for (Index n = std::ssize(firsts_); n-- > 0;) {
      graph
          .task("draw", update(dealer_(0, 0)), update(outcomes_(0, 0)), read(weights_(n, 0)),
                read(reading_.state.blocks(batch_, firsts_[n])), scratch<double>(2 * rows))
          .touches(share_hit * static_cast<double>(batch_.size() * shape_.bytes_of(shape_.block)))
          .cpu([this, first = firsts_[n]](auto dealer, auto outcomes, auto... operands) {
            draw(first, dealer(0, 0), {outcomes.data, outcomes.data + outcomes.cols}, operands...);
          });
    }
    graph.task("fetch", update(dealer_(0, 0)), update(outcomes_(0, 0)))
        .for_host()
        .cpu([&answers = reading_.answers](auto dealer, auto outcomes) {
          const auto merged = dealer(0, 0).merged({outcomes.data, outcomes.data + outcomes.cols});
          answers.outcomes.assign(merged.begin(), merged.end());
        });
  }

  void draw(Mask first, Dealer& dealer, std::span<Outcome> outcomes, View<const Weight> weights,
            Blocks blocks, std::span<double> row_tree) const {
    const int row = std::min(row_qubits, shape_.block);
    std::array<double, 2 * bit(batch_qubits)> block_tree;
    std::array<double, 2 * bit(row_qubits)> amplitude_tree;
    const auto in_block = [&](Mask block, Index block_shots) {
      const auto row_at = [&](Mask n) { return blocks[block].data + shape_.bytes_of(row) * n; };
      const auto in_row = [&](Mask n, Index row_shots) {
        const Mask start = batch_.member(first, block) << shape_.block | n << row;
        dealer.deal(
            row_shots, bit(row), amplitude_tree.data(),
            [&](Mask k) { return std::norm(amplitude_at(shape_.precision, row_at(n), k)); },
            [&](Mask k, Index shots) {
              dealer.note({reading_.to_wires(start | k) & reading_.questions.measured, shots},
                          outcomes);
            });
      };
      dealer.deal(
          block_shots, bit(shape_.block - row), row_tree.data(),
          [&](Mask n) { return weigh(shape_.precision, row_at(n), row).sum; }, in_row);
    };
    double weight = 0;
    for (Index n = 0; n < blocks.size(); ++n) weight += weights(0, n).sum;
    dealer.deal(
        dealer.take(weight, weights(0, blocks.size()).sum), blocks.size(), block_tree.data(),
        [&](Mask n) { return weights(0, n).sum; }, in_block);
  }

  Gathering batch_;
  std::vector<Mask> firsts_;
  Matrix<Weight> weights_;
  Matrix<double> norm_;
  Matrix<Ranked> best_;
  Matrix<Dealer> dealer_;
  Matrix<Outcome> outcomes_;
};

}  // namespace

std::unique_ptr<Readout> read_probabilities(const Reading& reading) {
  return std::make_unique<Probabilities>(reading);
}

}  // namespace outcore::quantum
