/// Solves Poisson's equation on a cube with PETSc's CG, and prints the seconds. With Jacobi's
/// preconditioner they are of the solve alone. If PETSc's options name another with `-pc_type`,
/// they include its set-up. The matrix is that of `outcore generate poisson3d`. bench/sparse.py
/// builds this.

#include <petscksp.h>

#include <array>
#include <cstdlib>

namespace {

PetscErrorCode assemble(PetscInt side, Mat* a) {
  const PetscInt order = side * side * side;
  PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, order, order, 7, nullptr, 6,
                         nullptr, a));
  PetscInt first = 0;
  PetscInt end = 0;
  PetscCall(MatGetOwnershipRange(*a, &first, &end));
  for (PetscInt row = first; row < end; ++row) {
    std::array<PetscInt, 7> cols{row};
    const std::array<PetscScalar, 7> values{6, -1, -1, -1, -1, -1, -1};
    PetscInt count = 1;
    for (const PetscInt stride : {PetscInt{1}, side, side * side}) {
      const PetscInt place = row / stride % side;
      if (place > 0) cols[count++] = row - stride;
      if (place + 1 < side) cols[count++] = row + stride;
    }
    PetscCall(MatSetValues(*a, 1, &row, count, cols.data(), values.data(), INSERT_VALUES));
  }
  PetscCall(MatAssemblyBegin(*a, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*a, MAT_FINAL_ASSEMBLY));
  return MatSetOption(*a, MAT_SPD, PETSC_TRUE);
}

PetscErrorCode time_solve(Mat a, Vec b, Vec x) {
  KSP solver = nullptr;
  PC preconditioner = nullptr;
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &solver));
  PetscCall(KSPSetOperators(solver, a, a));
  PetscCall(KSPSetType(solver, KSPCG));
  PetscCall(KSPGetPC(solver, &preconditioner));
  PetscCall(PCSetType(preconditioner, PCJACOBI));
  PetscCall(KSPSetNormType(solver, KSP_NORM_UNPRECONDITIONED));
  PetscCall(KSPSetFromOptions(solver));
  PetscBool has_set_up = PETSC_FALSE;
  PetscCall(PetscOptionsHasName(nullptr, nullptr, "-pc_type", &has_set_up));
  if (has_set_up == PETSC_FALSE) {
    // One step first: Jacobi finds its diagonal, and the vectors get their pages, only when used.
    PetscCall(KSPSetTolerances(solver, 1e-8, PETSC_DEFAULT, PETSC_DEFAULT, 1));
    PetscCall(KSPSolve(solver, b, x));
  }
  PetscCall(KSPSetTolerances(solver, 1e-8, PETSC_DEFAULT, PETSC_DEFAULT, 100000));

  PetscCallMPI(MPI_Barrier(PETSC_COMM_WORLD));
  const double began = MPI_Wtime();
  PetscCall(KSPSolve(solver, b, x));
  const double seconds = MPI_Wtime() - began;

  PetscInt iterations = 0;
  PetscReal left = 0;
  PetscReal at_start = 0;
  MatInfo info;
  PetscCall(KSPGetIterationNumber(solver, &iterations));
  PetscCall(KSPGetResidualNorm(solver, &left));
  PetscCall(VecNorm(b, NORM_2, &at_start));
  PetscCall(MatGetInfo(a, MAT_GLOBAL_SUM, &info));
  PetscCall(PetscPrintf(
      PETSC_COMM_WORLD,
      "{\"seconds\": %.6e, \"iterations\": %d, \"residual\": %.6e, \"nonzeros\": %.0f}\n", seconds,
      static_cast<int>(iterations), left / at_start, info.nz_used));
  return KSPDestroy(&solver);
}

}  // namespace

int main(int argc, char** argv) {
  PetscCall(PetscInitialize(&argc, &argv, nullptr, nullptr));
  PetscCheck(argc >= 2, PETSC_COMM_WORLD, PETSC_ERR_USER, "usage: with_petsc SIDE [OPTION]...");
  Mat a = nullptr;
  Vec x = nullptr;
  Vec b = nullptr;
  PetscCall(assemble(std::atoi(argv[1]), &a));
  PetscCall(MatCreateVecs(a, &x, &b));
  PetscCall(VecSet(x, 1));
  PetscCall(MatMult(a, x, b));
  PetscCall(time_solve(a, b, x));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&x));
  PetscCall(MatDestroy(&a));
  return PetscFinalize();
}
