add_executable(unit_tests
  core_test.cpp
  cpu_test.cpp
  host_test.cpp
  launcher_test.cpp
  narrowing_test.cpp
  placement_test.cpp
  plan_test.cpp
  routes_test.cpp
  speedups_test.cpp
  kernel_choice_test.cpp
)
target_link_libraries(unit_tests PRIVATE rowgemm_cli GTest::gmock GTest::gtest_main)
add_test(NAME unit COMMAND unit_tests)
