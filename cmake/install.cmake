# What `cmake --install` and the .deb hold: the program, and the package for find_package(outcore).

include(CMakePackageConfigHelpers)

install(TARGETS outcore_cli DESTINATION bin)
install(TARGETS outcore EXPORT outcore DESTINATION lib)
foreach(plugin IN LISTS outcore_plugins)
  install(TARGETS ${plugin} DESTINATION lib/outcore)
endforeach()
install(DIRECTORY include/outcore DESTINATION include)
install(DIRECTORY docs examples machines DESTINATION share/outcore PATTERN __pycache__ EXCLUDE)
install(EXPORT outcore NAMESPACE outcore:: FILE outcoreConfig.cmake DESTINATION lib/cmake/outcore)
write_basic_package_version_file(outcoreConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/outcoreConfigVersion.cmake DESTINATION lib/cmake/outcore)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The outcore developers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "${PROJECT_DESCRIPTION}")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "A C++20 library and a command line.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
# These plug-ins are loaded only on demand, so what they link is not required.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "g++, openmpi-bin")
set(CPACK_OUTCORE_HDF5_PLUGIN ${PROJECT_BINARY_DIR}/liboutcore_hdf5.so)
set(CPACK_OUTCORE_ORDERING_PLUGIN ${PROJECT_BINARY_DIR}/liboutcore_ordering.so)
set(CPACK_PROJECT_CONFIG_FILE ${PROJECT_SOURCE_DIR}/cmake/depends.cmake)
set(CPACK_OUTCORE_PROGRAM ${PROJECT_BINARY_DIR}/outcore)
set(CPACK_STRIP_FILES ON)
include(CPack)
