/// Compiles a workload's generated kernels for a runtime, or finds them in the cache.
#pragma once

#include "jit/generated.h"
#include "outcore/runtime.h"

namespace outcore {

/// The compiler runs inside the budget, so blocks that leave it too little are first moved to
/// scratch.
CpuCode compile_for_cpu(Runtime& runtime, const std::string& source);
/// The least budget in which to compile a source of this length that includes no headers.
std::uint64_t least_memory_to_compile(Runtime& runtime, std::size_t source_bytes);

GpuCode compile_for_gpus(Runtime& runtime, const std::string& source);

}  // namespace outcore
