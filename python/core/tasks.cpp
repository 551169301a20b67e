/// The task graph, with Python's functions as kernels.

#include <pybind11/stl.h>

#include <variant>

#include "outcore/array_file.h"
#include "outcore/error.h"
#include "outcore/graph.h"
#include "outcore/recording.h"
#include "session.h"
#include "support/scalars.h"
#include "worker_gil.h"

namespace outcore::python {
namespace {

namespace py = pybind11;

using AnyMatrix = std::variant<Matrix<float>, Matrix<double>, Matrix<std::complex<float>>,
                               Matrix<std::complex<double>>>;
using Tiled = Held<AnyMatrix>;
using Pair = std::array<Index, 2>;
using Tile = std::tuple<const Tiled*, Index, Index>;
/// A tile, and the box of an array of many axes that it holds.
using Part = std::tuple<Index, Index, std::vector<Index>, std::vector<Index>>;

Scalar scalar_in(const Tiled& matrix) { return static_cast<Scalar>(matrix.get().index()); }

Block<std::byte> block_of(const Tiled& matrix, Index i, Index j) {
  return std::visit([&](const auto& typed) { return Block<std::byte>{typed(i, j)}; }, matrix.get());
}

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
  std::vector<ArrayOutput> outputs = {};
  std::optional<Plan> plan = {};

  Plan& planned() { return plan ? *plan : plan.emplace(graph.plan()); }
};
using HeldGraph = Held<Recorded>;

std::unique_ptr<Tiled> make_matrix(const std::shared_ptr<Session>& session, int scalar, Pair size,
                                   Pair tile) {
  return with_scalar(static_cast<Scalar>(scalar), [&]<class T>(T) {
    return std::make_unique<Tiled>(
        session, session->runtime().matrix<T>({size[0], size[1]}, {tile[0], tile[1]}));
  });
}

void add_task(const HeldGraph& self, const std::string& name, py::handle runner, Index number,
              const std::array<std::vector<Tile>, 3>& tiles, double flops) {
  PythonKernel kernel{&self.session(), runner, number, {}};
  std::array<std::vector<Block<std::byte>>, 3> blocks;
  Precision precision = Precision::float32;
  for (std::size_t mode = 0; mode < tiles.size(); ++mode) {
    for (const auto& [matrix, i, j] : tiles[mode]) {
      blocks[mode].push_back(block_of(*matrix, i, j));
      kernel.element_bytes.push_back(
          with_scalar(scalar_in(*matrix), [](auto x) { return sizeof x; }));
      precision = std::max(precision, precision_of(scalar_in(*matrix)));
    }
  }
  // What Python holds for the task, and for each of its tiles.
  self.get().graph.reserve(640 + 128 * kernel.element_bytes.size());
  self.get()
      .graph.task(name, read(blocks[0]), write(blocks[1]), update(blocks[2]))
      .flops(flops, Arithmetic::product, precision)
      .cpu(std::move(kernel));
}

void load_parts(const HeldGraph& self, const std::string& name, const Tiled& matrix,
                const std::vector<Part>& parts) {
  const Scalar scalar = scalar_in(matrix);
  const ArrayFile file(self.session().runtime(), name, is_complex(scalar));
  for (const auto& [i, j, begin, size] : parts) {
    const ArrayPart part{begin, size};
    const FileCost cost = file.cost(part);
    self.get()
        .graph
        .task("load", write(block_of(matrix, i, j)), scratch<std::byte>(ArrayFile::staging_bytes))
        .io(
            [=](View<std::byte> tile, std::span<std::byte> staging) {
              file.read(part, precision_of(scalar), tile.data, staging);
            },
            cost.bytes, 0, cost.requests);
  }
}

void save_parts(const HeldGraph& self, const Tiled& matrix, const std::string& path,
                const std::vector<Index>& shape, const std::vector<Part>& parts) {
  const Scalar scalar = scalar_in(matrix);
  const ArrayOutput output(self.session().runtime(), path,
                           {"values", shape, precision_of(scalar), false, is_complex(scalar)});
  for (const auto& [i, j, begin, size] : parts) {
    const ArrayPart part{begin, size};
    const FileCost cost = output.cost(part);
    self.get()
        .graph.task("save", read(block_of(matrix, i, j)))
        .io([=](View<const std::byte> tile) { output.write(part, tile.data); }, 0, cost.bytes,
            cost.requests)
        .into(output);
  }
  self.get().outputs.push_back(output);
}

py::tuple rehearse(const HeldGraph& self, const std::string& page) {
  Recorded& recorded = self.get();
  self.session().run([&](Runtime& runtime) {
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
  self.session().run([&](Runtime&) {
    Plan& plan = recorded.planned();
    for (const ArrayOutput& output : recorded.outputs) output.open();
    plan.run();
    ArrayOutput::publish(recorded.outputs);
  });
}

/// Its shape, and the number of its `Scalar`.
py::tuple describe(Session& session, const std::string& name) {
  const MatrixFile file = session.runtime().open(name);
  std::vector shape{file.size().rows, file.size().cols};
  shape.resize(file.dimensions());
  return py::make_tuple(shape, static_cast<int>(file.scalar()));
}

void bind_graph(py::module_& module) {
  py::class_<HeldGraph>(module, "Graph")
      .def(py::init([](const std::shared_ptr<Session>& session) {
        return std::make_unique<HeldGraph>(session, Recorded{Graph(session->runtime())});
      }))
      .def("task", add_task)
      .def("load",
           [](const HeldGraph& self, const std::string& name, const Tiled& matrix) {
             const MatrixFile file = self.session().runtime().open(name);
             std::visit([&](const auto& typed) { self.get().graph.load(file, typed); },
                        matrix.get());
           })
      .def("save",
           [](const HeldGraph& self, const Tiled& matrix, const std::string& path, int dimensions) {
             std::visit([&](const auto& typed) { self.get().graph.save(typed, path, dimensions); },
                        matrix.get());
           })
      .def("discard",
           [](const HeldGraph& self, const Tiled& matrix) {
             std::visit([&](const auto& typed) { self.get().graph.discard(typed); }, matrix.get());
           })
      .def("load_parts", load_parts)
      .def("save_parts", save_parts)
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

}  // namespace

void bind_tasks(py::module_& module) {
  py::class_<Lease>(module, "Lease", py::buffer_protocol()).def_buffer([](const Lease& lease) {
    return py::buffer_info(lease.bytes.data(), 1, "B", std::ssize(lease.bytes), lease.is_read_only);
  });
  py::class_<Tiled>(module, "Matrix").def(py::init(&make_matrix));
  module.def("describe", describe);
  bind_graph(module);
}

}  // namespace outcore::python
