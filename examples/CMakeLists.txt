# A project of its own: cmake -S examples -B build-example -DCMAKE_PREFIX_PATH=<rowgemm's prefix>
cmake_minimum_required(VERSION 3.25)
project(rowgemm_example LANGUAGES CXX)

find_package(rowgemm 0.1 REQUIRED)
add_executable(row_blocks row_blocks.cpp)
target_link_libraries(row_blocks PRIVATE rowgemm::rowgemm)
