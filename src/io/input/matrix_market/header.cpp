#include "io/input/matrix_market/header.hpp"

#include "io/input/refusal.hpp"
#include "io/input/words.hpp"
#include "model/text.hpp"

namespace rowgemm::io::matrix_market {
namespace {

/// Removes "%%MatrixMarket" from the start of `text`. Writers that pass it to printf lose one %.
bool take_banner(std::string_view& text) {
  text = without_byte_order_mark(text);
  const std::string word = lower_case(take_word(text));
  return word == "%%matrixmarket" || word == "%matrixmarket";
}

template <class Choice>
Choice choose(const std::string& path, Index line, std::string_view word,
              std::initializer_list<std::pair<std::string_view, Choice>> choices) {
  std::vector<std::string> names;
  for (const auto& [name, choice] : choices) {
    if (lower_case(word) == name) return choice;
    names.emplace_back(name);
  }
  refuse_line(
      path, line,
      formatted("the banner has {} where it needs {}", excerpt(word), joined(names, " or ")));
}

Header parse_banner(const std::string& path, Index line, std::string_view text) {
  if (!take_banner(text)) refuse_line(path, line, "expected %%MatrixMarket");
  Header header;
  choose<bool>(path, line, take_word(text), {{"matrix", true}});
  header.coordinate =
      choose<bool>(path, line, take_word(text), {{"coordinate", true}, {"array", false}});
  header.field = choose<Field>(path, line, take_word(text),
                               {{"real", Field::real},
                                {"double", Field::real},
                                {"integer", Field::integer},
                                {"unsigned-integer", Field::integer},
                                {"pattern", Field::pattern},
                                {"complex", Field::complex}});
  header.symmetry = choose<Symmetry>(path, line, take_word(text),
                                     {{"general", Symmetry::general},
                                      {"symmetric", Symmetry::symmetric},
                                      {"skew-symmetric", Symmetry::skew},
                                      {"hermitian", Symmetry::hermitian}});
  if (header.field == Field::pattern && !header.coordinate) {
    refuse_line(path, line, "a pattern needs the coordinate format, not array");
  }
  return header;
}

void parse_sizes(const std::string& path, const std::string_view text, Header& header) {
  std::string_view rest = text;
  const auto malformed = [&] {
    refuse_line(
        path, header.size_line,
        formatted("expected the numbers of rows{} but found {}",
                  header.coordinate ? ", columns and entries" : " and columns", excerpt(text)));
  };
  const auto take_size = [&] {
    const Index size = parse_number<Index>(take_word(rest)).value_or(-1);
    if (size < 0) malformed();
    return size;
  };
  header.rows = take_size();
  header.columns = take_size();
  if (header.coordinate) header.entries = take_size();
  if (has_content(rest)) malformed();

  require_size(
      formatted("{}: line {}", path, header.size_line),
      {static_cast<std::uint64_t>(header.rows), static_cast<std::uint64_t>(header.columns)});
  if (header.symmetry != Symmetry::general && header.rows != header.columns) {
    refuse_line(path, header.size_line,
                formatted("a matrix with a symmetry must be square, but this one is {}×{}",
                          header.rows, header.columns));
  }
  if (header.coordinate) return;
  header.entries = header.rows * header.columns;
  if (header.symmetry == Symmetry::general) return;
  header.entries =
      (header.entries + (header.symmetry == Symmetry::skew ? -1 : 1) * header.rows) / 2;
}

}  // namespace

bool has_banner(std::string_view start) {
  return take_banner(start);
}

bool has_content(std::string_view line) {
  skip_blanks(line);
  return !line.empty() && line.front() != '%';
}

void refuse_line(std::string_view path, Index line, std::string_view cause) {
  refuse(path, formatted("line {}: {}", line, cause));
}

Header read_header(LineBlocks& blocks) {
  std::optional<Header> header;
  Index line = 0;
  for (std::string block; blocks.next(block);) {
    for (std::string_view rest = block; !rest.empty();) {
      const std::string_view text = take_line(rest);
      ++line;
      if (!header) {
        std::string_view words = without_byte_order_mark(text);
        if (!take_word(words).empty()) header = parse_banner(blocks.path(), line, text);
      } else if (has_content(text)) {
        header->size_line = line;
        parse_sizes(blocks.path(), text, *header);
        blocks.put_back(rest);
        return *header;
      }
    }
  }
  refuse_line(blocks.path(), line, "the file is truncated: it ends before the matrix's sizes");
}

}  // namespace rowgemm::io::matrix_market
