set(headers "")
foreach(name ${small_libraries})
  list(JOIN ${name}_headers ":" paths)
  list(APPEND headers ROWGEMM_HEADERS_${name}=${paths})
endforeach()

# test_from_clone.py and build_from_tarball build rowgemm again, so only .ci/run runs them.
foreach(topic fetch prefix)
  add_test(NAME install_${topic} COMMAND ${ROWGEMM_PYTHON} -B -m pytest -q -rs -p no:cacheprovider
           ${CMAKE_CURRENT_SOURCE_DIR}/test_${topic}.py)
  set_tests_properties(install_${topic} PROPERTIES TIMEOUT 900 ENVIRONMENT
    "${mpi_environment};${headers};ROWGEMM_BUILD=${PROJECT_BINARY_DIR};ROWGEMM_MPIRUN=${MPIEXEC_EXECUTABLE}")
endforeach()
