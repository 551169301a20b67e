add_executable(dense_peer dense_peer.cpp)
target_link_libraries(dense_peer PRIVATE outcore_settings LAPACK::LAPACK)
