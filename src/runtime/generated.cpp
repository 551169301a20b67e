#include "runtime/generated.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <sys/mman.h>

#include "jit/code_cache.h"
#include "jit/compiler.h"
#include "machine/host.h"
#include "runtime/engine.h"

namespace outcore {

using detail::Engine;

/// It is loaded from memory, so the cache may be on a disk that allows no programs.
struct CpuCode::Library {
  File image;
  std::unique_ptr<void, int (*)(void*)> handle{nullptr, dlclose};
};

CpuCode::CpuCode(Runtime& runtime, const std::string& source) {
  Engine& engine = *Engine::of(runtime);
  const std::string bytes = cached_or_built(compiler_identity() + source, [&] {
    engine.vacate();
    try {
      // Inside another program, the budget covers only what outcore adds.
      const auto held = [&] {
        return engine.options.whole_process ? resident_bytes() : engine.budget().base;
      };
      Compiled compiled = compile_shared_object(source, engine.options.scratch,
                                                engine.memory - std::min(engine.memory, held()));
      engine.totals.peak_bytes = std::max(engine.totals.peak_bytes, held() + compiled.peak_bytes);
      return std::move(compiled.library);
    } catch (const Error&) {
      // Ctrl-C reaches the compiler too.
      engine.check_stop();
      throw;
    }
  });
  auto library = std::make_shared<Library>(
      Library{File(Descriptor(memfd_create("outcore-kernel", MFD_CLOEXEC)), "a compiled kernel",
                   std::make_shared<DiskMeter>())});
  library->image.write(0, std::as_bytes(std::span(bytes)));
  const std::string path = fmt::format("/proc/self/fd/{}", library->image.fd());
  library->handle.reset(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL));
  if (!library->handle) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): per thread in glibc
    throw Error(ErrorKind::failed, fmt::format("cannot load a compiled kernel: {}", dlerror()));
  }
  library_ = std::move(library);
}

std::uint64_t CpuCode::least_memory(Runtime& runtime, std::size_t source_bytes) {
  return round_up(Engine::of(runtime)->budget().base + compiler_bytes(source_bytes), mib);
}

void* CpuCode::symbol(const std::string& name) const {
  void* address = dlsym(library_->handle.get(), name.c_str());
  if (address == nullptr) throw Error(ErrorKind::bad_input, "the generated code has no " + name);
  return address;
}

struct GpuCode::Modules {
  const CudaCompiler* cuda;
  std::map<int, std::shared_ptr<void>> by_architecture;
};

GpuCode::GpuCode(Runtime& runtime, const std::string& source) {
  Engine& engine = *Engine::of(runtime);
  if (!engine.budget().has_gpus() || !engine.devices.plugin) {
    throw Error(ErrorKind::bad_input, "there is no GPU to compile for");
  }
  const CudaCompiler& cuda = engine.devices.plugin->compiler();
  auto modules = std::make_shared<Modules>(Modules{&cuda, {}});
  for (const int ordinal : engine.devices.ordinals) {
    const int architecture = cuda.architecture(ordinal);
    std::shared_ptr<void>& module = modules->by_architecture[architecture];
    if (module) continue;
    module = cuda.load(
        cached_or_built(fmt::format("NVRTC {}, sm_{}\n{}", cuda.version(), architecture, source),
                        [&] { return cuda.compile(source, architecture); }));
  }
  modules_ = std::move(modules);
}

void GpuCode::launch(const Stream& stream, const std::string& name, int blocks, int threads,
                     const void* argument) const {
  const CudaCompiler& cuda = *modules_->cuda;
  cuda.launch(modules_->by_architecture.at(cuda.architecture(cuda.current())).get(), name.c_str(),
              stream, blocks, threads, argument);
}

void GpuCode::fetch(const Stream& stream, const void* from, std::span<std::byte> to) const {
  modules_->cuda->fetch(stream, from, to);
}

}  // namespace outcore
