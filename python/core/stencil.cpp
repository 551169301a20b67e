/// `outcore.stencil`.

#include "cli/commands/stencil.h"

#include "binding.h"

namespace outcore::python {
namespace {

void read_stencil(const Keywords& keywords, cli::StencilCommand& job) {
  keywords.read<TextInput>("program", job.program);
  keywords.read_count("steps", job.own.steps, 0);
  keywords.read_pairs<std::string>("set", job.own.settings);
  keywords.read_pairs<Input>("inputs", job.own.inputs);
  keywords.read_pairs<Output>("out", job.own.outputs);
  keywords.read_count("every", job.own.every, 1);
  keywords.read_count("first_step", job.own.first_step, 0);
  keywords.read_count("depth", job.own.depth, 1);
}

py::dict call_stencil(Session& session, const Keywords& keywords) {
  cli::StencilCommand job;
  read_stencil(keywords, job);
  return run_job(session, job, keywords);
}

std::vector<std::string> list_fields(Session& session, const Keywords& keywords) {
  cli::StencilCommand job;
  read_stencil(keywords, job);
  Runtime runtime = session.runtime_for_headers();
  std::vector<std::string> fields;
  session.run([&] { fields = outline_stencil(runtime, *job.program, job.own).fields; });
  return fields;
}

void bind_stencil(py::module_& module) {
  module.def("stencil", call_stencil);
  module.def("list_fields", list_fields);
}
const Binding stencil_binding(bind_stencil);

}  // namespace
}  // namespace outcore::python
