/// How a reconstruction is cut up.
///
/// The volume is cut along z into slabs, and each slab along y into bricks. The views are cut into
/// groups, and their rows into bands. One task projects between a brick and the bands of a group
/// that it sees. As many bricks as fit stay in memory while all the groups pass by: they are a
/// batch.
#pragma once

#include <functional>

#include "runtime/needs.h"
#include "workloads/tomography/problem.h"

namespace outcore::tomography {

struct Layout {
  /// These three follow from the tile alone, and the result's bits depend on nothing else.
  Index tile = 0;  ///< A brick's length along y.
  Index slab_slices = 0;
  Index group_views = 0;

  /// What one task reads of the scan. They are whole groups and whole bands. Such rows are a
  /// stripe.
  Index read_views = 0;
  Index stripe_rows = 0;
  Index graph_tasks = 0;
  std::uint64_t room = 0;  ///< For blocks, where the tasks run.

  /// With its padding.
  Span slab(const Problem& problem, Index n) const;
  Index count_bricks(const Problem& problem) const;
  Index batch_bricks(const Problem& problem, Span slab) const;
};

struct LayoutChoice {
  Layout layout;
  std::uint64_t least_memory = 0;
  std::uint64_t least_device_memory = 0;
};

/// What the tasks that save the volume hold beside a brick.
using SavingBytes = std::function<std::uint64_t(const Layout&)>;

/// Throws a `BudgetError` if no layout fits. The choice is pinned. `survey_bytes` is what the
/// survey holds beside the rows that it reads.
LayoutChoice choose_layout(Runtime& runtime, const Problem& problem,
                           const SavingBytes& saving_bytes, std::uint64_t survey_bytes);

/// Counts what the kernels hold outside their blocks.
void reserve_for_kernels(Graph& graph, const Problem& problem);

}  // namespace outcore::tomography
