#include "workloads/sparse/multigrid/products.h"

#include <cmath>
#include <numeric>

#include "support/division.h"
#include "workloads/sparse/multigrid/row_sum.h"

namespace outcore::sparse {
namespace {

/// The rows of the right factor that a task has in this round.
class RowsAtHand {
 public:
  RowsAtHand(Views<const std::byte> blocks, Index height)
      : height_(static_cast<std::uint32_t>(height)) {
    for (Index n = 0; n < blocks.size(); ++n) {
      const SlabView slab(blocks[n]);
      if (n == 0) first_ = static_cast<std::uint32_t>(slab.first);
      slabs_.resize((slab.first - first_) / height);
      slabs_.push_back(slab);
    }
  }

  /// Adds `factor` times a row, unless that belongs to another round.
  template <class Sum>
  void add_to(Sum& sum, std::uint32_t row, double factor) const {
    const std::uint32_t number = (row - first_) / height_;
    if (row < first_ || number >= slabs_.size()) return;
    const SlabView& slab = slabs_[number];
    slab.for_each_in(row - slab.first,
                     [&](std::uint32_t col, double value) { sum.add(col, factor * value); });
  }

 private:
  std::uint32_t height_;
  std::uint32_t first_ = 0;
  std::vector<SlabView> slabs_;  ///< Those that the task does not need are empty.
};

/// The first of the columns in which those slabs have entries, and how many follow from there.
std::pair<Index, Index> columns_of(const SlabMatrix& matrix, const std::vector<Index>& slabs) {
  Index first = matrix.size.cols;
  Index end = 0;
  for (const Index slab : slabs) {
    const SlabSummary& summary = matrix.slabs[slab].summary;
    if (summary.entries == 0) continue;
    first = std::min(first, summary.first_column);
    end = std::max(end, summary.end_column);
  }
  return {first, std::max<Index>(end - first, 0)};
}

/// `for_each_factor(slab, row, visit)` calls `visit(column, value)` for a row of the left factor,
/// by rising columns, each of which is among those of that row of `left`.
template <class ForEachFactor>
SlabRecipe recipe_of_product(const SetupContext& context, const char* name, const SlabMatrix& left,
                             const SlabMatrix& right, bool sorts, ForEachFactor for_each_factor) {
  const auto longest_in = [&left, most = right.longest_row(), &right](Index slab) {
    return std::min<std::uint64_t>(left.slabs[slab].summary.longest_row * most, right.size.cols);
  };
  // Dense sums may take as much memory as the values of a slab.
  const auto most_dense = static_cast<Index>(context.slab_entries / 2) - 1;
  const auto inputs = [=, &left, &right](Index slab) {
    const std::vector<Index> reach = left.reach_of(slab, right.height);
    const Index columns = columns_of(right, reach).second;
    SlabInputs found{.own = {left.slabs[slab].block},
                     .weight = static_cast<double>(left.slabs[slab].summary.entries),
                     .workspace_bytes = columns <= most_dense
                                            ? DenseRowSum::bytes_for(columns)
                                            : RowSum::bytes_for(longest_in(slab))};
    for (const Index number : reach) found.sources.push_back(right.slabs[number].block);
    return found;
  };
  const auto fill = [=, &left, &right](const SlabViews& views, SlabWriter& writer) {
    const SlabView own(views.own[0]);
    const RowsAtHand rows(views.sources, right.height);
    // With all calls inlined, the sum's state stays in registers.
    const auto add_rows = [&](auto sum) __attribute__((flatten)) {
      for (Index row = 0; row < own.rows; ++row) {
        if (views.so_far)
          views.so_far->for_each_in(row,
                                    [&](std::uint32_t col, double value) { sum.add(col, value); });
        for_each_factor(own, row,
                        [&](std::uint32_t col, double factor) { rows.add_to(sum, col, factor); });
        writer.go_to(row);
        sum.flush(writer, sorts);
      }
    };
    const Index slab = own.first / left.height;
    const auto [first, columns] = columns_of(right, left.reach_of(slab, right.height));
    columns <= most_dense ? add_rows(DenseRowSum(first, columns, views.workspace))
                          : add_rows(RowSum(longest_in(slab), views.workspace));
  };
  return {name, {left.size.rows, right.size.cols}, left.height, inputs, fill};
}

/// Visits a row of I − weight · D⁻¹ · a, given that it has a diagonal element.
template <class Visit>
void for_each_damped(const SlabView& a, Index row, const Damping& damping, const Visit& visit) {
  const Index own = a.first + row;
  double diagonal = 0;
  double largest = 0;
  a.for_each_in(row, [&](std::uint32_t col, double value) {
    diagonal = col == own ? value : diagonal;
    largest = std::max(largest, col == own ? 0 : std::abs(value));
  });
  if (!(diagonal > 0)) return;
  const double least = damping.weak_share * largest;
  double lumped = diagonal;
  a.for_each_in(row, [&](std::uint32_t col, double value) {
    lumped += col != own && std::abs(value) < least ? value : 0;
  });
  const double factor = -damping.weight / diagonal;
  a.for_each_in(row, [&](std::uint32_t col, double value) {
    if (col == own) return visit(col, 1 + factor * lumped);
    if (std::abs(value) >= least) visit(col, factor * value);
  });
}

/// A slab's entries, grouped by the slabs of the transpose. Where each group starts comes first.
struct DealtSlab {
  struct Entry {
    std::uint32_t row;  ///< In its slab of the transpose.
    std::uint32_t col;
    double value;
  };

  static Index bytes_for(Index groups, std::uint64_t entries) {
    return static_cast<Index>(8 * (groups + 2) + sizeof(Entry) * entries);
  }
  DealtSlab(const std::byte* block, Index groups)
      : starts(reinterpret_cast<std::uint64_t*>(const_cast<std::byte*>(block))),
        entries(reinterpret_cast<Entry*>(starts + groups + 2)) {}

  void fill(const SlabView& slab, Index groups, std::uint32_t height) const {
    std::fill_n(starts, groups + 2, 0);
    for (std::uint32_t n = 0; n < slab.offsets[slab.rows]; ++n) ++starts[slab.cols[n] / height + 2];
    std::partial_sum(starts, starts + groups + 2, starts);
    for (Index row = 0; row < slab.rows; ++row) {
      slab.for_each_in(row, [&](std::uint32_t col, double value) {
        entries[starts[col / height + 1]++] = {col % height,
                                               static_cast<std::uint32_t>(slab.first + row), value};
      });
    }
  }
  std::span<const Entry> group(Index number) const {
    return {entries + starts[number], entries + starts[number + 1]};
  }

  std::uint64_t* starts;
  Entry* entries;
};

Array deal(const SetupContext& context, const SlabMatrix& matrix, Index groups, Index height) {
  std::vector<Index> bytes;
  for (const Slab& slab : matrix.slabs)
    bytes.push_back(DealtSlab::bytes_for(groups, slab.summary.entries));
  Array dealt = context.declare(bytes);
  context.run([&](Graph& graph) {
    for (Index slab = 0; slab < matrix.count(); ++slab) {
      graph.task("deal", read(matrix.slabs[slab].block), write(dealt.block(slab)))
          .near(matrix.position_of(slab))
          .cpu([=](View<const std::byte> from, View<std::byte> to) {
            DealtSlab(to.data, groups)
                .fill(SlabView(from), groups, static_cast<std::uint32_t>(height));
          });
    }
  });
  return dealt;
}

}  // namespace

std::optional<SlabMatrix> product_of(const SetupContext& context, const SlabMatrix& left,
                                     const SlabMatrix& right, const ProductRules& rules) {
  const auto as_it_is = [](const SlabView& slab, Index row, const auto& visit) {
    slab.for_each_in(row, visit);
  };
  return make_slabs_within(
      context, recipe_of_product(context, "sparse product", left, right, rules.sorts, as_it_is),
      rules.most_entries);
}

SlabMatrix smoothed(const SetupContext& context, const SlabMatrix& a, const SlabMatrix& tentative,
                    const Damping& damping) {
  const Index longest = std::max<Index>(256, 8 * static_cast<Index>(a.entries()) / a.size.rows);
  const auto damped = [=](const SlabView& slab, Index row, const auto& visit) {
    if (slab.length_of(row) <= longest) return for_each_damped(slab, row, damping, visit);
    slab.for_each_in(row, [&](std::uint32_t col, double) {
      if (col == slab.first + row) visit(col, 1.0);
    });
  };
  return make_slabs(context, recipe_of_product(context, "smooth", a, tentative, true, damped));
}

SlabMatrix transposed(const SetupContext& context, const SlabMatrix& matrix, Index height) {
  const Extent size{matrix.size.cols, matrix.size.rows};
  const Index groups = divide_up(size.rows, height);
  const Array dealt = deal(context, matrix, groups, height);
  std::vector<std::vector<std::uint32_t>> origins(groups);
  for (Index slab = 0; slab < matrix.count(); ++slab) {
    for (const Index group : matrix.reach_of(slab, height))
      origins[group].push_back(static_cast<std::uint32_t>(slab));
  }
  const double per_row = static_cast<double>(matrix.entries()) / static_cast<double>(size.rows);
  const auto inputs = [&](Index slab) {
    const Index rows = std::min(height, size.rows - slab * height);
    SlabInputs found{.own = {}, .weight = per_row * static_cast<double>(rows)};
    for (const std::uint32_t origin : origins[slab]) found.sources.push_back(dealt.block(origin));
    return found;
  };
  const auto fill = [=](const SlabViews& views, SlabWriter& writer) {
    writer.scatter([&](const auto& visit) {
      for (Index row = 0; views.so_far && row < writer.rows(); ++row) {
        views.so_far->for_each_in(row,
                                  [&](std::uint32_t col, double value) { visit(row, col, value); });
      }
      for (Index n = 0; n < views.sources.size(); ++n) {
        const DealtSlab source(views.sources[n].data, groups);
        for (const auto& [row, col, value] : source.group(writer.first() / height))
          visit(row, col, value);
      }
    });
  };
  return make_slabs(context, {"transpose", size, height, inputs, fill});
}

}  // namespace outcore::sparse
