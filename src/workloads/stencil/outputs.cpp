#include "workloads/stencil/outputs.h"

#include <fmt/core.h>

#include <set>

#include "outcore/error.h"
#include "runtime/files.h"

namespace outcore::stencil {
namespace {

namespace fs = std::filesystem;

constexpr Index most_snapshots = 100'000;

[[noreturn]] void refuse(const std::string& cause) { throw Error(ErrorKind::bad_input, cause); }

fs::path numbered(fs::path path, Index step) {
  return path.replace_filename(
      fmt::format("{}_{:06}{}", path.stem().string(), step, path.extension().string()));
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
  std::set<fs::path> taken;
  for (const auto& [name, path] : options.outputs) {
    if (const std::size_t field = position_named(program.variables, name);
        field < program.variables.size()) {
      const FieldOutput checked(runtime, program, field, path);
      fields_.emplace_back(field, path);
    } else if (extension_of(path) == ".npy") {
      const std::size_t record = position_named(program.operations, name);
      std::vector<Index> shape = program.operations[record].positions.shape;
      shape.insert(shape.begin(), course.steps);
      records_.push_back({record, ArrayOutput(runtime, path, {name, shape, program.precision})});
    } else {
      refuse(path.string() + ": the name of a record's file must end in .npy");
    }
    if (!taken.insert(fs::weakly_canonical(fs::absolute(path))).second)
      refuse(path.string() + ": two outputs have this name");
  }
  if (course.every && fields_.empty())
    refuse("--every needs a field to save: give --out FIELD=FILE");
  if (course.snapshots() > most_snapshots) {
    refuse(fmt::format("--every {} makes {} snapshots, and the limit is {}", *course.every,
                       course.snapshots(), most_snapshots));
  }
  for (Index done = 0;
       done < course.steps && course.has_snapshot_at(done = course.next_stop(done));) {
    for (const auto& [field, path] : fields_) {
      const fs::path snapshot = numbered(path, first_step_ + done);
      const FieldOutput checked(runtime, program, field, snapshot);
      if (taken.contains(fs::weakly_canonical(fs::absolute(snapshot))))
        refuse(snapshot.string() + ": two outputs have this name");
    }
  }
}

Leg Outputs::leg(Index begin, Index end, bool snapshot, bool last) const {
  Leg leg{begin, end, {}, records_};
  for (const auto& [field, path] : fields_) {
    if (snapshot)
      leg.fields.emplace_back(runtime_, program_, field, numbered(path, first_step_ + end));
    if (last) leg.fields.emplace_back(runtime_, program_, field, path);
  }
  return leg;
}

bool Outputs::has_pictures() const {
  return std::any_of(fields_.begin(), fields_.end(),
                     [](const auto& field) { return is_picture(field.second); });
}

}  // namespace outcore::stencil
