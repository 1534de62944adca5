#pragma once

#include <memory>
#include <string>

#include "io/input/input.hpp"

namespace rowgemm::io::hdf5 {

/// Opens a matrix in HDF5 or a format built on it: MATLAB v7.3, JLD2 or netCDF-4. `path` is the
/// dataset's, or empty for the file's only matrix.
std::unique_ptr<Input> open_matrix(const std::string& file, const std::string& path,
                                   const InputOptions& options);

}  // namespace rowgemm::io::hdf5
