cmake_minimum_required(VERSION 3.22)
project(outcore VERSION 0.1.0 LANGUAGES CXX
  DESCRIPTION "Computations too large for memory, inside a hard memory budget")

option(OUTCORE_CUDA "Build the CUDA plug-in if the toolkit is found" ON)
option(OUTCORE_MPI "Build the MPI plug-in if MPI is found" ON)
option(OUTCORE_HDF5 "Build the HDF5 plug-in if libhdf5 is found" ON)
option(OUTCORE_TIFF "Build the TIFF plug-in if libtiff is found" ON)
option(OUTCORE_PYTHON "Build the Python package" OFF)
option(OUTCORE_TESTS "Build the tests and the benchmarks' peer" OFF)
option(OUTCORE_UNITY "Compile each layer as one unit, which is faster for a whole build" ON)
option(OUTCORE_WERROR "Make warnings errors" OFF)
option(OUTCORE_FUZZ "Build the fuzzer, with Clang" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

include(cmake/unity.cmake)

find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(PNG REQUIRED)
find_package(fmt 8 REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(hwy REQUIRED)
find_package(PkgConfig REQUIRED)
find_path(FAST_FLOAT_INCLUDE_DIR fast_float/fast_float.h REQUIRED)
# Debian and Ubuntu have pocketfft's header only inside the package python3-pythran.
find_file(POCKETFFT_HEADER NAMES pocketfft_hdronly.h pocketfft.hpp REQUIRED
  PATHS /usr/lib/python3/dist-packages/pythran/pythonic/numpy/fft)
pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(blosc REQUIRED IMPORTED_TARGET blosc>=1.16)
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

file(GLOB planner_sources CONFIGURE_DEPENDS src/support/*.cpp src/graph/*.cpp src/plan/*.cpp src/plan/*/*.cpp)
add_library(outcore_planner OBJECT ${planner_sources})
outcore_compile_by_folder(outcore_planner)
target_link_libraries(outcore_planner PRIVATE outcore_settings fmt::fmt)
# Unoptimised, it alone would take most of the time of a sanitized test.
target_compile_options(outcore_planner PRIVATE $<$<CONFIG:Debug>:-O1>)

file(GLOB engine_sources CONFIGURE_DEPENDS
  src/machine/*.cpp src/run/*.cpp
  src/backends/cpu/*.cpp src/backends/disk/*.cpp src/backends/cuda/plugin.cpp src/backends/mpi/launch.cpp
  src/io/*.cpp src/io/*/*.cpp src/shuffle/*.cpp src/checkpoint/*.cpp src/jit/*.cpp src/report/*.cpp
  src/runtime/*.cpp)
add_library(outcore_engine OBJECT ${engine_sources})
outcore_compile_by_folder(outcore_engine)
target_include_directories(outcore_engine SYSTEM PRIVATE ${FAST_FLOAT_INCLUDE_DIR})
target_link_libraries(outcore_engine PUBLIC
  outcore_settings fmt::fmt nlohmann_json::nlohmann_json ZLIB::ZLIB hwy::hwy PkgConfig::hwloc
  PkgConfig::xxhash PkgConfig::zstd PkgConfig::blosc PNG::PNG Threads::Threads ${CMAKE_DL_LIBS})

file(GLOB workload_sources CONFIGURE_DEPENDS src/workloads/*/*.cpp src/workloads/*/*/*.cpp src/probe/*.cpp)
list(FILTER workload_sources EXCLUDE REGEX "/src/workloads/[a-z]+/(cuda|plugin)/")
add_library(outcore_workloads OBJECT ${workload_sources})
outcore_compile_by_folder(outcore_workloads)
file(CONFIGURE OUTPUT pocketfft/pocketfft_hdronly.h CONTENT "#include \"${POCKETFFT_HEADER}\"\n")
target_include_directories(outcore_workloads SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/pocketfft)
target_link_libraries(outcore_workloads PUBLIC outcore_engine LAPACK::LAPACK)

file(GLOB lazy_sources CONFIGURE_DEPENDS src/lazy/*.cpp src/lazy/*/*.cpp)
list(FILTER lazy_sources EXCLUDE REGEX "/src/lazy/cuda/")
add_library(outcore_lazy OBJECT ${lazy_sources})
outcore_compile_by_folder(outcore_lazy)
# A vector loop and its scalar end must round alike, and loops with choices in them must vectorise.
target_compile_options(outcore_lazy PRIVATE -ffp-contract=off -fno-trapping-math
  $<$<CXX_COMPILER_ID:GNU>:--param=vect-epilogues-nomask=0>)
target_include_directories(outcore_lazy SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/pocketfft)
target_link_libraries(outcore_lazy PUBLIC hwy::hwy_contrib outcore_workloads)

# The project's own programs take the objects in. Users link a shared library, and so need none of
# its dependencies' headers.
add_library(outcore_static STATIC)
target_link_libraries(outcore_static PUBLIC outcore_planner outcore_engine outcore_workloads)
# The runtime finds the check of GPUs without naming it, so the linker must be told to keep that.
target_link_options(outcore_static INTERFACE LINKER:--undefined=outcore_has_gpu_probes)
add_library(outcore SHARED src/support/library/field_spelling.cpp)
add_library(outcore::outcore ALIAS outcore)
set_target_properties(outcore PROPERTIES SOVERSION ${PROJECT_VERSION})
target_link_libraries(outcore PRIVATE outcore_planner outcore_engine outcore_workloads outcore_lazy)
target_link_options(outcore PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
target_include_directories(outcore PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_compile_features(outcore PUBLIC cxx_std_20)

# What the command line and the Python package share.
file(GLOB job_sources CONFIGURE_DEPENDS src/job/*.cpp)
add_library(outcore_job STATIC ${job_sources})
outcore_compile_by_folder(outcore_job)
target_link_libraries(outcore_job PUBLIC outcore_static)
outcore_compile_quickly(outcore_job)

file(GLOB commands CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src src/cli/commands/*.h)
list(TRANSFORM commands REPLACE ".+" "#include \"\\0\"\n")
list(JOIN commands "" includes)
file(CONFIGURE OUTPUT commands.cpp CONTENT "${includes}")
add_executable(outcore_cli src/cli/main.cpp src/cli/arguments.cpp ${PROJECT_BINARY_DIR}/commands.cpp)
set_target_properties(outcore_cli PROPERTIES OUTPUT_NAME outcore UNITY_BUILD ${OUTCORE_UNITY})
target_link_libraries(outcore_cli PRIVATE outcore_job CLI11::CLI11)
outcore_compile_quickly(outcore_cli)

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
  list(APPEND outcore_plugins outcore_mpi)
endif()

include(cmake/ordering.cmake)

if(OUTCORE_HDF5)
  include(cmake/hdf5.cmake)
endif()

if(OUTCORE_TIFF)
  include(cmake/tiff.cmake)
endif()

if(OUTCORE_PYTHON)
  add_subdirectory(python)
endif()
if(NOT SKBUILD)
  include(cmake/install.cmake)
endif()

if(OUTCORE_TESTS)
  enable_testing()
  add_subdirectory(bench)
  add_subdirectory(examples)
  add_subdirectory(tests)
  if(SKBUILD AND TARGET outcore_cuda)
    include(cmake/gpu_kit.cmake)
  endif()
endif()
if(OUTCORE_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
