add_library(broken_system MODULE preloads/broken_system.cpp)
target_link_libraries(broken_system PRIVATE ${CMAKE_DL_LIBS})

add_library(mpi_without_threads MODULE preloads/mpi_without_threads.cpp)
target_link_libraries(mpi_without_threads PRIVATE MPI::MPI_CXX)
add_library(faulty_adapter MODULE preloads/faulty_adapter.cpp)
target_link_libraries(faulty_adapter PRIVATE MPI::MPI_CXX)

set(programs ROWGEMM=$<TARGET_FILE:rowgemm> ROWGEMM_MPIRUN=${MPIEXEC_EXECUTABLE}
    ROWGEMM_FAULTY_ADAPTER=$<TARGET_FILE:faulty_adapter>
    ROWGEMM_WITH_LIBFABRIC=${ROWGEMM_WITH_LIBFABRIC}
    ROWGEMM_BROKEN_SYSTEM=$<TARGET_FILE:broken_system>
    ROWGEMM_MPI_WITHOUT_THREADS=$<TARGET_FILE:mpi_without_threads>)

# One test per file. GPU tests live in files of their own, which CTest labels.
file(GLOB_RECURSE files CONFIGURE_DEPENDS test_*.py)
foreach(file ${files})
  cmake_path(GET file STEM name)
  string(REPLACE test_ cli_ name ${name})
  if(name MATCHES gpu)
    add_gpu_test(${name} ${pytest} ${file})
  else()
    add_test(NAME ${name} COMMAND ${pytest} ${file})
  endif()
  set_tests_properties(${name} PROPERTIES TIMEOUT 900 SKIP_RETURN_CODE ${skipped} ENVIRONMENT
    "${mpi_environment};${programs}")
  if(name MATCHES gpu AND ROWGEMM_WITH_CUDA)
    string(REPLACE _gpu "" name simulated_${name})
    add_simulated_test(${name} ${pytest} -m "not real_gpu" ${file})
  endif()
endforeach()
