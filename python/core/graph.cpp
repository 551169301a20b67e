/// The functions of `outcore.graph`.

#include "cli/commands/graph.h"

#include "binding.h"

namespace outcore::python {
namespace {

py::dict call_algorithm(Session& session, const Keywords& keywords) {
  using Algorithm = cli::GraphCommand::Algorithm;
  cli::GraphCommand job;
  GraphOptions& options = job.own;
  keywords.read_text("algorithm", job.algorithm,
                     cli::one_of<Algorithm>(cli::GraphCommand::algorithms));
  keywords.read<std::vector<Input>>("graph", job.inputs);
  options.undirected = keywords.is_set("undirected");
  options.input.directed = keywords.is_set("directed");
  options.input.unweighted = keywords.is_set("unweighted");
  keywords.read_text("format", options.input.format,
                     cli::one_of<GraphFormat>(cli::graph_format_names));
  keywords.read<std::vector<std::string>>("columns", options.input.columns);
  keywords.read<Output>("out", options.output);
  keywords.read<Output>("vertices", options.vertices);
  options.returns_names = keywords.is_set("returns_names");
  keywords.read<std::string>("source", options.source);
  keywords.read_count("top", options.top, 0);
  keywords.read_real("damping", options.damping);
  keywords.read_real("tol", options.tolerance);
  keywords.read_count("max_iterations", options.max_iterations, 1);
  options.keep_unconverged = keywords.is_set("keep_unconverged");
  keywords.read_count<int>("distance", options.distance, 1, 2);
  keywords.read_text("partial", options.partial, cli::one_of<MatrixSide>(cli::GraphCommand::sides));
  keywords.read_pairs<double>("restarts", options.restarts);
  keywords.read<Input>("personalization", options.personalization);
  keywords.read_text("method", job.method, cli::one_of<ApspMethod>(cli::GraphCommand::methods));
  options.zero_edges = keywords.is_set("zero_edges");
  options.no_zero_edges = keywords.is_set("no_zero_edges");
  return run_job(session, job, keywords);
}

void bind_graph(py::module_& module) { module.def("graph", call_algorithm); }
const Binding graph_binding(bind_graph);

}  // namespace
}  // namespace outcore::python
