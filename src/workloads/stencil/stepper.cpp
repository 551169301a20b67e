#include "workloads/stencil/stepper.h"

#include <fmt/core.h>

#include "outcore/error.h"

namespace outcore::stencil {

Footprint footprint_of(const Schedule& schedule) {
  Footprint footprint{{}, {}, schedule.margin, schedule.lag};
  for (const Sweep& sweep : schedule.sweeps) {
    if (sweep.kind == Sweep::Kind::gather)
      footprint.gathered.emplace_back(sweep.subject, sweep.margin);
    if (sweep.kind == Sweep::Kind::scatter) footprint.scattered.push_back(sweep.subject);
  }
  return footprint;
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

}  // namespace outcore::stencil
