add_executable(emulation_tests arithmetic_test.cpp guard_test.cpp tensor_cores_test.cpp)
target_link_libraries(emulation_tests PRIVATE rowgemm_emulation rowgemm_platform GTest::gtest_main)
add_test(NAME unit.emulation COMMAND emulation_tests)

add_executable(recordings recordings.cpp)
target_link_libraries(recordings PRIVATE rowgemm_emulation rowgemm_hdf5)
add_test(NAME recordings COMMAND recordings)
set_tests_properties(recordings PROPERTIES SKIP_RETURN_CODE ${skipped})
