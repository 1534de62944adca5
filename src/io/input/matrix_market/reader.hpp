#pragma once

#include <memory>

#include "io/input/file.hpp"
#include "io/input/input.hpp"

namespace rowgemm::io::matrix_market {

/// Opens a Matrix Market file, plain or gzipped. Every box that is read parses the whole of it.
std::unique_ptr<Input> open_matrix(File file, const InputOptions& options);

}  // namespace rowgemm::io::matrix_market
