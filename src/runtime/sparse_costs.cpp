/// Work is given as the bytes that a core moves in the same time. The figures were fitted to traces
/// of skewed, even and grid-like graphs, and `bench/graphs.py` checks them.

#include "runtime/sparse_costs.h"

#include "runtime/engine.h"
#include "shuffle/sort_memory.h"

namespace outcore {
namespace {

int busy_cores(const detail::Engine& engine) {
  return std::min(engine.resources.threads, engine.resources.hardware.cpu.cores);
}

class PreparationCosts {
 public:
  PreparationCosts(const SparseFile& file, const Preparation& preparation)
      : file_(file),
        preparation_(preparation),
        disk_(file.engine->resources.hardware.disk),
        core_rate_(file.engine->resources.hardware.cpu.core.memory_rate),
        cores_(busy_cores(*file.engine)),
        rows_(static_cast<double>(file.outline().size.rows)),
        listed_(static_cast<double>(file.outline().entries)),
        entries_(static_cast<double>(preparation.entries)),
        width_(file.source->width()) {}

  double total() const {
    const double visits = preparation_.counts_degrees ? 2 : 1;
    const double renumbering = preparation_.renumbers ? sorting(440) : 0;
    if (file_.source->folder() == nullptr)
      return parsing() + sorting(240) + visits * visiting() + renumbering;
    const bool is_in_order = preparation_.direction == SparseFile::Direction::as_given ||
                             file_.header().traits.undirected;
    if (!is_in_order) return 2 * streaming() + sorting(640) + visits * visiting() + renumbering;
    // The first pass checks the folder's order.
    return (1 + visits) * streaming() + renumbering + (preparation_.renumbers ? 0 : seeking());
  }

 private:
  double on_all_cores(double work) const { return work / core_rate_ / cores_; }

  /// With the numbering of an edge list's ids, and what a sort spends on each entry that is listed.
  double parsing() const {
    const SparseHeader& header = file_.header();
    const auto bytes = static_cast<double>(header.file_bytes);
    const double naming = header.has_names ? (4000 * listed_ + 250 * bytes) / core_rate_ : 0;
    return bytes / disk_.read_rate + naming + (header.has_ids ? spilling(listed_) : 0) +
           on_all_cores((header.is_text ? 8 * bytes : 0) + (header.has_ids ? 980 : 600) * listed_);
  }

  double sorting(double per_entry) const {
    return on_all_cores(per_entry * (1 + width_) * entries_) + 2 * spilling(entries_);
  }

  double visiting() const { return on_all_cores(66 * (1 + 1.4 * width_) * entries_); }

  /// A pass over a folder, whose threads wait for what they read.
  double streaming() const {
    return ((4 + 8 * width_) * listed_ + 4 * rows_) / disk_.read_rate +
           on_all_cores(80 * (1 + 2 * width_) * listed_ + 300 * rows_);
  }

  /// Finding where each block begins in a folder takes a few searches.
  double seeking() const {
    const double blocks = std::max(std::min(rows_ / 4096, 256.0), entries_ / 0x1p19);
    return 20 * blocks * disk_.latency / cores_;
  }

  /// Those of the records that do not fit go to the disk and back, and a thread waits for each
  /// chunk.
  double spilling(double records) const {
    const Budget& budget = file_.engine->budget();
    const double room = std::max(
        static_cast<double>(budget.memory) - static_cast<double>(budget.base) - 24 * rows_, 0.0);
    const double bytes = 8 * (1 + width_) * records;
    const auto chunk = static_cast<double>(chunk_bytes_for(
        static_cast<std::uint64_t>(bytes), static_cast<std::uint64_t>(room), cores_));
    return 2.5 * std::max(bytes - room / 2, 0.0) *
           (1 / disk_.read_rate + 1 / disk_.write_rate + 2 * disk_.latency / chunk);
  }

  const SparseFile& file_;
  const Preparation& preparation_;
  const Disk& disk_;
  double core_rate_;
  int cores_;
  double rows_;
  double listed_;
  double entries_;
  double width_;
};

}  // namespace

double seconds_to_prepare(const SparseFile& file, const Preparation& preparation) {
  return PreparationCosts(file, preparation).total();
}

double seconds_for(Runtime& runtime, double bytes, bool is_parallel) {
  const detail::Engine& engine = *detail::Engine::of(runtime);
  return bytes / engine.resources.hardware.cpu.core.memory_rate /
         (is_parallel ? busy_cores(engine) : 1);
}

}  // namespace outcore
