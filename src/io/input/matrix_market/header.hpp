#pragma once

#include <string_view>

#include "io/input/matrix_market/line_blocks.hpp"

namespace rowgemm::io::matrix_market {

enum class Field { real, integer, pattern, complex };
enum class Symmetry { general, symmetric, skew, hermitian };

/// The banner and the size line.
struct Header {
  bool coordinate = false;  ///< else an array: values alone, column after column
  Field field = Field::real;
  Symmetry symmetry = Symmetry::general;
  Index rows = 0;
  Index columns = 0;
  Index entries = 0;    ///< how many lines of entries must follow
  Index size_line = 0;  ///< counted from 1

  bool operator==(const Header&) const = default;
};

/// Whether a file that begins with `start` claims to be Matrix Market.
bool has_banner(std::string_view start);

/// Leaves `blocks` at the line after the sizes.
Header read_header(LineBlocks& blocks);

/// False for blank lines and comments.
bool has_content(std::string_view line);

[[noreturn]] void refuse_line(std::string_view path, Index line, std::string_view cause);

}  // namespace rowgemm::io::matrix_market
