# The plug-in through which sparse factors call METIS and CAMD.

find_path(METIS_INCLUDE_DIR metis.h REQUIRED)
find_library(METIS_LIBRARY metis REQUIRED)
find_path(CAMD_INCLUDE_DIR camd.h PATH_SUFFIXES suitesparse REQUIRED)
find_library(CAMD_LIBRARY camd REQUIRED)

add_library(outcore_ordering MODULE src/workloads/multifrontal/plugin/entry.cpp)
set_target_properties(outcore_ordering PROPERTIES CXX_VISIBILITY_PRESET hidden)
target_include_directories(outcore_ordering SYSTEM PRIVATE ${METIS_INCLUDE_DIR} ${CAMD_INCLUDE_DIR})
target_link_libraries(outcore_ordering PRIVATE
  outcore_settings ${METIS_LIBRARY} ${CAMD_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS})
add_dependencies(outcore_static outcore_ordering)
add_dependencies(outcore outcore_ordering)
list(APPEND outcore_plugins outcore_ordering)
