# The package is plain Python on the C interface, so it serves any interpreter with NumPy.
set(ROWGEMM_PYTHON_DIR lib/python3/dist-packages CACHE STRING
    "Where to install the Python package, below the prefix. If it is empty, the package is left out")
if(NOT ROWGEMM_PYTHON_DIR)
  return()
endif()

install(DIRECTORY rowgemm DESTINATION ${ROWGEMM_PYTHON_DIR} PATTERN __pycache__ EXCLUDE)
file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_PREFIX}/${ROWGEMM_PYTHON_DIR}/rowgemm
     ${CMAKE_INSTALL_FULL_LIBDIR})
cmake_path(APPEND to_libraries librowgemm.so)
file(CREATE_LINK ${to_libraries} ${CMAKE_CURRENT_BINARY_DIR}/librowgemm.so SYMBOLIC)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/librowgemm.so DESTINATION ${ROWGEMM_PYTHON_DIR}/rowgemm)
