/// `Graph::load`: a file becomes tasks that each fill a run of tiles.

#include <fmt/core.h>

#include "api/ingest.h"
#include "api/input.h"
#include "api/recorder.h"
#include "api/tile_runs.h"
#include "formats/npy_reader.h"
#include "outcore/graph.h"
#include "toolkit/files.h"
#include "toolkit/internals.h"
#include "toolkit/scalars.h"

namespace outcore {
namespace {

using detail::Array;
using detail::Ingest;
using detail::Input;
using detail::Recorder;
using detail::TileRuns;
/// For each entry, as the flops that a core does in the same time.
constexpr double work_to_parse = 4000;
constexpr double work_to_list = 1500;
constexpr double work_to_place = 600;

using Each = std::function<void(Index, Index)>;

void visit_tiles(const TileRun& run, const Each& each) {
  for (Index n = 0; each && n < run.count; ++n) each(run.row(n), run.col(n));
}

void load_npy(Graph& graph, Recorder& recorder, const std::shared_ptr<const Input>& input,
              Array& array, Scalar scalar, bool lengths, const Each& each) {
  const auto& header = std::get<NpyHeader>(input->header);
  const std::uint64_t spare = recorder.io_spare(array);
  const auto data_bytes =
      static_cast<std::uint64_t>(header.size.rows * header.size.cols) * header.type.bytes;
  const std::uint64_t staging =
      std::min(detail::staging_bytes(spare),
               round_up(header.data_offset + data_bytes, page_bytes) + 4 * page_bytes);
  struct Source {
    std::shared_ptr<const Input> input;
    NpyReader reader;
  };
  const auto source = std::make_shared<const Source>(
      Source{input, {input->file.get(), header, array.shape.tiling, scalar, lengths, staging}});
  const TileRuns runs(array, source->reader.downward(), spare - std::min(spare, staging));
  for (Index n = 0; n < runs.count(); ++n) {
    const TileRun run = runs[n];
    const auto reads = recorder.storing() ? source->reader.traffic(run) : NpyReader::Reads{};
    graph
        .task("load", write(TileRuns::blocks(array, run)),
              scratch<std::byte>(static_cast<Index>(staging)))
        .io([source, run](Views<std::byte> tiles,
                          std::span<std::byte> buffer) { source->reader.read(run, tiles, buffer); },
            reads.bytes, 0, reads.count);
    visit_tiles(run, each);
  }
}

/// The recorder owns it, and so outlives the tasks that point to it.
Ingest& ingest_once(Graph& graph, Recorder& recorder, const std::shared_ptr<const Input>& input,
                    Array& array, Scalar scalar, bool lengths) {
  for (const auto& ingest : recorder.ingests) {
    if (ingest->input == input && ingest->tiling == array.shape.tiling &&
        ingest->scalar == scalar && ingest->lengths == lengths) {
      return *ingest;
    }
  }
  Ingest* ingest = recorder.ingests
                       .emplace_back(std::make_shared<Ingest>(input, array, scalar, lengths,
                                                              recorder.io_spare(array)))
                       .get();
  recorder.estimated = true;
  if (const detail::Listing* listing = input->listing(); listing != nullptr && listing->ids)
    graph.reserve(listing->ids->heap_bytes());
  recorder.discard(*ingest->memory);
  graph
      .task("parse", write(Block<std::byte>{{ingest->memory.get(), 0, 0}}),
            scratch<std::byte>(static_cast<Index>(input->reading_bytes())))
      .for_host()
      .flops((input->listing() != nullptr ? work_to_list : work_to_parse) *
             static_cast<double>(input->stored()))
      .io(
          [ingest](View<std::byte> held, std::span<std::byte> workspace) {
            ingest->parse({held.data, ingest->sizes.memory_bytes()}, workspace);
          },
          input->file_bytes(), ingest->sizes.expected_spill);
  return *ingest;
}

void load_entries(Graph& graph, Ingest& ingest, Array& array, const Each& each) {
  const std::uint64_t bucket_bytes =
      ingest.sizes.expected_spill / static_cast<std::uint64_t>(ingest.sizes.buckets);
  const auto entries = static_cast<double>(ingest.input->expanded());
  for (Index n = 0; n < ingest.runs.count(); ++n) {
    graph
        .task("load", write(TileRuns::blocks(array, ingest.runs[n])),
              read(Block<std::byte>{{ingest.memory.get(), 0, 0}}),
              scratch<std::byte>(static_cast<Index>(ingest.sizes.staging_bytes)))
        .flops(work_to_place * entries / static_cast<double>(ingest.sizes.buckets))
        .io(
            [&ingest, n](Views<std::byte> tiles, View<const std::byte> held,
                         std::span<std::byte> staging) {
              ingest.build(n, tiles, {held.data, ingest.sizes.memory_bytes()}, staging);
            },
            bucket_bytes, 0, bucket_bytes / ingest.sizes.chunk_bytes);
    visit_tiles(ingest.runs[n], each);
  }
}

}  // namespace

void Graph::load(const MatrixFile& file, Array& array, Scalar scalar, bool lengths,
                 const Each& each) {
  recorder_->require_open();
  const std::shared_ptr<const Input>& input = detail::Internals::of(file);
  const Extent size = array.shape.tiling.size;
  if (input->size != size) {
    throw Error(ErrorKind::bad_input,
                fmt::format("{}: it is {} x {}, but is loaded into a matrix of {} x {}",
                            input->path.string(), input->size.rows, input->size.cols, size.rows,
                            size.cols));
  }
  if (input->type.kind == ElementType::Kind::complex && !is_complex(scalar)) {
    throw Error(ErrorKind::bad_input,
                input->path.string() + ": it is complex, but is loaded into a real matrix");
  }
  if (is_description(file)) recorder_->description = input->path;
  if (array.shape.blocks() == 0) return;
  if (std::holds_alternative<NpyHeader>(input->header)) {
    load_npy(*this, *recorder_, input, array, scalar, lengths, each);
  } else {
    load_entries(*this, ingest_once(*this, *recorder_, input, array, scalar, lengths), array, each);
  }
}

}  // namespace outcore
