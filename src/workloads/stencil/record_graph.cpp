#include "workloads/stencil/record_graph.h"

#include <fmt/core.h>

#include <cstring>

#include "outcore/error.h"
#include "workloads/stencil/kernels/emit.h"
#include "workloads/stencil/tally.h"

namespace outcore::stencil {
namespace {

std::vector<Index> tiles_with_receivers(const Job& job) {
  const std::vector<Operation>& operations = job.setting.program.operations;
  std::vector<Index> found;
  for (Index n = 0; n < job.tiles.count() && job.setting.program.recorded_points > 0; ++n) {
    const auto receives = [&](const Operation& operation) {
      return operation.kind == Operation::Kind::record &&
             !(operation.region & job.tiles[n]).empty();
    };
    if (std::any_of(operations.begin(), operations.end(), receives)) found.push_back(n);
  }
  return found;
}

Index bytes_of_row(const Program& program) {
  return program.recorded_points * program.element_bytes();
}

Index bytes_of_tallies(const Job& job) {
  return tally_index(job.setting.program, job.setting.shape.depth, 0) * Index{sizeof(Tally)};
}

/// The totals after a step of a pass, by their numbers.
std::vector<double> totals_of(const Program& program, const Tally* tallies, Index row) {
  std::vector<double> totals(static_cast<std::size_t>(program.totals));
  for (const Operation& total : program.operations) {
    if (!total.is_total()) continue;
    const Tally& tally = tallies[tally_index(program, row, total.column)];
    totals[total.column] = total.kind == Operation::Kind::sum ? tally.sum() : tally.max();
  }
  return totals;
}

double value_of(const Program& program, const Operation& formula, std::span<const double> totals,
                Index step) {
  std::vector<double> values;
  formula.code.evaluate(program.precision, values, [&](const Node& node) {
    if (node.op == Op::step) return static_cast<double>(step);
    // A comparison would hide it.
    if (!std::isfinite(totals[node.which])) {
      throw_not_finite(program,
                       formula.name.empty() ? "a sum, min or max that stop reads"
                                            : fmt::format("\"{}\"", formula.name),
                       step);
    }
    return totals[node.which];
  });
  return values[formula.values[0]];
}

/// Writes the formulas' columns of `rows`, up to the step that the run stops after.
Verdict evaluate_pass(const Setting& setting, const Tally* tallies, std::byte* rows,
                      Index first_step, Index steps) {
  const Program& program = setting.program;
  Verdict verdict{.blows_up = tallies[0].is_bad != 0};
  for (Index& row = verdict.steps; row < steps && !verdict.stops; ++row) {
    const std::vector<double> totals = totals_of(program, tallies, row);
    for (const Operation& formula : program.operations) {
      if (!formula.is_from_totals()) continue;
      const double value = value_of(program, formula, totals, first_step + row);
      if (formula.kind == Operation::Kind::stop) {
        verdict.stops = verdict.stops || value != 0;
        continue;
      }
      with_real(program, [&]<class T>(T) {
        // Adding 0 makes the zero of a minimum positive.
        reinterpret_cast<T*>(rows)[record_index(formula, setting.shape.depth, row, 0)] =
            static_cast<T>(value + 0);
      });
    }
  }
  return verdict;
}

}  // namespace

RecordGraph::RecordGraph(Runtime& runtime, const Job& job, const Index& shift)
    : runtime_(runtime),
      job_(job),
      program_(job.setting.program),
      shift_(shift),
      has_formulas_(std::ranges::any_of(program_.operations, &Operation::is_from_totals)),
      merged_rows_(equal_blocks(runtime, 1, 2, job.setting.shape.depth * bytes_of_row(program_))),
      receiving_(tiles_with_receivers(job)),
      rows_(equal_blocks(runtime, 1, std::ssize(receiving_),
                         job.setting.shape.depth * bytes_of_row(program_))),
      tallies_(equal_blocks(runtime, 1, has_formulas_ ? job.tiles.count() + 2 : 0,
                            bytes_of_tallies(job))),
      verdicts_(runtime.matrix<Verdict>({1, has_formulas_ ? 1 : 0}, {1, 1})),
      rows_in_a_page_(std::max(job.setting.shape.depth,
                               (Index{1} << 20) / std::max<Index>(bytes_of_row(program_), 64))) {}

Blocks RecordGraph::rows_of(Index tile) const {
  const auto found = std::lower_bound(receiving_.begin(), receiving_.end(), tile);
  if (found == receiving_.end() || *found != tile) return {};
  return {rows_(0, found - receiving_.begin())};
}

Blocks RecordGraph::tallies_of(Index tile) const {
  return has_formulas_ ? Blocks{tallies_(0, tile)} : Blocks{};
}

void RecordGraph::merge(Graph& graph, Index tile, Index pass) const {
  for (const Block<std::byte>& rows : rows_of(tile)) {
    // Each point is in one tile, and has a zero in all the others.
    const bool is_first = tile == receiving_.front();
    const Block<std::byte> merged = merged_rows_(0, pass % 2);
    graph.task("merge", is_first ? write(merged) : update(merged), read(rows))
        .cpu([is_first](View<std::byte> all, View<const std::byte> part) {
          for (Index n = 0; n < all.cols; ++n)
            all.data[n] = is_first ? part.data[n] : all.data[n] | part.data[n];
        });
  }
  for (const Block<std::byte>& tallies : tallies_of(tile)) {
    const Block<std::byte> merged = tallies_(0, job_.tiles.count() + pass % 2);
    graph.task("tally", tile == 0 ? write(merged) : update(merged), read(tallies))
        .cpu([tile](View<std::byte> all, View<const std::byte> part) {
          if (tile == 0) std::fill_n(all.data, all.cols, std::byte{});
          for (Index n = 0; n < all.cols / Index{sizeof(Tally)}; ++n)
            reinterpret_cast<Tally*>(all.data)[n].include(
                reinterpret_cast<const Tally*>(part.data)[n]);
        });
  }
}

void RecordGraph::finish_pass(Graph& graph, const Leg& leg, Index done, Index pass) {
  const Index steps = job_.pass_after(done).steps;
  // A pass that is taken again has left its rows in the pages already.
  if (steps == 0 || (job_.may_stop() && !leg.is_trial)) return;
  if (has_formulas_) evaluate(graph, done, pass);
  if (leg.is_trial) graph.fetch(verdicts_(0, 0), &verdict_);
  if (program_.recorded_points == 0) return;
  leg.is_trial ? keep(graph, done, pass)
               : save(graph, leg, merged_rows_(0, pass % 2), job_.setting.shape.depth, done, steps);
}

void RecordGraph::finish_leg(Graph& graph, const Leg& leg, bool is_last) const {
  for (const Page& page : is_last ? std::span(pages_) : std::span<const Page>()) {
    save(graph, leg, page.values(0, 0), rows_in_a_page_, page.first,
         std::min(page.rows, leg.end - page.first));
    graph.discard(page.values);
  }
  for (const auto* matrix : {&merged_rows_, &rows_, &tallies_}) graph.discard(*matrix);
  graph.discard(verdicts_);
}

void RecordGraph::evaluate(Graph& graph, Index done, Index pass) const {
  Blocks merged;
  if (program_.recorded_points > 0) merged.push_back(merged_rows_(0, pass % 2));
  graph
      .task("totals", write(verdicts_(0, 0)), receiving_.empty() ? write(merged) : update(merged),
            read(tallies_(0, job_.tiles.count() + pass % 2)))
      .cpu([this, done, steps = job_.pass_after(done).steps](
               View<Verdict> verdict, Views<std::byte> rows, View<const std::byte> tallies) {
        verdict(0, 0) = evaluate_pass(job_.setting, reinterpret_cast<const Tally*>(tallies.data),
                                      rows.size() > 0 ? rows[0].data : nullptr,
                                      job_.course.first_step + done + shift_, steps);
      });
}

void RecordGraph::keep(Graph& graph, Index done, Index pass) {
  const Index steps = job_.pass_after(done).steps;
  if (pages_.empty() || pages_.back().rows + steps > rows_in_a_page_)
    pages_.push_back(
        {done, 0, equal_blocks(runtime_, 1, 1, rows_in_a_page_ * bytes_of_row(program_))});
  Page& page = pages_.back();
  graph
      .task("keep", update(page.values(0, 0)), read(merged_rows_(0, pass % 2)),
            read(verdicts_(0, 0)))
      .cpu([this, done, row = page.rows](View<std::byte> to, View<const std::byte> from,
                                         View<const Verdict> verdict) {
        const Index bytes = program_.element_bytes();
        for (const Operation& record : program_.operations) {
          if (!record.has_column()) continue;
          const Index count = record.positions.count();
          const std::byte* values =
              from.data + record_index(record, job_.setting.shape.depth, 0, 0) * bytes;
          require_finite(program_, record, values, job_.course.first_step + done,
                         verdict(0, 0).steps, count);
          std::copy_n(values, verdict(0, 0).steps * count * bytes,
                      to.data + record_index(record, rows_in_a_page_, row, 0) * bytes);
        }
      });
  page.rows += steps;
}

void RecordGraph::save(Graph& graph, const Leg& leg, Block<std::byte> block, Index capacity,
                       Index first, Index rows) const {
  for (const RecordOutput& output : leg.records) {
    const Operation& record = program_.operations[output.operation];
    if (!record.has_column()) continue;
    const auto part = [this, &record, first, rows] {
      ArrayPart all{std::vector<Index>(record.positions.shape.size() + 1), record.positions.shape};
      all.begin[0] = first + shift_;
      all.size.insert(all.size.begin(), rows);
      return all;
    };
    graph.task("save", read(block), update(output.file.blocks(part())))
        .into(output.file)
        .io(
            [this, &output, &record, part, capacity](View<const std::byte> all,
                                                     Views<std::byte> to) {
              const std::byte* values =
                  all.data + record_index(record, capacity, 0, 0) * program_.element_bytes();
              require_finite(program_, record, values, job_.course.first_step + part().begin[0],
                             part().size[0], record.positions.count());
              output.file.write(part(), values, to);
            },
            0, output.file.cost(part()).bytes, 2);
  }
}

}  // namespace outcore::stencil
