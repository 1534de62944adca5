# rowgemm_cuda is the host code. A program also links rowgemm_gpus, which puts the real kernels and
# runtime under it, or else the simulated ones of the tests.
add_library(rowgemm_cuda STATIC kernels/deal.cpp sensors.cpp trials.cpp)
target_link_libraries(rowgemm_cuda PUBLIC rowgemm_emulation rowgemm_platform)
add_library(rowgemm_gpus OBJECT native.cpp)
target_link_libraries(rowgemm_gpus PUBLIC rowgemm_cuda)
if(NOT ROWGEMM_WITH_CUDA)
  target_sources(rowgemm_cuda PRIVATE absent.cpp)
  return()
endif()

set(emulation_kernels kernels/emulation/overlap.cu kernels/emulation/reconstruction.cu
  kernels/emulation/residues.cu kernels/emulation/survey.cu)
add_library(rowgemm_portable_kernels OBJECT ${emulation_kernels}
  kernels/mma_sm80.cu kernels/narrowing.cu kernels/portable.cu kernels/textbook.cu kernels/tile_sums.cu
  kernels/update.cu)
set_source_files_properties(${emulation_kernels} PROPERTIES COMPILE_OPTIONS -fmad=false)
# all-major would leave Ada with Ampere's code, which has no fp8.
set_source_files_properties(kernels/mma_sm80.cu PROPERTIES
  COMPILE_OPTIONS "-gencode=arch=compute_89,code=sm_89;-gencode=arch=compute_89,code=compute_89")

# wgmma and setmaxnreg exist on sm_90a alone, a target that CMake 3.25 cannot name.
add_library(rowgemm_sm90_kernels OBJECT kernels/sm90/fp32.cu kernels/sm90/fp64.cu
  kernels/sm90/fp8.cu kernels/sm90/half.cu kernels/sm90/int8.cu kernels/sm90/tf32.cu)
set_target_properties(rowgemm_sm90_kernels PROPERTIES CUDA_ARCHITECTURES OFF)
target_compile_options(rowgemm_sm90_kernels PRIVATE -gencode=arch=compute_90a,code=sm_90a)
# After any spill, the assembler gives most of this kernel's FMAs a bank conflict.
set_source_files_properties(kernels/sm90/fp32.cu PROPERTIES COMPILE_OPTIONS -Xptxas=-warn-spills)

foreach(kernels rowgemm_portable_kernels rowgemm_sm90_kernels)
  target_include_directories(${kernels} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  set_target_properties(${kernels} PROPERTIES UNITY_BUILD OFF) # each file names its own tile sizes
  # constexpr functions serve the host and the GPU alike.
  target_compile_options(${kernels} PRIVATE --expt-relaxed-constexpr)
endforeach()

target_sources(rowgemm_cuda PRIVATE backend.cpp emulator.cpp kernel.cpp
  libraries/cublas.cpp libraries/cublas_lt.cpp
  kernels/sm90/tensor_map.cpp link.cpp libraries/nccl.cpp peers.cpp pipeline.cpp runtime.cpp strips.cpp system.cpp)
target_include_directories(rowgemm_cuda SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(rowgemm_gpus INTERFACE CUDA::cudart_static)
target_sources(rowgemm_gpus INTERFACE
  $<TARGET_OBJECTS:rowgemm_portable_kernels> $<TARGET_OBJECTS:rowgemm_sm90_kernels>)
set_source_files_properties(libraries/cublas.cpp libraries/nccl.cpp PROPERTIES
  COMPILE_DEFINITIONS ROWGEMM_CUDA_LIBRARY_DIR="${CUDAToolkit_LIBRARY_DIR}")
