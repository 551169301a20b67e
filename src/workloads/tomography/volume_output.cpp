#include "workloads/tomography/volume_output.h"

#include "io/copy.h"
#include "runtime/files.h"
#include "runtime/internals.h"
#include "runtime/tiff_images.h"
#include "support/parts.h"

namespace outcore::tomography {
namespace {

bool is_of_whole_chunks(const std::vector<Index>& piece, const ArrayInfo& sink) {
  for (std::size_t axis = 0; axis < sink.chunk.size(); ++axis) {
    if (piece[axis] < sink.shape[axis] && piece[axis] % sink.chunk[axis] != 0) return false;
  }
  return true;
}

/// Copies some slices of a brick to C order. Returns whether all their values are finite.
bool copy_slices(const Box& box, const float* voxels, Span slices, float* to) {
  const Index ys = box.y.size();
  const Index xs = box.x.size();
  const Index depth = box.z.size();
  // A square of cache lines is read and written whole.
  constexpr Index side = 16;
  std::array<std::array<float, side>, side> square{};
  bool has_overflow = false;
  for (Index first = 0; first < xs; first += side) {
    const Index width = std::min(side, xs - first);
    for (Index y = 0; y < ys; ++y) {
      for (Index x = 0; x < width; ++x) {
        const float* pillar = voxels + ((first + x) * ys + y) * depth + slices.begin - box.z.begin;
        for (Index z = 0; z < slices.size(); ++z) square[z][x] = pillar[z];
      }
      for (Index z = 0; z < slices.size(); ++z) {
        float* line = to + (z * ys + y) * xs + first;
        for (Index x = 0; x < width; ++x) {
          line[x] = square[z][x];
          has_overflow |= !std::isfinite(line[x]);
        }
      }
    }
  }
  return !has_overflow;
}

}  // namespace

VolumeOutput::VolumeOutput(Runtime& runtime, const Output& output, const Problem& problem,
                           const Layout& layout)
    : problem_(problem),
      shape_{problem.written.size(), problem.geometry.side, problem.geometry.side},
      piece_{std::min(layout.slab_slices, piece_slices), layout.tile, problem.geometry.side} {
  const ArrayInfo info{output.name(), shape_, Scalar::float32, piece_};
  if (output.path() != nullptr && is_picture(*output.path())) {
    picture_.emplace(runtime, output,
                     ArrayOutput::Contents{"slice", {shape_[1], shape_[2]}, Precision::float32});
    collected_.emplace(runtime, slice_, ArrayOutput::Contents{"slice", shape_, Precision::float32});
    collecting_bytes_ = product_of(shape_) * sizeof(float);
    return;
  }
  collecting_bytes_ = product_of(piece_) * sizeof(float);
  if (output.array() == nullptr) {
    const std::shared_ptr<detail::Engine>& engine = detail::Engine::of(runtime);
    std::shared_ptr<ArraySink> sink = detail::sink_for_images(*engine, output, info);
    if (!sink) {
      throw Error(ErrorKind::bad_input,
                  info.name + ": the name of a volume must end in .npy, .zarr, .h5 or .nc, in / " +
                      "for a folder of TIFF files, or for one slice in .png or .tif");
    }
    collecting_bytes_ += sink->info().least_workspace;
    if (is_of_whole_chunks(piece_, sink->info())) {
      direct_.emplace(engine, std::move(sink));
      return;
    }
    collecting_bytes_ += 2 * product_of(sink->info().chunk) * sizeof(float);
  }
  collected_.emplace(
      runtime, output,
      ArrayOutput::Contents{"volume", shape_, Precision::float32, false, false, piece_});
}

std::uint64_t VolumeOutput::task_bytes() const {
  const std::uint64_t beside = direct_ ? direct_->sink().info().least_workspace : collecting_bytes_;
  return product_of(piece_) * sizeof(float) + beside + 4 * page_bytes;
}

void VolumeOutput::open() {
  direct_ ? direct_->open() : collected_->open();
  if (picture_) picture_->open();
}

void VolumeOutput::save(GraphSeries& series, const Brick& brick) const {
  const Box& box = brick.box;
  for (Index n = 0; n < box.z.count_pieces(piece_[0]); ++n) {
    const Span slices = box.z.piece(n, piece_[0]).within(problem_.written);
    if (slices.size() == 0) continue;
    const ArrayPart part{{slices.begin - problem_.written.begin, box.y.begin, 0},
                         {slices.size(), box.y.size(), box.x.size()}};
    const FileCost cost = direct_ ? direct_->sink().cost(part) : FileCost{};
    Graph& graph = series.next();
    auto task =
        graph.task("save", read(brick.block),
                   update(direct_ ? std::vector<Block<std::byte>>() : collected_->blocks(part)),
                   scratch<float>(product_of(piece_)),
                   scratch<std::byte>(direct_ ? Index(direct_->sink().info().least_workspace) : 0));
    task.flops(cost.flops)
        .on_workers(cost.flops > 0)
        .io(
            [this, box, slices, part](View<const float> voxels, Views<std::byte> blocks,
                                      std::span<float> buffer, std::span<std::byte> workspace) {
              if (!copy_slices(box, voxels.data, slices, buffer.data())) {
                throw Error(
                    ErrorKind::bad_input,
                    problem_.scan.name() + ": its volume is too large for single precision");
              }
              const Piece piece = piece_at(part, buffer.data(), Scalar::float32);
              direct_ ? direct_->write(part, {&piece, 1},
                                       workspace.first(direct_->sink().info().least_workspace))
                      : collected_->write(part, buffer.data(), blocks);
            },
            0, cost.bytes, cost.requests);
    detail::GraphBuilder& builder = detail::Internals::of(graph);
    direct_ ? direct_->claim(builder, builder.last_task()) : void(task.into(*collected_));
  }
}

void VolumeOutput::draw(GraphSeries& series) const {
  const ArrayPart all = whole_of(picture_->shape());
  const Block<float> slice = slice_.block<float>(0);
  // Values below zero are noise, and would take half of the colours.
  series.next().task("clip", update(slice)).cpu([](View<float> values) {
    for (float& value : std::span(values.data, values.rows * values.cols))
      value = std::max(value, 0.0F);
  });
  series.next()
      .task("draw", read(slice))
      .into(*picture_)
      .io([this, all](View<const float> values) { picture_->write(all, values.data); }, 0,
          picture_->cost(all).bytes, 1);
  series.discard(slice_);
  series.flush();
  ArrayOutput::publish({*picture_});
}

void VolumeOutput::publish(GraphSeries& series) {
  if (collected_) collected_->finish(series.next());
  series.flush();
  if (series.is_dry()) return;
  if (collected_) ArrayOutput::publish({*collected_});
  if (picture_) draw(series);
  if (!direct_) return;
  direct_->flush();
  direct_->publish();
  direct_->close();
}

}  // namespace outcore::tomography
