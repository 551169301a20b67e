# The plug-in through which TIFF files are read and written.

pkg_check_modules(tiff IMPORTED_TARGET libtiff-4>=4.1)
if(NOT tiff_FOUND)
  message(WARNING "libtiff was not found, so this build reads and writes no TIFF files")
  return()
endif()

add_library(outcore_tiff MODULE src/io/tiff/plugin/library.cpp)
outcore_compile_quickly(outcore_tiff)
set_target_properties(outcore_tiff PROPERTIES CXX_VISIBILITY_PRESET hidden)
target_link_libraries(outcore_tiff PRIVATE outcore_settings fmt::fmt PkgConfig::tiff)
add_dependencies(outcore_static outcore_tiff)
add_dependencies(outcore outcore_tiff)
list(APPEND outcore_plugins outcore_tiff)
