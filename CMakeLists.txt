cmake_minimum_required(VERSION 3.22)
project(outcore VERSION 0.1.0 LANGUAGES CXX)

option(OUTCORE_CUDA "Build the CUDA plug-in if the toolkit is found" ON)
option(OUTCORE_MPI "Build the MPI plug-in if MPI is found" ON)
option(OUTCORE_TESTS "Build the tests and the benchmarks' peer" OFF)
option(OUTCORE_UNITY "Compile each folder as one unit, which is faster for a whole build" ON)
option(OUTCORE_WERROR "Make warnings errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

include(cmake/unity.cmake)

find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(fmt 8 REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(hwy REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc)
pkg_check_modules(xxhash REQUIRED libxxhash)
if(NOT BLA_VENDOR)
  set(BLA_VENDOR OpenBLAS)
endif()
find_package(LAPACK REQUIRED)

# What all of the project's own code is compiled with.
add_library(outcore_settings INTERFACE)
target_include_directories(outcore_settings INTERFACE include src)
target_compile_definitions(outcore_settings INTERFACE OUTCORE_VERSION="${PROJECT_VERSION}")
target_compile_options(outcore_settings INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;-fno-math-errno>"
  "$<$<AND:$<COMPILE_LANGUAGE:CXX>,$<BOOL:${OUTCORE_WERROR}>>:-Werror>")

file(GLOB library_sources CONFIGURE_DEPENDS
  src/machine/*.cpp src/graph/*.cpp src/plan/*.cpp src/plan/*/*.cpp src/run/*.cpp
  src/backends/cpu/*.cpp src/backends/disk/*.cpp src/backends/cuda/plugin.cpp src/backends/mpi/launch.cpp
  src/formats/*.cpp src/formats/*/*.cpp src/report/*.cpp src/api/*.cpp src/workloads/*/*.cpp src/probe/*.cpp
  src/workloads/*/*/*.cpp)
list(FILTER library_sources EXCLUDE REGEX "/src/workloads/[a-z]+/cuda/")
add_library(outcore STATIC ${library_sources})
outcore_compile_by_folder(outcore)
add_library(outcore::outcore ALIAS outcore)
target_include_directories(outcore PUBLIC include PRIVATE ${xxhash_INCLUDE_DIRS})
target_compile_features(outcore PUBLIC cxx_std_20)
target_link_libraries(outcore PRIVATE
  outcore_settings fmt::fmt nlohmann_json::nlohmann_json ZLIB::ZLIB LAPACK::LAPACK hwy::hwy
  PkgConfig::hwloc Threads::Threads ${CMAKE_DL_LIBS})

file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.cpp)
add_executable(outcore_cli ${cli_sources})
outcore_compile_by_folder(outcore_cli)
set_target_properties(outcore_cli PROPERTIES OUTPUT_NAME outcore)
target_link_libraries(outcore_cli PRIVATE
  outcore outcore_settings fmt::fmt CLI11::CLI11 nlohmann_json::nlohmann_json)

if(OUTCORE_CUDA)
  include(cmake/cuda.cmake)
endif()

if(OUTCORE_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI COMPONENTS CXX)
endif()
if(MPI_FOUND)
  add_library(outcore_mpi MODULE src/backends/mpi/mpi_network.cpp)
  target_link_libraries(outcore_mpi PRIVATE outcore_settings MPI::MPI_CXX)
  add_dependencies(outcore_cli outcore_mpi)
endif()

if(OUTCORE_TESTS)
  enable_testing()
  add_subdirectory(bench)
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()
