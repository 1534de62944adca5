#pragma once

#include "io/input/file.hpp"

namespace rowgemm::io {

enum class Format { hdf5, npy, matrix_market };

/// Tells a file's format by its content. Any other format is refused, by name where it is known.
Format format_of(const File& file);

}  // namespace rowgemm::io
