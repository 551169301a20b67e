/// HyperLogLog (Flajolet, Fusy, Gandouet and Meunier, AofA 2007).

#include "shuffle/id_census.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>

#include "support/split_mix.h"
#include "support/units.h"

namespace outcore {

void IdCensus::add(std::uint64_t id) {
  const std::uint64_t hash = scramble(id + 0x9e3779b97f4a7c15U);
  const auto zeros = static_cast<std::uint8_t>(std::countr_zero(hash | sign >> register_bits));
  std::uint8_t& most = registers_[hash >> (64 - register_bits)];
  if (zeros >= most) most = zeros + 1;
}

void IdCensus::add(const Entries& edges) {
  edges_ += edges.count;
  auto [plain, flipped] = ranges_;
  for (const std::uint64_t* ids : {edges.rows, edges.cols}) {
    for (const std::uint64_t id : std::span(ids, edges.count)) {
      plain = {std::min(plain.least, id), std::max(plain.most, id)};
      flipped = {std::min(flipped.least, id ^ sign), std::max(flipped.most, id ^ sign)};
      add(id);
    }
  }
  ranges_ = {plain, flipped};
}

void IdCensus::add(const IdCensus& other) {
  edges_ += other.edges_;
  for (std::size_t n = 0; n < ranges_.size(); ++n) {
    ranges_[n] = {std::min(ranges_[n].least, other.ranges_[n].least),
                  std::max(ranges_[n].most, other.ranges_[n].most)};
  }
  for (std::size_t n = 0; n < registers_.size(); ++n) {
    registers_[n] = std::max(registers_[n], other.registers_[n]);
  }
}

std::uint64_t IdCensus::most_vertices() const {
  // The standard error is 0.8%.
  constexpr double margin = 1.04;
  const auto m = static_cast<double>(registers_.size());
  double sum = 0;
  for (const std::uint8_t zeros : registers_) sum += std::ldexp(1.0, -zeros);
  const auto empty = static_cast<double>(std::count(registers_.begin(), registers_.end(), 0));
  const double raw = 0.7213 / (1 + 1.079 / m) * m * m / sum;
  const double estimate = raw <= 2.5 * m && empty > 0 ? m * std::log(m / empty) : raw;
  return static_cast<std::uint64_t>(std::ceil(margin * estimate));
}

}  // namespace outcore
