# Compiles each layer, each workload and the tests as one unit. Most of a small file's time, in the
# compiler and in clang-tidy, goes into the standard headers. So the names in a unit's unnamed
# namespaces must differ.
function(outcore_compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${OUTCORE_UNITY} UNITY_BUILD_MODE GROUP)
  # GCC takes each included file for a header, in which types of unnamed namespaces are suspect.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    # Highway includes such a file again for each instruction set.
    file(STRINGS ${source} includes_itself REGEX "foreach_target.h")
    if(source MATCHES "\\.cpp$" AND NOT includes_itself)
      file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${source})
      string(REGEX MATCH "^(src/(workloads/)?)?[a-z]+" folder ${path})
      if(path MATCHES "^(src/(lazy|workloads/multifrontal)/[a-z]+)/")
        set(folder ${CMAKE_MATCH_1})
      endif()
      if(path MATCHES "^(src/workloads/dense/stored|python/core/torch)/")
        set(folder ${CMAKE_MATCH_1})
      endif()
      if(path MATCHES "^src/io/(edges|table|text|entries|csr|npz|market)/")
        set(folder src/io/entries)
      endif()
      if(path MATCHES "^src/workloads/sparse/(graphs|krylov|multigrid)/")
        set(folder src/workloads/sparse/${CMAKE_MATCH_1})
      endif()
      if(path MATCHES "^src/io/(chunks|zarr|hdf5|tiff)/")
        set(folder src/io/stores)
      endif()
      string(MAKE_C_IDENTIFIER ${folder} group)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    endif()
  endforeach()
endfunction()

# For code in which no run spends its time.
function(outcore_compile_quickly target)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
endfunction()
