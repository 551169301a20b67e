#pragma once

#include <functional>

#include "workloads/multifrontal/numeric/front_kernels.h"

namespace outcore::multifrontal {

/// The parts of a small front in its bundle's block.
template <class T>
struct FrontPanels {
  FrontPanels(T* bundle, const Front& front)
      : square{bundle + front.factor_at, front.width, front.width, front.width},
        below{&square(front.width, 0), front.border, front.width, front.width},
        beside{&below(front.border, 0), front.width, front.border, front.border} {}

  View<T> square;
  View<T> below;
  View<T> beside;  ///< Only LU has it.
};

/// Names a block of the factors: a bundle's, or the tile of two stretches of a large front.
struct FactorPlace {
  Index unit;
  Index row = 0;
  Index column = 0;
};

/// An array whose blocks have the rows of some stretches and the columns of others.
Array declare_tiles(Runtime& runtime, const Outline& outline, std::span<const Stretch> rows,
                    std::span<const Stretch> columns);

class FactorBlocks {
 public:
  FactorBlocks(Runtime& runtime, std::shared_ptr<const Outline> outline, Form form);

  const Outline& outline() const { return *outline_; }
  Form form() const { return form_; }

  template <class T = std::byte>
  Block<T> at(const FactorPlace& place) const {
    const Block<std::byte> block = untyped(place);
    return {block, block.extent};
  }
  std::uint64_t bytes_at(const FactorPlace& place) const {
    const Extent extent = untyped(place).extent;
    return extent.rows * extent.cols * outline_->element_bytes();
  }
  Block<Word> pivots(Index piece) const { return pivots_[piece]; }
  /// For `Task::near`. Subtrees get shares of the processors by their work, and the columns of a
  /// large front are dealt out over its subtree's share.
  double position_of(const FactorPlace& place) const;

  /// Calls `visit` for every block, unit by unit and column by column.
  void for_each_place(const std::function<void(const FactorPlace&)>& visit) const;
  /// The number of a block in that order.
  Index number_of(const FactorPlace& place) const;
  void discard(Graph& graph) const;

  /// Factors that lie in a file set this. It is called before a substitution first reads a block.
  std::function<void(Graph&, const FactorPlace&)> load;
  std::uint64_t other_bytes = 0;  ///< What the host holds for that file.

 private:
  struct OfUnit {
    Array left;    ///< The columns of the pivots.
    Array beside;  ///< For LU, the rest of their rows.
    Index first_number = 0;
    double share_begin = 0;
    double share = 0;
  };

  Block<std::byte> untyped(const FactorPlace& place) const;
  void share_processors();

  std::shared_ptr<const Outline> outline_;
  Form form_;
  Array bundles_;
  Ragged<Word> pivots_;
  std::vector<OfUnit> units_;
};

}  // namespace outcore::multifrontal
