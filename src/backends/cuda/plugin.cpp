#include "backends/cuda/plugin.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <filesystem>

#include "machine/host.h"
#include "outcore/error.h"

namespace outcore {

namespace fs = std::filesystem;

bool has_gpu_driver() {
  std::error_code ignored;
  return fs::exists("/dev/nvidiactl", ignored) || fs::exists("/dev/dxg", ignored);  // dxg: WSL
}

CudaPlugin::CudaPlugin() {
  const fs::path path = find_plugin("liboutcore_cuda.so");
  library_ = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library_ == nullptr) {
    throw Error(ErrorKind::bad_input,
                fmt::format("cannot load the CUDA plug-in, which is built only where the CUDA "
                            "toolkit is installed: {}",
                            dlerror()));  // NOLINT(concurrency-mt-unsafe): per thread in glibc
  }
  backend_ = static_cast<const CudaBackend*>(symbol("outcore_cuda_backend"));
  if (std::string_view(backend_->version) != OUTCORE_VERSION) {
    throw Error(ErrorKind::bad_input,
                fmt::format("{}: it belongs to outcore {}, not {}", path.string(),
                            backend_->version, OUTCORE_VERSION));
  }
}

detail::NamedKernel CudaPlugin::kernel(std::string_view name) {
  if (const auto known = kernels_.find(name); known != kernels_.end()) return known->second;
  void* address = symbol(fmt::format("outcore_kernel_{}", name));
  return kernels_.emplace(name, reinterpret_cast<detail::NamedKernel>(address)).first->second;
}

void* CudaPlugin::symbol(const std::string& name) const {
  void* address = dlsym(library_, name.c_str());
  if (address == nullptr) throw Error(ErrorKind::bad_input, "the CUDA plug-in has no " + name);
  return address;
}

}  // namespace outcore
