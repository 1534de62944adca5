if(NOT ROWGEMM_PYTHON)
  set(ROWGEMM_PYTHON /usr/bin/python3)
endif()

add_executable(input_test input_test.cpp)
target_link_libraries(input_test PRIVATE rowgemm_input GTest::gtest_main)
add_test(NAME input.interface COMMAND input_test)

add_executable(read_operand read_operand.cpp)
target_link_libraries(read_operand PRIVATE rowgemm_input nlohmann_json::nlohmann_json)

foreach(topic complex dialects hdf5 matlab5 matrix_market npy operands samples)
  add_test(NAME input.${topic}
    COMMAND ${ROWGEMM_PYTHON} -B -m pytest -q -rs -p no:cacheprovider
            ${CMAKE_CURRENT_SOURCE_DIR}/test_${topic}.py)
  set_tests_properties(input.${topic} PROPERTIES
    ENVIRONMENT "READ_OPERAND=$<TARGET_FILE:read_operand>;ROWGEMM_WITH_MATIO=${ROWGEMM_WITH_MATIO}")
endforeach()
set_tests_properties(input.samples PROPERTIES SKIP_REGULAR_EXPRESSION "ROWGEMM_SAMPLES is not set")

# The fuzzers are built by ./fuzz. This target only lets clang-tidy find their sources.
add_library(fuzzing_sources OBJECT EXCLUDE_FROM_ALL
  fuzzing/harness.cpp fuzzing/matrix_market.cpp fuzzing/npy.cpp)
target_link_libraries(fuzzing_sources PRIVATE rowgemm_input)
set_target_properties(fuzzing_sources PROPERTIES UNITY_BUILD OFF) # each has the same entry point
