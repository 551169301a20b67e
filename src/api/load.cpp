/// `Graph::load`: a file becomes tasks that each fill a run of tiles.

#include <fmt/core.h>

#include "api/ingest.h"
#include "api/input.h"
#include "api/recorder.h"
#include "api/tile_runs.h"
#include "formats/npy_reader.h"
#include "outcore/graph.h"

namespace outcore {
namespace {

using detail::Array;
using detail::Ingest;
using detail::Input;
using detail::Recorder;
using detail::TileRuns;
using Each = std::function<void(Index, Index)>;

void visit_tiles(const TileRun& run, const Each& each) {
  for (Index n = 0; each && n < run.count; ++n) each(run.row(n), run.col(n));
}

void load_npy(Graph& graph, Recorder& recorder, const std::shared_ptr<const Input>& input,
              Array& array, Scalar scalar, const Each& each) {
  const std::uint64_t spare = recorder.io_spare(array);
  const std::uint64_t staging = std::min(
      detail::staging_bytes(spare), round_up(input->file->size(), page_bytes) + 4 * page_bytes);
  struct Source {
    std::shared_ptr<const Input> input;
    NpyReader reader;
  };
  const auto source = std::make_shared<const Source>(Source{
      input,
      {*input->file, std::get<NpyHeader>(input->header), array.shape.tiling, scalar, staging}});
  const TileRuns runs(array, source->reader.downward(), spare - std::min(spare, staging));
  for (Index n = 0; n < runs.count(); ++n) {
    const TileRun run = runs[n];
    graph
        .task("load", write(TileRuns::blocks(array, run)),
              scratch<std::byte>(static_cast<Index>(staging)))
        .io([source, run](Views<std::byte> tiles,
                          std::span<std::byte> buffer) { source->reader.read(run, tiles, buffer); },
            recorder.storing() ? source->reader.traffic(run) : 0);
    visit_tiles(run, each);
  }
}

/// The recorder owns it, and so outlives the tasks that point to it.
Ingest& ingest_once(Graph& graph, Recorder& recorder, const std::shared_ptr<const Input>& input,
                    Array& array, Scalar scalar) {
  for (const auto& ingest : recorder.ingests) {
    if (ingest->input == input && ingest->tiling == array.shape.tiling &&
        ingest->scalar == scalar) {
      return *ingest;
    }
  }
  Ingest* ingest =
      recorder.ingests
          .emplace_back(std::make_shared<Ingest>(input, array, scalar, recorder.io_spare(array)))
          .get();
  recorder.estimated = true;
  recorder.discard(*ingest->memory);
  graph.task("parse", write(Block<std::byte>{{ingest->memory.get(), 0, 0}}))
      .io(
          [ingest](View<std::byte> held) {
            ingest->parse({held.data, ingest->sizes.memory_bytes()});
          },
          input->file->size(), ingest->sizes.expected_spill);
  return *ingest;
}

void load_text(Graph& graph, Ingest& ingest, Array& array, const Each& each) {
  const std::uint64_t bucket_bytes =
      ingest.sizes.expected_spill / static_cast<std::uint64_t>(ingest.sizes.buckets);
  for (Index n = 0; n < ingest.runs.count(); ++n) {
    graph
        .task("load", write(TileRuns::blocks(array, ingest.runs[n])),
              read(Block<std::byte>{{ingest.memory.get(), 0, 0}}),
              scratch<std::byte>(static_cast<Index>(ingest.sizes.staging_bytes)))
        .io(
            [&ingest, n](Views<std::byte> tiles, View<const std::byte> held,
                         std::span<std::byte> staging) {
              ingest.build(n, tiles, {held.data, ingest.sizes.memory_bytes()}, staging);
            },
            bucket_bytes);
    visit_tiles(ingest.runs[n], each);
  }
}

}  // namespace

void Graph::load(const MatrixFile& file, Array& array, Scalar scalar, const Each& each) {
  recorder_->require_open();
  const std::shared_ptr<const Input>& input = file.input_;
  const Extent size = array.shape.tiling.size;
  if (input->size != size) {
    throw Error(
        ErrorKind::bad_input,
        fmt::format("{}: it is {} x {}, but is loaded into a matrix of {} x {}",
                    input->file->name(), input->size.rows, input->size.cols, size.rows, size.cols));
  }
  if (input->type.kind == ElementType::Kind::complex && !is_complex(scalar)) {
    throw Error(ErrorKind::bad_input,
                input->file->name() + ": it is complex, but is loaded into a real matrix");
  }
  if (array.shape.blocks() == 0) return;
  if (std::holds_alternative<NpyHeader>(input->header)) {
    load_npy(*this, *recorder_, input, array, scalar, each);
  } else {
    load_text(*this, ingest_once(*this, *recorder_, input, array, scalar), array, each);
  }
}

}  // namespace outcore
