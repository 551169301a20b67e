#include "shuffle/chain_sorter.h"

#include <gtest/gtest.h>

#include <random>

#include "backends/cpu/arena.h"
#include "support/folder.h"

namespace outcore {
namespace {

struct Triple {
  std::uint32_t number;
  std::uint32_t key;
  std::uint32_t check;

  auto operator<=>(const Triple&) const = default;
  friend std::uint64_t key_of(const Triple& triple) { return triple.key; }
};

class Chains : public ::testing::Test {
 protected:
  static constexpr std::uint64_t chunk = page_bytes;

  /// A third of them share one key.
  static std::vector<Triple> triples(std::uint32_t count) {
    std::mt19937 random(1);
    std::vector<Triple> all;
    for (std::uint32_t n = 0; n < count; ++n)
      all.push_back({n, n % 3 == 0 ? 77 : static_cast<std::uint32_t>(random()), ~n});
    return all;
  }

  testing::Folder folder_;
  ChunkStore store_{chunk, folder_.path(), std::make_shared<DiskMeter>()};
  Arena arena_{16 * chunk};
};

TEST_F(Chains, RecordsComeBackInOrderAndTheLastChunksNeverReachTheDisk) {
  const auto each = static_cast<std::uint32_t>(records_per_link<Triple>(store_));
  for (const std::uint32_t count : {0U, 1U, each, each + 1, 3 * each}) {
    Scatter<Triple> scatter(store_, arena_.data(), 2);
    for (const Triple& triple : triples(count)) scatter.add(1, triple);
    const Chain chain = scatter.finish_in_staging()[1];
    EXPECT_EQ(store_.scratch_bytes() > 0, count > each);
    std::vector<Triple> found;
    const auto keep = [&](auto some) { found.insert(found.end(), some.begin(), some.end()); };
    walk<Triple>(store_, chain, arena_.data(), Afterwards::keep, keep, arena_.data() + chunk);
    EXPECT_TRUE(found == triples(count));
  }
}

TEST_F(Chains, AnyRecordIsSortedInMuchLessMemoryThanItFills) {
  store_.attach({arena_.data() + 8 * chunk, 8 * chunk});
  const std::vector<Triple> all = triples(20'000);
  Scatter<Triple> scatter(store_, arena_.data(), 3);
  for (const Triple& triple : all) scatter.add(triple.number % 7 % 3, triple);
  std::vector<Triple> found;
  std::vector<std::uint64_t> crowded_keys;
  const auto keep = [&](auto some) { found.insert(found.end(), some.begin(), some.end()); };
  ChainSorter<Triple>(store_, {arena_.data(), 8 * chunk}, [] {
  }).sort(scatter.finish(), keep, [&](std::uint64_t key, const auto& each) {
    crowded_keys.push_back(key);
    each(keep);
  });
  EXPECT_EQ(crowded_keys, std::vector<std::uint64_t>{77});
  EXPECT_TRUE(std::ranges::is_sorted(found, {}, &Triple::key));
  std::ranges::sort(found);
  EXPECT_TRUE(found == all);
}

}  // namespace
}  // namespace outcore
