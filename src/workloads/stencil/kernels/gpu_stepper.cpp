/// On a GPU a task takes a whole tile: it copies the blocks into its workspace, launches kernels of
/// a few steps each on a shrinking box, and copies the tile out.

#include "runtime/compile.h"
#include "workloads/stencil/kernels/gpu_source.h"
#include "workloads/stencil/tally.h"

namespace outcore::stencil {
namespace {

constexpr int threads = 256;
constexpr Index most_blocks = 4096;
/// Where their rings are in the workspace.
constexpr Index most_spilling_blocks = 256;
/// The workspace starts with a flag, which is zero until the tile is copied out.
constexpr Index head_bytes = 256;

class GpuStepper final : public Stepper {
 public:
  GpuStepper(const Setting& setting, const std::vector<PassKind>& kinds)
      : setting_(setting),
        program_(setting.program),
        strips_(program_),
        steps_(steps_per_launch(program_, setting.shape.depth)) {
    for (const PassKind kind : {PassKind{true, 0}, {false, 1}, {false, steps_}}) {
      brickings_[kind] = bricking_of(program_, kind);
    }
    Reach widest;
    for (const PassKind kind : kinds) widest.include(margin_of(kind));
    Cell size = setting.shape.tile + widest.down + widest.up;
    for (std::size_t a = 0; a < axes; ++a) {
      if (!program_.periodic[a]) size[a] = std::min(size[a], program_.size[a]);
    }
    field_elements_ = (first_strip() + steps_ * strips_.count()) * Box{{}, size}.cells();
    for (const auto& [kind, bricking] : brickings_) {
      if (bricking.is_shared) continue;
      spill_elements_ =
          std::max(spill_elements_, bricking.ring_elements() * blocks_for(bricking, size));
    }
  }

  Footprint footprint(PassKind kind) const override {
    Footprint footprint{{}, {}, margin_of(kind), margin_of(kind).up[0]};
    for (std::size_t n = 0; n < program_.variables.size(); ++n) {
      const Variable& variable = program_.variables[n];
      const bool exists = !kind.initial || variable.file;
      if (exists && !variable.frames) footprint.gathered.emplace_back(n, footprint.margin);
      if (variable.changes || !exists) footprint.scattered.push_back(n);
    }
    Reach margin = footprint.margin;
    Index step = 0;
    for (const PassKind launch : launches_of(kind)) {
      for (const Index end = step + launch.steps; step < end; ++step) {
        for (const std::size_t variable : strips_.variables)
          footprint.played.push_back({variable, step, margin, 0});
        for (const std::size_t tap : strips_.taps) {
          if (program_.operations[tap].kind == Operation::Kind::frame)
            footprint.filmed.push_back({tap, step, {}, 0});
        }
      }
      margin = after(launch, margin);
    }
    return footprint;
  }
  Index workspace_bytes() const override {
    return head_bytes + (field_elements_ + spill_elements_) * program_.element_bytes();
  }
  /// NVRTC is among the CUDA libraries, which have their share of the budget.
  std::uint64_t least_memory(Runtime& /*runtime*/) const override { return 0; }
  void compile(Runtime& runtime) override {
    code_ = compile_for_gpus(runtime, gpu_source(program_, brickings_, setting_.shape.depth));
  }

  void advance(const Stretch& stretch, const Operands& operands,
               const Stream& stream) const override {
    std::byte* head = operands.workspace.data;
    Launch launch = first_launch(stretch, operands);
    code_->launch(stream, "clear", 1, threads, &head);
    for (const Views<std::byte>& totals : {operands.records, operands.tallies}) {
      if (totals.size() == 0) continue;
      copy(stream, {head,
                    totals[0].data,
                    {1, 1, totals[0].cols / program_.element_bytes()},
                    {},
                    {0, 0, 1},
                    nullptr,
                    0});
    }
    const Reels played = setting_.played_by(stretch);
    const Reels filmed = setting_.filmed_by(stretch);
    transfer(true, stretch, operands, launch, stream);
    const std::vector<PassKind> kinds = launches_of(stretch.kind);
    Reach margin = margin_of(stretch.kind);
    for (const PassKind kind : kinds) {
      const Bricking& bricking = brickings_.at(kind);
      margin = after(kind, margin);
      for (Index step = 0; step < kind.steps; ++step) play(played, operands, launch, step, stream);
      launch.cells = clipped(program_, stretch.tile.grown(margin));
      code_->launch(stream, kernel_name(kind),
                    static_cast<int>(blocks_for(bricking, launch.cells.size())), threads, &launch);
      for (Index step = 0; step < kind.steps; ++step)
        take_taps(filmed, operands, launch, step, stream);
      launch.half = 1 - launch.half;
      launch.step += kind.steps;
      launch.row += kind.steps;
    }
    transfer(false, stretch, operands, launch, stream);
    if (stretch.is_trial) return;
    int flag = 0;
    code_->fetch(stream, head, std::as_writable_bytes(std::span(&flag, 1)));
    if (flag != 0) setting_.blow_up(stretch, static_cast<std::size_t>(flag - 1));
  }

 private:
  std::vector<PassKind> launches_of(PassKind pass) const {
    std::vector<PassKind> kinds(pass.initial ? 1 : 0, {true, 0});
    kinds.insert(kinds.end(), pass.steps / steps_, {false, steps_});
    kinds.insert(kinds.end(), pass.steps % steps_, {false, 1});
    return kinds;
  }

  Reach margin_of(PassKind pass) const {
    Reach margin;
    for (const PassKind kind : launches_of(pass))
      margin = margin + brickings_.at(kind).schedule.margin;
    return margin;
  }

  /// What is left of a margin.
  Reach after(PassKind launch, const Reach& margin) const {
    const Reach& used = brickings_.at(launch).schedule.margin;
    return {margin.down - used.down, margin.up - used.up};
  }

  Index first_strip() const { return 2 * static_cast<Index>(program_.slots()); }

  std::byte* in_strip(const Launch& launch, Index strip, const Cell& cell) const {
    const Index at = (first_strip() + strip) * launch.held.cells() +
                     dot(cell - launch.held.begin, strides_of(launch.held.size()));
    return static_cast<std::byte*>(launch.workspace) + at * program_.element_bytes();
  }

  /// Copies in the frames for a step of the launch.
  void play(const Reels& reels, const Operands& operands, const Launch& launch, Index step,
            const Stream& stream) const {
    for (Index n = 0; n < std::ssize(reels); ++n) {
      const Index strip = strips_.of_variable(reels[n].subject, step);
      for (const Clip& clip : reels[n].clips_of(launch.row + step)) {
        copy(stream, {operands.played[n].data + clip.offset * program_.element_bytes(),
                      in_strip(launch, strip, clip.cells.begin + clip.shift), clip.cells.size(),
                      clip.strides, strides_of(launch.held.size()), nullptr, 0});
      }
    }
  }

  void take_taps(const Reels& reels, const Operands& operands, const Launch& launch, Index step,
                 const Stream& stream) const {
    for (const std::size_t tap : strips_.taps) {
      const Operation& operation = program_.operations[tap];
      const Box cells = launch.tile & operation.region;
      if (cells.empty()) continue;
      Copy work{in_strip(launch, strips_.of_tap(tap, step), cells.begin),
                nullptr,
                cells.size(),
                strides_of(launch.held.size()),
                {},
                nullptr,
                operation.kind == Operation::Kind::sum ? 1 : 0};
      if (operation.is_total()) {
        // Each thread ends with atomic additions, so it should have many cells.
        const Index blocks = std::min(most_blocks, ceil_div(cells.cells(), Index{64} * threads));
        work.to = operands.tallies[0].data +
                  tally_index(program_, launch.row + step, operation.column) * Index{sizeof(Tally)};
        code_->launch(stream, "tally", static_cast<int>(blocks), threads, &work);
        continue;
      }
      const Index reel = position_among(reels, tap);
      const Clip& clip = reels[reel].clips_of(launch.row + step).front();
      work.to = operands.filmed[reel].data + clip.offset * program_.element_bytes();
      work.to_strides = clip.strides;
      copy(stream, work);
    }
  }

  static Index blocks_for(const Bricking& bricking, const Cell& size) {
    return std::min(Tiles(size, bricking.brick).count(),
                    bricking.is_shared ? most_blocks : most_spilling_blocks);
  }

  Launch first_launch(const Stretch& stretch, const Operands& operands) const {
    std::byte* fields = operands.workspace.data + head_bytes;
    const Views<const std::byte>& tables = operands.tables;
    Launch launch{fields,
                  fields + field_elements_ * program_.element_bytes(),
                  operands.records.size() > 0 ? operands.records[0].data : nullptr,
                  program_.series.empty() ? nullptr : tables[0].data,
                  setting_.points.empty() ? nullptr : tables[tables.size() - 1].data,
                  clipped(program_, stretch.tile.grown(margin_of(stretch.kind))),
                  {},
                  stretch.tile,
                  0,
                  stretch.first_step,
                  0};
    std::ranges::transform(program_.coefficients, launch.coefficients.begin(), &Constant::value);
    return launch;
  }

  void copy(const Stream& stream, const Copy& work) const {
    const Index blocks = std::min(most_blocks, ceil_div(Box{{}, work.size}.cells(), threads));
    code_->launch(stream, "copy", static_cast<int>(blocks), threads, &work);
  }

  void transfer(bool gather, const Stretch& stretch, const Operands& operands, const Launch& launch,
                const Stream& stream) const {
    const Index bytes = program_.element_bytes();
    const Cell strides = strides_of(launch.held.size());
    const Patches patches = gather ? setting_.gathered_by(stretch) : setting_.scattered_by(stretch);
    auto* flag = reinterpret_cast<int*>(stretch.is_trial ? operands.tallies[0].data
                                                         : operands.workspace.data);
    for (const Patches::Entry& entry : patches.entries) {
      const Variable& variable = program_.variables[entry.variable];
      const auto first_slot = static_cast<Index>(
          (variable.changes ? launch.half * program_.slots() : 0) + variable.first_slot);
      const auto transfer_fragment = [&](const Fragment& fragment, const Cell& shift) {
        for (Index member = 0; member < static_cast<Index>(variable.members); ++member) {
          const Index at = (first_slot + member) * launch.held.cells() +
                           dot(fragment.box.begin + shift - launch.held.begin, strides);
          std::byte* held = static_cast<std::byte*>(launch.workspace) + at * bytes;
          const Index block = entry.first_block + fragment.block;
          const Index offset = (fragment.offset + member * fragment.member_stride) * bytes;
          copy(stream, gather ? Copy{operands.gathered[block].data + offset, held,
                                     fragment.box.size(), fragment.strides, strides, nullptr, 0}
                              : Copy{held, operands.scattered[block].data + offset,
                                     fragment.box.size(), strides, fragment.strides, flag,
                                     static_cast<int>(entry.variable) + 1});
        }
      };
      for_each_image(program_.size, gather ? launch.held : stretch.tile,
                     [&](const Box& cells, const Cell& shift) {
                       entry.patch.for_each_fragment(cells, [&](const Fragment& fragment) {
                         transfer_fragment(fragment, shift);
                       });
                     });
    }
  }

  const Setting& setting_;
  const Program& program_;
  Strips strips_;
  Index steps_;
  std::map<PassKind, Bricking> brickings_;
  Index field_elements_ = 0;
  Index spill_elements_ = 0;
  std::optional<GpuCode> code_;
};

}  // namespace

std::unique_ptr<Stepper> gpu_stepper(const Setting& setting, const std::vector<PassKind>& kinds) {
  return std::make_unique<GpuStepper>(setting, kinds);
}

}  // namespace outcore::stencil
