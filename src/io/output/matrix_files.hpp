#pragma once

// Makes a file ready for a matrix that the ranks then write.

#include "io/output/stored_results.hpp"
#include "io/output/tile_writer.hpp"
#include "model/complex.hpp"

namespace rowgemm::io {

struct MatrixSpec {
  std::string name;
  Index rows = 0;
  Index columns = 0;
  Precision precision = Precision::fp64;
  bool compress = false;
  bool complex = false;  ///< its sink then takes two columns of numbers for each of `columns`

  Index bytes() const { return rows * columns * parts_of(complex) * element_bytes(precision); }
};

/// Adds a dataset to a result file.
MatrixPlace add_dataset(const NamedFile& file, const MatrixSpec& matrix);

/// Turns an empty file into a NumPy file, or a MATLAB v7.3 file of one variable.
MatrixPlace create_npy(const NamedFile& file, const MatrixSpec& matrix);
MatrixPlace create_mat(const NamedFile& file, const MatrixSpec& matrix);

}  // namespace rowgemm::io
