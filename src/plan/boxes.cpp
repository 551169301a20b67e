#include "plan/boxes.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "support/division.h"

namespace outcore {
namespace {

enum class Form : std::uint8_t {
  likeliest,  ///< One of the next three, by what the tasks change.
  fewest,     ///< Cuts the grid with the shortest total length.
  columns,
  rows,
  square,
};

struct Recipe {
  Form form;
  /// Sets of operands along the box's shorter side that have room: the one in use, and the next.
  double operand_sets = 2;
  Index depth = 1;
  Index wider = 0;   ///< Than a square.
  double share = 1;  ///< Of the memory. Smaller boxes suit tasks that read more than two tiles.
};

constexpr Recipe recipes[] = {
    {Form::likeliest},
    {Form::likeliest, 2, 1, 0, 0.75},
    {Form::likeliest, 2, 2},
    {Form::square},
    {Form::likeliest, 1},
    {Form::columns},
    {Form::rows},
    {Form::square, 1},
    {Form::likeliest, 2, 4},
    {Form::fewest},
    {Form::square, 2, 1, 0, 0.45},
    {Form::square, 2, 1, -1},
    {Form::square, 2, 1, 1},
    {Form::square, 1, 1, -1},
    {Form::square, 1, 1, 1},
    {Form::square, 2, 2},
    {Form::square, 2, 1, -2},
    {Form::square, 2, 1, 2},
    {Form::square, 1, 1, -2},
    {Form::square, 1, 1, 2},
    {Form::square, 2, 1, 0, 0.75},
    {Form::columns, 2, 1, 0, 0.75},
    {Form::rows, 2, 1, 0, 0.75},
};

/// Fits boxes of one array into one memory.
class Fitter {
 public:
  Fitter(const ArrayShape& array, const Tier& tier, const Recipe& recipe)
      : recipe_(recipe),
        grid_{array.tiling.grid().rows, divide_up(array.tiling.grid().cols, tier.across)} {
    const auto tile = static_cast<double>(array.largest_bytes());
    room_ = recipe.share * static_cast<double>(tier.capacity) / tile;
    slack_ = static_cast<double>(tier.prefetch) / tile;
  }

  Extent box(Form form) const {
    if (form == Form::columns) return {grid_.rows, longest_beside(grid_.rows, grid_.cols)};
    if (form == Form::rows) return {longest_beside(grid_.cols, grid_.rows), grid_.cols};
    if (form == Form::fewest) return with_fewest_cuts();
    const Index side =
        longest(grid_.cols, [&](Index n) { return fits(std::min(n, grid_.rows), n); });
    const Index cols = std::clamp<Index>(side + recipe_.wider, 1, grid_.cols);
    return {longest_beside(cols, grid_.rows), cols};
  }

 private:
  bool fits(Index a, Index b) const {
    const auto set = static_cast<double>(std::min(a, b) * recipe_.depth);
    const double next = std::max(slack_, (recipe_.operand_sets - 1) * set);
    return static_cast<double>(a * b + recipe_.depth) + set + next <= room_;
  }

  /// The largest length up to `most` that is `allowed`, and at least 1.
  template <class Allowed>
  static Index longest(Index most, const Allowed& allowed) {
    Index least = 1;
    while (least < most) {
      const Index middle = (least + most + 1) / 2;
      if (allowed(middle)) {
        least = middle;
      } else {
        most = middle - 1;
      }
    }
    return least;
  }
  Index longest_beside(Index side, Index most) const {
    return longest(most, [&](Index n) { return fits(side, n); });
  }

  Extent with_fewest_cuts() const {
    Extent best{1, 1};
    auto shortest = std::numeric_limits<Index>::max();
    for (Index cols = 1; cols <= grid_.cols && fits(1, cols); ++cols) {
      const Index rows = longest_beside(cols, grid_.rows);
      const Index length =
          divide_up(grid_.rows, rows) * grid_.cols + divide_up(grid_.cols, cols) * grid_.rows;
      if (length >= shortest) continue;
      shortest = length;
      best = {even_length(grid_.rows, rows), even_length(grid_.cols, cols)};
    }
    return best;
  }

  Recipe recipe_;
  Extent grid_;
  double room_;   ///< In tiles.
  double slack_;  ///< Likewise.
};

BoxShapes shapes_for(const BlockTable& blocks, const std::vector<Footprint>& footprints,
                     const Tier& tier, const Recipe& recipe) {
  BoxShapes shapes(footprints.size());
  for (std::size_t array = 0; array < shapes.size(); ++array) {
    const Footprint& footprint = footprints[array];
    if (!footprint.anchors_tasks) continue;
    const Form likeliest = footprint.spans_rows   ? Form::columns
                           : footprint.spans_cols ? Form::rows
                                                  : Form::fewest;
    shapes[array] = Fitter(blocks.arrays()[array], tier, recipe)
                        .box(recipe.form == Form::likeliest ? likeliest : recipe.form);
    shapes[array].cols *= tier.across;
  }
  return shapes;
}

/// A box for the devices inside one for the host. Deep turns spare the devices' links, but their
/// operands take the host's memory.
Boxing nested(const BlockTable& blocks, const std::vector<Footprint>& footprints,
              const std::vector<Tier>& tiers, Recipe recipe) {
  const BoxShapes inner = shapes_for(blocks, footprints, tiers.back(), recipe);
  const BoxShapes widest = shapes_for(blocks, footprints, tiers.front(), recipe);
  std::size_t main = 0;
  const auto bytes = [&](std::size_t n) { return blocks.arrays()[n].blocks() * inner[n].rows; };
  for (std::size_t n = 1; n < inner.size(); ++n) main = bytes(n) > bytes(main) ? n : main;
  const auto side = [main](const BoxShapes& of) { return std::min(of[main].rows, of[main].cols); };
  recipe.depth *= std::max<Index>(1, std::min(2 * side(inner), side(widest) / 4));
  return {shapes_for(blocks, footprints, tiers.front(), recipe), inner, recipe.depth};
}

}  // namespace

std::vector<Boxing> boxings_to_try(const BlockTable& blocks,
                                   const std::vector<Footprint>& footprints,
                                   const std::vector<Tier>& tiers) {
  std::vector<Boxing> boxings;
  if (footprints.empty()) return boxings;
  const auto add = [&](Boxing boxing) {
    if (std::find(boxings.begin(), boxings.end(), boxing) == boxings.end()) {
      boxings.push_back(std::move(boxing));
    }
  };
  const BoxShapes single_tiles(footprints.size(), {1, 1});
  for (const Recipe& recipe : recipes) {
    if (tiers.size() > 1 && tiers.front().capacity > 2 * tiers.back().capacity) {
      add(nested(blocks, footprints, tiers, recipe));
    }
    for (const Tier& tier : tiers) {
      add({shapes_for(blocks, footprints, tier, recipe), single_tiles, recipe.depth});
    }
  }
  return boxings;
}

}  // namespace outcore
