#include "workloads/multifrontal/analysis/matching.h"

#include <numbers>
#include <numeric>
#include <utility>

#include "workloads/dense/scalars.h"

namespace outcore::multifrontal {
namespace {

/// An entry costs −log₂ of its magnitude, in whole steps, so that ties are exact.
using Cost = std::int32_t;
constexpr Cost steps_per_bit = 16;
constexpr Cost infinite_cost = INT32_MAX / 4;

std::int16_t cost_of(double size) {
  const double bits = std::min(std::log2(size), 1024.0);
  return static_cast<std::int16_t>(std::lround(-steps_per_bit * bits));
}

double scale_of(double cost) {
  return std::ldexp(1.0, static_cast<int>(std::clamp(std::round(cost / steps_per_bit), -1e3, 1e3)));
}

/// A binary heap of columns. Of equal distances, the one that was found first leaves first.
class ColumnHeap {
 public:
  ColumnHeap(Index order, Pool& pool)
      : keys_(pool.take<Index>(order)),
        columns_(pool.take<Row>(order)),
        places_(pool.take<Row>(order, none)) {}

  bool empty() const { return size_ == 0; }
  Row top() const { return columns_[0]; }

  /// Adds the column, or lowers its distance.
  void push(Row column, Cost distance) {
    keys_[column] = Index{distance} << 32 | arrivals_++;
    Index at = places_[column] == none ? size_++ : places_[column];
    for (; at > 0 && keys_[columns_[(at - 1) / 2]] > keys_[column]; at = (at - 1) / 2)
      put(columns_[(at - 1) / 2], at);
    put(column, at);
  }

  void pop() {
    const Row first = top();
    const Row last = columns_[--size_];
    Index at = 0;
    for (Index child = 1; child < size_; at = child, child = 2 * at + 1) {
      if (child + 1 < size_ && keys_[columns_[child + 1]] < keys_[columns_[child]]) ++child;
      if (keys_[columns_[child]] > keys_[last]) break;
      put(columns_[child], at);
    }
    put(last, at);
    places_[first] = none;
  }

  void clear() {
    for (; size_ > 0; --size_) places_[columns_[size_ - 1]] = none;
    arrivals_ = 0;
  }

 private:
  void put(Row column, Index at) {
    columns_[at] = column;
    places_[column] = static_cast<Row>(at);
  }

  std::span<Index> keys_;
  std::span<Row> columns_;
  std::span<Row> places_;
  Index size_ = 0;
  std::uint32_t arrivals_ = 0;
};

/// Keeps cost − row price − column price at least zero, and zero on the matched entries.
class Matcher {
 public:
  Matcher(const Pattern& a, std::span<const std::int16_t> costs, Row* row_of, Pool& pool)
      : row_prices(pool.take<Cost>(a.order)),
        column_prices(pool.take<Cost>(a.order)),
        a_(a),
        costs_(costs),
        diagonal_(pool.take<Cost>(a.order, infinite_cost)),
        row_of_(row_of, a.order),
        column_of_(pool.take<Row>(a.order, none)),
        distances_(pool.take<Cost>(a.order, infinite_cost)),
        reached_from_(pool.take<Row>(a.order)),
        reached_(pool.take<Row>(a.order)),
        heap_(a.order, pool) {
    std::ranges::fill(row_of_, none);
  }

  /// Returns a row that cannot be matched, or `none`.
  Row run(const Runtime& runtime) {
    set_prices();
    for (Row i = 0; i < a_.order; ++i) {
      if (diagonal_[i] != infinite_cost && weakness(i) == 0) row_of_[i] = column_of_[i] = i;
    }
    for (Row i = 0; i < a_.order; ++i) {
      if (i % 256 == 0) runtime.check_stop();
      if (column_of_[i] == none && !augment(i)) return i;
    }
    return none;
  }

  /// Cuts the cycles of the matching into pairs, which replace it.
  void form_pairs() {
    constexpr Cost too_weak = 2 * steps_per_bit;
    std::ranges::fill(row_of_, none);
    for (Row start = 0; start < a_.order; ++start) {
      if (row_of_[start] != none) continue;
      Row length = 0;
      Row strongest = start;
      for (Row i = start; row_of_[i] == none; i = column_of_[i], ++length) {
        row_of_[i] = i;
        if (weakness(i) < weakness(strongest)) strongest = i;
      }
      for (Row i = column_of_[strongest]; length > 1; length -= 2) {
        const Row j = column_of_[i];
        if (std::max(weakness(i), weakness(j)) > too_weak) std::swap(row_of_[i], row_of_[j]);
        i = column_of_[j];
      }
    }
  }

  /// The sign of the matching as a permutation. Nothing may follow this.
  int take_sign() {
    int sign = 1;
    for (Row start = 0; start < a_.order; ++start) {
      for (; column_of_[start] != start; sign = -sign)
        std::swap(column_of_[start], column_of_[column_of_[start]]);
    }
    return sign;
  }

  std::span<Cost> row_prices;
  std::span<Cost> column_prices;

 private:
  /// How far the scaled diagonal element lies below one.
  Cost weakness(Row i) const { return diagonal_[i] - row_prices[i] - column_prices[i]; }

  template <class Visit>
  void for_each_entry(const Visit& visit) const {
    for (Row i = 0; i < a_.order; ++i) {
      for (Index n = a_.starts[i]; n < a_.starts[i + 1]; ++n) visit(i, a_.columns[n], costs_[n]);
    }
  }

  /// It starts from the scaling that would make the diagonal ones, as far as no entry of a row with
  /// a larger diagonal then exceeds one. That keeps the searches of a saddle-point matrix short,
  /// whatever the units of its blocks.
  void set_prices() {
    for_each_entry([&](Row i, Row j, Cost cost) {
      if (i == j) diagonal_[i] = cost;
    });
    constexpr Cost unset = infinite_cost / 2;
    std::ranges::transform(diagonal_, column_prices.begin(), [](Cost cost) { return cost / 2; });
    for_each_entry([&](Row i, Row j, Cost cost) {
      if (diagonal_[i] < diagonal_[j])
        column_prices[j] = std::min(column_prices[j], cost - diagonal_[i] / 2);
    });
    std::ranges::replace(column_prices, unset, 0);
    std::ranges::fill(row_prices, unset);
    for_each_entry([&](Row i, Row j, Cost cost) {
      row_prices[i] = std::min(row_prices[i], cost - column_prices[j]);
    });
    std::ranges::fill(column_prices, unset);
    for_each_entry([&](Row i, Row j, Cost cost) {
      column_prices[j] = std::min(column_prices[j], cost - row_prices[i]);
    });
  }

  /// Dijkstra's search from an unmatched row to the nearest unmatched column.
  bool augment(Row root) {
    Row end = none;
    Cost shortest = infinite_cost;
    Index reached = 0;
    const auto scan = [&](Row i, Cost so_far) {
      for (Index n = a_.starts[i]; n < a_.starts[i + 1]; ++n) {
        const Row j = a_.columns[n];
        const Cost distance = so_far + costs_[n] - row_prices[i] - column_prices[j];
        // The root's own column wins a tie, since it closes the shortest cycle.
        if (distance >= distances_[j] || distance >= shortest + (j == root ? 1 : 0)) continue;
        if (distances_[j] == infinite_cost) reached_[reached++] = j;
        distances_[j] = distance;
        reached_from_[j] = i;
        if (row_of_[j] != none) {
          heap_.push(j, distance);
        } else {
          end = j;
          shortest = distance;
        }
      }
    };
    scan(root, 0);
    while (!heap_.empty() && distances_[heap_.top()] < shortest) {
      const Row j = heap_.top();
      heap_.pop();
      scan(row_of_[j], distances_[j]);
    }
    if (end == none) return false;
    heap_.clear();
    row_prices[root] += shortest;
    for (const Row j : reached_.first(reached)) {
      const Cost gain = shortest - std::exchange(distances_[j], infinite_cost);
      if (gain <= 0) continue;
      column_prices[j] -= gain;
      row_prices[row_of_[j]] += gain;
    }
    for (Row j = end; j != none;) {
      const Row i = row_of_[j] = reached_from_[j];
      j = std::exchange(column_of_[i], j);
    }
    return true;
  }

  const Pattern& a_;
  std::span<const std::int16_t> costs_;
  std::span<Cost> diagonal_;
  std::span<Row> row_of_;
  std::span<Row> column_of_;
  std::span<Cost> distances_;
  std::span<Row> reached_from_;
  std::span<Row> reached_;
  ColumnHeap heap_;
};

Matching match_by_costs(const Runtime& runtime, const Pattern& a,
                        std::span<const std::int16_t> costs, bool is_symmetric, Scale* scales,
                        Row* partners, Pool pool) {
  Matcher matcher(a, costs, partners, pool);
  Matching matching{.unmatched = matcher.run(runtime)};
  if (matching.unmatched != none) return matching;
  for (Row i = 0; i < a.order; ++i) {
    const double row = matcher.row_prices[i];
    const double column = matcher.column_prices[i];
    const double both = scale_of((row + column) / 2);
    scales[i] = is_symmetric ? Scale{both, both} : Scale{scale_of(row), scale_of(column)};
    matching.moves_columns |= !is_symmetric && partners[i] != i;
  }
  if (is_symmetric) {
    matcher.form_pairs();
  } else {
    matching.permutation_sign = matcher.take_sign();
  }
  return matching;
}

}  // namespace

template <class T>
Matching match(const Runtime& runtime, const Pattern& a, const T* values, const Survey& survey,
               Scale* scales, Row* partners, Pool pool) {
  using dense::magnitude;
  Matching matching;
  if (survey.has_strong_diagonal) {
    std::iota(partners, partners + a.order, 0);
    for (Row i = 0; i < a.order; ++i) {
      const Row* found = std::lower_bound(a.columns + a.starts[i], a.columns + a.starts[i + 1], i);
      const double scale = std::ldexp(1.0, -std::ilogb(magnitude(values[found - a.columns])) / 2);
      scales[i] = {scale, scale};
    }
  } else {
    const auto costs = pool.take<std::int16_t>(survey.nonzeros);
    std::transform(values, values + survey.nonzeros, costs.begin(),
                   [](T value) { return cost_of(magnitude(value)); });
    matching = match_by_costs(runtime, a, costs, survey.form() != Form::lu, scales, partners, pool);
    if (matching.unmatched != none) return matching;
  }
  Index bits = 0;
  for (Row i = 0; i < a.order; ++i) {
    bits -= std::ilogb(scales[i].row) + std::ilogb(scales[i].column);
    double sum = 0;
    for (Index n = a.starts[i]; n < a.starts[i + 1]; ++n)
      sum += magnitude(values[n]) * scales[i].row * scales[a.columns[n]].column;
    matching.scaled_norm = std::max(matching.scaled_norm, sum);
  }
  matching.log_scale = static_cast<double>(bits) * std::numbers::ln2;
  return matching;
}

#define INSTANTIATE(T)                                                                           \
  template Matching match(const Runtime&, const Pattern&, const T*, const Survey&, Scale*, Row*, \
                          Pool);
OUTCORE_FOR_EACH_WIDE_SCALAR(INSTANTIATE)
#undef INSTANTIATE

}  // namespace outcore::multifrontal
