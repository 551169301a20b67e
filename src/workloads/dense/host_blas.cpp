#include "workloads/dense/host_blas.h"

#include <fmt/core.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <memory>
#include <mutex>
#include <vector>

#include "outcore/error.h"
#include "outcore/runtime.h"
#include "support/scalars.h"
#include "workloads/dense/lapack.h"
#include "workloads/dense/openblas_kernels.h"
#include "workloads/dense/tile_product.h"

// Null with any other BLAS.
extern "C" {
[[gnu::weak]] int openblas_get_parallel();
[[gnu::weak]] int openblas_get_num_threads();
[[gnu::weak]] void openblas_set_num_threads(int count);
[[gnu::weak]] void* blas_memory_alloc(int unused);
[[gnu::weak]] void blas_memory_free(void* buffer);
}

namespace outcore::dense {
namespace {

/// A BLAS packs a slab of b as wide as the product, so wider products are cut to bound its buffer.
constexpr int widest_product = 1024;

/// Keeps `fork` waiting while this thread is in the BLAS, whose locks a child would inherit for
/// good. A thread holds one at a time.
class ForkBarrier {
 public:
  ForkBarrier() { pthread_rwlock_rdlock(&lock_); }
  ~ForkBarrier() { pthread_rwlock_unlock(&lock_); }
  ForkBarrier(const ForkBarrier&) = delete;
  ForkBarrier& operator=(const ForkBarrier&) = delete;

  static void install() {
    pthread_atfork([] { pthread_rwlock_wrlock(&lock_); }, [] { pthread_rwlock_unlock(&lock_); },
                   [] { lock_ = unlocked; });
  }

 private:
  /// The fork goes before new calls, or busy workers would keep it waiting to the end of the run.
  static constexpr pthread_rwlock_t unlocked = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
  static inline pthread_rwlock_t lock_ = unlocked;
};

[[gnu::constructor]] void at_load() {
  mend_openblas_choice_of_kernels();
  ForkBarrier::install();
}

/// OpenBLAS has one setting for the process, and runtimes on several threads share it.
void count_blas_sessions(int change) {
  static std::mutex mutex;
  static int sessions = 0;
  static int threads_before = 0;
  if (openblas_set_num_threads == nullptr) return;
  const ForkBarrier barrier;
  const std::lock_guard lock(mutex);
  if (sessions == 0) threads_before = openblas_get_num_threads();
  sessions += change;
  openblas_set_num_threads(sessions > 0 ? 1 : threads_before);
}

struct BlasTurn {
  ForkBarrier barrier;
  std::unique_lock<std::mutex> alone;
};

/// OpenBLAS's serial build is not safe for threads, so with it the workers take turns.
BlasTurn take_turn_at_blas() {
  static std::mutex mutex;
  const bool is_serial = openblas_get_parallel != nullptr && openblas_get_parallel() == 0;
  return {{}, is_serial ? std::unique_lock(mutex) : std::unique_lock<std::mutex>()};
}

template <class Enum>
const char* letter(const Enum& value) {
  return reinterpret_cast<const char*>(&value);
}

/// Returns false, and does nothing, where the BLAS is the better choice. The kernel borrows the
/// buffer in which OpenBLAS would have packed, so the budget is the same either way.
template <class T>
bool try_tile_product(const TileProduct<T>& product) {
  if constexpr (is_real<T>) {
    const bool is_of_vectors = product.c.rows < 6 || product.c.cols < 2;
    // OpenBLAS multiplies such matrices without packing them.
    const bool is_tiny = product.c.rows * product.c.cols * product.a.cols <= Index{40} * 40 * 40;
    if (is_of_vectors || is_tiny || blas_memory_alloc == nullptr || !can_multiply_tiles())
      return false;
    const auto turn = take_turn_at_blas();
    const std::unique_ptr<void, void (*)(void*)> buffer(blas_memory_alloc(0), blas_memory_free);
    if (buffer) multiply_tiles(product, buffer.get());
    return buffer != nullptr;
  }
  return false;
}

/// The row-major matrix whose `op` has that many rows and columns.
template <class T>
View<T> as_rows(Columns<T> columns, Op op, int rows, int cols) {
  return op == Op::none ? View<T>{columns.data, rows, cols, columns.leading}
                        : View<T>{columns.data, cols, rows, columns.leading};
}

void require_address_space(std::uint64_t budget, int callers) {
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return;
  constexpr std::uint64_t buffer_and_stack = std::uint64_t{140} << 20;
  // One more share is for the stacks of the I/O threads.
  const std::uint64_t bytes = budget + static_cast<std::uint64_t>(callers + 1) * buffer_and_stack;
  void* trial = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (trial == MAP_FAILED) {
    throw Error(
        ErrorKind::failed,
        fmt::format(
            "the limit of {} on address space (ulimit -v) leaves less than the {} that "
            "the budget and {} BLAS threads reserve; raise it, or lower --threads or --memory",
            format_size(limit.rlim_cur), format_size(bytes), callers));
  }
  munmap(trial, bytes);
}

}  // namespace

template <class T>
void HostBlas<T>::gemm(Op op_a, Op op_b, int m, int n, int k, double alpha, Columns<const T> a,
                       Columns<const T> b, double beta, Columns<T> c) const {
  const T scale = static_cast<Real<T>>(alpha);
  const T keep = static_cast<Real<T>>(beta);
  if (op_b == Op::none &&
      try_tile_product<T>({scale, as_rows(b, op_b, n, k), op_a, as_rows(a, op_a, k, m), keep,
                           as_rows(c, Op::none, n, m)})) {
    return;
  }
  for (Index first = 0; first < n; first += widest_product) {
    const int width = std::min(widest_product, n - narrow(first));
    const auto turn = take_turn_at_blas();
    Lapack<T>::gemm(letter(op_a), letter(op_b), &m, &width, &k, &scale, a.data, &a.leading,
                    b.data + first * (op_b == Op::none ? b.leading : 1), &b.leading, &keep,
                    c.data + first * c.leading, &c.leading, 1, 1);
  }
}

template <class T>
void HostBlas<T>::trsm(Side side, Triangle triangle, Op op, Diagonal diagonal, int m, int n,
                       Columns<const T> a, Columns<T> b) const {
  const T one = 1;
  const auto turn = take_turn_at_blas();
  Lapack<T>::trsm(letter(side), letter(triangle), letter(op), letter(diagonal), &m, &n, &one,
                  a.data, &a.leading, b.data, &b.leading, 1, 1, 1, 1);
}

template <class T>
void HostBlas<T>::subtract_gram_upper(int n, int k, Columns<const T> a, Columns<T> c) const {
  const Real<T> one = 1;
  const Real<T> minus_one = -1;
  const In<T> rows = as_rows(a, Op::none, n, k);
  if (try_tile_product<T>({-1, rows, Op::adjoint, rows, 1, as_rows(c, Op::none, n, n), true}))
    return;
  const auto turn = take_turn_at_blas();
  Lapack<T>::herk("U", "C", &n, &k, &minus_one, a.data, &a.leading, &one, c.data, &c.leading, 1, 1);
}

template <class T>
int HostBlas<T>::potrf_upper(int n, Columns<T> a, std::span<T> /*workspace*/) const {
  int info = 0;
  const auto turn = take_turn_at_blas();
  Lapack<T>::potrf("U", &n, a.data, &a.leading, &info, 1);
  return info;
}

template <class T>
int HostBlas<T>::getrf(int m, int n, Columns<T> a, int* pivots, std::span<T> /*workspace*/) const {
  int info = 0;
  const auto turn = take_turn_at_blas();
  Lapack<T>::getrf(&m, &n, a.data, &a.leading, pivots, &info);
  return info;
}

template <class T>
int HostBlas<T>::sytrf_lower(Op mirror, int n, Columns<T> a, T* below_diagonal, int* pivots,
                             std::span<T> workspace) const {
  const int room = narrow(std::ssize(workspace));
  int info = 0;
  const auto turn = take_turn_at_blas();
  (mirror == Op::transpose ? Lapack<T>::sytrf : Lapack<T>::hetrf)(
      "L", &n, a.data, &a.leading, below_diagonal, pivots, workspace.data(), &room, &info, 1);
  return info;
}

template <class T>
void HostBlas<T>::factor_qr(int m, int n, Columns<T> a, std::span<T> workspace) const {
  const int panel = std::min(n, narrow(qr_panel));
  int info = 0;
  const auto turn = take_turn_at_blas();
  // Unlike geqrf, it factors its panels by recursion, so that products do most of their work.
  Lapack<T>::geqrt(&m, &n, &panel, a.data, &a.leading, workspace.data(), &panel,
                   &workspace[qr_panel * n], &info);
}

template <class T>
void HostBlas<T>::form_q(int m, int n, Columns<T> a, std::span<T> workspace) const {
  // The reflectors' scales are the diagonals of the panels' triangular factors.
  const Index panel = std::min<Index>(n, qr_panel);
  T* scales = &workspace[2 * qr_panel * n];
  for (Index j = 0; j < n; ++j) scales[j] = workspace[j * panel + j % panel];
  const int room = narrow(2 * qr_panel * n);
  int info = 0;
  const auto turn = take_turn_at_blas();
  Lapack<T>::orgqr(&m, &n, &n, a.data, &a.leading, scales, workspace.data(), &room, &info);
}

template <class T>
void HostBlas<T>::copy(In<T> from, View<T> to) const {
  std::copy_n(from.data, from.rows * from.cols, to.data);
}

template <class T>
void HostBlas<T>::transpose(In<T> from, View<T> to) const {
  // Strides are often powers of two, and then few rows can share the cache.
  constexpr Index side = 8;
  for (Index row = 0; row < from.rows; row += side) {
    const Index end_row = std::min(row + side, from.rows);
    for (Index j = 0; j < from.cols; ++j) {
      for (Index i = row; i < end_row; ++i) to(j, i) = from(i, j);
    }
  }
}

template <class T>
void HostBlas<T>::interchange(Views<T> tiles, Interchanges interchanges, const int* pivots) const {
  const View<T> first = tiles[0];
  const auto starts = [&](Index n) { return tiles[n].data; };
  for (Index step = 0; step < interchanges.count; ++step) {
    const auto [row, other] = interchanges.at(step, pivots);
    if (row == other) continue;
    T* elements = row_start(starts, first.rows, first.cols, row);
    std::swap_ranges(elements, elements + first.cols,
                     row_start(starts, first.rows, first.cols, other));
  }
}

#define INSTANTIATE(T) template class HostBlas<T>;
OUTCORE_FOR_EACH_SCALAR(INSTANTIATE)
#undef INSTANTIATE

std::uint64_t blas_memory(Extent tile) {
  // OpenBLAS packs a slab of each operand, up to 3 KiB deep; the first is at most 384 long.
  constexpr Index slab_depth = 4096;
  const Index first = std::min<Index>(tile.cols, 384);
  const Index second = std::max(tile.cols, std::min<Index>(tile.rows, widest_product));
  return static_cast<std::uint64_t>(slab_depth * (first + second + 32));
}

BlasSession::BlasSession(int callers, Extent tile) : buffers_(callers), bytes_(blas_memory(tile)) {
  count_blas_sessions(1);
}

BlasSession::~BlasSession() {
  count_blas_sessions(-1);
  if (blas_memory_alloc == nullptr) return;
  // OpenBLAS lends its buffers first to last. They hold nothing between calls, and are at least
  // this large on every 64-bit processor.
  constexpr std::uint64_t least_buffer_bytes = std::uint64_t{16} << 20;
  constexpr std::uint64_t gap_between_slabs = std::uint64_t{2} << 20;
  const ForkBarrier barrier;
  for (void*& buffer : buffers_) buffer = blas_memory_alloc(0);
  for (void* buffer : buffers_) {
    if (buffer == nullptr) continue;
    madvise(buffer, std::min(bytes_ + gap_between_slabs, least_buffer_bytes), MADV_DONTNEED);
    blas_memory_free(buffer);
  }
}

void run_with_blas(Plan& plan, Extent tile, std::uint64_t budget) {
  require_address_space(budget, plan.statistics().workers);
  // So little work touches a few pages of the buffers, which are not worth giving back.
  constexpr Index small = 64;
  const bool is_small = std::max(tile.rows, tile.cols) <= small &&
                        std::cmp_less_equal(plan.statistics().tasks, small);
  const BlasSession session(is_small ? 0 : plan.statistics().workers, tile);
  plan.run();
}

}  // namespace outcore::dense
