#pragma once

#include <pybind11/pybind11.h>

#include <optional>

namespace outcore::python {

/// Holds the GIL, on any thread. One of the engine's first joins the interpreter's list of threads,
/// without the GIL. A child that is forked at that moment would wait for the list's lock for ever,
/// so a fork waits until the thread has joined.
class WorkerGil {
 public:
  WorkerGil();
  ~WorkerGil();
  WorkerGil(const WorkerGil&) = delete;
  WorkerGil& operator=(const WorkerGil&) = delete;

  /// Once, as the module is imported.
  static void guard_forks();

 private:
  PyThreadState* own_state_ = nullptr;
  std::optional<pybind11::gil_scoped_acquire> known_thread_;
};

}  // namespace outcore::python
