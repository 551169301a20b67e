/// `outcore.matmul`.

#include "cli/commands/matmul.h"

#include "binding.h"

namespace outcore::python {
namespace {

py::dict call_matmul(Session& session, const Keywords& keywords) {
  cli::MatmulCommand job;
  keywords.read<Input>("a", job.a);
  keywords.read<Input>("b", job.b);
  keywords.read<Output>("out", job.output);
  return run_job(session, job, keywords);
}

void bind_matmul(py::module_& module) { module.def("matmul", call_matmul); }
const Binding matmul_binding(bind_matmul);

}  // namespace
}  // namespace outcore::python
