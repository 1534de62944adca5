add_library(rowgemm_input STATIC
  contiguous_storage.cpp
  decode.cpp
  dense.cpp
  file.cpp
  hdf5/dataset_storage.cpp
  hdf5/dependencies.cpp
  hdf5/element_type.cpp
  hdf5/object.cpp
  hdf5/reader.cpp
  input.cpp
  operand.cpp
  refusal.cpp
)
target_link_libraries(rowgemm_input PUBLIC rowgemm_hdf5 PRIVATE ZLIB::ZLIB)
