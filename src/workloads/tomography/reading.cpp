#include "workloads/tomography/reading.h"

#include <fmt/core.h>

#include "outcore/error.h"

namespace outcore::tomography {
namespace {

enum Plane : std::uint8_t { gain_plane, dark_plane, rings_plane, plane_count };

/// A file of two axes is a single image.
ArrayPart part_of(const ArrayFile& file, Span images, Span rows) {
  const Index columns = file.shape().back();
  if (file.shape().size() == 2) return {{rows.begin, 0}, {rows.size(), columns}};
  return {{images.begin, rows.begin, 0}, {images.size(), rows.size(), columns}};
}

std::span<float> elements_of(View<float> block) {
  return {block.data, static_cast<std::size_t>(block.rows * block.cols)};
}

/// A frame that was taken without the beam would lower the mean, and so change every slice.
void require_like_earlier(const ArrayFile& flat, Index frame, std::span<const float> image,
                          const float* mean) {
  std::size_t darker = 0;
  std::size_t brighter = 0;
  for (std::size_t k = 0; k < image.size(); ++k) {
    darker += mean[k] > 0 && 2 * image[k] < mean[k] ? 1 : 0;
    brighter += image[k] > 0 && image[k] > 2 * mean[k] ? 1 : 0;
  }
  if (10 * std::max(darker, brighter) <= 9 * image.size()) return;
  throw Error(
      ErrorKind::bad_input,
      fmt::format("{}: frame {} of the flat field is {} as bright as those before it, as if "
                  "the beam was off for some; leave those out",
                  flat.info().name, frame, darker > brighter ? "under half" : "over twice"));
}

}  // namespace

Array read_images(GraphSeries& series, const Scan& scan, Span views, Span rows) {
  const ArrayFile& file = scan.projections;
  const ArrayPart part = part_of(file, views, rows);
  const Index pixels = views.size() * rows.size() * scan.columns();
  const Array images = series.declare(pixels, pixels);
  const std::vector<Block<std::byte>> held = file.blocks(part);
  const FileCost cost = file.cost(part);
  series.next(std::ssize(held) + 2)
      .task("read", write(images.block<float>(0)), read(held),
            scratch<std::byte>(file.workspace_bytes()))
      .flops(cost.flops)
      .on_workers(cost.flops > 0)
      .io(
          [&file, views, rows](View<float> to, Views<const std::byte> from,
                               std::span<std::byte> staging) {
            file.read(part_of(file, views, rows), Precision::float32, to.data, staging, from);
          },
          cost.bytes, 0, cost.requests);
  return images;
}

Calibration CalibrationBlocks::Planes::operator()(Views<const float> views) const {
  Index next = 0;
  const auto plane = [&](bool is_there) { return is_there ? views[next++].data : nullptr; };
  return {plane(has_gain), plane(has_dark), plane(has_rings)};
}

CalibrationBlocks::CalibrationBlocks(GraphSeries& series, const Scan& scan, Span rows)
    : series_(series),
      scan_(scan),
      rows_(rows),
      array_(
          series.declare(plane_count * rows.size() * scan.columns(), rows.size() * scan.columns())),
      planes_{scan.has_counts(), scan.dark.has_value()} {
  if (!scan.has_counts()) return;
  std::vector<Block<float>> dark;
  if (scan.dark) average(*scan.dark, dark.emplace_back(array_.block<float>(dark_plane)));
  const Block<float> gain = array_.block<float>(gain_plane);
  if (scan.flat) average(*scan.flat, gain);
  series.next()
      .task("find gains", update(gain), read(dark))
      .cpu([&scan](View<float> flat, Views<const float> darks) {
        const std::span<float> all = elements_of(flat);
        if (scan.flat_level) std::ranges::fill(all, static_cast<float>(*scan.flat_level));
        for (Index first = 0; first < std::ssize(all); first += scan.columns()) {
          find_gains(all.subspan(first, scan.columns()),
                     darks.size() > 0 ? darks[0].data + first : nullptr);
        }
      });
}

void CalibrationBlocks::average(const ArrayFile& field, Block<float> plane) const {
  const Index count = field.shape().size() == 3 ? field.shape()[0] : 1;
  const bool is_flat = scan_.flat && &field == &*scan_.flat;
  for (Index n = 0; n < count; ++n) {
    const ArrayPart part = part_of(field, {n, n + 1}, rows_);
    const FileCost cost = field.cost(part);
    series_.next()
        .task("average", update(plane), read(field.blocks(part)),
              scratch<float>(rows_.size() * scan_.columns()),
              scratch<std::byte>(field.workspace_bytes()))
        .flops(cost.flops)
        .on_workers(cost.flops > 0)
        .io(
            [&field, n, is_flat, rows = rows_](View<float> mean, Views<const std::byte> from,
                                               std::span<float> image,
                                               std::span<std::byte> staging) {
              field.read(part_of(field, {n, n + 1}, rows), Precision::float32, image.data(),
                         staging, from);
              if (is_flat && n > 0) require_like_earlier(field, n, image, mean.data);
              for (Index k = 0; k < mean.rows * mean.cols; ++k)
                mean.data[k] += (image[k] - mean.data[k]) / static_cast<float>(n + 1);
            },
            cost.bytes, 0, cost.requests);
  }
}

void CalibrationBlocks::find_rings(Index read_views) {
  const Block<float> rings = array_.block<float>(rings_plane);
  const Index columns = scan_.columns();
  const Span views{0, scan_.views()};
  for (Index n = 0; n < views.count_pieces(read_views); ++n) {
    const Array images = read_images(series_, scan_, views.piece(n, read_views), rows_);
    series_.next()
        .task("add views", update(rings), read(images.block<float>(0)), read(blocks()))
        .flops(60.0 * static_cast<double>(images.shape()[0]), Arithmetic::vector,
               Precision::float32)
        .cpu([columns, planes = planes_](View<float> sums, View<const float> from,
                                         Views<const float> calibration) {
          std::vector<float> row(columns);
          for (Index first = 0; first < from.rows * from.cols; first += columns) {
            const Index pixel = first % (sums.rows * sums.cols);
            correct_row(from.data + first, planes(calibration).from(pixel), row);
            for (Index k = 0; k < columns; ++k) sums.data[pixel + k] += row[k];
          }
        });
    series_.discard(images);
  }
  series_.next().task("find rings", update(rings)).cpu([columns, views](View<float> sums) {
    const std::span<float> all = elements_of(sums);
    for (Index first = 0; first < std::ssize(all); first += columns)
      tomography::find_rings(all.subspan(first, columns), views.size());
  });
  planes_.has_rings = true;
}

std::vector<Block<float>> CalibrationBlocks::blocks() const {
  std::vector<Block<float>> present;
  if (planes_.has_gain) present.push_back(array_.block<float>(gain_plane));
  if (planes_.has_dark) present.push_back(array_.block<float>(dark_plane));
  if (planes_.has_rings) present.push_back(array_.block<float>(rings_plane));
  return present;
}

}  // namespace outcore::tomography
