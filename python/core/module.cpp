/// `outcore._core`: sessions, commands and factors. `_core.pyi` has the signatures.

#include <pybind11/stl.h>

#include <cstdio>

#include "cli/commands/circuit.h"
#include "cli/commands/graph.h"
#include "cli/commands/matmul.h"
#include "cli/commands/solve.h"
#include "cli/commands/stencil.h"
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

py::bytes json_of(const cli::Arguments& arguments, const job::Outcome& outcome) {
  std::string text;
  arguments.command->write_json(arguments.settings, outcome,
                                [&text](std::string_view part) { text += part; });
  return text;
}

void measure_here(const Options& options) try {
  measure_machine(options);
} catch (const Error& error) {
  // Otherwise predictions stay nominal, and say so.
  if (error.kind() == ErrorKind::interrupted) throw;
}

py::bytes run_words(Session& session, const Words& words, const std::string& title) {
  cli::Arguments arguments = session.parse(words);
  arguments.settings.title = title;
  arguments.settings.measure = measure_here;
  arguments.settings.display.logs = !arguments.quiet;
  job::Outcome outcome;
  session.run([&](Runtime&) { arguments.command->execute(arguments.settings, outcome); });
  return json_of(arguments, outcome);
}

Words fields_of(Session& session, const Words& words) {
  const cli::Arguments arguments = session.parse(words);
  Words fields;
  session.run([&](Runtime& runtime) {
    const auto& stencil = dynamic_cast<cli::StencilCommand&>(*arguments.command);
    fields = outline_stencil(runtime, *stencil.program, stencil.own).fields;
  });
  return fields;
}

std::unique_ptr<Held<Factors>> factor(const std::shared_ptr<Session>& session,
                                      const std::string& a) {
  const cli::Arguments& arguments = session->arguments();
  std::optional<Factors> factors;
  const Method method = dynamic_cast<cli::SolveCommand&>(*arguments.command).own.method;
  session->run(
      [&](Runtime& runtime) { factors.emplace(runtime, a, method, arguments.settings.run); });
  return std::make_unique<Held<Factors>>(session, std::move(*factors));
}

py::bytes summary_of(const Held<Factors>& factors) {
  job::Outcome outcome;
  dynamic_cast<cli::SolveCommand&>(*factors.session().arguments().command).result =
      factors.get().result();
  outcome.run = factors.get().result().run;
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
