/// Memory for code that wants a pointer to more bytes than the budget holds, as `torch.save` does.

#include <sys/mman.h>

#include <condition_variable>
#include <map>
#include <thread>

#include "../binding.h"
#include "backends/disk/file.h"
#include "machine/host.h"

namespace outcore::python {
namespace {

/// Drops the pages of all swept mappings from the process whenever that has grown. They stay in
/// their files, so a reader notices nothing.
class Sweeper {
 public:
  /// It is never destroyed, since Python may let go of a mapping as the process ends.
  static Sweeper& get() {
    static auto* sweeper = new Sweeper;
    // A child has no such thread, and may have inherited the lock.
    if (sweeper->process_ != getpid()) sweeper = new Sweeper;
    return *sweeper;
  }

  void add(std::span<std::byte> pages) {
    const std::lock_guard lock(mutex_);
    mappings_[pages.data()] = pages.size();
    if (!std::exchange(is_running_, true)) std::thread([this] { run(); }).detach();
    expect_readers();
  }
  void expect_readers() {
    quiet_looks_ = 0;
    woken_.notify_one();
  }
  void remove(std::span<std::byte> pages) {
    const std::lock_guard lock(mutex_);
    mappings_.erase(pages.data());
  }

 private:
  void run() {
    ask_for_prompt_wakeups();
    std::unique_lock lock(mutex_);
    for (std::uint64_t swept = 0; !mappings_.empty();) {
      // A mapping may outlive its reader by days.
      const bool is_quiet = ++quiet_looks_ > 10'000;
      woken_.wait_for(lock, std::chrono::milliseconds(is_quiet ? 50 : 1));
      const std::uint64_t now = resident_bytes();
      swept = std::min(swept, now);
      if (now < swept + 8 * mib) continue;
      for (const auto& [start, bytes] : mappings_) madvise(start, bytes, MADV_DONTNEED);
      swept = resident_bytes();
      if (swept + mib < now) quiet_looks_ = 0;
    }
    is_running_ = false;
  }

  pid_t process_ = getpid();
  std::atomic<std::uint64_t> quiet_looks_ = 0;  ///< Since a mapping was last read.
  std::condition_variable woken_;
  std::mutex mutex_;  ///< It guards the next two members.
  std::map<std::byte*, std::size_t> mappings_;
  bool is_running_ = false;
};

/// It outlasts the file's descriptor.
class SweptMapping {
 public:
  SweptMapping(int descriptor, std::size_t bytes, bool is_writable) {
    void* start =
        mmap(nullptr, bytes, PROT_READ | (is_writable ? PROT_WRITE : 0), MAP_SHARED, descriptor, 0);
    if (start == MAP_FAILED) throw_errno(ErrorKind::failed, "a file on scratch", "cannot map it");
    pages_ = {static_cast<std::byte*>(start), bytes};
    Sweeper::get().add(pages_);
  }
  ~SweptMapping() {
    Sweeper::get().remove(pages_);
    munmap(pages_.data(), pages_.size());
  }
  SweptMapping(const SweptMapping&) = delete;
  SweptMapping& operator=(const SweptMapping&) = delete;

  std::span<std::byte> pages() const { return pages_; }

 private:
  std::span<std::byte> pages_;
};

void bind_swept_mapping(py::module_& module) {
  module.def("expect_readers", [] { Sweeper::get().expect_readers(); });
  py::class_<SweptMapping>(module, "SweptMapping", py::buffer_protocol())
      .def(py::init<int, std::size_t, bool>())
      .def_buffer([](const SweptMapping& self) {
        return py::buffer_info(self.pages().data(), 1, "B", std::ssize(self.pages()));
      });
}
const Binding swept_mapping_binding(bind_swept_mapping);

}  // namespace
}  // namespace outcore::python
