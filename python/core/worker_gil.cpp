#include "worker_gil.h"

#include <mutex>

namespace outcore::python {
namespace {

std::mutex joining;

}  // namespace

WorkerGil::WorkerGil() {
  if (PyGILState_GetThisThreadState() != nullptr) {
    known_thread_.emplace();
    return;
  }
  {
    const std::lock_guard lock(joining);
    own_state_ = PyThreadState_New(PyInterpreterState_Main());
  }
  if (own_state_ == nullptr) throw std::bad_alloc();
  PyEval_RestoreThread(own_state_);
}

WorkerGil::~WorkerGil() {
  if (own_state_ == nullptr) return;
  PyThreadState_Clear(own_state_);
  PyThreadState_DeleteCurrent();
}

void WorkerGil::guard_forks() {
  const pybind11::cpp_function lock([] {
    // Under tracemalloc, a thread needs the GIL to allocate its state.
    const pybind11::gil_scoped_release released;
    joining.lock();
  });
  const pybind11::cpp_function unlock([] { joining.unlock(); });
  pybind11::module_::import("os").attr("register_at_fork")(
      pybind11::arg("before") = lock, pybind11::arg("after_in_parent") = unlock,
      pybind11::arg("after_in_child") = unlock);
}

}  // namespace outcore::python
