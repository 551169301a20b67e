/// Amplitudes by their wires' index: a few chosen ones, or all of them to an output.

#include <cstring>

#include "workloads/quantum/readout/readout.h"

namespace outcore::quantum {
namespace {

class Chosen final : public Readout {
 public:
  explicit Chosen(const Reading& reading)
      : Readout(reading), values_(reading.row<Complex>(std::ssize(reading.questions.amplitudes))) {
    for (const Mask index : reading.questions.amplitudes) {
      places_.emplace_back(reading.to_positions(index), std::ssize(places_));
    }
    std::sort(places_.begin(), places_.end());
  }

  void visit(Graph& graph, Mask first) override {
    for (const Block<std::byte>& block : reading_.state.blocks(reading_.last, first)) {
      const auto start_of = [&](Index number) {
        return std::lower_bound(places_.begin(), places_.end(), Place(number << shape_.block, 0));
      };
      const std::span<const Place> inside(start_of(block.col), start_of(block.col + 1));
      if (inside.empty()) continue;
      graph.task("pick", update(values_(0, 0)), read(block))
          .touches(0)
          .cpu([this, inside](View<Complex> values, View<const std::byte> from) {
            for (const auto& [index, number] : inside) {
              values(0, number) =
                  amplitude_at(shape_.precision, from.data, index & below(shape_.block));
            }
          });
    }
  }

  void finish(Graph& graph) override {
    reading_.answers.amplitudes.resize(places_.size());
    graph.fetch(values_(0, 0), reading_.answers.amplitudes.data());
  }

 private:
  using Place = std::pair<Mask, Index>;  ///< In the state, and among the questions.

  Matrix<Complex> values_;
  std::vector<Place> places_;
};

class Saved final : public Readout {
 public:
  Saved(const Reading& reading, const ArrayOutput& file) : Readout(reading), file_(file) {}

  void visit(Graph& graph, Mask first) override {
    const Mask local = reading_.last.pivots << shape_.block | below(shape_.block);
    const Mask runs = reading_.to_wires(local) & ~below(saved_run(shape_));
    // Where a task also holds the output's blocks, it takes an eighth of the group's runs.
    const Mask shares = file_.has_blocks() ? deposit(below(3), runs) : 0;
    for_each_subset(shares, [&](Mask share) {
      add_task(graph, first, reading_.to_wires(first << shape_.block) | share, runs & ~shares);
    });
  }

  void finish(Graph& graph) override { file_.finish(graph); }

 private:
  void add_task(Graph& graph, Mask first, Mask start, Mask runs) const {
    // Only the first run can bring the file's header.
    const FileCost of_others = file_.cost(run_at(start | runs));
    const Mask others = bit(size_of(runs)) - 1;
    std::vector<Block<std::byte>> targets;
    for_each_subset(file_.has_blocks() ? runs : 0, [&](Mask rest) {
      std::ranges::copy(file_.blocks(run_at(start | rest)), std::back_inserter(targets));
    });
    const auto kernel = [=, this](Views<const std::byte> blocks, std::span<std::byte> run,
                                  Views<std::byte> to) {
      Index taken = 0;
      for_each_subset(runs, [&](Mask rest) {
        reading_.runtime.check_stop();
        collect(start | rest, blocks, run.data());
        const ArrayPart part = run_at(start | rest);
        std::vector<detail::Buffer> views(file_.blocks(part).size());
        for (detail::Buffer& view : views) view.data = to[taken++].data;
        file_.write(part, run.data(), Views<std::byte>(views));
      });
    };
    graph
        .task("save", read(reading_.state.blocks(reading_.last, first)),
              scratch<std::byte>(shape_.bytes_of(saved_run(shape_))), update(std::move(targets)))
        .into(file_)
        .io(kernel, 0, file_.cost(run_at(start)).bytes + others * of_others.bytes, others + 1);
  }

  /// A state of fewer qubits than a vector's is padded.
  ArrayPart run_at(Mask index) const {
    const Index size = std::min<Index>(bit(saved_run(shape_)), file_.shape()[0]);
    return {{static_cast<Index>(index)}, {size}};
  }

  void collect(Mask start, Views<const std::byte> blocks, std::byte* to) const {
    const Index unit = shape_.bytes_of(vector_qubits);
    for (Mask n = 0; n < bit(saved_run(shape_)); n += bit(vector_qubits), to += unit) {
      const Mask index = reading_.to_positions(start | n);
      const std::byte* block = blocks[extract(index >> shape_.block, reading_.last.pivots)].data;
      std::memcpy(to, block + shape_.bytes_of(0) * (index & below(shape_.block)), unit);
    }
  }

  const ArrayOutput& file_;
};

}  // namespace

std::unique_ptr<Readout> read_amplitudes(const Reading& reading) {
  return std::make_unique<Chosen>(reading);
}

std::unique_ptr<Readout> save_state(const Reading& reading, const ArrayOutput& file) {
  return std::make_unique<Saved>(reading, file);
}

}  // namespace outcore::quantum
