#pragma once

#include <string>
#include <vector>

#include "model/shape.hpp"

namespace rowgemm::cli {

using Row = std::vector<std::string>;

/// Aligns columns to the left, two spaces apart. A column that is empty below its heading, the
/// first row, is left out.
std::string table_text(const std::vector<Row>& rows, const std::string& indent = "");

/// Adds a row that starts with `rank`, or widens the last row's ranks if its other cells are the
/// same. `first` keeps that row's first rank between calls.
void append_rank(std::vector<Row>& rows, Index& first, Index rank, Row cells);

/// A cell for a rank's part of `all`. It is empty if the rank has all or nothing.
inline std::string part_text(Index own, Index all) {
  return own > 0 && own < all ? std::to_string(own) : "";
}

/// One row with given widths, for a table that is printed as it grows.
std::string row_text(const Row& row, const std::vector<std::size_t>& widths);

}  // namespace rowgemm::cli
