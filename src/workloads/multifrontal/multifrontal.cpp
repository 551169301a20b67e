#include "workloads/multifrontal/multifrontal.h"

#include "runtime/files.h"
#include "runtime/processors.h"
#include "runtime/runtime_state.h"
#include "support/duration.h"
#include "support/scalars.h"
#include "workloads/dense/kernels.h"

namespace outcore {

/// The outline alone, since the blocks belong to one runtime.
struct SparseAnalysis {
  std::shared_ptr<const multifrontal::Outline> outline;
};

namespace multifrontal {

void describe_factors(const FactorBlocks& blocks, SolveResult& result) {
  const Outline& outline = blocks.outline();
  if (!result.sparse_factors) result.sparse_factors.emplace();
  SparseFactorReport& report = *result.sparse_factors;
  report.factorization = blocks.form() == Form::cholesky ? Method::cholesky
                         : blocks.form() == Form::lu     ? Method::lu
                                                         : Method::ldlt;
  report.ordering = outline.ordering;
  report.entries = outline.factor_entries;
  blocks.for_each_place([&](const FactorPlace& place) { report.bytes += blocks.bytes_at(place); });
  for (const Unit& unit : outline.units) {
    report.flops += unit.flops;
    report.fronts += unit.fronts;
    report.largest_front = std::max<Index>(report.largest_front, unit.largest);
  }
  const Index columns = result.run.size.cols;
  result.run.sparse = SparseReport{
      static_cast<std::uint64_t>(outline.nonzeros),
      static_cast<std::uint64_t>(8 * outline.order +
                                 (4 + outline.element_bytes()) * outline.nonzeros),
      static_cast<std::uint64_t>(3 * outline.order * columns * outline.element_bytes())};
}

Job::Job(Runtime& runtime, const Input& a, const SolveOptions& options)
    : runtime_(runtime),
      a_(a),
      options_(options),
      inputs_(workload::open_system(runtime, a, options)) {
  workload::require_range("--tile", options.run.tile, 1, 31);
  if (options.mixed_precision) {
    throw Error(ErrorKind::bad_input,
                "--precision mixed needs dense factors; give --method cholesky, lu or ldlt");
  }
  // A checkpoint holds the work of one kind of processor, and the analysis is its first.
  if (has_checkpoints(runtime)) runtime.gpus();
  if (inputs_.a.size().rows == 0)
    throw Error(ErrorKind::bad_input, a.name() + ": it has no rows; leave --method out");
  if (!is_description(inputs_.a)) return;
  throw Error(ErrorKind::bad_input,
              a.name() + ": it only describes a matrix, and sparse factors depend on its entries");
}

template <class Step>
decltype(auto) Job::analyse(const Step& step) {
  if (!analyser_) {
    analysing_ = runtime_that_runs(runtime_);
    analyser_.emplace(*analysing_, a_, is_complex(inputs_.a.scalar()), options_.run.tile);
    likely_memory_ = analyser_->likely_needs().least_memory;
  }
  const KeepProcessors keep(*analysing_);
  try {
    return step(*analyser_);
  } catch (const BudgetError& error) {
    require_budget(*analysing_, {.least_memory = std::max(likely_memory_, error.least_memory())},
                   ", by an estimate from before the ordering");
    throw;
  }
}

bool Job::may_fit(bool is_wary) {
  return analyse([&](Analyser& analyser) {
    return analyser.least_needs().fits && (!is_wary || analyser.likely_needs().fits);
  });
}

const Survey& Job::survey() {
  return analyse([](Analyser& analyser) -> const Survey& { return analyser.survey(); });
}

double Job::expected_flops() {
  survey();
  const Stopwatch watch;
  const double flops = analyse([](Analyser& analyser) { return analyser.expected_flops(); });
  analysis_seconds_ += watch.seconds();
  return flops;
}

bool Job::has_scratch() {
  const double bytes = analyse([](Analyser& analyser) { return analyser.expected_bytes(); });
  try {
    require_room(runtime_, bytes);
  } catch (const Error&) {
    return false;
  }
  return true;
}

const Analysis& Job::analysis() {
  if (analysis_) return *analysis_;
  if (options_.run.dry_run && options_.analysis)
    return analysis_.emplace(Analysis::declare(runtime_, options_.analysis->outline));
  expected_flops();
  const Stopwatch watch;
  const Analysis analysis =
      analyse([&](Analyser& analyser) { return analyser.finish(!options_.run.dry_run); });
  analysis_seconds_ += watch.seconds();
  read_seconds_ = analyser_->read_seconds();
  least_to_analyse_ = analyser_->least_memory();
  analyser_.reset();
  analysing_.reset();
  return analysis_.emplace(options_.run.dry_run ? Analysis::declare(runtime_, analysis.outline)
                                                : analysis);
}

Factored Job::factor(const Analysis& analysis, Form form, bool is_dry, Runtime& runtime) const {
  Factored factored{analysis, {runtime, analysis.outline, form}, {}};
  factored.result =
      factor_and_solve(runtime, analysis, factored.blocks,
                       {a_.name(), inputs_.b, options_.output, inputs_.scalar, is_dry});
  describe_factors(factored.blocks, factored.result);
  return factored;
}

Factored Job::run() {
  const Analysis& analysis = this->analysis();
  const Form form = analysis.outline->form;
  const bool is_dry = options_.run.dry_run;
  const Stopwatch watch;
  std::optional<Factored> factored;
  const auto predict = [&](Runtime& trial) {
    Job job(trial, a_, options_);
    return job.factor(Analysis::declare(trial, analysis.outline), form, true, trial).result.run;
  };
  run_where_faster(runtime_, {predict, [&] {
                                try {
                                  factored = factor(analysis, form, is_dry, runtime_);
                                  return;
                                } catch (const dense::Breakdown&) {
                                  // The matrix is Hermitian, but not positive definite.
                                }
                                factored = factor(analysis, Form::hermitian, is_dry, runtime_);
                              }});
  factored->analysis.entries.reset();
  SolveResult& result = factored->result;
  result.run.least_memory = std::max(result.run.least_memory, least_to_analyse_);
  result.run.sparse->read_seconds = read_seconds_;
  result.run.sparse->compute_seconds = is_dry ? 0 : watch.seconds();
  result.run.planned.predicted_setup_seconds += read_seconds_ + analysis_seconds_;
  result.sparse_factors->analysis_seconds = analysis_seconds_;
  result.sparse_factors->analysis =
      std::make_shared<SparseAnalysis>(SparseAnalysis{analysis.outline});
  return std::move(*factored);
}

}  // namespace multifrontal
}  // namespace outcore
