# A project of its own, which ../fuzz builds with Clang. These two readers need neither MPI nor
# HDF5, and run on one thread here so that a seed repeats a run.
cmake_minimum_required(VERSION 3.25)
project(rowgemm_fuzzing LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
find_package(fmt 9 REQUIRED)
find_package(ZLIB REQUIRED)

add_compile_options(-O1 -gline-tables-only -ffp-contract=off -fno-sanitize-recover=all
  -fsanitize=fuzzer-no-link,address,undefined -D_GLIBCXX_ASSERTIONS)
add_link_options(-fsanitize=fuzzer,address,undefined)

set(src ${PROJECT_SOURCE_DIR}/../../../src)
file(GLOB sources CONFIGURE_DEPENDS ${src}/io/input/*.cpp ${src}/io/input/dense/*.cpp
  ${src}/io/input/matrix_market/*.cpp)
list(FILTER sources EXCLUDE REGEX "/(open|unsupported|text_table|matlab5)\\.cpp$")
add_library(readers STATIC harness.cpp ${sources}
  ${src}/model/bits/checksum.cpp ${src}/model/bits/narrowing.cpp ${src}/model/text.cpp
  ${src}/model/rearrange.cpp ${src}/model/view.cpp
  ${src}/platform/host_memory.cpp ${src}/platform/stop.cpp)
target_include_directories(readers PUBLIC ${src})
target_link_libraries(readers PUBLIC fmt::fmt-header-only ZLIB::ZLIB)

foreach(reader npy matrix_market)
  add_executable(fuzz_${reader} ${reader}.cpp)
  target_link_libraries(fuzz_${reader} PRIVATE readers)
endforeach()
