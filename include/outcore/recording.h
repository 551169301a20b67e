/// A trace of every step, and a page that sums a run up.
#pragma once

#include <filesystem>
#include <memory>
#include <string_view>

#include "outcore/sweep.h"

namespace outcore {

namespace detail {
class Tracer;
}

/// While it lives, it watches each plan that its runtime runs or rehearses. A runtime has one at a
/// time. Its memory is inside the budget and does not grow with the tasks, and its own writes are
/// not counted as traffic.
class Recording {
 public:
  /// `trace` will be JSON for Perfetto, and `report` one HTML page. Either may be empty. If it
  /// only rehearses plans that will run without it, `is_charged` may be false: they then keep the
  /// room that it takes.
  Recording(Runtime& runtime, const std::filesystem::path& trace,
            const std::filesystem::path& report, bool is_charged = true);

  /// Ends the recording and makes its files appear. Without this call, none does. The page draws
  /// `curve` if that has points.
  void publish(std::string_view title, const Sweep& curve = {});

 private:
  std::shared_ptr<detail::Tracer> tracer_;
};

}  // namespace outcore
