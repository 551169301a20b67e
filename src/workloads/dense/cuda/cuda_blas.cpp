#include "workloads/dense/cuda/cuda_blas.h"

#include <memory>
#include <tuple>
#include <vector>

#include "backends/cuda/cuda_host_memory.h"
#include "outcore/cuda.h"
#include "support/numbers.h"
#include "support/scalars.h"
#include "workloads/dense/cuda/launch_interchanges.h"
#include "workloads/dense/scalars.h"

namespace outcore::dense {
namespace {

/// The stream's workspace starts with cuSOLVER's `info`; the rest keeps cudaMalloc's alignment.
constexpr std::size_t info_bytes = 256;

/// Picks the S, D, C or Z one of four things.
template <class T, class... Four>
constexpr auto pick(Four... four) {
  return std::get<static_cast<std::size_t>(scalar_of<T>())>(std::tuple(four...));
}

template <class T>
using Native = decltype(pick<T>(float{}, double{}, cuComplex{}, cuDoubleComplex{}));

template <class T>
auto* native(T* data) {
  using Element = Native<std::remove_const_t<T>>;
  return reinterpret_cast<std::conditional_t<std::is_const_v<T>, const Element, Element>*>(data);
}

/// CUDA's complex types are more strictly aligned than `std::complex`.
template <class T>
Native<T> constant(double value) {
  if constexpr (!is_real<T>) {
    return {static_cast<Real<T>>(value), 0};
  } else {
    return static_cast<T>(value);
  }
}

template <class T>
cublasOperation_t operation(Op op) {
  if (op == Op::none) return CUBLAS_OP_N;
  return is_real<T> || op == Op::transpose ? CUBLAS_OP_T : CUBLAS_OP_C;
}

}  // namespace

template <class T>
void CudaBlas<T>::gemm(Op op_a, Op op_b, int m, int n, int k, double alpha, Columns<const T> a,
                       Columns<const T> b, double beta, Columns<T> c) const {
  const Native<T> scale = constant<T>(alpha);
  const Native<T> keep = constant<T>(beta);
  check(pick<T>(cublasSgemm, cublasDgemm, cublasCgemm, cublasZgemm)(
            stream_.cublas, operation<T>(op_a), operation<T>(op_b), m, n, k, &scale, native(a.data),
            a.leading, native(b.data), b.leading, &keep, native(c.data), c.leading),
        "cublas gemm");
}

template <class T>
void CudaBlas<T>::trsm(Side side, Triangle triangle, Op op, Diagonal diagonal, int m, int n,
                       Columns<const T> a, Columns<T> b) const {
  const Native<T> one = constant<T>(1);
  check(pick<T>(cublasStrsm, cublasDtrsm, cublasCtrsm, cublasZtrsm)(
            stream_.cublas, side == Side::left ? CUBLAS_SIDE_LEFT : CUBLAS_SIDE_RIGHT,
            triangle == Triangle::lower ? CUBLAS_FILL_MODE_LOWER : CUBLAS_FILL_MODE_UPPER,
            operation<T>(op), diagonal == Diagonal::unit ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT,
            m, n, &one, native(a.data), a.leading, native(b.data), b.leading),
        "cublas trsm");
}

template <class T>
void CudaBlas<T>::subtract_gram_upper(int n, int k, Columns<const T> a, Columns<T> c) const {
  const Real<T> one = 1;
  const Real<T> minus_one = -1;
  check(pick<T>(cublasSsyrk, cublasDsyrk, cublasCherk, cublasZherk)(
            stream_.cublas, CUBLAS_FILL_MODE_UPPER, operation<T>(Op::adjoint), n, k, &minus_one,
            native(a.data), a.leading, &one, native(c.data), c.leading),
        "cublas herk");
}

template <class T>
int CudaBlas<T>::potrf_upper(int n, Columns<T> a, std::span<T> workspace) const {
  int elements = 0;
  check(pick<T>(cusolverDnSpotrf_bufferSize, cusolverDnDpotrf_bufferSize,
                cusolverDnCpotrf_bufferSize, cusolverDnZpotrf_bufferSize)(
            stream_.cusolver, CUBLAS_FILL_MODE_UPPER, n, native(a.data), a.leading, &elements),
        "cusolver potrf_bufferSize");
  check(pick<T>(cusolverDnSpotrf, cusolverDnDpotrf, cusolverDnCpotrf, cusolverDnZpotrf)(
            stream_.cusolver, CUBLAS_FILL_MODE_UPPER, n, native(a.data), a.leading,
            native(solver_workspace(elements, workspace)), elements, device_info()),
        "cusolver potrf");
  return fetch_info();
}

template <class T>
int CudaBlas<T>::getrf(int m, int n, Columns<T> a, int* pivots, std::span<T> workspace) const {
  int elements = 0;
  check(pick<T>(cusolverDnSgetrf_bufferSize, cusolverDnDgetrf_bufferSize,
                cusolverDnCgetrf_bufferSize, cusolverDnZgetrf_bufferSize)(
            stream_.cusolver, m, n, native(a.data), a.leading, &elements),
        "cusolver getrf_bufferSize");
  check(pick<T>(cusolverDnSgetrf, cusolverDnDgetrf, cusolverDnCgetrf, cusolverDnZgetrf)(
            stream_.cusolver, m, n, native(a.data), a.leading,
            native(solver_workspace(elements, workspace)), pivots, device_info()),
        "cusolver getrf");
  return fetch_info();
}

template <class T>
void CudaBlas<T>::copy(In<T> from, View<T> to) const {
  check(cudaMemcpyAsync(to.data, from.data, sizeof(T) * from.rows * from.cols,
                        cudaMemcpyDeviceToDevice, stream_.stream),
        "cudaMemcpyAsync");
}

template <class T>
void CudaBlas<T>::transpose(In<T> from, View<T> to) const {
  const Native<T> one = constant<T>(1);
  const Native<T> zero = constant<T>(0);
  // geam wants a second operand even though it is scaled by zero; the result may stand in for it.
  check(pick<T>(cublasSgeam, cublasDgeam, cublasCgeam, cublasZgeam)(
            stream_.cublas, CUBLAS_OP_T, CUBLAS_OP_N, narrow(to.cols), narrow(to.rows), &one,
            native(from.data), narrow(from.stride), &zero, native(to.data), narrow(to.stride),
            native(to.data), narrow(to.stride)),
        "cublas geam");
}

template <class T>
void CudaBlas<T>::interchange(Views<T> tiles, Interchanges interchanges, const int* pivots) const {
  std::vector<T*> starts;
  for (Index n = 0; n < tiles.size(); ++n) starts.push_back(tiles[n].data);
  std::byte* table = stream_.workspace.data() + info_bytes;
  upload_staged(stream_, std::as_bytes(std::span(starts)), table);
  constexpr Index words_per_element = sizeof(T) / sizeof(std::uint32_t);
  launch_interchanges(stream_.stream,
                      {reinterpret_cast<std::uint32_t* const*>(table), tiles[0].rows,
                       tiles[0].cols * words_per_element, interchanges, pivots});
  check(cudaGetLastError(), "row interchanges");
}

template <class T>
T* CudaBlas<T>::solver_workspace(int elements, std::span<T> of_task) const {
  const std::size_t bytes = static_cast<std::size_t>(elements) * sizeof(T);
  if (info_bytes + bytes <= stream_.workspace.size()) {
    return reinterpret_cast<T*>(stream_.workspace.data() + info_bytes);
  }
  void* start = of_task.data();
  std::size_t room = of_task.size_bytes();
  if (std::align(info_bytes, bytes, start, room) != nullptr) return static_cast<T*>(start);
  throw Error(ErrorKind::failed, "cuSOLVER wants a workspace of " + std::to_string(bytes) +
                                     " bytes, more than was planned; use a smaller --tile");
}

template <class T>
int* CudaBlas<T>::device_info() const {
  return reinterpret_cast<int*>(stream_.workspace.data());
}

template <class T>
int CudaBlas<T>::fetch_info() const {
  int info = 0;
  check(cudaMemcpyAsync(&info, device_info(), sizeof info, cudaMemcpyDeviceToHost, stream_.stream),
        "cudaMemcpyAsync");
  check(cudaStreamSynchronize(stream_.stream), "cudaStreamSynchronize");
  if (info < 0)
    throw Error(ErrorKind::failed, "cuSOLVER refused argument " + std::to_string(-info));
  return info;
}

#define INSTANTIATE(T) template class CudaBlas<T>;
OUTCORE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace outcore::dense
