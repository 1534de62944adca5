#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "io/input/matrix_market/header.hpp"

namespace rowgemm::io::matrix_market {

/// Holds every integer of 64 bits, signed or not, and sums of them up to 2^64.
using Integer = long double;

/// Value is Integer for an integer file, and otherwise double.
template <class Value>
struct Number {
  Value value = 0;
  bool out_of_range = false;  ///< written as a number that fp64 turns into zero or infinity
};

/// One line of data.
template <class Value>
struct Entry {
  Number<Value> real{1};
  Number<Value> imaginary;
  Index row = 0;  ///< from 0
  Index column = 0;
  int line = 0;  ///< within its block, from 1
};

template <class Value>
struct ParsedBlock {
  std::vector<Entry<Value>> entries;
  int lines = 0;
  std::string fault;  ///< if not empty, what is wrong with the last of those lines
};

/// Parses whole lines up to the first faulty one. An array's entries get no row or column yet.
template <class Value>
void parse_block(const Header& header, std::string_view text, ParsedBlock<Value>& parsed);

}  // namespace rowgemm::io::matrix_market
