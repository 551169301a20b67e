/// Where results go: files, and NumPy's arrays.

#include "binding.h"
#include "runtime/sink_output.h"

namespace outcore::python {
namespace {

/// An array's memory, or else a file.
struct ResultPlace {
  ArrayInfo info;
  void* data = nullptr;
  std::string path = {};
};

/// `place(shape, scalar, budget)` returns a new array or the name of a file. The package keeps both
/// `place` and the array.
Output output_of_result(Session& session, py::handle place) {
  const auto last = std::make_shared<std::optional<ResultPlace>>();
  return Output::MakeSink([&session, place, last](ArrayInfo info) {
    Runtime& runtime = session.runtime_at_work();
    // A workload asks once for each plan that it tries.
    if (!*last || (*last)->info.shape != info.shape || (*last)->info.scalar != info.scalar) {
      session.call_python([&] {
        const py::object found = place(info.shape, static_cast<int>(info.scalar), runtime.budget());
        *last = py::isinstance<py::bytes>(found)
                    ? ResultPlace{info, nullptr, found.cast<std::string>()}
                    : ResultPlace{info, py::buffer(found).request(true).ptr};
      });
    }
    if ((*last)->path.empty()) return memory_sink(info, (*last)->data);
    info.name = (*last)->path;
    return detail::sink_for(*detail::Engine::of(runtime), info.name, info);
  });
}

void bind_outputs(py::module_& module) {
  py::class_<Output>(module, "Output")
      .def(py::init<std::string>())
      .def_static("of_result", output_of_result);
}
const Binding outputs_binding(bind_outputs);

}  // namespace
}  // namespace outcore::python
