#pragma once

#include <memory>
#include <string_view>

#include "io/input/file.hpp"
#include "io/input/input.hpp"

namespace rowgemm::io {

constexpr std::string_view npy_signature = "\x93NUMPY";

/// Opens a NumPy .npy file of version 1, 2 or 3.
std::unique_ptr<Input> open_npy(File file, const InputOptions& options);

}  // namespace rowgemm::io
