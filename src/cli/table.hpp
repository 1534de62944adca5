#pragma once

#include <string>
#include <vector>

namespace rowgemm::cli {

using Row = std::vector<std::string>;

/// Aligns columns to the left, two spaces apart. A column that is empty below its heading, the
/// first row, is left out.
std::string table_text(const std::vector<Row>& rows, const std::string& indent = "");

/// One row with given widths, for a table that is printed as it grows.
std::string row_text(const Row& row, const std::vector<std::size_t>& widths);

}  // namespace rowgemm::cli
