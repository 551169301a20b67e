#include "workloads/stencil/job_graph.h"

#include <fmt/core.h>

#include <cstring>

#include "runtime/runtime_state.h"
#include "runtime/tasks.h"

namespace outcore::stencil {
namespace {

/// Of so many values for each step of a pass.
Index bytes_for_pass(const Job& job, Index values) {
  return values * job.setting.shape.depth * job.setting.program.element_bytes();
}

void reverse_rows(std::byte* first, Index rows, Index bytes) {
  for (Index n = 0; n < rows / 2; ++n)
    std::swap_ranges(first + n * bytes, first + (n + 1) * bytes, first + (rows - 1 - n) * bytes);
}

Index bytes_of_points(const Program& program) {
  return count_points(program) * static_cast<Index>(sizeof(Point));
}

}  // namespace

JobGraph::JobGraph(Runtime& runtime, const Job& job)
    : runtime_(runtime),
      job_(job),
      program_(job.setting.program),
      costs_(program_, job.on_gpus, job.setting.shape.depth),
      takes_turns_(!has_checkpoints(runtime)),
      points_(equal_blocks(runtime, 1, 1, job.on_gpus ? bytes_of_points(program_) : 0)),
      series_(equal_blocks(runtime, 1, 2, bytes_for_pass(job, program_.series_width))),
      records_(runtime, job, shift_),
      partial_(runtime.matrix<Extremes>({job.tiles.count() + 1, std::ssize(program_.variables)},
                                        {1, std::ssize(program_.variables)})),
      extremes_(program_.variables.size()) {
  make_workspaces();
  for (std::size_t n = 0; n < program_.variables.size(); ++n) {
    const Variable& variable = program_.variables[n];
    std::vector<Store>& copies = stores_.emplace_back();
    while (!variable.frames && copies.size() < (variable.changes ? 2 : 1)) {
      const bool as_array = copies.empty() && variable.file && !is_plain(*variable.file);
      copies.emplace_back(runtime, program_, variable, job.setting.partitions[n], as_array);
    }
  }
}

void JobGraph::make_workspaces() {
  const Shape& shape = job_.setting.shape;
  const Index tiles = job_.tiles.count();
  const Index passes =
      std::clamp<Index>(ceil_div(job_.course.steps, shape.depth), 1, shape.passes_at_once);
  const Index count = takes_turns_ ? job_.ranks * std::min<Index>(shape.abreast, tiles)
                                   : (job_.may_stop() ? 1 : passes) * tiles;
  workspaces_.clear();
  for (Index n = 0; n < (takes_turns_ ? count : 1); ++n) {
    workspaces_.push_back(
        equal_blocks(runtime_, 1, takes_turns_ ? 1 : count, job_.stepper->workspace_bytes()));
  }
  reels_.emplace(runtime_, job_, count, shift_);
}

void JobGraph::take_back() {
  --passes_;
  make_workspaces();
}

void JobGraph::record(Graph& graph, const Leg& leg) {
  const Course& course = job_.course;
  recorded_begin_ = leg.begin;
  shift_ = 0;
  keep_to_one_kind_of_processor(graph);
  graph.reserve(job_.host_bytes());
  graph.reserve_per_worker(256 << 10);
  graph.phase(leg.is_repeated
                  ? "stepping"
                  : fmt::format("steps {} to {} of {}", leg.begin, leg.end, course.steps));
  for (std::size_t n = 0; n < program_.variables.size() && leg.begin == 0; ++n) {
    if (!program_.variables[n].file || program_.variables[n].frames) continue;
    load_variable(graph, job_, n, store(n, 0));
  }
  if (points_.grid().cols > 0) {
    graph.task("points", write(points_(0, 0))).cpu([this](View<std::byte> table) {
      std::memcpy(table.data, job_.setting.points.data(), static_cast<std::size_t>(table.cols));
    });
  }
  if (leg.begin > 0 && leg.begin == leg.end) take_all_results(graph, leg);
  for (Index done = leg.begin; done < leg.end || passes_ + done == 0; ++passes_) {
    record_pass(graph, leg, done);
    done += job_.pass_after(done).steps;
  }

  for (const FieldOutput& output : leg.fields) output.finish(graph);
  records_.finish_leg(graph, leg, is_last(leg));
  if (is_last(leg)) {
    for (const RecordOutput& output : leg.records) output.file.finish(graph);
    sum_up(graph);
  }
  // The first pass can be taken again from the files.
  const bool keeps_start = leg.is_trial && leg.begin > 0;
  for (std::size_t n = 0; n < stores_.size() && !keeps_start; ++n) {
    for (const Store& copy : stores_[n]) {
      if (is_last(leg) || &copy != &store(n, passes_)) copy.discard(graph);
    }
  }
  for (const auto* matrix : {&points_, &series_}) graph.discard(*matrix);
  for (const Matrix<std::byte>& workspace : workspaces_) graph.discard(workspace);
  reels_->discard(graph);
  graph.discard(partial_);
}

bool JobGraph::can_repeat(const Leg& leg) const {
  return std::ranges::none_of(program_.series,
                              [](const Series& each) { return each.file.array() != nullptr; }) &&
         std::ranges::none_of(
             program_.variables,
             [](const Variable& each) { return each.frames && each.file->array() != nullptr; }) &&
         std::ranges::none_of(leg.records,
                              [](const RecordOutput& each) { return each.file.has_blocks(); });
}

void JobGraph::record_pass(Graph& graph, const Leg& leg, Index done) {
  const Blocks tables = load_tables(graph, done);
  const PassKind kind = job_.pass_after(done);
  const Index abreast = job_.setting.shape.abreast;
  for (Index first = 0; first < job_.tiles.count(); first += abreast) {
    std::vector<std::vector<Stretch>> chains;
    std::size_t longest = 0;
    for (Index n = first; n < std::min(job_.tiles.count(), first + abreast); ++n) {
      longest = std::max(
          longest,
          chains.emplace_back(job_.stretches_of(job_.tiles[tile_at(n)], kind, done)).size());
    }
    for (std::size_t link = 0; link < longest; ++link) {
      for (Index n = 0; n < std::ssize(chains); ++n) {
        if (link >= chains[n].size()) continue;
        advance(graph, leg, chains[n][link], first + n, tables);
        const Box result = job_.setting.result_of(chains[n][link]);
        if (done + kind.steps == leg.end && !result.empty())
          take_results(graph, leg, result, tile_at(first + n), passes_ + 1);
      }
    }
    for (Index n = 0; is_in_tile_order() && n < std::ssize(chains); ++n)
      records_.merge(graph, first + n, passes_);
  }
  for (Index n = 0; !is_in_tile_order() && n < job_.tiles.count(); ++n)
    records_.merge(graph, n, passes_);
  records_.finish_pass(graph, leg, done, passes_);
}

void JobGraph::advance(Graph& graph, const Leg& leg, Stretch stretch, Index n,
                       const Blocks& tables) {
  stretch.is_trial = leg.is_trial;
  const Setting& setting = job_.setting;
  const Index tile = tile_at(n);
  const std::optional<double> position = job_.position_of(job_.tiles, tile);
  const Index workspace = workspace_of(n);
  const ReelGraph::Loan reels = reels_->load(graph, stretch, workspace, position);
  const auto carried = [&](const Blocks& blocks) {
    return stretch.is_first ? write(blocks) : update(blocks);
  };
  const auto blocks_of = [&](const Patches& patches, Index passes) {
    Blocks blocks;
    for (const Patches::Entry& entry : patches.entries)
      store(entry.variable, passes).append_blocks(entry.patch, blocks);
    return blocks;
  };
  const Work work = costs_.of(setting, stretch);
  auto task = graph.task(
      "advance", update(takes_turns_ ? workspaces_[workspace](0, 0) : workspaces_[0](0, workspace)),
      carried(records_.rows_of(tile)), write(blocks_of(setting.scattered_by(stretch), passes_ + 1)),
      read(blocks_of(setting.gathered_by(stretch), passes_)), read(tables),
      carried(records_.tallies_of(tile)), write(reels.filmed), read(reels.played));
  task.flops(work.operations, Arithmetic::vector, program_.precision)
      .touches(work.bytes)
      .near(position);
  const auto on_stream = [this, stretch](const Stream& stream, auto... views) {
    Stretch now = stretch;
    now.first_step += shift_;
    job_.stepper->advance(now, {views...}, stream);
  };
  // With no GPU, the second kernel only makes it a task for emulated devices, which run the first.
  if (!job_.on_gpus) task.cpu([on_stream](auto... views) { on_stream({}, views...); });
  task.cuda(on_stream);
  reels_->save(graph, leg, stretch, reels.filmed, position);
}

void JobGraph::load_series(Graph& graph, Index done, Block<std::byte> table) const {
  const auto part_of = [this, done, steps = job_.pass_after(done).steps](const Series& series) {
    ArrayPart part{{series.rows.lowest(done + shift_, steps), 0}, {steps, series.width}};
    part.begin.resize(series.file.shape().size());
    part.size.resize(part.begin.size());
    return part;
  };
  const auto read_rows = [this, part_of](const Series& series, View<std::byte> rows, auto... more) {
    const ArrayPart part = part_of(series);
    std::byte* first = rows.data + bytes_for_pass(job_, series.column);
    series.file.read(part, program_.precision, first, more...);
    if (series.rows.stride < 0)
      reverse_rows(first, part.size[0], series.width * program_.element_bytes());
  };
  std::uint64_t bytes = 0;
  Index workspace = 0;
  for (const Series& series : program_.series) {
    bytes += series.file.cost(part_of(series)).bytes;
    workspace = std::max(workspace, series.file.workspace_bytes());
  }
  graph.task("series", write(table), scratch<std::byte>(workspace))
      .io(
          [this, read_rows](View<std::byte> rows, std::span<std::byte> staging) {
            for (const Series& series : program_.series) {
              if (series.file.array() == nullptr) read_rows(series, rows, staging);
            }
          },
          bytes, 0, program_.series.size());
  for (const Series& series : program_.series) {
    if (series.file.array() == nullptr) continue;
    graph.task("series", update(table), read(series.file.blocks(part_of(series))))
        .cpu([&series, read_rows](View<std::byte> rows, Views<const std::byte> from) {
          read_rows(series, rows, std::span<std::byte>(), from);
        });
  }
}

Blocks JobGraph::load_tables(Graph& graph, Index done) const {
  Blocks tables;
  if (!program_.series.empty())
    load_series(graph, done, tables.emplace_back(series_(0, passes_ % 2)));
  if (points_.grid().cols > 0) tables.push_back(points_(0, 0));
  return tables;
}

void JobGraph::take_all_results(Graph& graph, const Leg& leg) const {
  const Index slice = job_.setting.shape.slice;
  for (Index n = 0; n < job_.tiles.count(); ++n) {
    const Box tile = job_.tiles[n];
    for (Index at = tile.begin[0]; at < tile.end[0]; at += slice)
      take_results(graph, leg, tile & tile.with(0, at, at + slice), n, passes_);
  }
}

void JobGraph::take_results(Graph& graph, const Leg& leg, const Box& box, Index tile,
                            Index passes) const {
  const std::vector<Partition>& partitions = job_.setting.partitions;
  for (const FieldOutput& output : leg.fields) {
    output.save(graph, box, partitions[output.variable()], store(output.variable(), passes));
  }
  for (std::size_t n = 0; n < program_.variables.size() && is_last(leg); ++n) {
    const Variable& field = program_.variables[n];
    if (field.is_input || field.previous_of) continue;
    Blocks blocks;
    store(n, passes).append_blocks(Patch(partitions[n], box), blocks);
    graph.task("extremes", update(partial_(tile, 0)), read(std::move(blocks)))
        .flops(work_for_extremes * static_cast<double>(box.cells() * field.members),
               Arithmetic::vector, program_.precision)
        .cpu([this, n, box](View<Extremes> all, Views<const std::byte> parts) {
          const auto members = static_cast<Index>(program_.variables[n].members);
          Patch(job_.setting.partitions[n], box)
              .for_each_fragment(box, [&](const Fragment& fragment) {
                all.data[n].include(program_, parts[fragment.block].data,
                                    members * fragment.member_stride);
              });
        });
  }
}

void JobGraph::sum_up(Graph& graph) {
  const Block<Extremes> total = partial_(job_.tiles.count(), 0);
  for (Index tile = 0; tile < job_.tiles.count(); ++tile) {
    graph.task("total", update(total), read(partial_(tile, 0)))
        .cpu([](View<Extremes> all, View<const Extremes> part) {
          for (Index n = 0; n < all.cols; ++n) all.data[n].include(part.data[n]);
        });
  }
  graph.fetch(total, extremes_.data());
}

Index JobGraph::tile_at(Index n) const {
  const Index along =
      is_in_tile_order() ? 1 : job_.tiles.counts()[0];  // In the order of `position_of`.
  return n % along * (job_.tiles.count() / along) + n / along;
}

Index JobGraph::workspace_of(Index n) const {
  const Index tiles = job_.tiles.count();
  if (!takes_turns_) return (passes_ * tiles + n) % workspaces_[0].grid().cols;
  const Index each = std::ssize(workspaces_) / job_.ranks;
  return (2 * n + 1) * job_.ranks / (2 * tiles) * each + n % each;
}

const Store& JobGraph::store(std::size_t variable, Index passes) const {
  return stores_[variable][static_cast<std::size_t>(passes) % stores_[variable].size()];
}

}  // namespace outcore::stencil
