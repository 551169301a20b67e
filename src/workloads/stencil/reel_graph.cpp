#include "workloads/stencil/reel_graph.h"

#include "support/parts.h"

namespace outcore::stencil {
namespace {

/// Blocks that hold the largest reel of each subject.
template <class ReelsOf>
std::map<std::size_t, Matrix<std::byte>> blocks_for_reels(Runtime& runtime, const Job& job,
                                                          Index count, const ReelsOf& reels_of) {
  std::map<std::size_t, Index> largest;
  for (const auto& [kind, footprint] : job.setting.footprints) {
    if (footprint.played.empty() && footprint.filmed.empty()) continue;
    for (Index tile = 0; tile < job.tiles.count(); ++tile) {
      for (const Stretch& stretch : job.stretches_of(job.tiles[tile], kind, 0)) {
        for (const Reel& reel : (job.setting.*reels_of)(stretch))
          largest[reel.subject] = std::max(largest[reel.subject], reel.elements);
      }
    }
  }
  std::map<std::size_t, Matrix<std::byte>> blocks;
  for (const auto& [subject, elements] : largest)
    blocks.emplace(subject,
                   equal_blocks(runtime, 1, count, elements * job.setting.program.element_bytes()));
  return blocks;
}

/// Of one row, in a record's file, which lacks the axes that are not slices.
ArrayPart part_of_record(const Program& program, const Positions& positions, const Box& cells,
                         Index row) {
  ArrayPart part{{row}, {1}};
  for (const std::size_t a : program.order) {
    if (!positions.is_slice[a]) continue;
    part.begin.push_back(cells.begin[a] - static_cast<Index>(positions.first[a]));
    part.size.push_back(cells.length(a));
  }
  return part;
}

}  // namespace

ReelGraph::ReelGraph(Runtime& runtime, const Job& job, Index workspaces, const Index& shift)
    : job_(job),
      program_(job.setting.program),
      shift_(shift),
      played_(blocks_for_reels(runtime, job, workspaces * turns, &Setting::played_by)),
      filmed_(blocks_for_reels(runtime, job, workspaces * turns, &Setting::filmed_by)),
      loans_(played_.empty() && filmed_.empty() ? 0 : workspaces) {}

ReelGraph::Loan ReelGraph::load(Graph& graph, const Stretch& stretch, Index workspace,
                                std::optional<double> position) {
  Loan loan;
  if (loans_.empty()) return loan;
  const Index column = workspace * turns + loans_[workspace]++ % turns;
  for (const Reel& reel : job_.setting.played_by(stretch)) {
    const Block<std::byte> block = played_.at(reel.subject)(0, column);
    load(graph, stretch, loan.played.size(), *program_.variables[reel.subject].file, block,
         position);
    loan.played.push_back(block);
  }
  for (const Reel& reel : job_.setting.filmed_by(stretch))
    loan.filmed.push_back(filmed_.at(reel.subject)(0, column));
  return loan;
}

void ReelGraph::load(Graph& graph, const Stretch& stretch, std::size_t reel, const ArrayFile& file,
                     Block<std::byte> block, std::optional<double> position) const {
  const std::vector<Portion> portions = portions_of(stretch, reel, true);
  // The blocks that a task names are those of one part.
  const std::size_t each = file.array() != nullptr ? 1 : portions.size();
  for (std::size_t first = 0; first < portions.size(); first += each) {
    FileCost cost;
    for (const Portion& portion : std::span(portions).subspan(first, each)) {
      const FileCost own = file.cost(portion.part);
      cost = {cost.bytes + own.bytes, cost.requests + own.requests};
    }
    graph
        .task("play", first == 0 ? write(block) : update(block),
              read(file.blocks(portions[first].part)), scratch<std::byte>(file.workspace_bytes()))
        .near(position)
        .io(
            [this, &file, stretch, reel, first, each](
                View<std::byte> to, Views<const std::byte> from, std::span<std::byte> staging) {
              const std::vector<Portion> now = portions_of(stretch, reel, true);
              for (const Portion& portion : std::span(now).subspan(first, each))
                file.read(portion.part, program_.precision, to.data + portion.offset, staging,
                          from);
            },
            cost.bytes, 0, cost.requests)
        .on_workers(!is_plain(file));
  }
}

void ReelGraph::save(Graph& graph, const Leg& leg, const Stretch& stretch, const Blocks& filmed,
                     std::optional<double> position) const {
  if (filmed.empty()) return;
  const Reels reels = job_.setting.filmed_by(stretch);
  for (const RecordOutput& output : leg.records) {
    const auto reel = static_cast<std::size_t>(position_among(reels, output.operation));
    if (reel == reels.size()) continue;
    const std::vector<Portion> portions = portions_of(stretch, reel, false);
    const std::size_t each = output.file.has_blocks() ? 1 : portions.size();
    for (std::size_t first = 0; first < portions.size(); first += each) {
      FileCost cost;
      for (const Portion& portion : std::span(portions).subspan(first, each)) {
        const FileCost own = output.file.cost(portion.part);
        cost = {cost.bytes + own.bytes, cost.requests + own.requests};
      }
      const auto write_portions = [this, &output, stretch, reel, first, each](
                                      View<const std::byte> from, Views<std::byte> to) {
        const std::vector<Portion> now = portions_of(stretch, reel, false);
        for (const auto& [part, offset] : std::span(now).subspan(first, each)) {
          require_finite(program_, program_.operations[output.operation], from.data + offset,
                         job_.course.first_step + part.begin[0], part.size[0],
                         product_of(part.size) / part.size[0]);
          output.file.write(part, from.data + offset, to);
        }
      };
      graph.task("save", read(filmed[reel]), update(output.file.blocks(portions[first].part)))
          .near(position)
          .into(output.file)
          .io(write_portions, 0, cost.bytes, each + cost.requests / 16);
    }
  }
}

void ReelGraph::discard(Graph& graph) const {
  for (const auto* all : {&played_, &filmed_}) {
    for (const auto& entry : *all) graph.discard(entry.second);
  }
}

std::vector<ReelGraph::Portion> ReelGraph::portions_of(const Stretch& stretch, std::size_t reel,
                                                       bool is_played) const {
  Reel own = (is_played ? job_.setting.played_by(stretch) : job_.setting.filmed_by(stretch))[reel];
  std::ranges::sort(own.clips, {}, &Clip::offset);
  std::vector<Portion> portions;
  const Clip* last = nullptr;
  for (const Clip& clip : own.clips) {
    const Index done = stretch.first_step - job_.course.first_step + shift_ + clip.step;
    const Index row = is_played ? program_.variables[own.subject].frames->lowest(done, 1) : done;
    if (last != nullptr && last->stored == clip.stored && std::abs(last->step - clip.step) == 1) {
      ++portions.back().part.size[0];
    } else {
      portions.push_back({is_played
                              ? ArrayPart{program_.in_file(clip.stored.begin, row),
                                          program_.in_file(clip.stored.size(), 1)}
                              : part_of_record(program_, program_.operations[own.subject].positions,
                                               clip.cells, row),
                          clip.offset * program_.element_bytes()});
    }
    last = &clip;
  }
  return portions;
}

}  // namespace outcore::stencil
