#pragma once

#include "workloads/multifrontal/numeric/assembly.h"
#include "workloads/multifrontal/numeric/factor_blocks.h"

namespace outcore::multifrontal {

/// The operands of the task that factors a bundle.
template <class T>
struct BundleWork {
  const Outline& outline;
  const Unit& unit;
  Structure structure;
  std::span<const PlacedEntry<T>> entries;
  /// The units below it, by the fronts that take their updates, with their blocks.
  std::span<const Row> children;
  Views<const Row> child_structures;
  Views<const T> child_updates;
  T* factors;
  std::span<Pivot<T>> pivots;
  T* update;
  std::span<T> stack;
  std::span<T> panel;
  std::span<Row> places;
};

template <class T>
constexpr Index panel_workspace(const Unit& unit) {
  return std::max(unit.panel_size, FrontKernels<T>::workspace(unit.largest));
}

template <class T>
void factor_bundle(const FrontKernels<T>& kernels, const BundleWork<T>& work);

}  // namespace outcore::multifrontal
