# The fuzzer, which needs Clang. The readers are instrumented. The rest of the engine is there only
# to give them a Runtime, so it is compiled in the quickest way.
string(JOIN "|" readers_pattern
  io/ shuffle/ checkpoint/ support/ "machine/[a-z_]*json" "runtime/(description|device_choice)"
  "workloads/common/(axes|kept_factors|program_text|scanner|spelling)"
  workloads/dense/stored/layout
  "workloads/stencil/(language/|arrangement)"
  "workloads/quantum/(qasm/|noise/(channel|model)|lists|parameters|pauli_product|printed_operator|survey)")
set(readers_pattern "/src/(${readers_pattern})")
set(readers ${planner_sources} ${engine_sources} ${workload_sources})
list(FILTER readers INCLUDE REGEX ${readers_pattern})
set(engine ${planner_sources} ${engine_sources})
list(FILTER engine EXCLUDE REGEX "${readers_pattern}")

add_library(fuzz_engine STATIC ${engine})
outcore_compile_by_folder(fuzz_engine)
target_link_libraries(fuzz_engine PUBLIC outcore_settings fmt::fmt nlohmann_json::nlohmann_json
  ZLIB::ZLIB PkgConfig::hwloc PkgConfig::xxhash PkgConfig::zstd PkgConfig::blosc PNG::PNG
  Threads::Threads ${CMAKE_DL_LIBS})

file(GLOB targets CONFIGURE_DEPENDS *_target.cpp)
add_executable(outcore_fuzz ${readers} ${targets} ${CMAKE_CURRENT_SOURCE_DIR}/main.cpp)
outcore_compile_by_folder(outcore_fuzz)
set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
target_compile_options(outcore_fuzz PRIVATE -O1 -gline-tables-only ${sanitizers})
target_compile_definitions(outcore_fuzz PRIVATE _GLIBCXX_ASSERTIONS)
target_include_directories(outcore_fuzz PRIVATE .. ${FAST_FLOAT_INCLUDE_DIR})
target_link_libraries(outcore_fuzz PRIVATE fuzz_engine ${sanitizers})
if(TARGET outcore_tiff)
  add_dependencies(outcore_fuzz outcore_tiff)
endif()
