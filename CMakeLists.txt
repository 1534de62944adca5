cmake_minimum_required(VERSION 3.25)
project(rowgemm VERSION 0.1.0 DESCRIPTION "Distributed matrix multiply and cluster acceptance test"
        LANGUAGES C CXX) # FindHDF5 needs C

option(ROWGEMM_CUDA "Build the CUDA back ends if nvcc is found" ON)
option(ROWGEMM_FORTRAN "Build the Fortran module if a compiler is found" ON)
option(ROWGEMM_MATIO "Read MATLAB's v6 and v7 files where matio is found" ON)
option(ROWGEMM_LIBFABRIC "Test each network adapter where libfabric's headers are found" ON)
option(ROWGEMM_TESTS "Build the tests if GoogleTest is found" ON)
option(ROWGEMM_SYSTEM_LIBRARIES "Take the small libraries that are installed over pinned ones" ON)
option(ROWGEMM_WERROR "Treat compiler warnings as errors" OFF)
option(HDF5_PREFER_PARALLEL "Take a parallel HDF5 where both kinds are installed" ON)
option(CMAKE_UNITY_BUILD "Compile each target as one file, which is quicker but for small edits" ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
# The installed files find the site's MPI and HDF5 with no module loaded, as a prolog must.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

include(GNUInstallDirs)
include(cmake/dependencies.cmake)
include(cmake/small_libraries.cmake)

# Contraction would fuse some products and not others, and the bits would depend on the compiler.
add_compile_options(
  "$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off;-fno-fast-math;-Wall;-Wextra;-Wshadow>")
# GCC takes the sources of a unity build for headers, and objects to their local types.
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION MATCHES "^12")
  # GCC 12 raises these on correct code, the first wherever a literal is added to a string.
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wno-restrict;-Wno-dangling-pointer>")
endif()
set(CMAKE_COMPILE_WARNING_AS_ERROR ${ROWGEMM_WERROR})

# These make up the shared library, which exports only what its header declares.
block()
  set(CMAKE_POSITION_INDEPENDENT_CODE ON)
  set(CMAKE_CXX_VISIBILITY_PRESET hidden)
  foreach(room model emulation platform comm cpu cuda faults plan multiply api)
    add_subdirectory(src/${room})
  endforeach()
endblock()
add_subdirectory(src/watchdog)
add_subdirectory(src/io)
add_subdirectory(src/accept)
add_subdirectory(src/cli)
add_subdirectory(tools/peers)
add_subdirectory(tools/report)

include(cmake/install.cmake)
include(cmake/packages.cmake)

if(ROWGEMM_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
