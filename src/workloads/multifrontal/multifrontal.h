/// Sparse factors: Cholesky, LDLᵀ and LU, in double precision.
#pragma once

#include "workloads/common/inputs.h"
#include "workloads/multifrontal/failures.h"
#include "workloads/multifrontal/numeric/solution.h"

namespace outcore::multifrontal {

/// A matrix in its factors.
struct Factored {
  Analysis analysis;
  FactorBlocks blocks;
  SolveResult result;
};

/// One solve. Its early stages can be looked at, before the caller decides on the rest.
class Job {
 public:
  /// It reads only headers.
  Job(Runtime& runtime, const Input& a, const SolveOptions& options);

  /// False if the header shows that the budget is too small, or with `is_wary` that it may be.
  bool may_fit(bool is_wary);
  const Survey& survey();
  /// The operations that the rest will take, with the analysis counted as some of them.
  double expected_flops();
  /// False if the factors are sure to be too large for the scratch folder.
  bool has_scratch();
  const Analysis& analysis();
  Factored run();

 private:
  /// Takes a step of the analysis. If the budget is too small for that step, the error names one
  /// that is likely to do for all.
  template <class Step>
  decltype(auto) analyse(const Step& step);
  Factored factor(const Analysis& analysis, Form form, bool is_dry, Runtime& runtime) const;

  Runtime& runtime_;
  const Input& a_;
  const SolveOptions& options_;
  workload::SystemInputs inputs_;
  /// Where the analysis runs: `runtime_`, unless that can only plan.
  std::optional<Runtime> analysing_;
  std::optional<Analyser> analyser_;
  std::optional<Analysis> analysis_;
  std::uint64_t likely_memory_ = 0;
  std::uint64_t least_to_analyse_ = 0;
  double read_seconds_ = 0;
  double analysis_seconds_ = 0;
};

/// Fills what a result says of the sizes of the factors.
void describe_factors(const FactorBlocks& blocks, SolveResult& result);

}  // namespace outcore::multifrontal
