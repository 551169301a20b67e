#include "workloads/stencil/stepper.h"

#include <fmt/core.h>

#include "outcore/error.h"

namespace outcore::stencil {

namespace {

/// The reel of each subject of `uses`. `cells_of(use)` bounds its clips.
template <class Cells>
Reels reels_of(const Program& program, const std::vector<FrameUse>& uses, const Stretch& stretch,
               const Cells& cells_of) {
  Reels reels;
  for (const FrameUse& use : uses) {
    const Box box = cells_of(use);
    for_each_image(program.size, box & box.with(0, stretch.begin - use.lag, stretch.end - use.lag),
                   [&](const Box& cells, const Cell& shift) {
                     const Index n = position_among(reels, use.subject);
                     if (n == std::ssize(reels)) reels.push_back({use.subject});
                     reels[n].clips.push_back(
                         {use.step, cells, shift, cells, strides_of(cells.size(), program.order)});
                   });
  }
  return reels;
}

void lay_out(Reel& reel, bool backwards) {
  for (std::size_t n = 0; n < reel.clips.size(); ++n) {
    Clip& clip = reel.clips[backwards ? reel.clips.size() - 1 - n : n];
    clip.offset = reel.elements;
    reel.elements += clip.stored.cells();
  }
}

}  // namespace

Footprint footprint_of(const Program& program, const Schedule& schedule) {
  Footprint footprint{{}, {}, schedule.margin, schedule.lag};
  for (const Sweep& sweep : schedule.sweeps) {
    const FrameUse use{sweep.subject, sweep.step, sweep.margin, sweep.lag[0]};
    if (sweep.kind == Sweep::Kind::gather) {
      footprint.gathered.emplace_back(sweep.subject, sweep.margin);
    } else if (sweep.kind == Sweep::Kind::scatter) {
      footprint.scattered.push_back(sweep.subject);
    } else if (sweep.kind == Sweep::Kind::frame) {
      footprint.played.push_back(use);
    } else if (program.operations[sweep.subject].kind == Operation::Kind::frame) {
      footprint.filmed.push_back(use);
    }
  }
  return footprint;
}

std::span<const Clip> Reel::clips_of(Index step) const {
  const auto [first, last] = std::ranges::equal_range(clips, step, {}, &Clip::step);
  return {first, last};
}

Index position_among(const Reels& reels, std::size_t subject) {
  return std::ranges::find(reels, subject, &Reel::subject) - reels.begin();
}

void Patches::add(std::size_t variable, const Partition& partition, const Box& box) {
  const Index first =
      entries.empty() ? 0 : entries.back().first_block + entries.back().patch.count();
  entries.push_back({variable, Patch(partition, box), first});
}

const Patches::Entry& Patches::of(std::size_t variable) const {
  return *std::find_if(entries.begin(), entries.end(),
                       [variable](const Entry& entry) { return entry.variable == variable; });
}

Patches Setting::gathered_by(const Stretch& stretch) const {
  Patches patches;
  for (const auto& [variable, margin] : footprints.at(stretch.kind).gathered) {
    const Box box = clipped(program, stretch.tile.grown(margin));
    patches.add(variable, partitions[variable], box & box.with(0, stretch.begin, stretch.end));
  }
  return patches;
}

Patches Setting::scattered_by(const Stretch& stretch) const {
  Patches patches;
  for (const std::size_t variable : footprints.at(stretch.kind).scattered) {
    patches.add(variable, partitions[variable], result_of(stretch));
  }
  return patches;
}

Reels Setting::played_by(const Stretch& stretch) const {
  Reels reels = reels_of(
      program, footprints.at(stretch.kind).played, stretch,
      [&](const FrameUse& use) { return clipped(program, stretch.tile.grown(use.margin)); });
  for (Reel& reel : reels) {
    const Variable& variable = program.variables[reel.subject];
    for (Clip& clip : reel.clips) {
      for (std::size_t a = 0; a < axes; ++a)
        if (variable.size[a] == 1) clip.stored = clip.stored.with(a, 0, 1);
      clip.strides = strides_of(clip.stored.size(), program.order);
      for (std::size_t a = 0; a < axes; ++a)
        if (variable.size[a] == 1) clip.strides[a] = 0;
    }
    lay_out(reel, variable.frames->stride < 0);
  }
  return reels;
}

Reels Setting::filmed_by(const Stretch& stretch) const {
  Reels reels = reels_of(
      program, footprints.at(stretch.kind).filmed, stretch,
      [&](const FrameUse& use) { return stretch.tile & program.operations[use.subject].region; });
  for (Reel& reel : reels) lay_out(reel, false);
  return reels;
}

Box Setting::result_of(const Stretch& stretch) const {
  const Index lag = footprints.at(stretch.kind).lag;
  return stretch.tile & stretch.tile.with(0, stretch.begin - lag, stretch.end - lag);
}

void Setting::blow_up(const Stretch& stretch, std::size_t variable) const {
  const auto [initial, steps] = stretch.kind;
  const Variable& field =
      program.variables[program.variables[variable].previous_of.value_or(variable)];
  const std::string range = steps == 1 ? fmt::format("in step {}", stretch.first_step)
                                       : fmt::format("in steps {} to {}", stretch.first_step,
                                                     stretch.first_step + steps - 1);
  throw Error(ErrorKind::failed,
              fmt::format("{}: \"{}\" became NaN or infinite {}", program.source.name, field.name,
                          steps == 0 || !field.changes ? "in its initial value"
                          : initial && !field.file     ? range + ", or in its initial value"
                                                       : range));
}

void throw_not_finite(const Program& program, const std::string& what, Index step) {
  throw Error(ErrorKind::failed, fmt::format("{}: {} became NaN or infinite in step {}",
                                             program.source.name, what, step));
}

void require_finite(const Program& program, const Operation& record, const std::byte* values,
                    Index first_step, Index steps, Index count) {
  with_real(program, [&]<class T>(T) {
    for (Index row = 0; row < steps; ++row) {
      if (all_finite(reinterpret_cast<const T*>(values) + row * count, count)) continue;
      throw_not_finite(program, fmt::format("\"{}\"", record.name), first_step + row);
    }
  });
}

}  // namespace outcore::stencil
