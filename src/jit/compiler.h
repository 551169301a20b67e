/// The system's C++ compiler, as a child process.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace outcore {

/// All that the result depends on beside the source: the command, and the processor.
std::string compiler_identity();

/// Enough for GCC to compile a source that includes no headers.
std::uint64_t compiler_bytes(std::size_t source_bytes);

struct Compiled {
  std::string library;  ///< The bytes of a shared object.
  std::uint64_t peak_bytes;
};

/// Works in a folder of its own under `scratch`, and removes that. It fails rather than take more
/// than `memory`.
Compiled compile_shared_object(const std::string& source, const std::filesystem::path& scratch,
                               std::uint64_t memory);

}  // namespace outcore
