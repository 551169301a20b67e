#include "workloads/stencil/outputs.h"

#include <fmt/core.h>

#include "outcore/error.h"
#include "runtime/files.h"
#include "support/parts.h"

namespace outcore::stencil {
namespace {

namespace fs = std::filesystem;

constexpr Index most_snapshots = 100'000;

[[noreturn]] void refuse(const std::string& cause) { throw Error(ErrorKind::bad_input, cause); }

Output numbered(const Output& output, Index step) {
  fs::path path = *output.path();
  path.replace_filename(
      fmt::format("{}_{:06}{}", path.stem().string(), step, path.extension().string()));
  return {path, output.store()};
}

ArrayOutput::Contents contents_of(const Program& program, const Operation& record, Index steps) {
  constexpr Index values_in_a_tile = Index{1} << 15;
  ArrayOutput::Contents contents{record.name, record.positions.shape, program.precision};
  contents.shape.insert(contents.shape.begin(), steps);
  contents.tile = contents.shape;
  contents.tile[0] =
      std::max<Index>(1, std::min(steps, values_in_a_tile / record.positions.count()));
  if (record.kind != Operation::Kind::frame) return contents;
  contents.tile[0] = 1;
  contents.tile = leading_size(contents.tile, 8 * values_in_a_tile);
  return contents;
}

template <class Items>
std::size_t position_named(const Items& items, const std::string& name) {
  const auto found =
      std::find_if(items.begin(), items.end(), [&](const auto& item) { return item.name == name; });
  return static_cast<std::size_t>(found - items.begin());
}

}  // namespace

Outputs::Outputs(Runtime& runtime, const Program& program, const Course& course,
                 const StencilOptions& options)
    : runtime_(runtime), program_(program), first_step_(course.first_step) {
  for (const auto& [name, output] : options.outputs) {
    if (const std::size_t field = position_named(program.variables, name);
        field < program.variables.size()) {
      const FieldOutput checked(runtime, program, field, output);
      fields_.emplace_back(field, output);
    } else if (takes_any_array(runtime, output)) {
      records_.emplace_back(position_named(program.operations, name), output);
    } else {
      refuse(output.name() + ": the name of a record's output must end in .npy, .zarr, .h5 or .nc");
    }
    if (output.path() != nullptr && !taken_.insert(identity_of(*output.path())).second)
      refuse(output.name() + ": two outputs have this name");
  }
  const bool may_stop = program.has(Operation::Kind::stop);
  if (may_stop) {
    const std::vector<RecordOutput> checked = records_of(0);
  } else {
    of_all_steps_ = records_of(course.steps);
  }
  const auto is_file = [](const auto& field) { return field.second.path() != nullptr; };
  if (course.every && std::ranges::none_of(fields_, is_file))
    refuse("--every needs a field to save: give --out FIELD=FILE");
  if (course.snapshots() > most_snapshots && !may_stop) {
    refuse(fmt::format("--every {} makes {} snapshots, and the limit is {}", *course.every,
                       course.snapshots(), most_snapshots));
  }
  for (Index done = 0;
       done < course.steps && course.has_snapshot_at(done = course.next_stop(done));) {
    for (const auto& [field, output] : fields_) {
      if (output.path() == nullptr) continue;
      const FieldOutput checked(runtime, program, field, snapshot_of(output, done));
    }
    // Its limit on the steps may be far off, so the others are checked as they come.
    if (may_stop) break;
  }
}

Output Outputs::snapshot_of(const Output& output, Index done) const {
  Output snapshot = numbered(output, first_step_ + done);
  if (taken_.contains(identity_of(*snapshot.path())))
    refuse(snapshot.name() + ": two outputs have this name");
  return snapshot;
}

Leg Outputs::leg(const Shape& shape, Index begin, Index end, bool snapshot, bool last) const {
  Leg leg{begin, end};
  if (of_all_steps_ || last) leg.records = of_all_steps_ ? *of_all_steps_ : records_of(end);
  for (const auto& [field, output] : fields_) {
    if (snapshot && output.path() != nullptr)
      leg.fields.emplace_back(runtime_, program_, field, snapshot_of(output, end), &shape);
    if (last) leg.fields.emplace_back(runtime_, program_, field, output, &shape);
  }
  return leg;
}

std::vector<RecordOutput> Outputs::records_of(Index steps) const {
  std::vector<RecordOutput> all;
  all.reserve(records_.size());
  for (const auto& [record, output] : records_)
    all.push_back(
        {record, {runtime_, output, contents_of(program_, program_.operations[record], steps)}});
  return all;
}

bool Outputs::has_pictures() const {
  return std::any_of(fields_.begin(), fields_.end(),
                     [](const auto& field) { return is_picture(field.second.name()); });
}

}  // namespace outcore::stencil
