add_library(rowgemm_output STATIC
  compressed_writer.cpp
  contiguous_writer.cpp
  matrix_files.cpp
  matrix_writer.cpp
  result_file.cpp
  results_reader.cpp
  results_writer.cpp
  staged_file.cpp
  stored_check.cpp
)
target_link_libraries(rowgemm_output PUBLIC rowgemm_comm PRIVATE rowgemm_hdf5 rowgemm_input ZLIB::ZLIB)
