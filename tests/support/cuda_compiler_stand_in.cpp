/// The stand-in's part for generated kernels. The real NVRTC must accept a source; then the host's
/// compiler builds it again, and two threads play each block.

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <nvrtc.h>
#include <pthread.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <regex>
#include <string>
#include <thread>
#include <vector>

#include "cuda_stand_in.h"

namespace {

constexpr unsigned threads_in_a_block = 2;

constexpr const char* as_on_a_gpu = R"(
#include <math.h>
#include <pthread.h>
#define __device__
#define __global__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(threads)
#define __shared__ static
struct Number { unsigned x; };
static thread_local Number threadIdx, blockIdx, blockDim, gridDim;
static thread_local pthread_barrier_t* barrier;
static void __syncthreads() { pthread_barrier_wait(barrier); }
static double __longlong_as_double(long long bits) { return __builtin_bit_cast(double, bits); }
static long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
template <class T> void atomicAdd(T* at, T x) { __atomic_fetch_add(at, x, __ATOMIC_RELAXED); }
template <class T> void atomicMax(T* at, T x) {
  T seen = 0;
  while (seen < x && !__atomic_compare_exchange_n(at, &seen, x, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {}
}
template <class Argument>
void play(void (*kernel)(Argument), void* argument, const unsigned* place, pthread_barrier_t* shared) {
  threadIdx = {place[0]}, blockDim = {place[1]}, gridDim = {place[2]}, barrier = shared;
  for (blockIdx.x = 0; blockIdx.x < gridDim.x; ++blockIdx.x) {
    kernel(*static_cast<Argument*>(argument));
    __syncthreads();
  }
}
template <class Argument>
constexpr unsigned long argument_bytes(void (*)(Argument)) { return sizeof(Argument); }
struct Played { void (*play)(void*, const unsigned*, pthread_barrier_t*); unsigned long bytes; };
)";
/// What the host's build exports for each kernel.
struct Played {
  void (*play)(void* argument, const unsigned* place, pthread_barrier_t* barrier);
  std::size_t argument_bytes;
};

std::string last_source;
/// Shared memory is static, so one kernel runs at a time.
std::mutex launching;

}  // namespace

extern "C" {

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char* name,
                               int count, const char* const* headers, const char* const* names) {
  last_source = source;
  void* nvrtc = dlopen(OUTCORE_NVRTC, RTLD_NOW);
  return reinterpret_cast<decltype(&nvrtcCreateProgram)>(dlsym(nvrtc, "nvrtcCreateProgram"))(
      program, source, name, count, headers, names);
}

/// The source itself is the compiled image, so that a cached kernel can be played too. A version
/// that no NVRTC has keeps such images apart from real ones.
nvrtcResult nvrtcVersion(int* major, int* minor) {
  *major = *minor = 0;
  return {};
}
nvrtcResult nvrtcGetCUBINSize(nvrtcProgram, std::size_t* bytes) {
  *bytes = last_source.size();
  return {};
}
nvrtcResult nvrtcGetCUBIN(nvrtcProgram, char* image) {
  last_source.copy(image, last_source.size());
  return {};
}

cudaError_t cudaLibraryLoadData(cudaLibrary_t* library, const void* image, cudaJitOption*, void**,
                                unsigned, cudaLibraryOption*, void**, unsigned) {
  // The dynamic linker would take a second library of one name for the first.
  static int loaded = 0;
  const std::string name =
      "./stand_in_" + std::to_string(getpid()) + "_" + std::to_string(++loaded);
  const std::string source = static_cast<const char*>(image);
  std::ofstream file(name + ".cpp");
  file << as_on_a_gpu << source;
  const std::regex kernel(R"(__global__ void (?:\S+ )?(\w+)\(\w+\*? \w+\) \{)");
  for (std::sregex_iterator found(source.begin(), source.end(), kernel), end; found != end;
       ++found) {
    file << found->format(
        "Played played_$1{[](void* a, const unsigned* p, pthread_barrier_t* b) "
        "{ play($1, a, p, b); }, argument_bytes($1)};\n");
  }
  file.close();
  const std::string command =
      "LD_PRELOAD= c++ -w -shared -fPIC " + name + ".cpp -o " + name + ".so";
  // NOLINTNEXTLINE(concurrency-mt-unsafe,bugprone-command-processor): no other thread does this
  const int status = std::system(command.c_str());
  *library = static_cast<cudaLibrary_t>(dlopen((name + ".so").c_str(), RTLD_NOW | RTLD_DEEPBIND));
  std::filesystem::remove(name + ".cpp");
  std::filesystem::remove(name + ".so");
  return status == 0 && *library != nullptr ? cudaSuccess : cudaErrorInvalidKernelImage;
}

cudaError_t cudaLibraryUnload(cudaLibrary_t) { return {}; }

cudaError_t cudaLibraryGetKernel(cudaKernel_t* kernel, cudaLibrary_t library, const char* name) {
  *kernel = static_cast<cudaKernel_t>(dlsym(library, (std::string("played_") + name).c_str()));
  return *kernel != nullptr ? cudaSuccess : cudaErrorSymbolNotFound;
}

cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3, void** arguments, std::size_t,
                             cudaStream_t stream) {
  if (grid.x == 0) return cudaErrorInvalidConfiguration;
  if (stand_in::is_wrong("stencil") && grid.x > 1) return {};
  const Played played = *static_cast<const Played*>(kernel);
  const auto* first = static_cast<const char*>(arguments[0]);
  stand_in::enqueue(stream,
                    [=, argument = std::vector(first, first + played.argument_bytes)]() mutable {
                      const std::lock_guard lock(launching);
                      pthread_barrier_t barrier;
                      pthread_barrier_init(&barrier, nullptr, threads_in_a_block);
                      const auto play = [&](unsigned thread) {
                        // Fewer blocks than were asked for, so that each takes several bricks.
                        const unsigned place[] = {thread, threads_in_a_block, std::min(grid.x, 2U)};
                        played.play(argument.data(), place, &barrier);
                      };
                      std::thread other(play, 1);
                      play(0);
                      other.join();
                      pthread_barrier_destroy(&barrier);
                    });
  return {};
}

cudaError_t cudaGetDevice(int* ordinal) {
  *ordinal = 0;
  return {};
}
}
