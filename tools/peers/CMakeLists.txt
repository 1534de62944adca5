# The programs that tools/measure.py compares rowgemm with: cmake --build build --target peers
add_custom_target(peers)

function(add_peer name)
  add_executable(peer_${name} EXCLUDE_FROM_ALL ${name}.cpp)
  target_link_libraries(peer_${name} PRIVATE ${ARGN})
  set_target_properties(peer_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  add_dependencies(peers peer_${name})
endfunction()

add_peer(one_rank rowgemm_multiply rowgemm_gpus)

if(ROWGEMM_WITH_CUDA AND TARGET CUDA::cublas)
  add_peer(fallback rowgemm_gpus)
  add_peer(cublasxt rowgemm_gpus CUDA::cublas)
endif()

find_library(ROWGEMM_SCALAPACK NAMES scalapack-openmpi scalapack NAMES_PER_DIR)
find_library(ROWGEMM_OPENBLAS NAMES openblas libopenblas.so.0)
if(ROWGEMM_SCALAPACK AND ROWGEMM_OPENBLAS)
  # OpenBLAS comes first, and is kept, so that ScaLAPACK's calls land in it.
  add_peer(pdgemm rowgemm_comm -Wl,--no-as-needed ${ROWGEMM_OPENBLAS} ${ROWGEMM_SCALAPACK})
  add_peer(drop_in MPI::MPI_CXX -Wl,--no-as-needed ${ROWGEMM_OPENBLAS} ${ROWGEMM_SCALAPACK}
    rowgemm::scalapack ${CMAKE_DL_LIBS})
endif()

if(ROWGEMM_SCALAPACK AND ROWGEMM_WITH_CUDA AND TARGET CUDA::cublas)
  add_peer(library rowgemm::rowgemm rowgemm::scalapack ${ROWGEMM_SCALAPACK} CUDA::cudart_static
    CUDA::cublas OpenMP::OpenMP_CXX)
endif()

find_library(ROWGEMM_SIMGRID simgrid)
if(ROWGEMM_SIMGRID)
  add_peer(replay rowgemm_plan ${ROWGEMM_SIMGRID})
endif()
