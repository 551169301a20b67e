/// `convert`: the sorted entries go straight to the files.

#include <numeric>

#include "toolkit/duration.h"
#include "toolkit/scalars.h"
#include "toolkit/tiles.h"
#include "workloads/sparse/graphs/job.h"

namespace outcore {
namespace sparse {
namespace {

void record_ids(Graph& graph, const SortedEntries& entries, const CsrOutput& output) {
  const RowIds& ids = entries.ids();
  const auto rows = static_cast<std::size_t>(entries.size().rows);
  if (ids.list) {
    graph.task("save", read((*ids.list)(0, 0)))
        .for_host()
        .io(
            [&output, rows](View<const std::uint64_t> list) {
              output.append_ids({list.data, rows});
            },
            0, 8 * rows);
    return;
  }
  graph.task("save", scratch<std::uint64_t>(4096))
      .for_host()
      .io(
          [&output, &ids, rows](std::span<std::uint64_t> some) {
            for (std::size_t row = 0; row < rows; row += some.size()) {
              std::iota(some.begin(), some.end(), ids.first + row);
              output.append_ids(some.first(std::min(some.size(), rows - row)));
            }
          },
          0, 8 * rows);
}

void record_entries(Graph& graph, const GraphJob& job, const SortedEntries& entries,
                    const CsrOutput& output) {
  // In several tasks only so that the progress shows. The workspace is a block, which orders them.
  constexpr std::uint64_t tasks = 64;
  const Extent extent{SortedEntries::staging_bytes, 1};
  const Matrix<std::byte> staging =
      workload::temporary<std::byte>(job.runtime, graph, extent, extent);
  const std::uint64_t each = entries.count() / tasks + 1;
  for (std::uint64_t first = 0; first < entries.count(); first += each) {
    const std::uint64_t count = std::min(each, entries.count() - first);
    graph.task("save", read(entries.held()), update(staging(0, 0)))
        .for_host()
        .io(
            [&, first, count](auto held, View<std::byte> buffer) {
              entries.visit(first, count, {held, {buffer.data, SortedEntries::staging_bytes}},
                            [&](const Entries& some) {
                              job.runtime.check_stop();
                              output.append(some);
                            });
            },
            0, 12 * count);
  }
}

}  // namespace
}  // namespace sparse

RunReport convert(Runtime& runtime, const GraphFiles& files, const std::filesystem::path& folder,
                  bool undirected, const RunOptions& options) {
  const Stopwatch watch;
  const GraphOptions as_graph{.undirected = undirected, .run = options};
  sparse::GraphJob job(runtime, files, as_graph,
                       {.values = EntryValues::numbers, .heap_bytes = CsrOutput::buffer_bytes});
  const CsrOutput output(runtime, folder);
  RunReport& report = job.result.run;
  report.scalar =
      options.precision ? with_precision(job.file.scalar(), *options.precision) : job.file.scalar();
  if (options.dry_run) {
    const auto [size, entries] = job.file.outline();
    const std::uint64_t count = entries * (undirected && !job.file.declared_hermitian() ? 2 : 1);
    report.size = size;
    report.sparse = {count, 0, 0, job.file.reading_seconds()};
    report.planned = {.traffic = {0, static_cast<std::uint64_t>(
                                         bytes_of({static_cast<Index>(count), 1}, report.scalar)) +
                                         4 * count},
                      .peak_bytes = runtime.budget(),
                      .workers = job.needs.task_workers,
                      .estimated = true,
                      .predicted_seconds = job.file.reading_seconds()};
    return report;
  }
  const SortedEntries entries = job.sort(sparse::direction_of(as_graph));
  report.size = entries.size();
  report.sparse = {entries.count(), 0, 0, watch.seconds()};
  report.planned.predicted_seconds = job.file.reading_seconds();
  const RowIds& ids = entries.ids();
  const bool has_ids = report.size.rows == report.size.cols;
  output.open({entries.size(), entries.count(), report.scalar, has_ids,
               ids.is_signed || entries.size().rows == 0});
  job.run("writing", [&](Graph& graph) { sparse::record_entries(graph, job, entries, output); });
  if (has_ids)
    job.run("writing", [&](Graph& graph) { sparse::record_ids(graph, entries, output); });
  runtime.check_stop();
  output.publish();
  return report;
}

}  // namespace outcore
