/// Makes the n-th call of one kind fail, in this process. The linker sends the library's calls of
/// the system here; see CMakeLists.txt.
#pragma once

#include <cstdint>

namespace outcore::testing {

enum class Fault : std::uint8_t {
  read,
  write,  ///< Also syncing, taking space, and creating or naming a file.
  flip,   ///< A read from scratch succeeds, with one bit changed.
  allocation,
  thread,
  launch,  ///< Any step: a kernel on the CPU or a device, or a copy.
  message,
};

/// Calls count from 1. With `lasting`, all later ones fail too.
void arm(Fault fault, std::int64_t n, bool lasting);
/// Returns how many calls there were.
std::int64_t disarm();
/// Counts a call, and says whether it is to fail.
bool strikes(Fault fault);

/// Prints the stack of the last call that was the n-th. A signal handler may call it.
void print_strike();

/// What the process holds.
struct Holdings {
  std::int64_t allocations = 0;
  std::int64_t mapped_bytes = 0;
  std::int64_t descriptors = 0;
};
Holdings holdings();

}  // namespace outcore::testing
