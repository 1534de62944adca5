if(NOT ROWGEMM_WITH_CUDA)
  return()
endif()

add_executable(mini ${PROJECT_SOURCE_DIR}/examples/mini.cu)
target_link_libraries(mini PRIVATE MPI::MPI_CXX OpenMP::OpenMP_CXX HDF5::HDF5)
# OpenMP's target gives its flag to C++ sources alone.
target_compile_options(mini PRIVATE -Xcompiler=${OpenMP_CXX_FLAGS},-Wall,-Wextra,-Wshadow)

set(programs MINI=$<TARGET_FILE:mini> ROWGEMM=$<TARGET_FILE:rowgemm>
    ROWGEMM_MPIRUN=${MPIEXEC_EXECUTABLE})
add_test(NAME example_mini COMMAND ${pytest} ${CMAKE_CURRENT_SOURCE_DIR}/test_mini.py)
add_gpu_test(example_mini_gpu ${pytest} ${CMAKE_CURRENT_SOURCE_DIR}/test_mini_gpu.py)
set_tests_properties(example_mini example_mini_gpu PROPERTIES TIMEOUT 900 ENVIRONMENT
  "${mpi_environment};${programs};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/cli")
set_tests_properties(example_mini PROPERTIES ENVIRONMENT_MODIFICATION
  PATH=path_list_prepend:${CUDAToolkit_BIN_DIR})
