/// Runs and plans the programs of `outcore.torch`.

#include <malloc.h>

#include "../binding.h"
#include "kernels.h"
#include "outcore/recording.h"
#include "outcore/sweep.h"
#include "program.h"
#include "runtime/engine.h"
#include "runtime/runtime_state.h"
#include "runtime/tasks.h"

namespace outcore::python {
namespace {

using HeldArrays = std::vector<const Held<Array>*>;
using StoredTensors = std::vector<std::shared_ptr<StoredTensor>>;

TorchProgram::Bindings bindings_of(const HeldArrays& arrays, const StoredTensors& stored) {
  TorchProgram::Bindings bindings{{}, stored};
  for (const Held<Array>* array : arrays) bindings.arrays.push_back(array->get());
  return bindings;
}

void run_program(const TorchProgram& program, Session& session, const HeldArrays& arrays,
                 const StoredTensors& stored, py::handle runner, std::uint64_t heap_room) {
  const TorchProgram::Bindings bindings = bindings_of(arrays, stored);
  Runtime& runtime = session.runtime();
  TorchKernels kernels(session, runner, heap_room);
  session.run([&] { program.record(runtime, bindings, &kernels).plan().run(); });
}

/// The budgets of the curve have no blocks yet, so each is timed for a step that follows another.
Sweep curve_of(const TorchProgram& program, Runtime& runtime,
               const TorchProgram::Bindings& bindings, const Statistics& planned) {
  const auto dry_run = [&](Runtime& trial) {
    TorchProgram::Bindings stand_ins = bindings;
    for (Array& array : stand_ins.arrays) array = detail::Engine::of(trial)->stand_in_for(array);
    Plan plan = program.record(trial, stand_ins, nullptr).plan();
    return RunReport{.size = {}, .tile = {}, .planned = statistics_of_repeat(plan)};
  };
  RunReport report{.size = {}, .tile = {}, .planned = planned};
  try {
    Runtime starved = detail::Engine::of(runtime)->what_if(mib, mib);
    dry_run(starved);
  } catch (const BudgetError& error) {
    report.least_memory = error.least_memory();
    report.least_device_memory = error.least_device_memory();
  }
  return sweep(runtime, report, dry_run);
}

/// Writes the report to `page`, and returns the costs and the curve's points.
py::tuple plan_program(const TorchProgram& program, Session& session, const HeldArrays& arrays,
                       const StoredTensors& stored, const std::string& page, bool sweeps) {
  const TorchProgram::Bindings bindings = bindings_of(arrays, stored);
  Runtime& runtime = session.runtime();
  Statistics planned;
  Sweep curve;
  session.run([&] {
    Recording recording(runtime, {}, page);
    {
      Plan plan = program.record(runtime, bindings, nullptr).plan();
      plan.rehearse();
      planned = plan.statistics();
    }
    if (sweeps) curve = curve_of(program, runtime, bindings, planned);
    recording.publish("PyTorch's recorded operations", curve);
  });
  std::vector<std::pair<std::uint64_t, double>> points;
  for (const Sweep::Point& point : curve.points)
    points.emplace_back(point.budget, point.planned.predicted_total());
  return py::make_tuple(
      py::make_tuple(planned.predicted_total(), planned.tasks, planned.peak_bytes,
                     planned.scratch_bytes, planned.traffic.disk_read, planned.traffic.disk_write),
      points);
}

py::tuple traffic_of(Session& session) {
  const Traffic traffic = session.runtime().statistics().traffic;
  return py::make_tuple(traffic.disk_read, traffic.disk_write, traffic.to_device,
                        traffic.from_device);
}

void bind_torch(py::module_& module) {
  using HeldFile = Held<std::shared_ptr<File>>;
  py::class_<HeldFile>(module, "InputFile")
      .def(py::init([](const std::shared_ptr<Session>& session, const std::string& path) {
        auto file = detail::Engine::of(session->runtime())->open_input(path);
        file->go_direct();
        return std::make_unique<HeldFile>(session, std::move(file));
      }));
  py::class_<StoredTensor, std::shared_ptr<StoredTensor>>(module, "StoredTensor")
      .def(py::init([](const HeldFile& file, std::uint64_t offset, Index count, int stored,
                       int wanted) {
        return std::make_shared<StoredTensor>(
            file.get(), offset, count, static_cast<Scalar>(stored), static_cast<Scalar>(wanted));
      }));
  py::class_<TorchProgram>(module, "TorchProgram")
      .def(py::init<std::vector<std::string>, const std::vector<TorchProgram::BlockSpec>&,
                    const std::vector<TorchProgram::TaskSpec>&,
                    const std::vector<TorchProgram::LoadSpec>&>())
      .def("run", run_program)
      .def("plan", plan_program);
  module.def("arena_as_dlpack", TorchKernels::arena_as_dlpack);
  module.def("traffic_of", traffic_of);
  module.def("spill", [](Session& session) {
    Runtime& runtime = session.runtime();
    session.run([&] {
      spill(runtime);
      malloc_trim(0);
    });
  });
}
const Binding torch_binding(bind_torch);

}  // namespace
}  // namespace outcore::python
