#include "workloads/tomography/phantom.h"

#include <array>

#include "io/copy.h"
#include "runtime/internals.h"
#include "runtime/sink_output.h"
#include "runtime/tiff_images.h"
#include "support/parts.h"
#include "workloads/common/inputs.h"
#include "workloads/tomography/angles.h"
#include "workloads/tomography/series.h"

namespace outcore {
namespace tomography {
namespace {

using Triple = std::array<double, 3>;

/// In a cube from −1 to 1, with y upwards as a slice is drawn.
struct Ellipsoid {
  double attenuation;
  Triple half_axes;
  Triple center;
  double degrees;  ///< By which it is turned about z.
};

/// The head of Shepp and Logan with Toft's contrasts, and a third axis after Kak and Slaney.
constexpr std::array<Ellipsoid, 10> head{{
    {1.0, {0.69, 0.92, 0.81}, {0, 0, 0}, 0},
    {-0.8, {0.6624, 0.874, 0.78}, {0, -0.0184, 0}, 0},
    {-0.2, {0.11, 0.31, 0.22}, {0.22, 0, 0}, -18},
    {-0.2, {0.16, 0.41, 0.28}, {-0.22, 0, 0}, 18},
    {0.1, {0.21, 0.25, 0.41}, {0, 0.35, -0.15}, 0},
    {0.1, {0.046, 0.046, 0.05}, {0, 0.1, 0.25}, 0},
    {0.1, {0.046, 0.046, 0.05}, {0, -0.1, 0.25}, 0},
    {0.1, {0.046, 0.023, 0.05}, {-0.08, -0.605, 0}, 0},
    {0.1, {0.023, 0.023, 0.02}, {0, -0.606, 0}, 0},
    {0.1, {0.023, 0.046, 0.02}, {0.06, -0.605, 0}, 0},
}};

struct PhantomScan {
  /// Adds each ray's length in the ellipsoid, times its attenuation. Lengths are in half sides of
  /// the cube until the end.
  void add_row(const Ellipsoid& ellipsoid, Index view, Index row, float* to) const {
    const double half_side = static_cast<double>(size) / 2;
    const double turn_cos = std::cos(ellipsoid.degrees * half_turn / 180);
    const double turn_sin = std::sin(ellipsoid.degrees * half_turn / 180);
    // This maps the ellipsoid to a ball of radius 1. The volume's y runs downwards.
    const auto to_ball = [&](double x, double y, double z) {
      const auto& [a, b, c] = ellipsoid.half_axes;
      return Triple{(x * turn_cos - y * turn_sin) / a, (-y * turn_cos - x * turn_sin) / b, z / c};
    };
    const double cos = std::cos(angles[view]);
    const double sin = std::sin(angles[view]);
    const double height = (static_cast<double>(row) - center_row) / half_side;
    const double closeness = closeness_in_pixels * half_side;
    const double middle = (static_cast<double>(size - 1) / 2 - center_row) / half_side;
    const auto& [x, y, z] = ellipsoid.center;
    // A ray passes through origin + across·aside, in the direction ahead + across·closeness·aside.
    const Triple origin = to_ball(-x, y, height - middle - z);
    const Triple aside = to_ball(cos, -sin, 0);
    const Triple ahead = to_ball(-sin, -cos, height * closeness);
    const double scale = 2 * ellipsoid.attenuation * half_side * unit;
    for (int column = 0; column < static_cast<int>(size); ++column) {
      const double across = (column - center) / half_side;
      double speed = 0;
      double approach = 0;
      double distance = 0;
      for (std::size_t axis = 0; axis < 3; ++axis) {
        const double point = origin[axis] + across * aside[axis];
        const double direction = ahead[axis] + across * closeness * aside[axis];
        speed += direction * direction;
        approach += point * direction;
        distance += point * point;
      }
      const double inside = approach * approach - speed * (distance - 1);
      if (inside <= 0) continue;
      const double stretch = 1 + closeness * closeness * (across * across + height * height);
      to[column] += static_cast<float>(scale * std::sqrt(inside * stretch) / speed);
    }
  }

  void fill(const ArrayPart& part, float* to) const {
    std::fill_n(to, product_of(part.size), 0.0F);
    for (Index n = 0; n < part.size[0] * part.size[1]; ++n) {
      for (const Ellipsoid& ellipsoid : head) {
        add_row(ellipsoid, part.begin[0] + n / part.size[1], part.begin[1] + n % part.size[1],
                to + n * size);
      }
    }
  }

  Index size;
  std::vector<double> angles;
  double center;
  double center_row;
  double closeness_in_pixels;
  double unit;
};

PhantomScan describe_scan(Runtime& runtime, Index size, std::optional<Index> views,
                          const ScanGeometry& geometry, bool is_dry) {
  workload::require_range("SIZE", size, 2, 16);
  workload::require_range("--views", views, 2, 20);
  check_geometry(geometry);
  if (!views && geometry.angles) {
    const Extent listed = open_angles(runtime, *geometry.angles).size();
    views = listed.rows * listed.cols;
  }
  const double middle = static_cast<double>(size - 1) / 2;
  if (closeness_of(geometry) * middle >= 1)
    throw Error(ErrorKind::bad_input, "the source lies inside the phantom");
  if (!std::isfinite(geometry.center.value_or(0) + geometry.center_row.value_or(0)))
    throw Error(ErrorKind::bad_input, "--center and --center-row must be finite");
  return {size,
          read_angles(runtime, geometry, views.value_or(size * 3 / 2), "the phantom", is_dry),
          geometry.center.value_or(middle),
          geometry.center_row.value_or(middle),
          closeness_of(geometry),
          unit_of(geometry)};
}

/// Adds the tasks that compute and write one part.
void add_part(GraphSeries& series, const PhantomScan& scan, const ArrayPart& part,
              const detail::SinkOutput& output) {
  const Index pixels = product_of(part.size);
  const Array images = series.declare(pixels, pixels);
  series.next()
      .task("project", write(images.block<float>(0)))
      .flops(60.0 * head.size() * static_cast<double>(pixels), Arithmetic::vector)
      .cpu([&scan, part](View<float> to) { scan.fill(part, to.data); });
  const FileCost cost = output.sink().cost(part);
  Graph& graph = series.next();
  graph
      .task("save", read(images.block<float>(0)),
            scratch<std::byte>(static_cast<Index>(output.sink().info().least_workspace)))
      .flops(cost.flops)
      .on_workers(cost.flops > 0)
      .io(
          [&output, part](View<const float> from, std::span<std::byte> workspace) {
            const Piece piece = piece_at(part, from.data, Scalar::float32);
            output.write(part, {&piece, 1}, workspace.first(output.sink().info().least_workspace));
          },
          0, cost.bytes, cost.requests);
  detail::GraphBuilder& builder = detail::Internals::of(graph);
  output.claim(builder, builder.last_task());
  series.discard(images);
}

}  // namespace
}  // namespace tomography

RunReport generate_phantom(Runtime& runtime, Index size, std::optional<Index> views,
                           const ScanGeometry& geometry, const Output& output,
                           const RunOptions& options) {
  if (options.precision == Precision::float64)
    throw Error(ErrorKind::bad_input, "a phantom is in single precision; leave out --precision");
  const auto scan = tomography::describe_scan(runtime, size, views, geometry, options.dry_run);
  const std::vector<Index> shape{std::ssize(scan.angles), size, size};
  const std::vector<Index> tile = leading_size(shape, Index{1} << 18);
  const std::shared_ptr<detail::Engine>& engine = detail::Engine::of(runtime);
  auto sink =
      detail::sink_for_images(*engine, output, {output.name(), shape, Scalar::float32, tile});
  if (!sink) {
    throw Error(ErrorKind::bad_input,
                output.name() + ": the name of a scan must end in .npy, .zarr, .h5 or .nc, or in " +
                    "/ for a folder of TIFF files");
  }
  constexpr Index graph_tasks = 2048;
  const Needs needs = needs_of(runtime, [&](Graph& graph) {
    graph.reserve(tomography::GraphSeries::most_bytes(runtime, graph_tasks, 0));
    const auto bytes = product_of(tile) * sizeof(float) + sink->info().least_workspace + page_bytes;
    graph.task("largest", scratch<std::byte>(Index(bytes))).io([](std::span<std::byte>) {});
  });
  require_budget(runtime, needs);
  detail::SinkOutput written(engine, std::move(sink));
  if (!options.dry_run) written.open();
  tomography::GraphSeries series(runtime, graph_tasks, options.dry_run, [](Graph&) {});
  for_each_part(whole_of(shape), tile,
                [&](const ArrayPart& part) { tomography::add_part(series, scan, part, written); });
  series.flush();
  if (!options.dry_run) {
    written.flush();
    written.publish();
  }
  return {Scalar::float32,
          {shape[0] * size, size},
          {tile[0] * tile[1], size},
          needs.least_memory,
          series.take_planned()};
}

}  // namespace outcore
