#pragma once

#include <string_view>

#include "io/input/file.hpp"

namespace rowgemm::io {

/// `start` is a file's first few KiB, inflated if it is gzipped.
bool is_tar(std::string_view start);

/// Refuses a file that is in none of the readable formats: says what it is, and how to convert it.
[[noreturn]] void refuse_unsupported(const File& file, std::string_view start);

}  // namespace rowgemm::io
