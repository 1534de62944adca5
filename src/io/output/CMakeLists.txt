add_library(rowgemm_output STATIC
  matrix_writer.cpp
  result_file.cpp
  results_reader.cpp
  results_writer.cpp
  staged_file.cpp
)
target_link_libraries(rowgemm_output PUBLIC rowgemm_comm PRIVATE rowgemm_hdf5)
