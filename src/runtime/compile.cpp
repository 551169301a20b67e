#include "runtime/compile.h"

#include "jit/compiler.h"
#include "machine/host.h"
#include "runtime/engine.h"

namespace outcore {

CpuCode compile_for_cpu(Runtime& runtime, const std::string& source) {
  detail::Engine& engine = *detail::Engine::of(runtime);
  // Inside another program, the budget covers only what outcore adds.
  const auto held = [&] {
    return engine.options.whole_process ? resident_bytes()
                                        : engine.budget().base + engine.memories.touched_bytes();
  };
  const auto compile = [&] {
    // Other compilers than GCC may take much more.
    engine.memories.make_room(4 * compiler_bytes(source.size()) + 256 * mib);
    const std::uint64_t memory = engine.resources.memory;
    try {
      Compiled compiled =
          compile_shared_object(source, engine.options.scratch, memory - std::min(memory, held()));
      engine.totals.peak_bytes = std::max(engine.totals.peak_bytes, held() + compiled.peak_bytes);
      return std::move(compiled.library);
    } catch (const Error&) {
      // Ctrl-C reaches the compiler too.
      engine.check_stop();
      throw;
    }
  };
  return {source, compile};
}

std::uint64_t least_memory_to_compile(Runtime& runtime, std::size_t source_bytes) {
  return round_up(detail::Engine::of(runtime)->budget().base + compiler_bytes(source_bytes), mib);
}

GpuCode compile_for_gpus(Runtime& runtime, const std::string& source) {
  detail::Engine& engine = *detail::Engine::of(runtime);
  const Devices& devices = engine.memories.devices();
  if (!engine.budget().has_gpus() || !devices.plugin)
    throw Error(ErrorKind::bad_input, "there is no GPU to compile for");
  return {devices.plugin->compiler(), devices.ordinals, source};
}

}  // namespace outcore
