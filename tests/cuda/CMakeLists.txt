if(NOT ROWGEMM_WITH_CUDA)
  return()
endif()

add_library(kernel_tests OBJECT kernel_test.cpp)
target_link_libraries(kernel_tests PUBLIC rowgemm_multiply GTest::gtest_main)
target_include_directories(kernel_tests SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})

add_executable(gpu_tests emulation_test.cpp signals_test.cpp)
target_link_libraries(gpu_tests PRIVATE kernel_tests rowgemm_gpus rowgemm_input)
add_gpu_test(kernels_gpu $<TARGET_FILE:gpu_tests>)

# Only the real kernels have tile shapes.
add_executable(simulated_kernel_tests)
target_link_libraries(simulated_kernel_tests PRIVATE kernel_tests rowgemm_simulated_gpus)
add_simulated_test(simulated_kernels $<TARGET_FILE:simulated_kernel_tests>
  --gtest_filter=-*EveryTileShape*)
