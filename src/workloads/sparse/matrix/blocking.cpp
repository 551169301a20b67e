#include "workloads/sparse/matrix/blocking.h"

#include <bit>

#include "runtime/needs.h"
#include "workloads/common/inputs.h"

namespace outcore::sparse {

Blocking::Blocking(const Runtime& runtime, Extent matrix, std::uint64_t bytes_of_value,
                   std::optional<Index> rows)
    : size(matrix), value_bytes(bytes_of_value) {
  workload::require_range("--tile", rows, 1, 31);
  // A CPU wants a tile to stay in a core's cache, and a GPU wants few launches.
  const std::uint64_t most_tiles = runtime.gpus() > 0 ? 16 : 256;
  const auto longest = static_cast<std::uint64_t>(std::max({size.rows, size.cols, Index{1}}));
  const std::uint64_t usual = std::max<std::uint64_t>(std::bit_ceil(longest) / most_tiles, 4096);
  const Index side = std::min<Index>(rows.value_or(usual), longest);
  tile = {side, value_bytes > 0 ? side : std::max<Index>(size.cols, 1)};
  const std::uint64_t for_a_strip = std::min<std::uint64_t>(side, usual) * 8;
  piece_entries = value_bytes > 0
                      ? std::max<std::uint64_t>(1U << 17U, for_a_strip)
                      : std::max<std::uint64_t>(1U << 18U, std::min(4 * for_a_strip, longest / 4));
  piece_entries = std::min<std::uint64_t>(piece_entries, 1U << 28U);
}

std::uint64_t Blocking::most_piece_bytes() const {
  return block_bytes(piece_entries * (value_bytes + 4) + 4 * (tile.rows + 1));
}

std::uint64_t Blocking::room_to_build() const {
  return most_piece_bytes() + SortedEntries::staging_bytes + block_bytes(4 * col_tiles()) +
         block_bytes(0);
}

void Requirements::add_plan(std::uint64_t tasks, std::uint64_t blocks, std::uint64_t operands) {
  constexpr std::uint64_t usual_operands = 8;
  plan_bytes += outcore::plan_bytes(
      runtime, {.tasks = static_cast<double>(tasks),
                .operands = static_cast<double>(usual_operands * tasks + operands),
                .blocks = static_cast<double>(blocks)});
}

void Requirements::add_products(const Blocking& blocking, std::uint64_t entries,
                                std::uint64_t panels) {
  const std::uint64_t pieces = blocking.most_pieces(entries);
  const std::uint64_t slots = std::min<std::uint64_t>(pieces * blocking.col_tiles(), 2 * entries);
  add_plan(panels * (pieces + slots / least_slots / 2), pieces, (panels + 1) * slots);
}

Needs measure(const Requirements& requirements) {
  return needs_of(requirements.runtime, [&](Graph& graph) {
    constexpr std::uint64_t for_sorting = 1U << 19U;
    graph.reserve(requirements.plan_bytes + requirements.reading_bytes + for_sorting);
    const auto bytes = static_cast<Index>(std::max(requirements.host_task, SparseFile::least_room));
    graph.task("largest", scratch<std::byte>(bytes)).cpu([](auto) {});
    if (requirements.device_task > 0) {
      graph.task("largest", scratch<std::byte>(static_cast<Index>(requirements.device_task)))
          .cpu([](auto) {})
          .cuda([](const Stream&, auto) {});
    }
    if (requirements.record_files) requirements.record_files(graph);
  });
}

Needs require(const Requirements& requirements) {
  const Needs needs = measure(requirements);
  require_budget(requirements.runtime, needs);
  return needs;
}

}  // namespace outcore::sparse
