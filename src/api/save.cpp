/// `Graph::save`: tasks that write tiles to a file, which is published after the run.

#include <algorithm>

#include "api/recorder.h"
#include "api/shared_output.h"
#include "api/tile_runs.h"
#include "formats/market_writer.h"
#include "formats/npy_header.h"
#include "formats/npy_writer.h"
#include "formats/text.h"
#include "outcore/graph.h"
#include "toolkit/scalars.h"

namespace outcore {
namespace {

namespace fs = std::filesystem;
using detail::Array;
using detail::Engine;
using detail::Recorder;
using detail::TileRuns;

class MatrixOutput : public detail::Output {
 public:
  MatrixOutput(Engine& engine, fs::path path, const Tiling& tiling, Scalar scalar)
      : tiling_(tiling), scalar_(scalar), engine_(engine), path_(std::move(path)) {}

 protected:
  Tiling tiling_;
  Scalar scalar_;
  Engine& engine_;
  fs::path path_;
};

class NpyOutput final : public MatrixOutput {
 public:
  using MatrixOutput::MatrixOutput;

  void add_tasks(Graph& graph, Recorder& recorder, Array& array, int dimensions) {
    header_ = format_npy_header(scalar_, tiling_.size, dimensions);
    recorder.file_traffic.disk_write += header_.size();
    if (array.shape.blocks() == 0) return;
    const std::uint64_t spare = recorder.io_spare(array);
    const std::uint64_t staging = std::min(detail::staging_bytes(spare), bytes_of(tiling_.size));
    const TileRuns runs(array, false, spare - std::min(spare, staging));
    for (Index n = 0; n < runs.count(); ++n) {
      const TileRun run = runs[n];
      const Index end = std::min(tiling_.size.cols, run.col(run.count) * tiling_.tile.cols);
      const Extent extent{tiling_.extent_of(run.i, run.j).rows, end - run.j * tiling_.tile.cols};
      // A part of a row is a write of its own, and often shares a page that must be read first.
      const auto pieces =
          static_cast<std::uint64_t>(extent.cols < tiling_.size.cols ? 3 * extent.rows / 2 : 1);
      graph
          .task("save", read(TileRuns::blocks(array, run)),
                scratch<std::byte>(static_cast<Index>(staging)))
          .io(
              [this, run](Views<const std::byte> tiles, std::span<std::byte> buffer) {
                write_npy_tiles(output_->file(), header_.size(), tiling_, scalar_, run, tiles,
                                buffer);
              },
              0, bytes_of(extent), pieces + bytes_of(extent) / staging);
      recorder.set_output(recorder.last_task(), log_);
    }
  }

  void open() override {
    *log_ = output_.emplace(engine_, path_, header_.size() + bytes_of(tiling_.size)).log();
    if (output_->is_own()) output_->file().write(0, std::as_bytes(std::span(header_)));
  }
  void flush() override { output_->flush(); }
  void publish() override { output_->publish(); }
  void close() noexcept override { output_.reset(); }

 private:
  std::uint64_t bytes_of(Extent extent) const {
    return static_cast<std::uint64_t>(extent.rows * extent.cols) * outcore::bytes_of(scalar_);
  }

  std::string header_;
  std::optional<detail::SharedOutput> output_;
  std::shared_ptr<LogId> log_ = std::make_shared<LogId>(no_log);
};

/// Text has no fixed offsets, so whole tile columns are written one after another, by the first
/// rank.
class MarketOutput final : public MatrixOutput {
 public:
  using MatrixOutput::MatrixOutput;

  void add_tasks(Graph& graph, Recorder& recorder, Array& array, bool compress) {
    compress_ = compress;
    recorder.estimated = true;
    recorder.buffer_bytes += MarketWriter::buffer_bytes;
    const auto turn = std::make_shared<Array>(recorder.engine, ArrayShape{{{1, 1}, {1, 1}}, 1});
    recorder.discard(*turn);
    const Extent grid = tiling_.grid();
    for (Index j = 0; j < grid.cols && grid.rows > 0; ++j) {
      const Extent extent{tiling_.size.rows, tiling_.extent_of(0, j).cols};
      graph
          .task("save", read(TileRuns::blocks(array, {0, j, grid.rows, true})),
                update(Block<std::byte>{{turn.get(), 0, 0}}))
          .flops(static_cast<double>(MarketWriter::estimate(scalar_, extent, false)) *
                 (compress ? work_to_compress : work_to_print))
          .for_host()
          .io(
              [this](Views<const std::byte> tiles, View<std::byte>) {
                if (writer_) writer_->append(tiles);
              },
              0, MarketWriter::estimate(scalar_, extent, compress));
    }
  }

  void open() override {
    engine_.check_output(path_);
    if (!engine_.team->leads()) return;
    const File& file = output_.emplace(path_, engine_.meter).file();
    file.require_space(MarketWriter::estimate(scalar_, tiling_.size, compress_));
    writer_.emplace(file, scalar_, tiling_.size, compress_);
  }
  void flush() override {
    if (!output_) return;
    writer_->finish();
    output_->flush();
    engine_.check_stop();
  }
  void publish() override {
    if (output_) output_->publish();
  }
  void close() noexcept override {
    writer_.reset();
    output_.reset();
  }

 private:
  /// For each byte of text, as the flops that a core does in the same time.
  static constexpr double work_to_print = 200;
  static constexpr double work_to_compress = 1000;

  bool compress_ = false;
  std::optional<OutputFile> output_;
  std::optional<MarketWriter> writer_;
};

}  // namespace

void Graph::save(Array& array, Scalar scalar, const fs::path& path, int dimensions) {
  recorder_->require_open();
  Engine& engine = *recorder_->engine;
  const Tiling& tiling = array.shape.tiling;
  const int long_axes = (tiling.size.rows != 1 ? 1 : 0) + (tiling.size.cols != 1 ? 1 : 0);
  if (dimensions < long_axes || dimensions > 2) {
    throw Error(ErrorKind::bad_input, path.string() + ": the matrix has other dimensions");
  }
  engine.check_output(path);

  const std::string name = lower_case(path.filename().native());
  if (name.ends_with(".npy")) {
    const auto output = std::make_shared<NpyOutput>(engine, path, tiling, scalar);
    recorder_->outputs.push_back(output);
    output->add_tasks(*this, *recorder_, array, dimensions);
  } else if (name.ends_with(".mtx") || name.ends_with(".mtx.gz")) {
    const auto output = std::make_shared<MarketOutput>(engine, path, tiling, scalar);
    recorder_->outputs.push_back(output);
    output->add_tasks(*this, *recorder_, array, name.ends_with(".gz"));
  } else {
    throw Error(ErrorKind::bad_input,
                path.string() + ": the name of an output must end in .npy, .mtx or .mtx.gz");
  }
}

}  // namespace outcore
