#include "support/split_mix.h"
#include "workloads/sparse/examples/examples.h"

namespace outcore::examples {
namespace {

/// A die has 16 bits, so one random number serves four edges.
constexpr std::uint16_t share_of_die(double probability) {
  return static_cast<std::uint16_t>(probability * 0x1p16);
}

constexpr std::uint16_t top_right = share_of_die(0.57);
constexpr std::uint16_t bottom_left = share_of_die(0.57 + 0.19);
constexpr std::uint16_t bottom_right = share_of_die(0.57 + 0.19 + 0.19);

/// The counters below this give the shuffle's keys, and the others the dice.
constexpr std::uint64_t shuffle_rounds = 4;

}  // namespace

Rmat::Rmat(Index scale, std::uint64_t seed) : scale_(static_cast<unsigned>(scale)), seed_(seed) {}

Rmat::Batch Rmat::draw(Index number) const {
  Batch batch{};
  std::uint64_t counter = shuffle_rounds + number * scale_ * (batch_size / 4);
  for (unsigned level = 0; level < scale_; ++level) {
    std::array<std::uint16_t, batch_size> dice;
    for (Index n = 0; n < batch_size; n += 4) {
      const std::uint64_t bits = random_bits_at(seed_, counter++);
      for (Index k = 0; k < 4; ++k) dice[n + k] = static_cast<std::uint16_t>(bits >> (16 * k));
    }
    for (Index n = 0; n < batch_size; ++n) {
      const bool bottom = dice[n] >= bottom_left;
      const bool right = ((dice[n] >= top_right) != bottom) != (dice[n] >= bottom_right);
      batch.rows[n] = 2 * batch.rows[n] + (bottom ? 1 : 0);
      batch.cols[n] = 2 * batch.cols[n] + (right ? 1 : 0);
    }
  }
  shuffle(batch.rows);
  shuffle(batch.cols);
  return batch;
}

/// Each step is a bijection on `scale_` bits: a product with an odd number, a sum, and the high
/// half folded into the low one.
void Rmat::shuffle(Vertices& vertices) const {
  const auto mask = static_cast<std::uint32_t>(side() - 1);
  const unsigned half = (scale_ + 1) / 2;
  for (std::uint64_t round = 0; round < shuffle_rounds; ++round) {
    const std::uint64_t key = random_bits_at(seed_, round);
    const auto factor = static_cast<std::uint32_t>(key) | 1U;
    const auto term = static_cast<std::uint32_t>(key >> 32U);
    for (std::uint32_t& vertex : vertices) {
      vertex = (vertex * factor + term) & mask;
      vertex ^= vertex >> half;
    }
  }
}

}  // namespace outcore::examples
