#include "lazy/kernels/program.h"

#include <algorithm>

#include "lazy/kernels/interpreter.h"
#include "lazy/kernels/strip_reducer.h"

namespace outcore::lazy {

Program::Compiled::Compiled(Code rewritten)
    : code(std::move(rewritten)),
      kernels(code.steps.size()),
      reductions(code.outcomes.size()),
      track_of(code.steps.size(), -1),
      spare_registers(std::min(static_cast<int>(code.steps.size()), 32)) {
  workspace_bytes = (code.registers + spare_registers + scratch_registers) * register_bytes;
  for (std::size_t n = 0; n < code.steps.size(); ++n) {
    const Step& step = code.steps[n];
    capacity = std::min(capacity, register_bytes / static_cast<Index>(bytes_of(step.result)));
    if (step.source >= 0) track_of[n] = tracks++;
    if (step.kind == Step::Kind::cast || step.kind == Step::Kind::function) {
      kernels[n] = kernel_of(step);
      flops += kernels[n].flops;
    } else if (step.kind == Step::Kind::reduce) {
      const ReduceKernels& reduction = reductions[step.source] =
          kernels_of(*code.outcomes[step.source].reducer);
      workspace_bytes += StripReducer::partial_bytes(reduction);
      flops += static_cast<double>(reduction.state_bytes) / 2;
    } else if (step.kind != Step::Kind::constant) {
      flops += 1;
    }
  }
}

Region region_of(const Program::Compiled& program, const ArrayPart& tile, TileOperands& operands) {
  const Code& code = program.code;
  const std::size_t axes = tile.size.size();
  Region region{std::vector<Track>(program.tracks), {}};
  for (const Index size : tile.size)
    region.axes.push_back({size, std::vector<Index>(program.tracks)});
  operands.states.resize(code.outcomes.size());

  for (std::size_t n = 0; n < code.steps.size(); ++n) {
    const Step& step = code.steps[n];
    const int track = program.track_of[n];
    if (step.kind == Step::Kind::input || step.kind == Step::Kind::store) {
      const auto all = step.kind == Step::Kind::input ? operands.inputs : operands.outputs;
      region.tracks[track].element_bytes = static_cast<Index>(bytes_of(step.result));
      for (std::size_t a = 0; a < axes; ++a)
        region.axes[a].steps[track] = all[step.source].strides[a];
    } else if (step.kind == Step::Kind::position) {
      const Position& position = code.positions[step.source];
      region.tracks[track].start = position.offset;
      for (std::size_t a = 0; a < axes; ++a) {
        region.axes[a].steps[track] = position.weights[a];
        region.tracks[track].start += position.weights[a] * tile.begin[a];
      }
    } else if (step.kind == Step::Kind::reduce) {
      const Reducer& reducer = *code.outcomes[step.source].reducer;
      Index states = 1;
      for (std::size_t a = axes; a-- > 0;) {
        if (reducer.runs_along(a)) continue;
        region.axes[a].steps[track] = states;
        states *= tile.size[a];
      }
      operands.states[step.source] = states * std::max<Index>(reducer.groups, 1);
    }
  }
  return region;
}

Program::Program(const std::vector<Index>& shape, const std::vector<Value>& values,
                 std::vector<Outcome> outcomes)
    : compiled_(std::make_shared<Compiled>(rewrite(shape, values, std::move(outcomes)))) {}

Index Program::workspace_bytes() const { return compiled_->workspace_bytes; }

double Program::flops() const { return compiled_->flops; }

void Program::run(const ArrayPart& tile, std::span<const Strided> inputs,
                  std::span<const Strided> outputs, std::span<std::byte> workspace) const {
  TileOperands operands{inputs, outputs};
  for_each_region(
      region_of(*compiled_, tile, operands), compiled_->capacity,
      [&](const Region& region) { interpret(*compiled_, region, operands, workspace.data()); });
}

}  // namespace outcore::lazy
