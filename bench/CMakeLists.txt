add_executable(dense_peer dense_peer.cpp ../src/workloads/dense/openblas_kernels.cpp)
target_link_libraries(dense_peer PRIVATE outcore_settings LAPACK::LAPACK)

# bench/stencils.py builds this for each size. Here it is only checked.
find_package(OpenMP)
if(OpenMP_CXX_FOUND AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_library(plain_loops OBJECT stencil/plain_loops.cpp)
  target_compile_definitions(plain_loops PRIVATE N=64)
  target_link_libraries(plain_loops PRIVATE outcore_settings OpenMP::OpenMP_CXX)
endif()

pkg_check_modules(scalapack QUIET IMPORTED_TARGET scalapack-openmpi)
if(MPI_FOUND AND scalapack_FOUND)
  add_executable(scalapack_peer scalapack_peer.cpp ../src/workloads/dense/openblas_kernels.cpp)
  target_link_libraries(scalapack_peer PRIVATE
    outcore_settings PkgConfig::scalapack LAPACK::LAPACK MPI::MPI_CXX)
endif()

add_executable(planner_bench planner_bench.cpp)
target_link_libraries(planner_bench PRIVATE outcore_static)

add_executable(engine_bench engine_bench.cpp)
target_link_libraries(engine_bench PRIVATE outcore_static)

if(TARGET outcore_cuda)
  add_executable(gpu_bench gpu_bench.cpp)
  target_link_libraries(gpu_bench PRIVATE
    outcore_static CUDA::cudart CUDA::cublas CUDA::cusolver)
  add_dependencies(gpu_bench outcore_cuda)
endif()
