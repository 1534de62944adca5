if(NOT ROWGEMM_WITH_CUDA)
  add_library(rowgemm_cuda STATIC absent.cpp sensors.cpp)
  target_link_libraries(rowgemm_cuda PUBLIC rowgemm_core)
  return()
endif()

add_library(rowgemm_portable_kernels OBJECT kernels/portable.cu kernels/textbook.cu kernels/tile_sums.cu)
# The checksum's constexpr functions serve the host and the GPU alike.
set_source_files_properties(kernels/tile_sums.cu PROPERTIES COMPILE_OPTIONS --expt-relaxed-constexpr)

# setmaxnreg exists on sm_90a alone, a target that CMake 3.25 cannot name.
add_library(rowgemm_sm90_kernels OBJECT kernels/fp32_sm90.cu kernels/fp64_sm90.cu)
set_target_properties(rowgemm_sm90_kernels PROPERTIES CUDA_ARCHITECTURES OFF)
target_compile_options(rowgemm_sm90_kernels PRIVATE -gencode=arch=compute_90a,code=sm_90a)

foreach(kernels rowgemm_portable_kernels rowgemm_sm90_kernels)
  target_include_directories(${kernels} PRIVATE ${PROJECT_SOURCE_DIR}/src)
endforeach()

add_library(rowgemm_cuda STATIC
  backend.cpp
  cublas.cpp
  device.cpp
  gpus.cpp
  kernel.cpp
  kernels/tensor_map.cpp
  link.cpp
  pipeline.cpp
  runtime.cpp
  sensors.cpp
  trace.cpp
  $<TARGET_OBJECTS:rowgemm_portable_kernels>
  $<TARGET_OBJECTS:rowgemm_sm90_kernels>
)
target_link_libraries(rowgemm_cuda PUBLIC rowgemm_core PRIVATE CUDA::cudart_static)
set_source_files_properties(cublas.cpp PROPERTIES
  COMPILE_DEFINITIONS ROWGEMM_CUDA_LIBRARY_DIR="${CUDAToolkit_LIBRARY_DIR}")
