# One test, since its files share result files that take a while to make.
add_test(NAME report COMMAND ${ROWGEMM_PYTHON} -B -m pytest -q -rs ${CMAKE_CURRENT_SOURCE_DIR})
set(programs ROWGEMM=$<TARGET_FILE:rowgemm> ROWGEMM_MPIRUN=${MPIEXEC_EXECUTABLE}
    ROWGEMM_CMAKE=${CMAKE_COMMAND})
set_tests_properties(report PROPERTIES TIMEOUT 900 ENVIRONMENT "${mpi_environment};${programs}")
