/// The in-memory peer of `outcore solve` and `outcore matmul`: whole matrices in RAM, and one call
/// of the threaded BLAS or LAPACK. It reads the square, C-order doubles that `outcore generate`
/// writes. It is made as fast as it can be: direct reads into huge pages, no transposition, and no
/// copy of the matrix where the other triangle can serve for the residual. It prints the time of
/// that call alone, which gets memory that is already resident.
///
///     dense_peer cholesky|lu|read A.npy        dense_peer matmul A.npy B.npy C.npy

#include <cblas.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <vector>

#include "workloads/dense/openblas_kernels.h"

extern "C" {
void dpotrf_(const char*, const int*, double*, const int*, int*, std::size_t);
void dgetrf_(const int*, const int*, double*, const int*, int*, int*);
void dgetrs_(const char*, const int*, const int*, const double*, const int*, const int*, double*,
             const int*, int*, std::size_t);
}

namespace {

using Vector = std::vector<double>;
constexpr std::size_t header_bytes = 128;
constexpr std::size_t page = 4096;
constexpr std::size_t transfer = std::size_t{64} << 20;

void require(bool condition, const std::string& action) {
  if (!condition) throw std::runtime_error("cannot " + action);
}

template <class Work>
double seconds_of(const Work& work) {
  const auto began = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
}

struct Outcome {
  double value;  ///< The error, or the speed of reading.
  double call_seconds = 0;
};

/// A file's image in memory, kept until the process ends.
struct Square {
  explicit Square(std::size_t file_bytes)
      : bytes(file_bytes),
        n(static_cast<int>(std::sqrt(static_cast<double>(bytes - header_bytes) / 8))),
        image(static_cast<char*>(mmap(nullptr, bytes + page, PROT_READ | PROT_WRITE,
                                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))) {
    require(image != MAP_FAILED, "allocate");
    madvise(image, bytes + page, MADV_HUGEPAGE);
  }

  double* row(int i) const {
    return reinterpret_cast<double*>(image + header_bytes) + static_cast<std::ptrdiff_t>(i) * n;
  }
  Vector times(const Vector& x) const {
    Vector y(x.size());
    cblas_dgemv(CblasRowMajor, CblasNoTrans, n, n, 1, row(0), n, x.data(), 1, 0, y.data(), 1);
    return y;
  }

  std::size_t bytes;
  int n;
  char* image;
};

/// Moves whole pages between `memory` and a file; with `in_place`, always at the start of `memory`.
template <class Call>
void move_pages(Call call, int fd, char* memory, std::size_t bytes, bool in_place = false) {
  for (std::size_t done = 0; done < bytes;) {
    const std::size_t count = std::min(transfer, (bytes - done + page - 1) / page * page);
    const ssize_t moved = call(fd, memory + (in_place ? 0 : done), count);
    require(moved > 0, "transfer");
    done += static_cast<std::size_t>(moved);
  }
}

int open_direct(const std::string& path, int flags) {
  const int fd = open(path.c_str(), flags | O_DIRECT, 0666);
  require(fd >= 0, "open " + path);
  return fd;
}

Square load(const std::string& path) {
  const Square a(std::filesystem::file_size(path));
  move_pages(read, open_direct(path, O_RDONLY), a.image, a.bytes);
  return a;
}

double largest(const Vector& v) {
  return std::abs(v[cblas_idamax(static_cast<int>(v.size()), v.data(), 1)]);
}

double distance(Vector u, const Vector& v) {
  cblas_daxpy(static_cast<int>(u.size()), -1, v.data(), 1, u.data(), 1);
  return largest(u);
}

Outcome solve(const Square& a, bool cholesky) {
  const int n = a.n;
  const Vector b = a.times(Vector(n, 1));
  double norm = 0;
  for (int i = 0; i < n; ++i) norm = std::max(norm, cblas_dasum(n, a.row(i), 1));
  Vector x = b;
  Vector product(n);
  int info = 0;
  double seconds = 0;
  if (cholesky) {
    Vector diagonal(n);
    cblas_dcopy(n, a.row(0), n + 1, diagonal.data(), 1);
    seconds = seconds_of([&] { dpotrf_("L", &n, a.row(0), &n, &info, 1); });
    for (const auto op : {CblasNoTrans, CblasTrans}) {
      cblas_dtrsv(CblasColMajor, CblasLower, op, CblasNonUnit, n, a.row(0), n, x.data(), 1);
    }
    cblas_dcopy(n, diagonal.data(), 1, a.row(0), n + 1);
    cblas_dsymv(CblasColMajor, CblasUpper, n, 1, a.row(0), n, x.data(), 1, 0, product.data(), 1);
  } else {
    const Square factors(a.bytes);
    std::copy_n(a.image, a.bytes, factors.image);
    std::vector<int> pivots(n);
    const int one = 1;
    seconds = seconds_of([&] { dgetrf_(&n, &n, factors.row(0), &n, pivots.data(), &info); });
    if (info == 0)
      dgetrs_("T", &n, &one, factors.row(0), &n, pivots.data(), x.data(), &n, &info, 1);
    product = a.times(x);
  }
  require(info == 0, "factor");
  return {distance(b, product) / (norm * largest(x) + largest(b)), seconds};
}

Outcome multiply(const Square& a, const Square& b, const std::string& output) {
  const int n = a.n;
  const Square c(a.bytes);
  for (std::size_t at = 0; at < c.bytes; at += page) c.image[at] = 0;
  std::copy_n(a.image, header_bytes, c.image);
  const double seconds = seconds_of([&] {
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, a.row(0), n, b.row(0), n, 0,
                c.row(0), n);
  });
  const int fd = open_direct(output, O_WRONLY | O_CREAT | O_TRUNC);
  move_pages(write, fd, c.image, c.bytes);
  require(ftruncate(fd, static_cast<off_t>(c.bytes)) == 0 && fsync(fd) == 0, "write " + output);
  const Vector ones(n, 1);
  const Vector expected = a.times(b.times(ones));
  return {distance(c.times(ones), expected) / largest(expected), seconds};
}

/// In bytes a second, into memory that is already resident.
Outcome read_speed(const std::string& path) {
  const Square buffer(transfer);
  std::fill_n(buffer.image, transfer, 1);
  const std::size_t bytes = std::filesystem::file_size(path);
  const double seconds =
      seconds_of([&] { move_pages(read, open_direct(path, O_RDONLY), buffer.image, bytes, true); });
  return {static_cast<double>(bytes) / seconds, seconds};
}

}  // namespace

int main(int argc, char** argv) try {
  outcore::dense::mend_openblas_choice_of_kernels();
  const std::vector<std::string> words(argv + 1, argv + argc);
  const std::string& job = words.at(0);
  const auto [value, seconds] = job == "read" ? read_speed(words.at(1))
                                : job == "matmul"
                                    ? multiply(load(words.at(1)), load(words.at(2)), words.at(3))
                                    : solve(load(words.at(1)), job == "cholesky");
  std::printf(
      "{\"%s\": %g, \"call_s\": %g, \"blas\": \"%s\", \"kernels\": \"%s\", \"threads\": %d}\n",
      job == "read" ? "bytes_per_s" : "error", value, seconds, openblas_get_config(),
      openblas_get_corename(), openblas_get_num_threads());
  return 0;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "dense_peer: %s\n", failure.what());
  return 1;
}
