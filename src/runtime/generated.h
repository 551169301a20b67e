/// Kernels that a workload writes at run time. They are compiled once, and cached on disk.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "outcore/runtime.h"

namespace outcore {

/// C++ for this processor. The compiler is `$OUTCORE_CXX`, or `c++`. It fuses no multiply-adds.
class CpuCode {
 public:
  /// The compiler runs inside the budget, so any blocks in memory are first moved to scratch.
  CpuCode(Runtime& runtime, const std::string& source);

  /// The least budget in which to compile a source of this length that includes no headers.
  static std::uint64_t least_memory(Runtime& runtime, std::size_t source_bytes);

  /// The `extern "C"` function of this name, valid while a copy of this object lives.
  template <class Function>
  Function* function(const std::string& name) const {
    return reinterpret_cast<Function*>(symbol(name));
  }

 private:
  void* symbol(const std::string& name) const;

  struct Library;
  std::shared_ptr<const Library> library_;
};

/// CUDA C++ for the runtime's GPUs, through NVRTC. It fuses no multiply-adds either.
class GpuCode {
 public:
  GpuCode(Runtime& runtime, const std::string& source);

  /// Queues the `extern "C"` kernel of this name, which takes the struct at `argument` by value.
  void launch(const Stream& stream, const std::string& name, int blocks, int threads,
              const void* argument) const;
  /// Waits for the stream, and copies from the device.
  void fetch(const Stream& stream, const void* from, std::span<std::byte> to) const;

 private:
  struct Modules;
  std::shared_ptr<const Modules> modules_;
};

}  // namespace outcore
