/// A dense job of several graphs, which the host program runs one after another.
#pragma once

#include <functional>
#include <string_view>

#include "outcore/graph.h"

namespace outcore::dense {

/// Runs each graph of a job. In a *rehearsal* it only adds them all to one graph, which is there to
/// be counted and simulated. The job then learns nothing from its tasks, and takes its usual
/// course.
class Steps {
 public:
  /// `is_pinned` says that the user has given the tile.
  Steps(Runtime runtime, Extent tile, bool is_pinned = false)
      : runtime_(std::move(runtime)), tile_(tile), is_pinned_(is_pinned) {}
  Steps(Runtime runtime, Extent tile, Graph& rehearsal)
      : runtime_(std::move(runtime)), tile_(tile), rehearsal_(&rehearsal) {}

  Runtime& runtime() const { return runtime_; }
  Extent tile() const { return tile_; }
  bool is_rehearsal() const { return rehearsal_ != nullptr; }

  /// As `Graph::reserve`, for all the graphs.
  void reserve(std::uint64_t bytes) {
    if (is_rehearsal()) return rehearsal_->reserve(bytes);
    reserved_ += bytes;
  }

  /// A matrix that lasts from one graph to the next.
  template <class U>
  Matrix<U> declare(Extent size) const {
    return runtime_.matrix<U>(size, tile_);
  }
  void run(std::string_view phase, const std::function<void(Graph&)>& record) const;

 private:
  mutable Runtime runtime_;  ///< It is only a handle.
  Extent tile_;
  bool is_pinned_ = false;
  std::uint64_t reserved_ = 0;
  Graph* rehearsal_ = nullptr;
};

}  // namespace outcore::dense
