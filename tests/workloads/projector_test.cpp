#include "workloads/tomography/projector.h"

#include <gtest/gtest.h>

#include <numeric>
#include <random>

namespace outcore::tomography {
namespace {

class OneWorker final : public Workers {
  void share(Index count, const void* body, void (*call)(const void*, Index)) override {
    for (Index n = 0; n < count; ++n) call(body, n);
  }
};

/// Random voxels and pixels, in a random geometry whose detector sees only a part of the box.
struct RandomProjection {
  RandomProjection(unsigned seed, Weights weights) : dice(seed) {
    constexpr std::array voxels{1.0, 1.0, 0.13, 0.6, 1.7, 7.9};
    Geometry geometry{.columns = 37, .center = between(5, 30), .center_row = 21, .side = 40};
    geometry.voxel = voxels[seed / 2 % voxels.size()];
    geometry.radius = 21 * geometry.voxel;
    geometry.closeness = seed % 2 == 0 ? 0 : between(0.01, 0.5) / geometry.radius;
    geometry.first_height = geometry.is_aligned() ? -21 : between(-30, -10) * geometry.voxel;
    projection = {geometry, weights, {{0, 72}, {3, 38}, {0, 40}}, {0, 3}, {0, 43}};
    for (const double angle : {between(0, 7), half_turn / 4, half_turn})
      directions.push_back({std::cos(angle), std::sin(angle)});
    volume.resize(72 * 35 * 40);
    for (float& value : volume) value = static_cast<float>(between(-1, 1));
    pixels.resize(3 * band_floats);
    for (Index n = 0; n < 3 * 43 * 37; ++n)
      pixels[place_of(n / 37 / 43, n / 37 % 43, n % 37)] = static_cast<float>(between(-1, 1));
  }

  double between(double low, double high) {
    return std::uniform_real_distribution(low, high)(dice);
  }
  static Index place_of(Index view, Index row, Index column) {
    return row / band_rows * band_floats + (view * 37 + column) * band_rows + row % band_rows;
  }
  static std::vector<detail::Buffer> bands_of(std::vector<float>& floats) {
    std::vector<detail::Buffer> bands;
    for (Index n = 0; n < 3; ++n)
      bands.push_back({reinterpret_cast<std::byte*>(&floats[n * band_floats]), band_floats, 1});
    return bands;
  }

  std::vector<float> back_projected() {
    std::vector<float> result(volume.size());
    back_project(projection, worker, directions.data(), Views<const float>(bands_of(pixels)),
                 result.data());
    return result;
  }

  /// The textbook's sum for one voxel.
  double interpolated(Index n) const {
    const Geometry& geometry = projection.geometry;
    const Index pillar = n / 72;
    const Index x_index = pillar / 35;
    const double x = geometry.place_of(static_cast<double>(x_index));
    const double y = geometry.place_of(static_cast<double>(3 + pillar % 35));
    double sum = 0;
    for (Index view = 0; view < 3 && std::hypot(x, y) <= geometry.radius; ++view) {
      const auto [cos, sin] = directions[view];
      const double scale = 1 / (1 - (x * sin + y * cos) * geometry.closeness);
      const double u = geometry.center + (x * cos - y * sin) * scale;
      const double v = geometry.center_row + geometry.height_of(n % 72) * scale;
      for (const double row : {std::floor(v), std::floor(v) + 1}) {
        for (const double column : {std::floor(u), std::floor(u) + 1}) {
          if (row < 0 || row >= 43 || column < 0 || column >= 37) continue;
          sum += scale * scale * (1 - std::abs(u - column)) * (1 - std::abs(v - row)) *
                 pixels[place_of(view, Index(row), Index(column))];
        }
      }
    }
    return sum;
  }

  static constexpr Index band_floats = 3 * 37 * band_rows;
  std::mt19937 dice;
  OneWorker worker;
  Projection projection{};
  std::vector<Direction> directions;
  std::vector<float> volume;
  std::vector<float> pixels;
};

double inner_product_of(const std::vector<float>& a, const std::vector<float>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

TEST(Projector, InterpolatesAsTheTextbookDoes) {
  for (unsigned seed = 0; seed < 12; ++seed) {
    RandomProjection random(seed, Weights::interpolating);
    const std::vector<float> found = random.back_projected();
    for (Index n = 0; n < std::ssize(found); ++n)
      ASSERT_NEAR(found[n], random.interpolated(n), 1e-3) << "seed " << seed << ", voxel " << n;
  }
}

TEST(Projector, ForwardAndBackAreAdjoint) {
  for (unsigned seed = 0; seed < 24; ++seed) {
    RandomProjection random(seed, Weights::ray_lengths);
    std::vector<float> projected(random.pixels.size());
    forward_project(random.projection, random.worker, random.directions.data(),
                    random.volume.data(), Views<float>(RandomProjection::bands_of(projected)));
    // With random signs, a wrong weight would show in proportion to this.
    const double scale = std::sqrt(inner_product_of(projected, projected));
    ASSERT_GT(scale, 0);
    EXPECT_NEAR(inner_product_of(projected, random.pixels),
                inner_product_of(random.volume, random.back_projected()), 5e-5 * scale)
        << "seed " << seed;
  }
}

}  // namespace
}  // namespace outcore::tomography
