# These see only the public header and the shared library.
add_library(wrong_blas MODULE wrong_blas.cpp)
add_library(api_trials OBJECT main.cpp trials.cpp)
target_include_directories(api_trials PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(api_trials PUBLIC MPI::MPI_CXX GTest::gmock)
add_executable(api_tests api_test.cpp general_test.cpp layout_test.cpp)
target_link_libraries(api_tests PRIVATE api_trials rowgemm::rowgemm OpenMP::OpenMP_CXX)
add_dependencies(api_tests wrong_blas)

set(launch ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG})
add_test(NAME api COMMAND ${launch} 3 $<TARGET_FILE:api_tests> --gtest_filter=-Gpu*:General*)
add_test(NAME api_general COMMAND ${launch} 4 $<TARGET_FILE:api_tests> --gtest_filter=General*)
add_gpu_test(api_gpu ${launch} 3 $<TARGET_FILE:api_tests> --gtest_filter=Gpu*)
set_tests_properties(api api_general api_gpu PROPERTIES TIMEOUT 600
  ENVIRONMENT "${mpi_environment};ROWGEMM_BLAS=$<TARGET_FILE:wrong_blas>")

if(ROWGEMM_WITH_CUDA)
  add_library(api_gpu_trials OBJECT general_gpu_test.cpp)
  target_link_libraries(api_gpu_trials PRIVATE api_trials)
  target_include_directories(api_gpu_trials SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  # Like a user's program, this one has a CUDA runtime of its own beside the library's.
  add_executable(api_gpu_tests)
  target_link_libraries(api_gpu_tests PRIVATE api_gpu_trials api_trials rowgemm::rowgemm CUDA::cudart_static)
  add_gpu_test(api_general_gpu ${launch} 2 $<TARGET_FILE:api_gpu_tests>)
  add_executable(simulated_api_tests)
  target_link_libraries(simulated_api_tests PRIVATE api_gpu_trials api_trials rowgemm_api rowgemm_simulated_gpus)
  add_simulated_test(simulated_api ${launch} 2 $<TARGET_FILE:simulated_api_tests>)
  set_property(TEST simulated_api APPEND PROPERTY ENVIRONMENT ROWGEMM_SIMULATED_MEMORY=1GiB)
endif()

add_test(NAME scalapack COMMAND ${pytest} ${CMAKE_CURRENT_SOURCE_DIR}/test_scalapack.py)
set(library ROWGEMM_SCALAPACK_LIBRARY=$<TARGET_FILE:rowgemm_scalapack> ROWGEMM_MPIRUN=${MPIEXEC_EXECUTABLE})
if(ROWGEMM_SCALAPACK AND NOT MPI_CXX_LIBRARIES MATCHES mpich) # the one that was found is for Open MPI
  cmake_path(GET ROWGEMM_SCALAPACK PARENT_PATH folder)
  add_executable(solver solver.cpp)
  target_link_libraries(solver PRIVATE rowgemm::scalapack ${ROWGEMM_SCALAPACK} MPI::MPI_CXX)
  list(APPEND library ROWGEMM_SOLVER=$<TARGET_FILE:solver>
    ROWGEMM_TESTERS_FOLDER=${folder}/scalapack/openmpi-tests)
endif()
set_tests_properties(scalapack PROPERTIES TIMEOUT 900 ENVIRONMENT "${mpi_environment};${library}")

add_test(NAME api_python COMMAND ${pytest} ${CMAKE_CURRENT_SOURCE_DIR}/test_python.py)
add_gpu_test(api_python_gpu ${pytest} ${CMAKE_CURRENT_SOURCE_DIR}/test_python_gpu.py)
set(package PYTHONPATH=${PROJECT_SOURCE_DIR}/src/api/python ROWGEMM_LIBRARY=$<TARGET_FILE:rowgemm_library>)
set_tests_properties(api_python api_python_gpu PROPERTIES TIMEOUT 600
  ENVIRONMENT "${mpi_environment};${package};ROWGEMM_MPIRUN=${MPIEXEC_EXECUTABLE}")

if(ROWGEMM_WITH_FORTRAN)
  find_package(MPI QUIET COMPONENTS Fortran)
endif()
if(ROWGEMM_WITH_FORTRAN AND MPI_Fortran_HAVE_F08_MODULE)
  add_executable(fortran_test fortran_test.f90)
  target_link_libraries(fortran_test PRIVATE rowgemm::fortran MPI::MPI_Fortran)
  add_test(NAME api_fortran COMMAND ${launch} 2 $<TARGET_FILE:fortran_test>)
  set_tests_properties(api_fortran PROPERTIES TIMEOUT 600 ENVIRONMENT "${mpi_environment}")
endif()

# tests/install builds the example. This target only lets clang-tidy find its headers.
add_library(example_source OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/examples/row_blocks.cpp)
target_link_libraries(example_source PRIVATE rowgemm::rowgemm)
