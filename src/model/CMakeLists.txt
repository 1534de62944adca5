add_library(rowgemm_model STATIC bits/checksum.cpp bits/generator.cpp bits/narrowing.cpp
  device_layout.cpp error.cpp precision.cpp rearrange.cpp results.cpp text.cpp tiles.cpp update.cpp
  view.cpp)
target_include_directories(rowgemm_model PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(rowgemm_model PUBLIC fmt::fmt-header-only OpenMP::OpenMP_CXX)
