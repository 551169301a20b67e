/// Preloaded by a test, to run the plug-in's host code with no GPU. It stands in for the driver's
/// device file, the CUDA runtime, the double-precision calls of cuBLAS and cuSOLVER, and the
/// launches of outcore's own kernels. All is synchronous and on the host, so it shows that calls
/// get the right arguments, and nothing about a GPU. With FAULT_CUDA=n, its n-th allocation,
/// pinning, copy or launch fails.

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <cusolverDn.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <string_view>
#include <vector>

#include "workloads/dense/cuda/launch_interchanges.h"
#include "workloads/dense/lapack.h"
#include "workloads/paths/cuda/min_plus_threads.h"
#include "workloads/quantum/cuda/sweep_threads.h"

namespace {

using outcore::dense::Lapack;
using Complex = std::complex<double>;

const char* letter(cublasOperation_t op) {
  return op == CUBLAS_OP_N ? "N" : op == CUBLAS_OP_T ? "T" : "C";
}
const char* letter(cublasFillMode_t fill) { return fill == CUBLAS_FILL_MODE_LOWER ? "L" : "U"; }

double* host(double* x) { return x; }
const double* host(const double* x) { return x; }
Complex* host(cuDoubleComplex* x) { return reinterpret_cast<Complex*>(x); }
const Complex* host(const cuDoubleComplex* x) { return reinterpret_cast<const Complex*>(x); }

/// Only the form that transposes its first operand is used.
template <class T>
cublasStatus_t transpose(bool form, int m, int n, const T* a, int lda, T* c, int ldc) {
  if (!form || lda < n || ldc < m) return CUBLAS_STATUS_INVALID_VALUE;
  for (long j = 0; j < n; ++j) {
    for (long i = 0; i < m; ++i) c[j * ldc + i] = a[i * lda + j];
  }
  return CUBLAS_STATUS_SUCCESS;
}

cudaError_t unless_it_fails() {
  static std::atomic<long> calls;
  const char* n = std::getenv("FAULT_CUDA");  // NOLINT(concurrency-mt-unsafe): never set here
  return n != nullptr && ++calls == std::strtol(n, nullptr, 10) ? cudaErrorLaunchFailure
                                                                : cudaSuccess;
}

}  // namespace

void outcore::dense::launch_interchanges(cudaStream_t /*stream*/, const InterchangeThread& work) {
  std::vector<InterchangeThread::Rows> rows;
  for (Index step = 0; step < work.interchanges.count; ++step) rows.push_back(work.rows_of(step));
  for (Index word = 0; word < work.words; ++word)
    InterchangeThread::exchange(word, rows.data(), static_cast<int>(rows.size()));
}

namespace outcore::paths {

template <class T>
void launch_relax(cudaStream_t /*stream*/, View<const T> a, View<const T> b, View<T> c) {
  using Thread = RelaxThread<T>;
  typename Thread::Slabs slabs{};
  for (Index row = 0; row < c.rows; row += Thread::side) {
    for (Index col = 0; col < c.cols; col += Thread::side) {
      std::vector<Thread> block;
      for (int n = 0; n < Thread::threads; ++n)
        block.emplace_back(Thread{n, row, col, {}}).start(c);
      for (Index k = 0; k < a.cols; k += Thread::depth) {
        for (const Thread& thread : block) thread.fetch(a, b, k, slabs);
        for (Thread& thread : block) thread.relax(slabs);
      }
      for (const Thread& thread : block) thread.finish(c);
    }
  }
}

template <class T>
void launch_close_leaf(cudaStream_t /*stream*/, View<T> d, Index first_vertex, Index* cycle) {
  for (int k = 0; k < d.rows && *cycle == 0; ++k) {
    if (d(k, k) < 0) *cycle = first_vertex + k + 1;
    for (int thread = 0; thread < leaf_threads; ++thread) relax_through(thread, k, d);
  }
}

template void launch_relax(cudaStream_t, View<const float>, View<const float>, View<float>);
template void launch_relax(cudaStream_t, View<const double>, View<const double>, View<double>);
template void launch_close_leaf(cudaStream_t, View<float>, Index, Index*);
template void launch_close_leaf(cudaStream_t, View<double>, Index, Index*);

}  // namespace outcore::paths

namespace outcore::quantum {

template <class T>
void launch_sweep(cudaStream_t /*stream*/, const DeviceSweep<T>& sweep) {
  using Thread = SweepThread<T>;
  typename Thread::Shared shared{};
  for (Index chunk = 0; chunk < sweep.chunks.count(); ++chunk) {
    std::vector<Thread> block;
    for (unsigned n = 0; n < Thread::threads; ++n) block.emplace_back(sweep, shared, chunk, n);
    block[0].run([&](const auto& work) { std::for_each(block.begin(), block.end(), work); });
  }
}

template void launch_sweep(cudaStream_t, const DeviceSweep<float>&);
template void launch_sweep(cudaStream_t, const DeviceSweep<double>&);

}  // namespace outcore::quantum

#define SUCCEEDS(Status, call) \
  Status call { return {}; }

#define NUMERICS(P, Native, T, rank_k)                                                             \
  cublasStatus_t cublas##P##gemm_v2(                                                               \
      cublasHandle_t, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n, int k,         \
      const Native* alpha, const Native* a, int lda, const Native* b, int ldb, const Native* beta, \
      Native* c, int ldc) {                                                                        \
    Lapack<T>::gemm(letter(op_a), letter(op_b), &m, &n, &k, host(alpha), host(a), &lda, host(b),   \
                    &ldb, host(beta), host(c), &ldc, 1, 1);                                        \
    return {};                                                                                     \
  }                                                                                                \
  cublasStatus_t cublas##P##trsm_v2(cublasHandle_t, cublasSideMode_t side, cublasFillMode_t fill,  \
                                    cublasOperation_t op, cublasDiagType_t diagonal, int m, int n, \
                                    const Native* alpha, const Native* a, int lda, Native* b,      \
                                    int ldb) {                                                     \
    Lapack<T>::trsm(side == CUBLAS_SIDE_LEFT ? "L" : "R", letter(fill), letter(op),                \
                    diagonal == CUBLAS_DIAG_UNIT ? "U" : "N", &m, &n, host(alpha), host(a), &lda,  \
                    host(b), &ldb, 1, 1, 1, 1);                                                    \
    return {};                                                                                     \
  }                                                                                                \
  cublasStatus_t cublas##P##rank_k##_v2(                                                           \
      cublasHandle_t, cublasFillMode_t fill, cublasOperation_t op, int n, int k,                   \
      const double* alpha, const Native* a, int lda, const double* beta, Native* c, int ldc) {     \
    Lapack<T>::herk(letter(fill), letter(op), &n, &k, alpha, host(a), &lda, beta, host(c), &ldc,   \
                    1, 1);                                                                         \
    return {};                                                                                     \
  }                                                                                                \
  cublasStatus_t cublas##P##geam(cublasHandle_t, cublasOperation_t op, cublasOperation_t, int m,   \
                                 int n, const Native* alpha, const Native* a, int lda,             \
                                 const Native* beta, const Native*, int, Native* c, int ldc) {     \
    return transpose(op == CUBLAS_OP_T && *host(alpha) == 1.0 && *host(beta) == 0.0, m, n, a, lda, \
                     c, ldc);                                                                      \
  }                                                                                                \
  cusolverStatus_t cusolverDn##P##potrf_bufferSize(cusolverDnHandle_t, cublasFillMode_t, int n,    \
                                                   Native*, int, int* size) {                      \
    *size = n;                                                                                     \
    return {};                                                                                     \
  }                                                                                                \
  cusolverStatus_t cusolverDn##P##getrf_bufferSize(cusolverDnHandle_t, int m, int n, Native*, int, \
                                                   int* size) {                                    \
    *size = m * n;                                                                                 \
    return {};                                                                                     \
  }                                                                                                \
  cusolverStatus_t cusolverDn##P##potrf(cusolverDnHandle_t, cublasFillMode_t fill, int n,          \
                                        Native* a, int lda, Native* work, int, int* info) {        \
    std::fill_n(host(work), n, -1);                                                                \
    Lapack<T>::potrf(letter(fill), &n, host(a), &lda, info, 1);                                    \
    return {};                                                                                     \
  }                                                                                                \
  cusolverStatus_t cusolverDn##P##getrf(cusolverDnHandle_t, int m, int n, Native* a, int lda,      \
                                        Native* work, int* pivots, int* info) {                    \
    std::fill_n(host(work), m* n, -1);                                                             \
    Lapack<T>::getrf(&m, &n, host(a), &lda, pivots, info);                                         \
    return {};                                                                                     \
  }

extern "C" {

int stat(const char* path, struct stat* status) noexcept {
  return fstatat(AT_FDCWD, std::string_view(path) == "/dev/nvidiactl" ? "/dev/null" : path, status,
                 0);
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = 2;
  return {};
}
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int) {
  *properties = {};
  std::strcpy(properties->name, "stand-in");
  properties->totalGlobalMem = std::size_t{1} << 30;
  return {};
}
cudaError_t cudaDeviceCanAccessPeer(int* can, int, int) {
  *can = 1;
  return {};
}
cudaError_t cudaMemcpyPeerAsync(void* to, int to_device, const void* from, int from_device,
                                std::size_t bytes, cudaStream_t) {
  std::memcpy(to, from, bytes);
  return to_device != from_device ? cudaSuccess : cudaErrorInvalidValue;
}
cudaError_t cudaMemcpy2DAsync(void* to, std::size_t to_pitch, const void* from,
                              std::size_t from_pitch, std::size_t bytes, std::size_t rows,
                              cudaMemcpyKind, cudaStream_t) {
  for (std::size_t row = 0; row < rows; ++row) {
    std::memcpy(static_cast<char*>(to) + row * to_pitch,
                static_cast<const char*>(from) + row * from_pitch, bytes);
  }
  return {};
}
cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  *free = *total = std::size_t{1} << 30;
  return {};
}
cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  if (const cudaError_t status = unless_it_fails()) return status;
  return posix_memalign(memory, 256, bytes) == 0 ? cudaSuccess : cudaErrorMemoryAllocation;
}
cudaError_t cudaFree(void* memory) {
  std::free(memory);
  return {};
}
cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind,
                            cudaStream_t) {
  std::memcpy(to, from, bytes);
  return unless_it_fails();
}
cudaError_t cudaMemsetAsync(void* memory, int value, std::size_t bytes, cudaStream_t) {
  std::memset(memory, value, bytes);
  return {};
}
cudaError_t cudaGetLastError() { return unless_it_fails(); }
cudaError_t cudaHostRegister(void*, std::size_t, unsigned) { return unless_it_fails(); }

SUCCEEDS(cudaError_t, cudaSetDevice(int))
SUCCEEDS(cudaError_t, cudaDeviceEnablePeerAccess(int, unsigned))
SUCCEEDS(cudaError_t, cudaHostUnregister(void*))
SUCCEEDS(cudaError_t, cudaStreamCreateWithFlags(cudaStream_t*, unsigned))
SUCCEEDS(cudaError_t, cudaStreamSynchronize(cudaStream_t))
SUCCEEDS(cudaError_t, cudaEventCreateWithFlags(cudaEvent_t*, unsigned))
SUCCEEDS(cudaError_t, cudaEventRecord(cudaEvent_t, cudaStream_t))
SUCCEEDS(cudaError_t, cudaEventSynchronize(cudaEvent_t))
SUCCEEDS(cublasStatus_t, cublasCreate(cublasHandle_t*))
SUCCEEDS(cublasStatus_t, cublasSetStream(cublasHandle_t, cudaStream_t))
SUCCEEDS(cublasStatus_t, cublasSetWorkspace(cublasHandle_t, void*, std::size_t))
SUCCEEDS(cusolverStatus_t, cusolverDnCreate(cusolverDnHandle_t*))
SUCCEEDS(cusolverStatus_t, cusolverDnSetStream(cusolverDnHandle_t, cudaStream_t))

NUMERICS(D, double, double, syrk)
NUMERICS(Z, cuDoubleComplex, Complex, herk)
}
