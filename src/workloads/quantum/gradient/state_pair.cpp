#include "workloads/quantum/gradient/state_pair.h"

namespace outcore::quantum {

StatePair::StatePair(Runtime& runtime, State& state, std::span<const Term> terms,
                     const std::vector<int>& qubit_of)
    : runtime_(runtime),
      state_(state),
      image_(runtime, state.shape, state.layout.qubit_at),
      shape_(state.shape.for_pairs()) {
  state.layout.unmixed = 0;
  const std::vector<int> positions = state.layout.wires(qubit_of).positions();
  for (const auto& [coefficient, pauli] : terms) {
    paulis_.push_back({moved(pauli.flips, positions), moved(pauli.signs, positions)});
    coefficients_.push_back(coefficient);
  }
  rounds_ = rounds_for(shape_, paulis_, {});
}

void StatePair::add_first_pass(Graph& graph, Index number) const {
  const Round& round = rounds_[number];
  const auto bytes = static_cast<double>(shape_.bytes_of(shape_.local));
  state_.for_each_group(round.gathering, [&](Mask first) {
    const auto kernel = [this, &round, first](Workers& workers, Views<std::byte> image,
                                              Views<const std::byte> state) {
      const Pieces to(shape_, round.gathering, first, image);
      const Pieces from(shape_, round.gathering, first, state);
      workers.parallel_for(to.count(), [&](Index piece) {
        runtime_.check_stop();
        for (const std::size_t n : round.terms) {
          const PauliOnParts on(paulis_[n], to.index(piece), to.qubits());
          add_signed(shape_.precision, to.data(piece),
                     from.data(from.partner(piece, paulis_[n].flips)), to.qubits(), on.flips,
                     on.signs, on.sign * coefficients_[n]);
        }
      });
    };
    graph
        .task("observe", update(image_.blocks(round.gathering, first)),
              read(state_.blocks(round.gathering, first)))
        .touches(bytes * static_cast<double>(2 + round.terms.size()))
        .near(state_.position_of(round.gathering, first))
        .parallel(kernel, round.gathering.size());
  });
}

void StatePair::start_sums(Index values) {
  const Index length = 2 * std::max<Index>(1, values);
  sums_ = runtime_.matrix<FixedPoint>({runtime_.ranks(), length}, {1, length});
  fetched_.assign(length, 0);
}

void StatePair::add_pass(Graph& graph, const Pass& pass) const {
  const Gathering gathering = Gathering::over(pass.local >> shape_.block);
  const Index buffers = shape_.buffers(runtime_.threads());
  const Index chunk_bytes = shape_.bytes_of(shape_.chunk);
  Index groups = 0;
  state_.for_each_group(gathering, [&](Mask first) {
    const GroupPlace place{shape_.block, pass.local, first << shape_.block};
    const Block<FixedPoint> sums = (*sums_)(groups++ % runtime_.ranks(), 0);
    for (const std::span<const Sweep> sweeps : state_.tasks_of(pass)) {
      const auto kernel = [=, this](Workers& workers, Views<std::byte> state,
                                    Views<std::byte> image, View<FixedPoint> to,
                                    std::span<std::byte> space) {
        for_each_chunk(runtime_, workers, sweeps, buffers,
                       [&](const Sweep& sweep, Index buffer, Index number) {
                         std::byte* own = &space[2 * buffer * chunk_bytes];
                         sweep_pair(shape_.precision, {sweep, place, state, own},
                                    {sweep, place, image, own + chunk_bytes}, number, to.data);
                       });
      };
      // A probe takes about as long as its gate does on one state.
      const SweepCost cost(shape_, sweeps);
      graph
          .task("undo", update(state_.blocks(gathering, first)),
                update(image_.blocks(gathering, first)), update(sums),
                scratch<std::byte>(2 * buffers * chunk_bytes))
          .flops(3 * cost.flops, Arithmetic::product, shape_.precision)
          .touches(2 * cost.bytes)
          .near(state_.position_of(gathering, first))
          .parallel(kernel, buffers);
    }
  });
}

void StatePair::fetch_sums(Graph& graph) {
  std::vector<Block<FixedPoint>> rows;
  for (Index rank = 0; rank < runtime_.ranks(); ++rank) rows.push_back((*sums_)(rank, 0));
  graph.task("fetch", read(std::move(rows))).for_host().cpu([this](Views<const FixedPoint> all) {
    for (Index n = 0; n < std::ssize(fetched_); ++n) {
      fetched_[n] = 0;
      for (Index row = 0; row < all.size(); ++row) fetched_[n] += all[row](0, n);
    }
  });
  graph.discard(*sums_);
}

std::vector<Complex> StatePair::sums() const {
  std::vector<Complex> values;
  values.reserve(fetched_.size() / 2);
  for (std::size_t n = 0; n < fetched_.size(); n += 2) {
    values.emplace_back(static_cast<double>(fetched_[n]) / fixed_point_one,
                        static_cast<double>(fetched_[n + 1]) / fixed_point_one);
  }
  return values;
}

void StatePair::discard(Graph& graph) const {
  state_.discard(graph);
  image_.discard(graph);
}

}  // namespace outcore::quantum
