#include "runtime/matrix_passes.h"

#include <algorithm>

#include "runtime/graph_builder.h"
#include "runtime/matrix_file_state.h"
#include "runtime/tasks.h"
#include "support/parts.h"

namespace outcore {

void let_files_take_rows(Graph& graph, const Needs& needs, double row_bytes,
                         std::uint64_t per_worker) {
  // An eighth of a task's memory, but at most 2 MiB, is for staging.
  const auto bytes = static_cast<std::uint64_t>(row_bytes + std::min(row_bytes / 6, 2.0 * mib));
  // Workers beyond the first get at most a third of what the largest task leaves.
  const std::uint64_t for_workers =
      2 * (per_worker + detail::Internals::of(graph).engine->budget().per_thread) *
      std::max(needs.task_workers - 1, 0);
  if (bytes + for_workers + mib <= needs.host_room) let_files_take(graph, bytes);
}

bool is_quicker_to_read_again(const MatrixFile& file, double kept_bytes) {
  const detail::MatrixFileState& state = *detail::Internals::of(file);
  const detail::OpenArray* array = state.array();
  if (kept_bytes < 256 * mib || array == nullptr || !array->source) return false;
  const FileCost cost = array->source->cost(whole_of(array->info.shape), 2 * mib);
  // Nothing is known of a source that gives no cost, and decoding is never quick.
  if (cost.bytes == 0 || cost.flops > 0) return false;
  const Budget& budget = state.engine->budget();
  const Cpu& cpu = budget.machine.hardware.cpu;
  const Disk& disk = budget.machine.hardware.disk;
  const auto bytes = static_cast<double>(cost.bytes);
  const double reading = bytes / disk.read_rate + bytes / disk.direct_cpu_rate +
                         static_cast<double>(cost.requests) * disk.latency;
  return reading < kept_bytes / cpu.first_touch_rate / std::min(budget.threads, cpu.cores);
}

}  // namespace outcore
