add_library(checks_tests OBJECT checks_test.cpp)
target_link_libraries(checks_tests PUBLIC rowgemm_accept GTest::gmock GTest::gtest_main)
add_executable(accept_tests contract_test.cpp histories_test.cpp judge_test.cpp links_test.cpp
  network_test.cpp ports_test.cpp problem_test.cpp sign_off_test.cpp state_test.cpp table_test.cpp
  telemetry_test.cpp)
target_link_libraries(accept_tests PRIVATE checks_tests rowgemm_gpus)

add_test(NAME accept COMMAND accept_tests --gtest_filter=-Gpu*)
add_gpu_test(accept_gpu $<TARGET_FILE:accept_tests> --gtest_filter=Gpu*)

add_library(stalled_journal MODULE stalled_journal.cpp)
target_link_libraries(stalled_journal PRIVATE ${CMAKE_DL_LIBS})
add_test(NAME proof COMMAND ${pytest} ${CMAKE_CURRENT_SOURCE_DIR}/test_proof.py)
set(programs ROWGEMM=$<TARGET_FILE:rowgemm> ROWGEMM_MPIRUN=${MPIEXEC_EXECUTABLE}
    ROWGEMM_STALLED_JOURNAL=$<TARGET_FILE:stalled_journal> PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/cli)
set_tests_properties(proof PROPERTIES TIMEOUT 900 ENVIRONMENT "${mpi_environment};${programs}")

if(ROWGEMM_WITH_CUDA)
  add_executable(simulated_checks_tests)
  target_link_libraries(simulated_checks_tests PRIVATE checks_tests rowgemm_simulated_gpus)
  # The thousand flips test the real kernel that sums tiles, and take long without it.
  add_simulated_test(simulated_checks $<TARGET_FILE:simulated_checks_tests>
    --gtest_filter=Gpu*-*AThousandFlips*)
endif()
