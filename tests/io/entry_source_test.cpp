#include "io/entries/entry_source.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <mutex>
#include <random>
#include <thread>
#include <tuple>

#include "backends/cpu/arena.h"
#include "support/errors.h"
#include "support/folder.h"

namespace outcore {
namespace {

using Edge = std::tuple<std::int64_t, std::int64_t, double>;
using Edges = std::vector<Edge>;
using Paths = std::vector<std::filesystem::path>;

class Crew final : public Workers {
 public:
  bool in_turn = false;

 private:
  void share(Index count, const void* body, void (*call)(const void*, Index)) override {
    std::vector<std::jthread> threads;
    for (Index i = 0; i < count; ++i) {
      threads.emplace_back(call, body, i);
      if (in_turn) threads.back().join();
    }
  }
};

void append(Edges& edges, const Entries& entries) {
  for (Index i = 0; i < entries.count; ++i) {
    edges.emplace_back(entries.rows[i], entries.cols[i],
                       entries.width > 0 ? entries.values[i * entries.width] : 0);
  }
}

template <class T>
std::string npy(const std::string& dtype, const std::vector<T>& values, std::string shape = "") {
  if (shape.empty()) shape = std::to_string(values.size()) + ",";
  const std::string text =
      "{'descr': '" + dtype + "', 'fortran_order': False, 'shape': (" + shape + ")}\n";
  return std::string("\x93NUMPY\1\0", 8) + static_cast<char>(text.size()) + '\0' + text +
         std::string(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
}

class EntrySourceTest : public ::testing::Test {
 protected:
  std::unique_ptr<EntrySource> open(const Paths& paths, EntryValues values = EntryValues::numbers) {
    return open_entry_source(paths, {SparseRole::graph, values}, [&](const auto& path) {
      return std::make_shared<File>(File::open(path, meter_));
    });
  }

  /// With the least memory, filled with what could be taken for text.
  Edges read(const EntrySource& source, int threads = 1) {
    const std::uint64_t bytes = (threads + 1) * EntrySource::least_bytes;
    const Arena arena(bytes);
    std::fill_n(arena.data(), bytes, std::byte{'\n'});
    Edges edges;
    std::mutex mutex;
    findings_ =
        source.read({&crew_, threads, {arena.data(), bytes}, {}, [&](int, const Entries& e) {
                       const std::lock_guard lock(mutex);
                       append(edges, e);
                     }});
    if (threads > 1) std::sort(edges.begin(), edges.end());
    return edges;
  }

  Edges read(const std::string& text, EntryValues values = EntryValues::numbers, int threads = 1) {
    return read(*open({folder_.write("g", text)}, values), threads);
  }

  void expect_refusal(const std::string& text, const std::string& words, int threads = 1) {
    EXPECT_THAT([&] { read(text, EntryValues::lengths, threads); },
                testing::fails_with(ErrorKind::bad_input, words));
  }

  /// Enough for several parcels.
  static std::string many_lines(const std::string& line_break, Edges* edges = nullptr) {
    std::string text;
    for (std::int64_t i = 1; i <= many; ++i) {
      const std::int64_t j = i * i % 999'999'937 + 1;
      text += std::to_string(i) + " " + std::to_string(j) + " " + std::to_string(i % 9) + ".5";
      text += line_break;
      if (edges != nullptr) edges->emplace_back(i, j, static_cast<double>(i % 9) + 0.5);
    }
    return text;
  }

  static constexpr std::int64_t many = 150'000;
  testing::Folder folder_;
  std::shared_ptr<DiskMeter> meter_ = std::make_shared<DiskMeter>();
  Crew crew_;
  SparseFindings findings_;
};

TEST_F(EntrySourceTest, AnyThreadsGiveTheSameEdgesEvenIfTheyRunInTurn) {
  Edges expected;
  const auto source = open({folder_.write("g", many_lines("\n", &expected))});
  EXPECT_NEAR(static_cast<double>(source->header().stored), many, many / 4.0);
  EXPECT_TRUE(read(*source) == expected);
  EXPECT_TRUE(read(*source, 3) == expected);
  crew_.in_turn = true;
  EXPECT_TRUE(read(*source, 3) == expected);
  EXPECT_GE(meter_->read, 3 * source->header().file_bytes);
}

TEST_F(EntrySourceTest, AParcelMayEndAnywhereInALine) {
  for (const std::string line_break : {"\r\n", "\r"}) {
    std::string lines;
    for (int i = 0; i < 100'000; ++i) lines += "12 3" + line_break;
    for (std::size_t shift = 0; shift < 6; ++shift) {
      const std::string text = std::string(shift, ' ') + lines;
      EXPECT_TRUE(read(text + "12 3") == Edges(100'001, {12, 3, 0}));
      expect_refusal(text + "1 x", "g:100001: \"1 x\" is not an edge");
    }
  }
}

TEST_F(EntrySourceTest, TheFirstOfSeveralLateFaultsIsReportedWithItsLine) {
  const std::string lines = many_lines("\n");
  expect_refusal("# c\n" + lines + "\n7 8 z\n" + lines + "q\n", "g:150003: the value \"z\"", 4);
  expect_refusal(lines + "1 2" + std::string(2'000'000, ' ') + "\n", "g:150001: the line is", 2);
  expect_refusal("-1 2 3\n" + lines + "18446744073709551615 1 1\n", "g:150002: ", 4);
}

TEST_F(EntrySourceTest, MatrixMarketEntriesAreCountedAcrossParcels) {
  const std::string start = "%%MatrixMarket matrix coordinate real symmetric\n999999999 999999999 ";
  const std::string lines = many_lines("\n");
  expect_refusal(start + "140000\n" + lines + "x\n", "g:140003: more entries than the 140000", 3);
  expect_refusal(start + "150001\n" + lines, "g:150002: truncated: the file ends after 150000", 3);
  const Edges edges = read(start + "150001\n" + lines + "2 1 0\n");
  EXPECT_EQ(edges.front(), Edge(0, 1, 1.5));
  EXPECT_EQ(edges.back(), Edge(1, 0, 0));
  EXPECT_TRUE(findings_.has_both_triangles);
}

TEST_F(EntrySourceTest, AnArrayYieldsWhatIsNeitherZeroNorInfinite) {
  EXPECT_EQ(read("%%MatrixMarket matrix array real symmetric\n2 2\n0\n3\ninf\n"),
            (Edges{{1, 0, 3}}));
  EXPECT_EQ(read(npy<double>("<f8", {0, 2, HUGE_VAL, 0}, "2, 2")), (Edges{{0, 1, 2}}));
  const std::string integers = npy<std::int16_t>("<i2", {0, 2, -1, 1}, "2, 2");
  EXPECT_EQ(read(integers), (Edges{{0, 2, 0}, {-1, 1, 0}}));
  EXPECT_TRUE(findings_.negative_ids);
  EXPECT_EQ(read(integers, EntryValues::lengths), (Edges{{0, 1, 2}, {1, 0, -1}, {1, 1, 1}}));
}

TEST_F(EntrySourceTest, IdsOfEveryLengthKeepAllTheirBits) {
  std::string text;
  Edges expected;
  for (std::uint64_t id = 1, digits = 1; digits <= 20; id = 10 * id + ++digits % 10) {
    text += std::to_string(id) + "\t18446744073709551615\n";
    expected.emplace_back(id, -1, 0);
  }
  EXPECT_EQ(read(text, EntryValues::ignored), expected);
  EXPECT_FALSE(findings_.negative_ids);
  EXPECT_EQ(read("-3 1\n-4 -9223372036854775808\n"), (Edges{{-3, 1, 0}, {-4, INT64_MIN, 0}}));
  expect_refusal("1 2\n1 18446744073709551616\n", "at most 64 bits");
}

TEST_F(EntrySourceTest, ValuesAreRoundedAsByTheCLibrary) {
  std::mt19937_64 random(1);
  std::vector<std::string> numbers{"9007199254740993", "-0.0",  "5.", ".5", "1e5",
                                   "1E-100",           "4e-320"};
  for (int n = 0; n < 200'000; ++n) {
    char text[64];
    const double value = std::ldexp(static_cast<std::int64_t>(random()), n % 120 - 110);
    std::snprintf(text, sizeof text, n % 2 == 0 ? "%.*e" : "%.*g", n % 23, value);
    numbers.emplace_back(text);
  }
  std::string text;
  Edges expected;
  for (const std::string& number : numbers) {
    text += "1 2 " + number + "\n";
    expected.emplace_back(1, 2, std::strtod(number.c_str(), nullptr));
  }
  EXPECT_TRUE(read(text) == expected);
}

TEST_F(EntrySourceTest, TextForAValueIsRefusedOnlyIfValuesAreWanted) {
  const std::string text = many_lines("\n") + "1 2 friend\n3 4 2020-01-02\n";
  expect_refusal(text, "g:150001: the value \"friend\" is not a number", 3);
  EXPECT_EQ(read(text, EntryValues::ignored).back(), Edge(3, 4, 0));
}

TEST_F(EntrySourceTest, ALongRowMayBeCutAfterAnyCell) {
  constexpr std::int64_t edges = 20'000;
  for (std::size_t shift = 0; shift < 8; ++shift) {
    std::array<std::string, 2> rows{std::string(shift, ' ')};
    Edges expected;
    for (std::int64_t n = 0; n < edges; ++n) {
      rows[0] += std::to_string(n) + (shift % 2 == 0 ? ", " : "  ");
      rows[1] += std::to_string(7 * n) + (shift % 2 == 0 ? "," : " ");
      expected.emplace_back(n, 7 * n, 0);
    }
    EXPECT_TRUE(read(rows[0] + "\r\n" + rows[1]) == expected);
  }
}

TEST_F(EntrySourceTest, WhatTheSinkThrowsPassesThrough) {
  const auto source = open({folder_.write("g", many_lines("\n"))});
  const Arena arena(3 * EntrySource::least_bytes);
  const auto sink = [](int, const Entries&) { throw std::logic_error("full"); };
  EXPECT_THROW(source->read({&crew_, 2, {arena.data(), 3 * EntrySource::least_bytes}, {}, sink}),
               std::logic_error);
}

TEST_F(EntrySourceTest, AFolderIsReadAtAnyPlaceAcrossLongStretchesOfEmptyRows) {
  std::vector<std::int64_t> indptr{0};
  std::vector<std::int32_t> indices;
  Edges expected;
  for (std::int32_t row = 0; row < 400'000; ++row) {
    const int length = row == 200'001                           ? 70'000
                       : row / 50'000 % 2 == 1 && row < 350'000 ? row % 5
                                                                : 0;
    for (int n = 0; n < length; ++n) expected.emplace_back(row, indices.emplace_back(n), 1);
    indptr.push_back(static_cast<std::int64_t>(indices.size()));
  }
  folder_.write("a/indices.npy", npy("<i4", indices));
  folder_.write("a/indptr.npy", npy("<i8", indptr));
  const auto source = open({folder_ / "a"});
  EXPECT_TRUE(read(*source, 2) == expected);

  const Arena arena(CsrFolder::staging_bytes);
  const std::span staging(arena.data(), CsrFolder::staging_bytes);
  const auto visit = [&](std::uint64_t first, std::uint64_t count) {
    Edges edges;
    source->folder()->visit(first, count, staging, [&](const Entries& e) { append(edges, e); });
    return edges == Edges(expected.begin() + first, expected.begin() + first + count);
  };
  EXPECT_EQ(source->folder()->first_of_row(200'002, staging), indptr[200'002]);
  for (const std::uint64_t first : {0, 99'999, 100'000, 230'000}) EXPECT_TRUE(visit(first, 90'001));
  const std::uint64_t before = meter_->read;
  EXPECT_TRUE(visit(expected.size() - 3, 3));
  EXPECT_LT(meter_->read - before, 100'000);

  indptr[390'000] = 5;
  folder_.write("a/indptr.npy", npy("<i8", indptr));
  EXPECT_THAT([&] { read(*open({folder_ / "a"}), 2); },
              testing::fails_with(ErrorKind::bad_input, "indptr.npy: element [390000] is 5"));
}

TEST_F(EntrySourceTest, TheParcelsOfALargeFolderMeetAtRows) {
  constexpr std::int32_t rows = 50'000;
  constexpr std::int32_t length = 100;
  std::vector<std::int32_t> indptr;
  for (std::int32_t row = 0; row <= rows; ++row) indptr.push_back(row * length);
  folder_.write("a/indptr.npy", npy("<i4", indptr));
  folder_.write("a/indices.npy", npy("|u1", std::vector<std::uint8_t>(rows * length)));
  const Arena arena(3 * EntrySource::least_bytes);
  std::vector<int> lengths(rows);
  const auto count = [&](int, const Entries& entries) {
    for (Index i = 0; i < entries.count; ++i) ++lengths[entries.rows[i]];
  };
  open({folder_ / "a"})->read({&crew_, 2, {arena.data(), 3 * EntrySource::least_bytes}, {}, count});
  EXPECT_TRUE(lengths == std::vector<int>(rows, length));
}

}  // namespace
}  // namespace outcore
