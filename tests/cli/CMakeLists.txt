add_library(broken_system MODULE broken_system.cpp)
target_link_libraries(broken_system PRIVATE ${CMAKE_DL_LIBS})

set(programs ROWGEMM=$<TARGET_FILE:rowgemm> ROWGEMM_MPIRUN=${MPIEXEC_EXECUTABLE}
    ROWGEMM_BROKEN_SYSTEM=$<TARGET_FILE:broken_system>)

# One test per file. GPU tests live in files of their own, which CTest labels.
file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(file ${files})
  cmake_path(GET file STEM name)
  string(REPLACE test_ cli_ name ${name})
  add_test(NAME ${name} COMMAND ${ROWGEMM_PYTHON} -B -m pytest -q -p no:cacheprovider ${file})
  set_tests_properties(${name} PROPERTIES TIMEOUT 900 SKIP_RETURN_CODE ${skipped} ENVIRONMENT
    "${mpi_environment};${programs}")
  if(name MATCHES gpu)
    set_tests_properties(${name} PROPERTIES LABELS gpu)
  endif()
endforeach()
