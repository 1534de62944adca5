add_library(rowgemm_core STATIC
  activity.cpp
  chain_trial.cpp
  checksum.cpp
  device_layout.cpp
  error.cpp
  generator.cpp
  host_memory.cpp
  narrowing.cpp
  precision.cpp
  results.cpp
  shared_library.cpp
  stop.cpp
  text.cpp
  view.cpp
)
target_include_directories(rowgemm_core PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(rowgemm_core PUBLIC fmt::fmt-header-only OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})
