#include "workloads/common/kept_factors.h"

#include <fmt/core.h>

#include <array>
#include <limits>

namespace outcore::workload {

void note_result(FactorDirectory& directory, std::string_view kind, const SolveResult& result) {
  constexpr std::array methods{"", "cholesky", "lu", "ldlt", "sparse"};
  const auto note = [&](const char* fact, const auto& value) {
    directory.facts[fact] = fmt::format("{}", value);
  };
  note("kind", kind);
  note("method", methods.at(static_cast<std::size_t>(result.method)));
  note("order", result.run.size.rows);
  note("type", name_of(result.run.scalar));
  note("log_abs_det", result.log_abs_det);
  note("det_sign_real", result.det_sign.real());
  note("det_sign_imag", result.det_sign.imag());
  note("rcond", result.rcond);
  note("backward_error", result.backward_error);
}

SolveResult result_in(const FactorFile& file) {
  SolveResult result;
  result.method =
      static_cast<Method>(1 + file.choice("method", {"cholesky", "lu", "ldlt", "sparse"}));
  result.run.scalar = scalar_in(file, "type");
  result.run.size = {file.integer("order", 0, std::numeric_limits<int>::max()), 1};
  result.log_abs_det = file.real("log_abs_det");
  result.det_sign = {file.real("det_sign_real"), file.real("det_sign_imag")};
  result.rcond = file.real("rcond");
  result.backward_error = file.real("backward_error");
  result.factor_file_bytes = file.file_bytes();
  return result;
}

Scalar scalar_in(const FactorFile& file, std::string_view fact) {
  return static_cast<Scalar>(file.choice(fact, {"float32", "float64", "complex64", "complex128"}));
}

}  // namespace outcore::workload
