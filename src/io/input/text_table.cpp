#include "io/input/text_table.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <set>
#include <utility>
#include <vector>

#include "io/input/refusal.hpp"
#include "io/input/words.hpp"
#include "model/text.hpp"

namespace rowgemm::io {
namespace {

/// Only so much of a file is examined. The command fails on any later line that is unlike these.
constexpr Index examined_bytes = 4 * mib;

using Fields = std::vector<std::string>;

struct TextTable {
  std::vector<std::string_view> headings;  ///< the lines above the first that holds a number
  std::vector<Fields> rows;
  char delimiter = ' ';  ///< a space stands for any blanks
  bool decimal_points = false;
  bool decimal_commas = false;
  bool blank_lines = false;  ///< between two rows
};

Fields fields_of(std::string_view line, char delimiter) {
  Fields fields;
  if (delimiter == ' ') {
    for (auto word = take_word(line); !word.empty(); word = take_word(line))
      fields.emplace_back(word);
    return fields;
  }
  for (std::size_t begin = 0; begin <= line.size();) {
    std::string_view field = line.substr(begin, line.find(delimiter, begin) - begin);
    begin += field.size() + 1;
    skip_blanks(field);
    fields.emplace_back(field.substr(0, field.find_last_not_of(" \t") + 1));
    // Beside semicolons, a comma is a decimal mark.
    std::ranges::replace(fields.back(), ',', '.');
  }
  return fields;
}

char delimiter_of(std::string_view line) {
  if (line.find(';') != std::string_view::npos) return ';';
  return line.find(',') != std::string_view::npos ? ',' : ' ';
}

bool is_number(const std::string& field) {
  return parse_number<double>(field).has_value();
}

/// Goes by the value, since many programs write the index 1 as 1.0 or 1.000000e+00.
bool is_whole(const std::string& field) {
  const double value = parse_number<double>(field).value_or(0.5);
  return value == std::floor(value);
}

/// Whether a field can be a column's name, and not a value in some other spelling or a gap.
bool is_name(const std::string& field) {
  static const std::set<std::string> values{"na",   "n/a",  "n.a.",    "nan",  "nat",  "nil",
                                            "none", "null", "missing", "true", "false"};
  std::string bare = lower_case(field);
  std::erase_if(bare, [](char letter) { return letter == '"' || letter == '\''; });
  if (bare.empty() || values.contains(bare)) return false;
  // Outside ASCII, a letter cannot be told from the sign of a currency or a minus.
  const auto first = static_cast<unsigned char>(bare.front());
  return first < 0x80 ? std::isalpha(first) != 0 || first == '_'
                      : bare.find_first_of("0123456789") == std::string::npos;
}

/// A blank must follow the mark, because spreadsheets write #N/A or #DIV/0! in place of a number.
bool is_comment(std::string_view line) {
  const std::string_view mark = take_word(line);
  return mark.starts_with('%') || (!mark.empty() && mark.find_first_not_of('#') == mark.npos);
}

TextTable table_in(std::string_view text) {
  TextTable table;
  bool after_blank = false;
  while (!text.empty()) {
    const std::string_view line = take_line(text);
    if (table.rows.empty()) {
      table.delimiter = delimiter_of(line);
      if (is_comment(line) || std::ranges::none_of(fields_of(line, table.delimiter), is_number)) {
        table.headings.push_back(line);
        continue;
      }
    }
    const bool blank = fields_of(line, ' ').empty();
    table.blank_lines |= std::exchange(after_blank, blank) && !blank;
    if (blank) continue;
    table.rows.push_back(fields_of(line, table.delimiter));
    table.decimal_points |= line.find('.') != std::string_view::npos;
    table.decimal_commas |= table.delimiter == ';' && line.find(',') != std::string_view::npos;
  }
  return table;
}

/// Whether the fields count upwards from 0 or from 1, as the labels of rows or columns do.
bool counts_up(const Fields& fields) {
  const double first = parse_number<double>(fields.front()).value_or(-1);
  double next = first;
  return fields.size() > 1 && (first == 0 || first == 1) &&
         std::ranges::all_of(fields, [&](const std::string& field) {
           return parse_number<double>(field) == next++;
         });
}

/// Whether the lines above the numbers are only comments, a title, and one name for each column.
bool has_plain_headings(const TextTable& table) {
  const std::size_t columns = table.rows.front().size();
  bool titled = false;
  bool named = false;
  for (const std::string_view line : table.headings) {
    // Matrix Market starts its comments with %, and Octave names the kind of each variable.
    if (line.starts_with('%') || (line.starts_with("# type:") && line != "# type: matrix"))
      return false;
    if (is_comment(line) || fields_of(line, ' ').empty()) continue;
    const Fields fields = fields_of(line, table.delimiter);
    // What follows the names of the columns is a row, even if it holds no number.
    if (named || !std::ranges::all_of(fields, is_name)) return false;
    titled = true;
    named = fields.size() == columns;
    if (named && std::set(fields.begin(), fields.end()).size() != columns) return false;
  }
  return named || !titled;
}

/// Says why the table may not be simply the rows of a matrix, or nothing.
std::string_view doubt_about(const TextTable& table) {
  const Fields& top = table.rows.front();
  Fields left;
  bool indices = top.size() >= 2 && top.size() <= 4;
  for (const Fields& row : table.rows) {
    if (row.size() != top.size()) return "its lines have different numbers of fields";
    if (!std::ranges::all_of(row, is_number)) return "some of its fields are not numbers";
    left.push_back(row.front());
    indices = indices && is_whole(row[0]) && is_whole(row[1]);
  }
  if (top.size() == 1 && table.blank_lines) return "its blank lines may be missing entries";
  if (table.decimal_points && table.decimal_commas)
    return "its numbers hold both points and commas";
  if (!has_plain_headings(table)) return "its headings do not name the columns of a dense matrix";
  if (indices) return "its first two columns may be the indices of a sparse matrix";
  if (left.size() == 3 && std::ranges::all_of(top, is_whole) &&
      std::ranges::all_of(table.rows[1], is_whole) && !std::ranges::all_of(table.rows[2], is_whole))
    return "its first two lines may be the indices of a sparse matrix";
  if (counts_up(left)) return "its first column may be the numbers of the rows";
  if (counts_up(top)) return "its first line may be the numbers of the columns";
  const bool sizes = std::ranges::all_of(top, is_whole) &&
                     parse_number<double>(top[0]) == static_cast<double>(left.size() - 1);
  return sizes ? "its first line may be the matrix's size" : "";
}

/// The start of the file in whole lines, each ended by a line feed alone.
std::string examined_text(const File& file) {
  const std::string start = file.text(0, examined_bytes);
  std::string text;
  char previous = 0;
  for (const char letter : without_byte_order_mark(start)) {
    if (letter != '\n' || previous != '\r') text += letter == '\r' ? '\n' : letter;
    previous = letter;
  }
  if (file.size() > examined_bytes) text.resize(text.rfind('\n') + 1);
  return text;
}

}  // namespace

void refuse_if_text_table(const File& file) {
  const std::string text = examined_text(file);
  const TextTable table = table_in(text);
  if (table.rows.empty()) return;
  const std::string cause = "is a text table with no %%MatrixMarket line at its top";
  if (const std::string_view doubt = doubt_about(table); !doubt.empty()) {
    refuse(file.path(), formatted("{}, and {}. Save the matrix as .npy, HDF5 or Matrix Market with "
                                  "the program that made it",
                                  cause, doubt));
  }
  std::string source = R"(open(f, encoding="utf-8-sig", errors="replace"))";
  if (table.delimiter == ';') source = formatted(R"((s.replace(",", ".") for s in {}))", source);
  if (table.delimiter != ' ') source += formatted(R"(, delimiter="{}")", table.delimiter);
  refuse(file.path(), cause,
         numpy_command("",
                       formatted("numpy.loadtxt({}, skiprows={}, comments=None, ndmin=2)", source,
                                 table.headings.size()),
                       file.path()));
}

}  // namespace rowgemm::io
