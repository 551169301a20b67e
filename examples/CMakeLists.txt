# Also a project of its own, against an installed outcore.
cmake_minimum_required(VERSION 3.22)
project(outcore_examples LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(outcore REQUIRED)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
  endif()
  enable_testing()
endif()

add_executable(power_iteration power_iteration.cpp)
target_link_libraries(power_iteration PRIVATE outcore::outcore)
add_test(NAME Example.PowerIterationFindsTheKnownEigenvalue COMMAND power_iteration)

set(BLA_VENDOR OpenBLAS)
find_package(BLAS REQUIRED)
add_executable(mlp mlp/train.cpp)
target_link_libraries(mlp PRIVATE outcore::outcore BLAS::BLAS)
target_compile_options(mlp PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fno-math-errno>)

find_package(CUDAToolkit 12.8 QUIET)
if(CUDAToolkit_FOUND AND NOT DEFINED OUTCORE_CUDA OR TARGET outcore_cuda)
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
  set(CMAKE_CUDA_ARCHITECTURES 75)
  enable_language(CUDA)
  # A library of its own, as Debian 12's CMake cannot ask nvcc for C++20.
  add_library(mlp_kernels STATIC mlp/elementwise.cu)
  set_target_properties(mlp_kernels PROPERTIES CUDA_STANDARD 17 CUDA_RUNTIME_LIBRARY Shared)
  target_include_directories(mlp_kernels PRIVATE
    $<TARGET_PROPERTY:outcore::outcore,INTERFACE_INCLUDE_DIRECTORIES>)
  add_executable(mlp_cuda mlp/train.cpp)
  set_target_properties(mlp_cuda PROPERTIES CUDA_RUNTIME_LIBRARY Shared)
  target_compile_definitions(mlp_cuda PRIVATE MLP_CUDA)
  target_link_libraries(mlp_cuda PRIVATE
    outcore::outcore BLAS::BLAS mlp_kernels CUDA::cudart CUDA::cublas)
endif()
