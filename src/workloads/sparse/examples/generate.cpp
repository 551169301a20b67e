/// Workers encode the pieces of an example into a ring of blocks, and the file lane appends them.
/// A graph holds one leg of the file, so its plan does not grow with the size.

#include <fmt/core.h>

#include "outcore/error.h"
#include "runtime/needs.h"
#include "support/text.h"
#include "support/units.h"
#include "workloads/common/inputs.h"
#include "workloads/common/tiles.h"
#include "workloads/sparse/examples/generate.h"
#include "workloads/sparse/examples/numpy_file.h"
#include "workloads/sparse/examples/text_file.h"

namespace outcore {
namespace examples {
namespace {

namespace fs = std::filesystem;

constexpr Index usual_piece_bytes = Index{512} << 10;
constexpr Index pieces_per_leg = 1024;

/// As the flops that a core does in the same time: for an entry, and for a byte of the file.
constexpr double work_to_encode = 500;
constexpr double work_to_print = 1500;
constexpr double work_to_copy = 30;
constexpr double work_to_compress = 2000;

template <class Example>
std::unique_ptr<ExampleFile> file_for(Runtime& runtime, const fs::path& path, const Example& whole,
                                      const Example& for_market, Scalar scalar) {
  fs::path name = lower_case(path.filename().native());
  if (name.extension() == ".npy") return std::make_unique<EdgeArray<Example>>(runtime, path, whole);
  if (name.extension() == ".npz") return scipy_archive(runtime, path, whole, scalar);
  const bool compressed = name.extension() == ".gz";
  const fs::path extension = (compressed ? name.stem() : name).extension();
  const auto text_file = [&](const Example& example, TextFormat format) {
    return std::make_unique<TextFile<Example>>(runtime, path, example, format, compressed);
  };
  if (extension == ".mtx") return text_file(for_market, TextFormat::market);
  if (extension == ".csv") return text_file(whole, TextFormat::csv);
  for (const char* each : {".txt", ".tsv", ".el", ".edges"}) {
    if (extension == each) return text_file(whole, TextFormat::snap);
  }
  throw Error(ErrorKind::bad_input,
              path.string() +
                  ": the name of this output must end in .npz or .npy, or in .mtx, .txt, .tsv, "
                  ".csv, .el or .edges with or without .gz");
}

template <class Example>
void require_size(Index size) {
  if (size >= 1 && size <= Example::largest_size) return;
  throw Error(
      ErrorKind::bad_input,
      fmt::format(
          "the size {} is out of range for {}: use 1 to {}, which keeps the rows below 2^31", size,
          Example::name, Example::largest_size));
}

std::unique_ptr<ExampleFile> file_for(Runtime& runtime, const fs::path& path, SparseExample kind,
                                      Index size, std::uint64_t seed, Scalar scalar) {
  if (kind == SparseExample::poisson3d) {
    require_size<Poisson>(size);
    return file_for(runtime, path, Poisson(size), Poisson(size, true), scalar);
  }
  require_size<Rmat>(size);
  return file_for(runtime, path, Rmat(size, seed), Rmat(size, seed), scalar);
}

class Legs {
 public:
  /// Throws if the budget is too small.
  Legs(Runtime& runtime, const ExampleFile& file, std::optional<Index> tile)
      : runtime_(runtime),
        file_(file),
        sizes_(file.sizes()),
        piece_units_(
            std::min(sizes_.units, tile.value_or(usual_piece_bytes / sizes_.most_unit_bytes))),
        block_bytes_(ExampleFile::frame_bytes + piece_units_ * sizes_.most_unit_bytes) {
    const Needs needs = needs_of(runtime, [&](Graph& graph) { record(graph, 0); });
    require_budget(runtime, needs);
    least_memory_ = needs.least_memory;
    // A block's last page, and its share of the plan. A ring that did not fit would go to scratch.
    const auto overhead = static_cast<Index>(page_bytes + plan_bytes(runtime, {0, 0, 1}));
    const Index room = static_cast<Index>(needs.host_room) / (block_bytes_ + overhead) - 1;
    ring_ = std::clamp<Index>(room, 1, std::min<Index>(2 * needs.task_workers + 6, pieces_per_leg));
  }

  Index count() const { return (sizes_.units + leg_units() - 1) / leg_units(); }
  Index piece_units() const { return piece_units_; }
  std::uint64_t least_memory() const { return least_memory_; }

  Plan plan(Index leg) const {
    Graph graph(runtime_);
    record(graph, leg);
    return graph.plan();
  }

  /// The figures of all legs, from those of the first.
  Statistics extrapolate(Statistics first) const {
    const double legs =
        std::max(1.0, static_cast<double>(sizes_.units) / static_cast<double>(leg_units()));
    first.tasks = 2 * ((sizes_.units + piece_units_ - 1) / piece_units_);
    first.traffic.disk_write = sizes_.file_bytes;
    first.estimated = sizes_.is_text;
    first.stall_seconds *= legs;
    first.predicted_seconds *= legs;
    first.predicted_setup_seconds *= legs;
    return first;
  }

 private:
  Index leg_units() const { return pieces_per_leg * piece_units_; }

  void record(Graph& graph, Index leg) const {
    const auto ring =
        workload::temporary<std::byte>(runtime_, graph, {ring_, block_bytes_}, {1, block_bytes_});
    const auto turn = workload::temporary<std::byte>(runtime_, graph, {1, 1}, {1, 1});
    if (sizes_.is_text) graph.reserve(TextOutput::buffer_bytes);
    graph.phase("generating");
    const Index end = std::min(sizes_.units, (leg + 1) * leg_units());
    for (Index first = leg * leg_units(); first < end; first += piece_units_) {
      const Piece piece{first, std::min(piece_units_, end - first)};
      const double share = static_cast<double>(piece.count) / static_cast<double>(sizes_.units);
      const double bytes = share * static_cast<double>(sizes_.file_bytes);
      const Block<std::byte> block = ring(first / piece_units_ % ring_, 0);
      graph.task("encode", write(block))
          .flops(share * static_cast<double>(sizes_.entries) *
                 (sizes_.is_text ? work_to_print : work_to_encode))
          .for_host()
          .cpu([file = &file_, piece](View<std::byte> to) { file->encode(piece, to.data); });
      graph.task("save", read(block), update(turn(0, 0)))
          .flops(bytes * (sizes_.is_compressed ? work_to_compress : work_to_copy))
          .for_host()
          .io([file = &file_, piece](View<const std::byte> from,
                                     View<std::byte>) { file->append(piece, from.data); },
              0, static_cast<std::uint64_t>(bytes));
    }
  }

  Runtime& runtime_;
  const ExampleFile& file_;
  ExampleFile::Sizes sizes_;
  Index piece_units_;
  Index block_bytes_;
  Index ring_ = 1;
  std::uint64_t least_memory_ = 0;
};

}  // namespace
}  // namespace examples

GeneratedSparse generate(Runtime& runtime, SparseExample kind, Index size, std::uint64_t seed,
                         const std::filesystem::path& output, const RunOptions& options) {
  constexpr int most_tile_bits = 31;
  workload::require_range("--tile", options.tile, 1, most_tile_bits);
  const Scalar scalar = workload::working_scalar({}, options.precision);
  const auto file = examples::file_for(runtime, output, kind, size, seed, scalar);
  const examples::Legs legs(runtime, *file, options.tile);
  Statistics planned;
  for (Index leg = 0; leg < legs.count(); ++leg) {
    Plan plan = legs.plan(leg);
    if (leg == 0) planned = legs.extrapolate(plan.statistics());
    if (options.dry_run) {
      plan.rehearse();
      break;
    }
    if (leg == 0) file->open();
    plan.run();
  }
  if (!options.dry_run) file->publish();
  const examples::ExampleFile::Sizes sizes = file->sizes();
  return {
      RunReport{
          scalar, {sizes.side, sizes.side}, {legs.piece_units(), 1}, legs.least_memory(), planned},
      static_cast<std::uint64_t>(sizes.entries)};
}

}  // namespace outcore
