if(NOT ROWGEMM_WITH_CUDA)
  add_library(rowgemm_cuda STATIC absent.cpp sensors.cpp)
  target_link_libraries(rowgemm_cuda PUBLIC rowgemm_core)
  return()
endif()

set(emulation_kernels kernels/overlap.cu kernels/reconstruction.cu kernels/residues.cu kernels/survey.cu)
add_library(rowgemm_portable_kernels OBJECT ${emulation_kernels}
  kernels/mma_sm80.cu kernels/narrowing.cu kernels/portable.cu kernels/textbook.cu kernels/tile_sums.cu)
set_source_files_properties(${emulation_kernels} PROPERTIES COMPILE_OPTIONS -fmad=false)

# wgmma and setmaxnreg exist on sm_90a alone, a target that CMake 3.25 cannot name.
add_library(rowgemm_sm90_kernels OBJECT kernels/fp32_sm90.cu kernels/fp64_sm90.cu
  kernels/half_sm90.cu kernels/int8_sm90.cu kernels/tf32_sm90.cu)
set_target_properties(rowgemm_sm90_kernels PROPERTIES CUDA_ARCHITECTURES OFF)
target_compile_options(rowgemm_sm90_kernels PRIVATE -gencode=arch=compute_90a,code=sm_90a)

foreach(kernels rowgemm_portable_kernels rowgemm_sm90_kernels)
  target_include_directories(${kernels} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  set_target_properties(${kernels} PROPERTIES UNITY_BUILD OFF) # each file names its own tile sizes
  # constexpr functions serve the host and the GPU alike.
  target_compile_options(${kernels} PRIVATE --expt-relaxed-constexpr)
endforeach()

add_library(rowgemm_cuda STATIC
  backend.cpp
  cublas.cpp
  device.cpp
  emulator.cpp
  gpus.cpp
  kernel.cpp
  kernels/tensor_map.cpp
  link.cpp
  pipeline.cpp
  runtime.cpp
  sensors.cpp
  strips.cpp
  trace.cpp
  $<TARGET_OBJECTS:rowgemm_portable_kernels>
  $<TARGET_OBJECTS:rowgemm_sm90_kernels>
)
target_link_libraries(rowgemm_cuda PUBLIC rowgemm_core PRIVATE rowgemm_emulation CUDA::cudart_static)
set_source_files_properties(cublas.cpp PROPERTIES
  COMPILE_DEFINITIONS ROWGEMM_CUDA_LIBRARY_DIR="${CUDAToolkit_LIBRARY_DIR}")
