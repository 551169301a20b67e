/// The peer of `outcore solve` on ranks: ScaLAPACK's `pdposv` for A x = A 1, on a symmetric matrix
/// that `outcore generate` wrote. Each rank reads its columns with direct I/O into huge pages. It
/// takes no residual, but reports how far x is from 1.
///
///     mpirun scalapack_peer A.npy BLOCK GRID_ROWS L|U

#include <fcntl.h>
#include <mpi.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <numeric>
#include <string>
#include <vector>

#include "workloads/dense/openblas_kernels.h"

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
void Cblacs_get(int, int, int*);
void Cblacs_gridinit(int*, const char*, int, int);
void Cblacs_gridinfo(int, int*, int*, int*, int*);
int numroc_(const int*, const int*, const int*, const int*, const int*);
void pdposv_(const char*, const int*, const int*, double*, const int*, const int*, const int*,
             double*, const int*, const int*, const int*, int*, std::size_t);
}
// NOLINTEND(readability-identifier-naming)

namespace {

constexpr std::size_t header_doubles = 16;
constexpr std::size_t page_doubles = 512;
constexpr int zero = 0;
constexpr int one = 1;

double* allocate(std::size_t count) {
  void* memory =
      mmap(nullptr, 8 * count, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(memory, 8 * count, MADV_HUGEPAGE);
  return static_cast<double*>(memory);
}

struct Part {
  int order;
  int block;
  int rows = 0;  ///< Of the grid, and this rank's place in it.
  int cols = 0;
  int row = 0;
  int col = 0;

  int height() const { return numroc_(&order, &block, &row, &zero, &rows); }
  int width() const { return numroc_(&order, &block, &col, &zero, &cols); }

  /// A row of the file is also a column. Adds the sum of each that it reads to `sums`.
  double* read(const char* path, std::vector<double>& sums) const {
    const int file = open(path, O_RDONLY | O_DIRECT);
    double* local = allocate(static_cast<std::size_t>(height()) * width());
    double* buffer = allocate(static_cast<std::size_t>(block) * order + 2 * page_doubles);
    double* next = local;
    for (int first = col * block; first < order; first += cols * block) {
      const std::size_t count = std::min(block, order - first);
      const std::size_t start = header_doubles + static_cast<std::size_t>(first) * order;
      const std::size_t skipped = start % page_doubles;
      const std::size_t length =
          (skipped + count * order + page_doubles - 1) / page_doubles * page_doubles;
      if (pread(file, buffer, 8 * length, static_cast<off_t>(8 * (start - skipped))) <= 0)
        MPI_Abort(MPI_COMM_WORLD, 1);
      for (std::size_t n = 0; n < count; ++n) {
        const double* column = buffer + skipped + n * order;
        if (row == 0) sums[first + n] = std::reduce(column, column + order);
        for (int top = row * block; top < order; top += rows * block)
          next = std::copy_n(column + top, std::min(block, order - top), next);
      }
    }
    return local;
  }
};

}  // namespace

int main(int argc, char** argv) {
  if (argc != 5) return 2;
  outcore::dense::mend_openblas_choice_of_kernels();
  MPI_Init(&argc, &argv);
  int ranks = 0;
  int context = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  Part part{static_cast<int>(std::sqrt(std::filesystem::file_size(argv[1]) / 8 - header_doubles)),
            std::stoi(argv[2])};
  Cblacs_get(0, 0, &context);
  Cblacs_gridinit(&context, "Row", std::stoi(argv[3]), ranks / std::stoi(argv[3]));
  Cblacs_gridinfo(context, &part.rows, &part.cols, &part.row, &part.col);

  std::vector<double> sums(part.order);
  double* a = part.read(argv[1], sums);
  MPI_Allreduce(MPI_IN_PLACE, sums.data(), part.order, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  std::vector<double> x;
  for (int n = 0; n < part.order; ++n) {
    if (n / part.block % part.rows == part.row) x.push_back(sums[n]);
  }
  const std::array of_a{1,          context, part.order, part.order,   part.block,
                        part.block, 0,       0,          part.height()};
  const std::array of_x{1, context, part.order, 1, part.block, part.block, 0, 0, part.height()};
  int status = 0;
  pdposv_(argv[4], &part.order, &one, a, &one, &one, of_a.data(), x.data(), &one, &one, of_x.data(),
          &status, 1);
  double error = std::abs(status);
  for (const double value : x) error = std::max(error, std::abs(value - 1));
  if (part.row == 0 && part.col == 0) std::printf("{\"error\": %g}\n", error);
  MPI_Finalize();
}
