# The tests also put these objects on the simulated GPUs.
add_library(rowgemm_api OBJECT arguments.cpp calls.cpp context.cpp general_arguments.cpp multiply.cpp)
target_include_directories(rowgemm_api PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(rowgemm_api PUBLIC rowgemm_multiply)

add_library(rowgemm_library SHARED)
add_library(rowgemm::rowgemm ALIAS rowgemm_library)
target_sources(rowgemm_library PUBLIC FILE_SET HEADERS BASE_DIRS ${PROJECT_SOURCE_DIR}/include
  FILES ${PROJECT_SOURCE_DIR}/include/rowgemm/rowgemm.h ${PROJECT_SOURCE_DIR}/include/rowgemm/rowgemm.hpp)
target_link_libraries(rowgemm_library PUBLIC MPI::MPI_CXX PRIVATE rowgemm_api rowgemm_gpus)
target_compile_features(rowgemm_library INTERFACE cxx_std_17)

# The caller may have a CUDA runtime and an fmt of its own, which must not meet ours.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(rowgemm_library PRIVATE LINKER:--version-script=${exports})
# The soname does not follow the version, because programs that are already linked ask for it.
set_target_properties(rowgemm_library PROPERTIES OUTPUT_NAME rowgemm EXPORT_NAME rowgemm
  VERSION ${PROJECT_VERSION} SOVERSION 0.1 LINK_DEPENDS ${exports} LINKER_LANGUAGE CXX)

# BLACS and PBLAS are left undefined, and are looked up only when they are called. So the library
# can also be preloaded into a launcher or a shell, which have neither.
add_library(rowgemm_scalapack SHARED scalapack.cpp)
add_library(rowgemm::scalapack ALIAS rowgemm_scalapack)
target_link_libraries(rowgemm_scalapack PRIVATE rowgemm_library rowgemm_model)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/scalapack.map)
target_link_options(rowgemm_scalapack PRIVATE LINKER:--version-script=${exports} LINKER:-z,lazy
  INTERFACE LINKER:--no-as-needed) # or a program that calls only solvers would lose it
target_compile_options(rowgemm_scalapack PRIVATE -fplt)
set_target_properties(rowgemm_scalapack PROPERTIES EXPORT_NAME scalapack LINK_DEPENDS ${exports}
  INSTALL_RPATH $ORIGIN LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_subdirectory(fortran)
add_subdirectory(python)
