#pragma once

// The two ways in which one rank puts entries into a file.

#include <string>

#include "model/view.hpp"

namespace rowgemm::io {

/// Where a row-major matrix lies in a file that is ready for it.
struct MatrixPlace {
  std::string path;
  std::string name;         ///< what messages call the file
  std::string dataset;      ///< if not empty, the matrix is this chunked and compressed dataset
  Index offset = 0;         ///< else its entries start at this byte
  Index columns = 0;        ///< of numbers, as in the boxes below
  bool transposed = false;  ///< the file holds the transpose, and `columns` counts that one's
  bool complex = false;

  static void fields(auto& self, auto&& visit) {
    visit("path", self.path);
    visit("name", self.name);
    visit("dataset", self.dataset);
    visit("offset", self.offset, "B");
    visit("columns", self.columns, "1");
    visit("transposed", self.transposed);
    visit("complex", self.complex);
  }
};

/// Writes the entries' bytes straight into the file. Any number of ranks may do so at once, and it
/// needs neither a parallel HDF5 nor MPI-IO.
void write_contiguous(const MatrixPlace& place, const Box& box, ConstView tile);

/// Writes through HDF5, which only one rank at a time may do. All of the rank's threads compress.
void write_compressed(const MatrixPlace& place, const Box& box, ConstView tile);

constexpr int deflate_level = 1;

}  // namespace rowgemm::io
