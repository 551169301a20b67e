/// pocketfft, set up alike for all who use it. Its plans work on any type of element. Given
/// vectors, they transform a line in each lane.
#pragma once

// Tasks are the parallelism, plans are not kept outside the budget, and the caller chooses the
// vectors.
#define POCKETFFT_NO_MULTITHREADING
#define POCKETFFT_CACHE_SIZE 0
#define POCKETFFT_NO_VECTORS
#pragma GCC diagnostic push
#ifndef __clang__
// GCC cannot see that pocketfft's plans have a length, and so fill their buffers.
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <pocketfft_hdronly.h>
#pragma GCC diagnostic pop

namespace outcore {

namespace pocket = pocketfft::detail;

using FloatVector = float __attribute__((vector_size(16)));
using DoubleVector = double __attribute__((vector_size(16)));

}  // namespace outcore
