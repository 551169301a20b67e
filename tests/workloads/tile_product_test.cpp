/// outcore's own products against the BLAS's, in shapes that end inside a patch or a panel.

#include "workloads/dense/tile_product.h"

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <limits>
#include <memory>
#include <vector>

#include "support/random_program.h"
#include "workloads/dense/lapack.h"

namespace outcore::dense {
namespace {

/// A matrix whose rows lie apart. Its last row ends with the allocation.
template <class Element>
struct PaddedMatrix {
  PaddedMatrix(testing::Dice& dice, Index rows, Index cols)
      : view{nullptr, rows, cols, cols + static_cast<Index>(dice.between(0, 3))},
        values((rows - 1) * view.stride + cols) {
    const std::uint64_t stream = dice.between(0, 1000);
    for (std::size_t n = 0; n < values.size(); ++n)
      values[n] = static_cast<Element>(random_at(stream, n));
    view.data = values.data();
  }

  View<Element> view;
  std::vector<Element> values;
};

template <class Element>
void compare_with_blas(std::uint64_t seed, void* buffer) {
  testing::Dice dice(seed);
  const auto length = [&](std::uint64_t most) {
    return static_cast<int>(dice.between(1, dice.one_in(3) ? most : 40));
  };
  const bool only_lower = dice.one_in(4);
  const int cols = length(only_lower ? 300 : 600);
  const int rows = only_lower ? cols : length(60);
  const int inner = length(1100);
  const Op op = dice.one_in(2) ? Op::none : Op::transpose;
  const Element alpha = std::array<Element, 3>{1, -1, 0.5}[dice.between(0, 2)];
  const Element beta = std::array<Element, 3>{0, 1, -2}[dice.between(0, 2)];
  const PaddedMatrix<Element> a(dice, rows, inner);
  const PaddedMatrix<Element> b(dice, op == Op::none ? inner : cols, op == Op::none ? cols : inner);
  PaddedMatrix<Element> c(dice, rows, cols);
  if (beta == 0) c.view(0, 0) = std::numeric_limits<Element>::quiet_NaN();

  const std::vector<Element> before = c.values;
  std::vector<Element> expected = before;
  const std::array strides{narrow(a.view.stride), narrow(b.view.stride), narrow(c.view.stride)};
  Lapack<Element>::gemm(op == Op::none ? "N" : "T", "N", &cols, &rows, &inner, &alpha, b.view.data,
                        &strides[1], a.view.data, strides.data(), &beta, expected.data(),
                        &strides[2], 1, 1);
  multiply_tiles(TileProduct<Element>{alpha, a.view, op, b.view, beta, c.view, only_lower}, buffer);

  const Element rounding =
      static_cast<Element>(inner + 8) * std::numeric_limits<Element>::epsilon();
  Index wrong = 0;
  for (Index n = 0; n < std::ssize(expected); ++n) {
    const Index col = n % c.view.stride;
    const bool changes = col < cols && (!only_lower || col <= n / c.view.stride);
    const bool is_right =
        changes ? std::abs(c.values[n] - expected[n]) <= rounding : c.values[n] == before[n];
    wrong += is_right ? 0 : 1;
  }
  EXPECT_EQ(wrong, 0) << "seed " << seed << ": " << rows << " x " << inner << " x " << cols;
}

TEST(TileProduct, AgreesWithTheBlasAndChangesNothingOutsideItsResult) {
  if (!can_multiply_tiles()) GTEST_SKIP() << "this processor lacks AVX-512";
  struct alignas(64) Buffer {
    std::array<std::byte, tile_product_bytes> bytes;
  };
  const auto buffer = std::make_unique<Buffer>();
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    compare_with_blas<float>(seed, buffer.get());
    compare_with_blas<double>(seed, buffer.get());
  }
}

}  // namespace
}  // namespace outcore::dense
