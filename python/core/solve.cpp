/// `outcore.solve` and `outcore.factor`.

#include "binding.h"
#include "cli/commands/factor.h"

namespace outcore::python {
namespace {

void read_system(const Keywords& keywords, cli::SolveCommand& job) {
  keywords.read<Input>("a", job.a);
  keywords.read_text("method", job.own.method, cli::one_of<Method>(cli::SolveCommand::methods));
  keywords.read_text("pivoting", job.own.pivoting,
                     cli::one_of<Pivoting>(cli::SolveCommand::pivotings));
}

py::dict call_solve(Session& session, const Keywords& keywords) {
  cli::SolveCommand job;
  read_system(keywords, job);
  keywords.read<Input>("b", job.own.b);
  keywords.read<Output>("out", job.own.output);
  IterationOptions& iteration = job.own.iteration;
  keywords.read_text("preconditioner", iteration.preconditioner,
                     cli::one_of<Preconditioner>(cli::SolveCommand::preconditioners));
  keywords.read_real("tol", iteration.tolerance);
  keywords.read_count("max_iterations", iteration.max_iterations, 0);
  keywords.read_count("restart", iteration.restart, 1);
  keywords.read<Input>("x0", iteration.x0);
  keywords.read<Input>("modes", iteration.modes);
  iteration.keep_unconverged = keywords.is_set("keep_unconverged");
  for (const char* name : {"preconditioner", "tol", "max_iterations", "restart", "x0", "modes"}) {
    if (!keywords[name].is_none())
      job.given.push_back({.name = name + std::string("="), .group = cli::SolveCommand::iterative});
  }
  return run_job(session, job, keywords);
}

py::dict call_factor_to_file(Session& session, const Keywords& keywords) {
  cli::FactorCommand job;
  read_system(keywords, job);
  keywords.read<std::string>("out", job.file);
  return run_job(session, job, keywords);
}

struct Factoring : cli::FactorCommand {
  explicit Factoring(std::optional<Factors>& kept) : factors(kept) {}

  SolveResult compute(Runtime& runtime, const RunOptions& run) const override {
    return factors.emplace(runtime, *a, options_with(run)).result();
  }

  std::optional<Factors>& factors;
};

py::dict call_factor(const std::shared_ptr<Session>& session, const Keywords& keywords) {
  std::optional<Factors> factors;
  Factoring job(factors);
  read_system(keywords, job);
  py::dict report = run_job(*session, job, keywords);
  report["factors"] = py::cast(std::make_unique<Held<Factors>>(session, std::move(*factors)));
  return report;
}

void bind_solve(py::module_& module) {
  module.def("solve", call_solve);
  module.def("factor", call_factor);
  module.def("factor_to_file", call_factor_to_file);
  py::class_<Held<Factors>>(module, "Factors")
      .def("solve", [](const Held<Factors>& self, const Input& b, const Output& output) {
        Factors& factors = self.get();
        self.session().run([&] { factors.solve(b, output); });
      });
}
const Binding solve_binding(bind_solve);

}  // namespace
}  // namespace outcore::python
