#pragma once

#include <string>

namespace rowgemm::io {

struct OperandPath {
  std::string file;
  std::string dataset;  ///< from "/", or empty if none is named
};

/// Splits `FILE` or `FILE:/dataset`. Either part may hold colons, so the file is the longest start
/// of the operand that exists.
OperandPath split_operand(const std::string& operand);

}  // namespace rowgemm::io
