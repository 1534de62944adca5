add_library(rowgemm_input STATIC
  byte_stream.cpp
  contiguous_storage.cpp
  decode.cpp
  dense.cpp
  file.cpp
  format.cpp
  hdf5/catalogue.cpp
  hdf5/dataset_storage.cpp
  hdf5/dependencies.cpp
  hdf5/dialect.cpp
  hdf5/element_type.cpp
  hdf5/netcdf.cpp
  hdf5/object.cpp
  hdf5/obstacle.cpp
  hdf5/reader.cpp
  input.cpp
  matrix_market/entry.cpp
  matrix_market/header.cpp
  matrix_market/line_blocks.cpp
  matrix_market/reader.cpp
  matrix_market/scan.cpp
  npy.cpp
  operand.cpp
  refusal.cpp
  unsupported.cpp
)
target_link_libraries(rowgemm_input PUBLIC rowgemm_hdf5 PRIVATE ZLIB::ZLIB)
