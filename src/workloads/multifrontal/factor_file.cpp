#include "workloads/multifrontal/factor_file.h"

#include <fmt/core.h>

#include "support/scalars.h"
#include "support/totals.h"
#include "workloads/multifrontal/file_checks.h"
#include "workloads/multifrontal/multifrontal.h"

namespace outcore::multifrontal {
namespace {

constexpr std::array form_names{"cholesky", "hermitian", "symmetric", "lu"};

/// Calls `visit(section, number, block, bytes)` for each block that lies in memory during a solve.
template <class Visit>
void for_each_table(const Analysis& analysis, const FactorBlocks& factors, const Visit& visit) {
  const Outline& outline = *analysis.outline;
  const StoredMatrix& a = analysis.matrix;
  const auto visit_list = [&]<class T>(const char* section, Index number, Block<T> block,
                                       Index count) {
    visit(section, number, untyped(block), static_cast<std::uint64_t>(count) * sizeof(T));
  };
  visit_list("row_starts", 0, a.starts.block(), outline.order + 1);
  visit_list("columns", 0, a.columns.block(), outline.nonzeros);
  visit_list("values", 0, a.values<double>(), outline.nonzeros * outline.element_bytes() / 8);
  visit_list("scales", 0, a.scales.block(), outline.order);
  visit_list("positions", 0, a.positions.block(), outline.order);
  for (Index n = 0; n < std::ssize(outline.units); ++n)
    visit_list("structures", n, analysis.structures[n], analysis.structures[n].extent.rows);
  for (Index n = 0; n < outline.pieces(); ++n)
    visit_list("pivots", n, factors.pivots(n), factors.pivots(n).extent.rows);
}

FactorDirectory list_sections(const Analysis& analysis, const FactorBlocks& factors) {
  const Outline& outline = *analysis.outline;
  FactorDirectory directory;
  directory.sections["units"] = {outline.units.size() * sizeof(Unit)};
  directory.sections["stretches"] = {outline.stretches.size() * sizeof(Stretch)};
  for_each_table(analysis, factors, [&](const char* section, Index, auto, std::uint64_t bytes) {
    directory.sections[section].push_back(bytes);
  });
  std::vector<std::uint64_t>& lengths = directory.sections["factors"];
  factors.for_each_place(
      [&](const FactorPlace& place) { lengths.push_back(factors.bytes_at(place)); });
  return directory;
}

FactorDirectory describe(const Factored& factored) {
  const Outline& outline = *factored.analysis.outline;
  FactorDirectory directory = list_sections(factored.analysis, factored.blocks);
  workload::note_result(directory, "sparse", factored.result);
  const auto note = [&](const char* fact, const auto& value) {
    directory.facts[fact] = fmt::format("{}", value);
  };
  note("sparse_layout", 1);
  note("factor_type", outline.is_complex ? "complex128" : "float64");
  note("form", form_names.at(static_cast<std::size_t>(factored.blocks.form())));
  note("nonzeros", outline.nonzeros);
  note("tile", outline.tile);
  note("segment_shift", outline.segment_shift);
  note("ordering", outline.ordering);
  note("entries", outline.factor_entries);
  note("norm", outline.norm);
  note("perturbed_pivots", factored.result.sparse_factors->perturbed_pivots);
  return directory;
}

void record_writing(Graph& graph, const Factored& factored, const FactorOutput& output) {
  const Outline& outline = *factored.analysis.outline;
  graph.phase("saving");
  graph.keep_order();
  graph.reserve(outline.heap_bytes() + output.memory_bytes());
  output.save(graph, "units", 0, {}, [&](auto, PageWriter& writer) {
    writer.append(std::as_bytes(std::span(outline.units)));
  });
  output.save(graph, "stretches", 0, {}, [&](auto, PageWriter& writer) {
    writer.append(std::as_bytes(std::span(outline.stretches)));
  });
  for_each_table(factored.analysis, factored.blocks,
                 [&](const char* section, Index number, Block<std::byte> block, std::uint64_t) {
                   output.save(graph, section, number, block);
                 });
  factored.blocks.for_each_place([&](const FactorPlace& place) {
    output.save(graph, "factors", factored.blocks.number_of(place), factored.blocks.at(place));
  });
}

template <class Record>
std::vector<Record> read_records(Runtime& runtime, const FactorFile& file, const char* section) {
  const std::vector<std::uint64_t>& lengths = file.lengths(section);
  if (lengths.size() != 1 || lengths[0] == 0 || lengths[0] % sizeof(Record) != 0)
    file.refuse(fmt::format("its section {} has a wrong length", section));
  // A small list is read in any case, so that a refusal can name the budget of the whole solve.
  if (lengths[0] > 256 * kib) {
    require_budget(runtime, needs_of(runtime, [&](Graph& graph) {
                     graph.reserve(file.memory_bytes() + 8 * lengths[0]);
                   }));
  }
  std::vector<Record> records(lengths[0] / sizeof(Record));
  file.read(section, 0, 0, std::as_writable_bytes(std::span(records)));
  return records;
}

std::shared_ptr<const Outline> read_outline(Runtime& runtime, const FactorFile& file) {
  Outline outline{.order = file.integer("order", 1, INT32_MAX),
                  .nonzeros = file.integer("nonzeros", 1, INT32_MAX),
                  .is_complex = file.choice("factor_type", {"float64", "complex128"}) == 1,
                  .form = static_cast<Form>(file.choice(
                      "form", {form_names[0], form_names[1], form_names[2], form_names[3]})),
                  .tile = file.integer("tile", 1, largest_tile),
                  .segment_shift = static_cast<int>(file.integer("segment_shift", 0, 30)),
                  .units = read_records<Unit>(runtime, file, "units"),
                  .stretches = read_records<Stretch>(runtime, file, "stretches"),
                  .ordering = file.text("ordering"),
                  .factor_entries = file.integer("entries", 1, INT64_MAX),
                  .norm = file.real("norm")};
  if (!is_sound(outline)) file.refuse("its units do not fit together");
  return std::make_shared<const Outline>(std::move(outline));
}

/// Real factors serve a complex B too.
Scalar scalar_for(Scalar stored, const std::optional<MatrixFile>& b) {
  return scalar_of(precision_of(stored), is_complex(stored) || (b && is_complex(b->scalar())));
}

}  // namespace

workload::KeptFactors keep_factors(Runtime& runtime, const Input& a, const SolveOptions& options) {
  const auto factored = std::make_shared<const Factored>(Job(runtime, a, options).run());
  return {factored->result,
          [factored, name = a.name()](Runtime& on, const MatrixFile& b, const Output& output) {
            solve_again(on, factored->analysis, factored->blocks,
                        {name, b, output, scalar_for(factored->result.run.scalar, b)});
          }};
}

SolveResult factor_to_file(Runtime& runtime, const Input& a, const SolveOptions& options,
                           const FactorOutput& output) {
  Job job(runtime, a, options);
  if (!options.run.dry_run) {
    const Analysis& analysis = job.analysis();
    output.describe(list_sections(analysis, {runtime, analysis.outline, analysis.outline->form}));
    output.require_space(output.file_bytes());
  }
  Factored factored = job.run();
  output.describe(describe(factored));
  if (!options.run.dry_run) output.open();
  Graph graph(runtime);
  record_writing(graph, factored, output);
  SolveResult& result = factored.result;
  result.run.least_memory = std::max(result.run.least_memory, needs_of(graph).least_memory);
  Plan plan = graph.plan();
  add_plan_to(result.run.planned, plan.statistics());
  result.factor_file_bytes = output.file_bytes();
  if (options.run.dry_run) return result;
  plan.run();
  output.publish();
  return result;
}

SolveResult describe_file(const FactorFile& file) {
  file.choice("sparse_layout", {"1"});
  return workload::result_in(file);
}

SolveResult solve_with_file(Runtime& runtime, const workload::StoredSystem& system) {
  const std::shared_ptr<const FactorFile>& file = system.file;
  const SolveResult stored = describe_file(*file);
  const Analysis analysis = Analysis::declare(runtime, read_outline(runtime, *file));
  FactorBlocks factors(runtime, analysis.outline, analysis.outline->form);
  for (const auto& [section, lengths] : list_sections(analysis, factors).sections) {
    if (file->lengths(section) != lengths)
      file->refuse(fmt::format("its section {} has a wrong length", section));
  }
  if (analysis.outline->is_complex && !is_complex(stored.run.scalar))
    file->refuse("its factors are complex, and its solutions real");
  factors.other_bytes = file->memory_bytes();
  factors.load = [&](Graph& graph, const FactorPlace& place) {
    load_factor_bytes(graph, file, "factors", factors.number_of(place), 0, factors.bytes_at(place),
                      factors.at(place));
  };
  const auto load_tables = [&](Graph& graph) {
    for_each_table(
        analysis, factors,
        [&](const char* section, Index number, Block<std::byte> block, std::uint64_t bytes) {
          load_factor_bytes(graph, file, section, number, 0, bytes, block);
        });
    record_checks(graph, analysis, factors, *file);
  };
  SolveResult result = solve_again(runtime, analysis, factors,
                                   {file->name(), system.b, system.output,
                                    scalar_for(stored.run.scalar, system.b), system.run.dry_run},
                                   load_tables);
  describe_factors(factors, result);
  result.sparse_factors->perturbed_pivots = file->integer("perturbed_pivots", 0, INT32_MAX);
  result.log_abs_det = stored.log_abs_det;
  result.det_sign = stored.det_sign;
  result.rcond = stored.rcond;
  result.factor_file_bytes = stored.factor_file_bytes;
  return result;
}

}  // namespace outcore::multifrontal
