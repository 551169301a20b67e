# A program of its own, as it replaces `operator new` and the calls of the system.
add_executable(fault_tests every_fault.cpp injector.cpp jobs.cpp)
outcore_compile_quickly(fault_tests)
set_target_properties(fault_tests PROPERTIES ENABLE_EXPORTS ON)
target_include_directories(fault_tests PRIVATE ..)
target_link_libraries(fault_tests PRIVATE outcore_static GTest::gtest_main GTest::gmock)

set(start_thread _ZNSt6thread15_M_start_threadESt10unique_ptrINS_6_StateESt14default_deleteIS1_EEPFvvE)
target_compile_definitions(fault_tests PRIVATE OUTCORE_START_THREAD="${start_thread}")
foreach(call pread pwrite fallocate ftruncate fsync sync_file_range mkdir mkostemp rename renameat2
    linkat mmap munmap ${start_thread})
  target_link_options(fault_tests PRIVATE LINKER:--wrap=${call})
endforeach()

if(TARGET outcore_mpi)
  add_dependencies(fault_tests outcore_mpi)
  target_compile_definitions(fault_tests PRIVATE OUTCORE_HAS_MPI)
  target_link_libraries(fault_tests PRIVATE MPI::MPI_CXX)
endif()
gtest_discover_tests(fault_tests DISCOVERY_MODE PRE_TEST)

# Clang links the thread sanitizer's own operator new first, which would clash with the injector's.
# Without that library the sanitizer still sees malloc.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=thread" AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  execute_process(COMMAND ${CMAKE_CXX_COMPILER}
    -print-file-name=libclang_rt.tsan-${CMAKE_SYSTEM_PROCESSOR}.a
    OUTPUT_VARIABLE runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
  target_link_options(fault_tests PRIVATE -fno-sanitize-link-runtime
    LINKER:--whole-archive,${runtime},--no-whole-archive)
endif()
