/// `outcore._core`: sessions, commands and factors. `_core.pyi` has the signatures.

#include <pybind11/stl.h>

#include <cstdio>

#include "cli/commands.h"
#include "outcore/error.h"
#include "runtime/runtime_state.h"
#include "session.h"
#include "support/duration.h"
#include "worker_gil.h"

namespace outcore::python {
namespace {

namespace py = pybind11;
using Words = std::vector<std::string>;

void raise_error(const char* type, const Error& error, std::uint64_t least = 0,
                 std::uint64_t least_on_device = 0) {
  const py::object raised =
      py::module_::import("outcore._errors")
          .attr("from_core")(type, py::bytes(error.what()), least, least_on_device);
  PyErr_SetObject(py::type::of(raised).ptr(), raised.ptr());
}

void translate(std::exception_ptr thrown) try {
  std::rethrow_exception(std::move(thrown));
} catch (const BudgetError& error) {
  raise_error("budget", error, error.least_memory(), error.least_device_memory());
} catch (const SolveError& error) {
  raise_error("solve", error);
} catch (const Error& error) {
  raise_error(error.kind() == ErrorKind::bad_input ? "input" : "run", error);
}

py::bytes json_of(const cli::Arguments& arguments, const cli::Outcome& outcome) {
  char* text = nullptr;
  std::size_t bytes = 0;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream(open_memstream(&text, &bytes),
                                                         std::fclose);
  if (!stream) throw std::bad_alloc();
  cli::print_json(stream.get(), arguments, outcome);
  stream.reset();
  const std::unique_ptr<char, void (*)(void*)> owned(text, std::free);
  return {text, bytes};
}

void measure_here(const Options& options) try {
  measure_machine(options);
} catch (const Error& error) {
  // Otherwise predictions stay nominal, and say so.
  if (error.kind() == ErrorKind::interrupted) throw;
}

py::bytes run_words(Session& session, const Words& words, const std::string& title) {
  cli::Arguments arguments = session.parse(words);
  arguments.line = title;
  cli::Outcome outcome;
  session.run([&](Runtime&) { cli::run_command(arguments, measure_here, outcome); });
  return json_of(arguments, outcome);
}

Words fields_of(Session& session, const Words& words) {
  const cli::Arguments arguments = session.parse(words);
  Words fields;
  session.run([&](Runtime& runtime) {
    fields = outline_stencil(runtime, arguments.a, arguments.stencil).fields;
  });
  return fields;
}

std::unique_ptr<Held<Factors>> factor(const std::shared_ptr<Session>& session,
                                      const std::string& a) {
  const cli::Arguments& arguments = session->arguments();
  std::optional<Factors> factors;
  session->run(
      [&](Runtime& runtime) { factors.emplace(runtime, a, arguments.method, arguments.run); });
  return std::make_unique<Held<Factors>>(session, std::move(*factors));
}

py::bytes summary_of(const Held<Factors>& factors) {
  cli::Outcome outcome;
  outcome.solve = factors.get().result();
  outcome.run = outcome.solve->run;
  const Runtime& runtime = factors.session().runtime();
  outcome.statistics = runtime.statistics();
  outcome.budget = runtime.budget();
  outcome.warnings = runtime.warnings();
  return json_of(factors.session().arguments(), outcome);
}

void bind_sessions(py::module_& module) {
  py::class_<Session, std::shared_ptr<Session>>(module, "Session")
      .def(py::init<const Words&, bool>())
      .def("budget", [](Session& self) { return self.runtime().budget(); })
      .def("scratch",
           [](Session& self) { return py::bytes(scratch_folder(self.runtime()).native()); })
      .def("spill", [](Session& self) { self.run(spill); })
      .def("lend", [](Session& self, const std::string& name,
                      const std::vector<LentArray>& arrays) { self.shelf().lend(name, arrays); })
      .def("take_back",
           [](Session& self, const std::string& name) { self.shelf().take_back(name); })
      .def("run", run_words)
      .def("fields", fields_of);
  py::class_<Held<Factors>>(module, "Factors")
      .def(py::init(&factor))
      .def("summary", summary_of)
      .def("solve", [](const Held<Factors>& self, const std::string& b, const std::string& output) {
        Factors& factors = self.get();
        self.session().run([&](Runtime&) { factors.solve(b, output); });
      });
}

}  // namespace
}  // namespace outcore::python

PYBIND11_MODULE(_core, module) {
  pybind11::register_local_exception_translator(outcore::python::translate);
  pybind11::module_::import("atexit").attr("register")(
      pybind11::cpp_function(outcore::python::Session::end_all));
  outcore::python::WorkerGil::guard_forks();
  module.attr("version") = outcore::version();
  module.def("format_size", outcore::format_size);
  module.def("format_duration", outcore::format_duration);
  outcore::python::bind_sessions(module);
  outcore::python::bind_tasks(module);
}
