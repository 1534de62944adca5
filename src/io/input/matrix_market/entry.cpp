#include "io/input/matrix_market/entry.hpp"

#include <cmath>
#include <cstdlib>

#include "io/input/refusal.hpp"
#include "io/input/words.hpp"
#include "model/bits/float_environment.hpp"
#include "model/text.hpp"

namespace rowgemm::io::matrix_market {
namespace {

/// Removes a number in C++'s own spelling from the start of `text`, in one pass over its digits.
template <class Plain>
bool take_plain(std::string_view& text, Plain& number) {
  skip_blanks(text);
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  if (error != std::errc() || (stop != end && !is_blank(*stop))) return false;
  text.remove_prefix(stop - text.data());
  return true;
}

/// Reads a leading plus, numbers beyond fp64, and Fortran's 1.5D+03 and 1.5+103.
bool parse_unusual(std::string_view word, Number<double>& number) {
  if (word.starts_with('+') && !word.starts_with("+-")) word.remove_prefix(1);
  std::string text(word);
  if (const std::size_t at = text.find_first_of("dDqQ"); at != std::string::npos) text[at] = 'e';
  const std::size_t sign = text.find_first_of("+-", 1);
  const bool bare_exponent = sign != std::string::npos && sign + 4 == text.size() &&
                             text.find('.') < sign && text.find_first_of("eE") == std::string::npos;
  if (bare_exponent) text.insert(sign, 1, 'e');

  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number.value);
  if (stop != end || error == std::errc::invalid_argument) return false;
  if (error == std::errc::result_out_of_range) {
    number.value = std::strtod(text.c_str(), nullptr);
    number.out_of_range = number.value == 0 || std::isinf(number.value);
  }
  return true;
}

bool take_value(std::string_view& text, Number<double>& number) {
  return take_plain(text, number.value) || parse_unusual(take_word(text), number);
}

bool take_value(std::string_view& text, Number<Integer>& number) {
  if (std::int64_t plain = 0; take_plain(text, plain)) {
    number.value = static_cast<Integer>(plain);
    return true;
  }
  const std::string_view word = take_word(text);
  if (const auto large = parse_number<std::uint64_t>(word)) {
    number.value = static_cast<Integer>(*large);
    return true;
  }
  // Some writers print integers as 3.0, which is certain while fp64 holds every integer.
  Number<double> real;
  if (!parse_unusual(word, real) || real.out_of_range) return false;
  number.value = real.value;
  return std::abs(real.value) < 0x1p53 && real.value == std::trunc(real.value);
}

bool take_index(std::string_view& text, Index& index) {
  if (take_plain(text, index)) return true;
  const std::optional<Index> with_plus = parse_number<Index>(take_word(text));
  index = with_plus.value_or(0);
  return with_plus.has_value();
}

std::string malformed(const Header& header, std::string_view line) {
  const std::string_view value = header.field == Field::integer   ? "one integer of at most 64 bits"
                                 : header.field == Field::complex ? "a real and an imaginary part"
                                                                  : "one number";
  const std::string expected = !header.coordinate ? std::string(value)
                               : header.field == Field::pattern
                                   ? "a row and a column"
                                   : formatted("a row, a column and {}", value);
  if (line.ends_with('\r')) line.remove_suffix(1);
  return formatted("expected {} but found {}{}", expected, excerpt(line),
                   line.find(',') == std::string_view::npos
                       ? ""
                       : ": blanks separate the fields, and the decimal mark is a point");
}

/// Sets `fault` instead if the line is not an entry of this matrix.
template <class Value>
void parse_entry(const Header& header, std::string_view line, Entry<Value>& entry,
                 std::string& fault) {
  std::string_view rest = line;
  if ((header.coordinate && !(take_index(rest, entry.row) && take_index(rest, entry.column))) ||
      (header.field != Field::pattern && !take_value(rest, entry.real)) ||
      (header.field == Field::complex && !take_value(rest, entry.imaginary)) ||
      (!rest.empty() && has_content(rest))) {
    fault = malformed(header, line);
    return;
  }
  if (!header.coordinate) return;
  if (entry.row < 1 || entry.row > header.rows || entry.column < 1 ||
      entry.column > header.columns) {
    fault = formatted("entry ({}, {}) lies outside the {}×{} matrix, whose indices start at 1",
                      entry.row, entry.column, header.rows, header.columns);
    return;
  }
  if (header.symmetry == Symmetry::skew && entry.row == entry.column &&
      (entry.real.value != 0 || entry.imaginary.value != 0)) {
    fault = formatted("entry ({0}, {0}) is not 0, as a skew-symmetric diagonal must be", entry.row);
  }
  --entry.row;
  --entry.column;
}

}  // namespace

template <class Value>
void parse_block(const Header& header, std::string_view text, ParsedBlock<Value>& parsed) {
  const DefaultFloatEnvironment environment;
  parsed.entries.clear();
  parsed.lines = 0;
  parsed.fault.clear();
  while (!text.empty() && parsed.fault.empty()) {
    const std::string_view line = take_line(text);
    ++parsed.lines;
    if (!has_content(line)) continue;
    Entry<Value>& entry = parsed.entries.emplace_back();
    entry.line = parsed.lines;
    parse_entry(header, line, entry, parsed.fault);
  }
  if (!parsed.fault.empty()) parsed.entries.pop_back();
}

template void parse_block(const Header&, std::string_view, ParsedBlock<double>&);
template void parse_block(const Header&, std::string_view, ParsedBlock<Integer>&);

}  // namespace rowgemm::io::matrix_market
