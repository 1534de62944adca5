find_package(GTest)
if(NOT GTest_FOUND)
  message(STATUS "rowgemm: GoogleTest not found, so the tests are not built")
  return()
endif()
include_directories(${CMAKE_CURRENT_SOURCE_DIR})

add_subdirectory(input)
