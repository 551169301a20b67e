/// `outcore.operator`.

#include "outcore/operator.h"

#include "binding.h"
#include "support/scalars.h"

namespace outcore::python {
namespace {

struct Holding : job::Job {
  RunReport run(Runtime& runtime, const RunOptions& options) override {
    return held.emplace(runtime, *a, options).report();
  }
  RunReport predict(Runtime& /*runtime*/, const RunOptions& /*options*/) const override {
    return held->report();
  }

  std::optional<Input> a;
  std::optional<Operator> held;
};

py::dict call_operator(const std::shared_ptr<Session>& session, const Keywords& keywords) {
  Holding job;
  keywords.read<Input>("a", job.a);
  py::dict report = run_job(
      *session, job, [] { return std::vector<cli::Option>(); }, keywords);
  const RunReport& about = job.held->report();
  report["shape"] = py::make_tuple(about.size.rows, about.size.cols);
  report["scalar"] = static_cast<int>(about.scalar);
  report["operator"] = py::cast(std::make_unique<Held<Operator>>(session, std::move(*job.held)));
  return report;
}

/// The package gives matrices of the operator's type, in C order.
void apply_operator(const Held<Operator>& self, bool adjoint, const py::buffer& x,
                    const py::buffer& y) {
  Operator& matrix = self.get();
  const py::buffer_info from = x.request();
  const py::buffer_info to = y.request(true);
  const RunReport& about = matrix.report();
  const double bytes = about.sparse ? static_cast<double>(about.sparse->matrix_bytes)
                                    : bytes_of(about.size, about.scalar);
  constexpr double bytes_in_milliseconds = 0x1p27;
  const bool is_brief = bytes * static_cast<double>(from.shape[1]) < bytes_in_milliseconds;
  const auto work = [&]<class T>(T) {
    const View<const T> in{static_cast<const T*>(from.ptr), from.shape[0], from.shape[1],
                           from.shape[1]};
    const View<T> out{static_cast<T*>(to.ptr), to.shape[0], to.shape[1], to.shape[1]};
    adjoint ? matrix.multiply_adjoint(in, out) : matrix.multiply(in, out);
  };
  self.session().run([&] { with_scalar(about.scalar, work); },
                     is_brief ? Session::Length::brief : Session::Length::any);
}

void bind_operator(py::module_& module) {
  module.def("operator", call_operator);
  py::class_<Held<Operator>>(module, "Operator").def("apply", apply_operator);
}
const Binding operator_binding(bind_operator);

}  // namespace
}  // namespace outcore::python
