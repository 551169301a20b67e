/// The boundary between the library and its CUDA plug-in. This header needs no CUDA.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "run/backend.h"
#include "support/launch.h"

namespace outcore {

struct OpenedGpu {
  std::unique_ptr<Device> device;
  std::uint64_t taken_bytes;  ///< By the context, the libraries and their workspaces.
  std::uint64_t free_bytes;
};

struct GpuFacts {
  std::string model;
  std::uint64_t memory;
};

/// What the plug-in exports, under the name `outcore_cuda_backend`.
struct CudaBackend {
  const char* version;  ///< Must be the library's: C++ types cross this boundary.
  int (*count)();
  /// These two start no context.
  GpuFacts (*facts)(int ordinal);
  bool (*are_peers)(int a, int b);
  OpenedGpu (*open)(int ordinal, int queues);
};

/// Likewise `outcore_cuda_compiler`.
struct CudaCompiler {
  int (*version)();
  int (*current)();  ///< The ordinal of the calling thread's GPU.
  int (*architecture)(int ordinal);
  std::string (*compile)(const std::string& source, int architecture);
  std::shared_ptr<void> (*load)(const std::string& image);
  void (*launch)(void* module, const char* name, const Stream& stream, int blocks, int threads,
                 const void* argument);
  void (*fetch)(const Stream& stream, const void* from, std::span<std::byte> to);
};

/// Whether an NVIDIA driver is running. This loads nothing.
bool has_gpu_driver();

/// The loaded plug-in. It stays loaded until the process ends, as the CUDA runtime requires.
class CudaPlugin {
 public:
  /// Looks beside the program, in `../lib` from there, and then where the dynamic linker looks.
  CudaPlugin();

  const CudaBackend& backend() const { return *backend_; }
  const CudaCompiler& compiler() const {
    return *static_cast<const CudaCompiler*>(symbol("outcore_cuda_compiler"));
  }
  /// The function exported as `outcore_kernel_<name>`.
  detail::NamedKernel kernel(std::string_view name);

 private:
  void* symbol(const std::string& name) const;

  void* library_ = nullptr;
  const CudaBackend* backend_ = nullptr;
  std::map<std::string, detail::NamedKernel, std::less<>> kernels_;
};

}  // namespace outcore
