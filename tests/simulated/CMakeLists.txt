# A program links this in place of rowgemm_gpus.
add_library(rowgemm_simulated_gpus OBJECT kernels.cpp memory.cpp node.cpp nvml.cpp peers.cpp
  runtime.cpp settings.cpp streams.cpp system.cpp)
target_link_libraries(rowgemm_simulated_gpus PUBLIC rowgemm_cuda rowgemm_comm rowgemm_cpu)
target_include_directories(rowgemm_simulated_gpus SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
# The sensors look NVML's functions up in the program, and system.cpp can simulate the cores.
target_link_options(rowgemm_simulated_gpus INTERFACE -rdynamic
  LINKER:--wrap=_ZN7rowgemm8platform13cores_in_maskEv)

add_executable(rowgemm-simulated)
target_link_libraries(rowgemm-simulated PRIVATE rowgemm_main rowgemm_simulated_gpus)
set_target_properties(rowgemm-simulated PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_executable(simulated_tests backend_test.cpp main.cpp runtime_test.cpp sensors_test.cpp)
target_link_libraries(simulated_tests PRIVATE rowgemm_multiply rowgemm_simulated_gpus GTest::gmock)
add_simulated_test(simulated_runtime $<TARGET_FILE:simulated_tests>)

foreach(name accept node peers real_nodes)
  add_simulated_test(simulated_${name} ${pytest} ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
endforeach()

add_executable(with_simulated_gpu)
target_link_libraries(with_simulated_gpu PRIVATE with_gpu_main rowgemm_simulated_gpus)
set_property(TEST simulated_node APPEND PROPERTY ENVIRONMENT
  ROWGEMM_WITH_GPU=$<TARGET_FILE:with_simulated_gpu>)
