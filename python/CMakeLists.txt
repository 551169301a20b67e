find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 2.10 CONFIG REQUIRED)
find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)

file(GLOB core_sources CONFIGURE_DEPENDS core/*.cpp core/*/*.cpp)
pybind11_add_module(_core NO_EXTRAS ${core_sources})
outcore_compile_by_folder(_core)
outcore_compile_quickly(_core)
target_include_directories(_core SYSTEM PRIVATE ${DLPACK_INCLUDE_DIR})
target_link_libraries(_core PRIVATE outcore_job outcore_lazy)
# Another copy of outcore in the process must not lend its symbols to this one.
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)

if(SKBUILD)
  install(TARGETS _core ${outcore_plugins} DESTINATION outcore COMPONENT python)
  # The program itself, since its budget would otherwise have to cover an interpreter.
  install(TARGETS outcore_cli DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
  foreach(plugin IN LISTS outcore_plugins)
    install(TARGETS ${plugin} DESTINATION ${SKBUILD_DATA_DIR}/lib/outcore COMPONENT python)
  endforeach()
else()
  # With build/python on its path, Python finds the package.
  set(package ${CMAKE_CURRENT_BINARY_DIR}/outcore)
  set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
  file(GLOB links CONFIGURE_DEPENDS outcore/*.py* outcore/numpy outcore/qiskit outcore/torch
    outcore/_xarray)
  list(TRANSFORM outcore_plugins REPLACE ".+" "${PROJECT_BINARY_DIR}/lib\\0.so" OUTPUT_VARIABLE built)
  file(MAKE_DIRECTORY ${package})
  foreach(path IN LISTS links built)
    get_filename_component(name ${path} NAME)
    file(CREATE_LINK ${path} ${package}/${name} SYMBOLIC)
  endforeach()
  # xarray finds its chunk managers in the metadata of packages. pyproject.toml says the same.
  set(metadata ${CMAKE_CURRENT_BINARY_DIR}/outcore.dist-info)
  file(WRITE ${metadata}/METADATA "Metadata-Version: 2.1\nName: outcore\nVersion: ${PROJECT_VERSION}\n")
  file(WRITE ${metadata}/entry_points.txt "[xarray.chunkmanagers]\noutcore = outcore._xarray:Manager\n")
endif()
