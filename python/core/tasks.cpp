/// The task graph, with Python's functions as kernels.

#include "binding.h"
#include "outcore/array_file.h"
#include "outcore/graph.h"
#include "outcore/recording.h"
#include "support/scalars.h"
#include "worker_gil.h"

namespace outcore::python {
namespace {

/// An array, and the number of one of its blocks.
using Tile = std::pair<const Held<Array>*, Index>;

/// A block's bytes during one task. Every NumPy view of them refers to it.
struct Lease {
  std::shared_ptr<const void> memory;
  std::span<std::byte> bytes;
  bool is_read_only;
};

/// `runner(number, leases)` is Python's, and lives as long as the graph.
struct PythonKernel {
  const Session* session;
  py::handle runner;
  Index number;
  std::vector<std::uint8_t> element_bytes;

  void operator()(Views<const std::byte> read, Views<std::byte> written,
                  Views<std::byte> updated) const {
    const WorkerGil gil;
    const std::shared_ptr<const void> memory = session->lease_memory();
    {
      py::list leases;
      const auto lease = [&]<class Byte>(Views<Byte> views) {
        for (Index n = 0; n < views.size(); ++n) {
          const std::size_t bytes = views[n].rows * views[n].cols * element_bytes[leases.size()];
          leases.append(
              Lease{memory, {const_cast<std::byte*>(views[n].data), bytes}, std::is_const_v<Byte>});
        }
      };
      lease(read);
      lease(written);
      lease(updated);
      runner(number, leases);
    }
    if (memory.use_count() == 1) return;
    runner.attr("await_views")(
        number, py::cpp_function([held = std::weak_ptr(memory)] { return held.use_count() > 1; }));
  }
};

struct Recorded {
  Graph graph;
  std::optional<Plan> plan = {};

  Plan& planned() { return plan ? *plan : plan.emplace(graph.plan()); }
};
using HeldGraph = Held<Recorded>;

void add_task(const HeldGraph& self, const std::string& name, py::handle runner, Index number,
              const std::array<std::vector<Tile>, 3>& tiles, double flops) {
  PythonKernel kernel{&self.session(), runner, number, {}};
  std::array<std::vector<Block<std::byte>>, 3> blocks;
  Precision precision = Precision::float32;
  for (std::size_t mode = 0; mode < tiles.size(); ++mode) {
    for (const auto& [held, block] : tiles[mode]) {
      const Array& array = held->get();
      blocks[mode].push_back(array.block(block));
      kernel.element_bytes.push_back(bytes_of(array.scalar()));
      precision = std::max(precision, precision_of(array.scalar()));
    }
  }
  // What Python holds for the task, and for each of its tiles.
  self.get().graph.reserve(640 + 128 * kernel.element_bytes.size());
  self.get()
      .graph.task(name, read(blocks[0]), write(blocks[1]), update(blocks[2]))
      .flops(flops, Arithmetic::product, precision)
      .cpu(std::move(kernel));
}

void add_load(const HeldGraph& self, const Input& input, const Held<Array>& target, bool is_array) {
  Runtime& runtime = self.session().runtime();
  Graph& graph = self.get().graph;
  const Array& array = target.get();
  if (is_array) return graph.load(runtime.open_array(input), array);
  with_scalar(array.scalar(),
              [&]<class T>(T) { graph.load(runtime.open(input), array.matrix<T>()); });
}

py::tuple rehearse(const HeldGraph& self, const std::string& page) {
  Recorded& recorded = self.get();
  Runtime& runtime = self.session().runtime();
  self.session().run([&] {
    Recording recording(runtime, {}, page);
    recorded.planned().rehearse();
    recording.publish("A task graph");
  });
  const Statistics& planned = recorded.plan->statistics();
  return py::make_tuple(planned.predicted_total(), planned.tasks, planned.peak_bytes,
                        planned.scratch_bytes, planned.traffic.disk_read,
                        planned.traffic.disk_write);
}

void run_recorded(const HeldGraph& self) {
  Recorded& recorded = self.get();
  self.session().run([&] { recorded.planned().run(); });
}

void bind_tasks(py::module_& module) {
  py::class_<Lease>(module, "Lease", py::buffer_protocol()).def_buffer([](const Lease& lease) {
    return py::buffer_info(lease.bytes.data(), 1, "B", std::ssize(lease.bytes), lease.is_read_only);
  });
  py::class_<HeldGraph>(module, "Graph")
      .def(py::init([](const std::shared_ptr<Session>& session) {
        return std::make_unique<HeldGraph>(session, Recorded{Graph(session->runtime())});
      }))
      .def("task", add_task)
      .def("load", add_load)
      .def("save", [](const HeldGraph& self, const Held<Array>& array,
                      const Output& output) { self.get().graph.save(array.get(), output); })
      .def("discard", [](const HeldGraph& self,
                         const Held<Array>& array) { self.get().graph.discard(array.get()); })
      .def("phase",
           [](const HeldGraph& self, const std::string& name) { self.get().graph.phase(name); })
      .def("reserve",
           [](const HeldGraph& self, std::uint64_t bytes) { self.get().graph.reserve(bytes); })
      .def("reserve_per_worker",
           [](const HeldGraph& self, std::uint64_t bytes) {
             self.get().graph.reserve_per_worker(bytes);
           })
      .def("rehearse", rehearse)
      .def("run", run_recorded);
}
const Binding tasks_binding(bind_tasks);

}  // namespace
}  // namespace outcore::python
