find_package(GTest)
if(NOT GTest_FOUND)
  message(STATUS "rowgemm: GoogleTest not found, so the tests are not built")
  return()
endif()
include_directories(${CMAKE_CURRENT_SOURCE_DIR})
# The tests' own code takes longer to optimise fully than to run.
add_compile_options($<$<AND:$<COMPILE_LANGUAGE:CXX>,$<CONFIG:Release>>:-O1>)
# GoogleTest records __FILE__, which would keep ccache from sharing objects between checkouts.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=>)

# The first Python that has the modules: Debian's belong to /usr/bin/python3, which may not lead PATH.
function(has_test_modules result python)
  execute_process(COMMAND ${python} -c "import h5py, matplotlib, numpy, pytest, scipy"
                  RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
  if(NOT status EQUAL 0)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_program(ROWGEMM_PYTHON python3 VALIDATOR has_test_modules)
if(NOT ROWGEMM_PYTHON)
  message(STATUS "rowgemm: no Python with h5py, matplotlib, NumPy, SciPy and pytest, so the tests that need one will fail")
endif()

# Open MPI's guards against running as root, as CI does, and against more ranks than cores.
set(mpi_environment OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe)
set(skipped 77)
set(pytest ${ROWGEMM_PYTHON} -B -m pytest -q -p no:cacheprovider)
set(nothing_ran "PASSED  . 0 tests|Running 0 tests")

add_library(with_gpu_main OBJECT support/with_gpu.cpp)
target_link_libraries(with_gpu_main PUBLIC rowgemm_model)
add_executable(with_gpu)
target_link_libraries(with_gpu PRIVATE with_gpu_main rowgemm_gpus)

# add_gpu_test(NAME COMMAND...) is skipped where there is no GPU, unless ROWGEMM_NEED_GPU=1.
function(add_gpu_test name)
  add_test(NAME ${name} COMMAND with_gpu ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS gpu SKIP_RETURN_CODE ${skipped} TIMEOUT 900
    FAIL_REGULAR_EXPRESSION "${nothing_ran}" ENVIRONMENT "${mpi_environment}")
endfunction()

# add_simulated_test(NAME COMMAND...) runs on a node of eight simulated GPUs. Its Python tests take
# rowgemm-simulated for the program.
function(add_simulated_test name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set(node ROWGEMM_SIMULATED_GPUS=8 ROWGEMM=$<TARGET_FILE:rowgemm-simulated>
      ROWGEMM_MPIRUN=${MPIEXEC_EXECUTABLE} PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/cli)
  set_tests_properties(${name} PROPERTIES LABELS simulated TIMEOUT 900
    FAIL_REGULAR_EXPRESSION "${nothing_ran}" ENVIRONMENT "${mpi_environment};${node}"
    ENVIRONMENT_MODIFICATION CUDA_VISIBLE_DEVICES=unset:)
endfunction()

# The rooms' tests that need neither a launcher nor a GPU share one program.
add_executable(unit_tests
  cli/speedups_test.cpp
  comm/copies_test.cpp
  comm/launcher_test.cpp
  cpu/cpu_test.cpp
  cuda/deal_test.cpp
  cuda/trials_test.cpp
  model/model_test.cpp
  model/narrowing_test.cpp
  multiply/parcel_test.cpp
  multiply/routes_test.cpp
  plan/grid_test.cpp
  plan/placement_test.cpp
  plan/plan_test.cpp
  platform/host_test.cpp
  watchdog/hang_test.cpp
)
target_link_libraries(unit_tests PRIVATE rowgemm_cli rowgemm_gpus GTest::gmock GTest::gtest_main)
add_test(NAME unit COMMAND unit_tests)

add_subdirectory(emulation)
add_subdirectory(cuda)
add_subdirectory(io)
add_subdirectory(accept)
add_subdirectory(multiply)
add_subdirectory(api)
add_subdirectory(cli)
if(ROWGEMM_WITH_CUDA) # the simulated node needs the Toolkit's headers
  add_subdirectory(simulated)
endif()
add_subdirectory(report)
add_subdirectory(install)
add_subdirectory(slurm)
add_subdirectory(examples)
