# The plug-in through which HDF5 and NetCDF-4 files are read and written.

pkg_search_module(hdf5 IMPORTED_TARGET hdf5-serial>=1.10.3 hdf5>=1.10.3)
find_library(hdf5_high_level hdf5_hl HINTS ${hdf5_LIBRARY_DIRS})
if(NOT hdf5_FOUND OR NOT hdf5_high_level)
  message(WARNING "libhdf5 was not found, so this build reads and writes no HDF5 or NetCDF-4 files")
  return()
endif()

file(GLOB hdf5_sources CONFIGURE_DEPENDS src/io/hdf5/plugin/*.cpp)
add_library(outcore_hdf5 MODULE ${hdf5_sources})
outcore_compile_by_folder(outcore_hdf5)
outcore_compile_quickly(outcore_hdf5)
set_target_properties(outcore_hdf5 PROPERTIES CXX_VISIBILITY_PRESET hidden)
target_link_libraries(outcore_hdf5 PRIVATE outcore_settings fmt::fmt ${hdf5_high_level} PkgConfig::hdf5)
add_dependencies(outcore_static outcore_hdf5)
add_dependencies(outcore outcore_hdf5)
list(APPEND outcore_plugins outcore_hdf5)
