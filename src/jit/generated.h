/// Kernels that a workload writes at run time. They are compiled once, and cached on disk.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "outcore/kernel.h"

namespace outcore {

struct CudaCompiler;

/// C++ for this processor. The compiler is `$OUTCORE_CXX`, or `c++`. It fuses no multiply-adds.
class CpuCode {
 public:
  /// `compile` is called unless the cache has the code, and returns the bytes of a shared object.
  CpuCode(const std::string& source, const std::function<std::string()>& compile);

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

/// CUDA C++ for the GPUs with these ordinals, through NVRTC. It fuses no multiply-adds either.
class GpuCode {
 public:
  GpuCode(const CudaCompiler& cuda, std::span<const int> ordinals, const std::string& source);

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
