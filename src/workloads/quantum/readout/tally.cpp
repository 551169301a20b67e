#include "workloads/quantum/readout/tally.h"

#include <algorithm>
#include <numeric>

#include "workloads/common/counts.h"

namespace outcore {

std::string Counts::key(std::size_t n) const {
  const std::uint64_t* lowest_word = &rows_[n * (words_ + 1) + words_] - 1;
  std::string key;
  std::size_t bit = 0;
  for (const std::uint32_t size : registers_) {
    if (!key.empty()) key += ' ';
    for (const std::size_t end = bit + size; bit < end; ++bit) {
      key += (*(lowest_word - bit / 64) >> (bit % 64) & 1U) != 0 ? '1' : '0';
    }
  }
  std::reverse(key.begin(), key.end());
  return key;
}

namespace quantum {

Tally::Tally(std::vector<std::uint32_t> registers, Index shots, Index varying)
    : registers_(std::move(registers)),
      bits_(std::accumulate(registers_.begin(), registers_.end(), std::size_t{0})),
      words_((bits_ + 63) / 64),
      most_rows_(std::min(shots, std::max<Index>(256, Index{2} << std::min<Index>(varying, 60)))) {}

std::uint64_t Tally::bytes() const {
  return most_rows_ * sizeof(std::uint64_t) * (2 * (words_ + 1) + 1);
}

void Tally::add(const std::vector<bool>& bits, Index count) {
  if (size() == most_rows_) merge();
  rows_.reserve(most_rows_ * (words_ + 1));
  rows_.resize(rows_.size() + words_);
  for (std::size_t n = 0; n < bits_; ++n) {
    rows_[rows_.size() - 1 - n / 64] |= std::uint64_t{bits[bits.size() - bits_ + n]} << (n % 64);
  }
  rows_.push_back(count);
}

void Tally::merge() {
  const auto words = static_cast<Index>(words_);
  std::vector<const std::uint64_t*> order(size());
  for (std::size_t n = 0; n < order.size(); ++n) order[n] = &rows_[n * (words + 1)];
  std::sort(order.begin(), order.end(), [&](const std::uint64_t* a, const std::uint64_t* b) {
    return std::lexicographical_compare(a, a + words, b, b + words);
  });
  std::vector<std::uint64_t> merged;
  merged.reserve(rows_.capacity());
  for (const std::uint64_t* row : order) {
    if (!merged.empty() && std::equal(row, row + words, merged.end() - words - 1)) {
      merged.back() += row[words];
    } else {
      merged.insert(merged.end(), row, row + words + 1);
    }
  }
  rows_ = std::move(merged);
}

Counts Tally::finish() {
  merge();
  return make_counts(std::move(registers_), words_, std::move(rows_));
}

}  // namespace quantum
}  // namespace outcore
