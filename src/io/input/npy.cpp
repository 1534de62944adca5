#include "io/input/npy.hpp"

#include <bit>

#include "io/input/dense/dense.hpp"
#include "io/input/words.hpp"
#include "model/text.hpp"

namespace rowgemm::io {
namespace {

/// Only the header of an array of records is longer than a few hundred bytes.
constexpr Index longest_header_bytes = 64 * kib;

struct Header {
  std::optional<std::string> descr;
  std::optional<bool> fortran_order;
  std::optional<Extents> shape;
};

/// Reads the Python literal {'descr': '<f8', 'fortran_order': False, 'shape': (3, 4), }.
class HeaderParser {
 public:
  HeaderParser(std::string_view path, std::string_view text, Index offset)
      : path_(path), rest_(text), end_(offset + std::ssize(text)) {}

  Header parse() {
    Header header;
    expect("{");
    sequence("}", [&] { item(header); });
    if (!header.descr || !header.fortran_order || !header.shape) {
      fail("all of 'descr', 'fortran_order' and 'shape'");
    }
    skip_blanks(rest_);
    if (!rest_.empty()) fail("only padding");
    return header;
  }

 private:
  [[noreturn]] void fail(std::string_view expected) const {
    refuse(path_, formatted("the .npy header is damaged at offset {}: expected {} but found {}",
                            end_ - std::ssize(rest_), expected, excerpt(rest_)));
  }

  bool accept(std::string_view token) {
    skip_blanks(rest_);
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail(token);
  }

  /// Items with commas between them, and perhaps after the last.
  template <class Item>
  void sequence(std::string_view closing, const Item& read_item) {
    while (!accept(closing)) {
      read_item();
      if (!accept(",")) return expect(closing);
    }
  }

  void item(Header& header) {
    const std::string key = quoted();
    expect(":");
    if (key == "descr") {
      if (accept("[")) {
        refuse(path_, "is an array of records, not of numbers",
               numpy_command("numpy.lib.recfunctions as r",
                             "r.structured_to_unstructured(numpy.load(f))", path_));
      }
      header.descr = quoted();
    } else if (key == "fortran_order") {
      header.fortran_order = accept("True");
      if (!*header.fortran_order && !accept("False")) fail("True or False");
    } else if (key == "shape") {
      header.shape.emplace();
      expect("(");
      sequence(")", [&] { header.shape->push_back(extent()); });
    } else {
      fail("'descr', 'fortran_order' or 'shape' as the key before");
    }
  }

  std::string quoted() {
    skip_blanks(rest_);
    const bool opens = rest_.starts_with('\'') || rest_.starts_with('"');
    const std::size_t closing = opens ? rest_.find(rest_.front(), 1) : std::string_view::npos;
    if (closing == std::string_view::npos) fail("a string");
    std::string text(rest_.substr(1, closing - 1));
    rest_.remove_prefix(closing + 1);
    return text;
  }

  std::uint64_t extent() {
    const std::string_view digits = rest_.substr(0, rest_.find_first_not_of("0123456789"));
    const auto value = parse_number<std::uint64_t>(digits);
    if (!value) fail("a length below 2^64");
    rest_.remove_prefix(digits.size());
    accept("L");  // Python 2's long integers
    return *value;
  }

  std::string_view path_;
  std::string_view rest_;
  Index end_;  ///< the offset at which `rest_` ends
};

Element element_of(const std::string& path, std::string_view descr) {
  std::string_view code = descr;
  const bool swapped = code.starts_with(std::endian::native == std::endian::little ? '>' : '<');
  if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
  const char letter = code.empty() ? ' ' : code.front();
  const Index bytes = code.empty() ? 0 : parse_number<int>(code.substr(1)).value_or(0);
  const bool usual = bytes == 1 || bytes == 2 || bytes == 4 || bytes == 8;

  if (letter == 'b' && bytes == 1) return {NumberKind::boolean, bytes, false};
  if (letter == 'i' && usual) return {NumberKind::signed_integer, bytes, swapped};
  if (letter == 'u' && usual) return {NumberKind::unsigned_integer, bytes, swapped};
  if (letter == 'f' && usual && bytes > 1) return {NumberKind::real, bytes, swapped};
  if (letter == 'f' && bytes == sizeof(long double)) {
    return {NumberKind::long_double, bytes, swapped};
  }
  if (letter == 'c' && (bytes == 8 || bytes == 16))
    return {NumberKind::real, bytes / 2, swapped, true};
  if (letter == 'c' && bytes == 2 * sizeof(long double)) {
    return {NumberKind::long_double, bytes / 2, swapped, true};
  }
  if (letter == 'O') {
    refuse(path, "holds pickled Python objects, not numbers: save the array with astype(float)");
  }
  const bool text = letter == 'U' || letter == 'S';
  refuse(
      path,
      formatted("holds {} (dtype {}), not numbers", text ? "text" : "other data", excerpt(descr)),
      text ? numpy_command("", "numpy.load(f).astype(float)", path) : "");
}

/// Where the header's text lies. It follows the signature, the version and its own length.
Range header_range(const File& file) {
  const std::string start = file.text(0, 12);
  if (start.size() < 12) {
    refuse(file.path(),
           formatted("is truncated: it ends at offset {}, in its header", file.size()));
  }
  const auto byte = [&](Index at) -> Index { return static_cast<unsigned char>(start[at]); };
  if (!start.starts_with(npy_signature) || byte(6) < 1 || byte(6) > 3) {
    refuse(file.path(), formatted("has .npy version {}.{} at offset 6, but only 1 to 3 are known",
                                  byte(6), byte(7)));
  }
  const Index begin = byte(6) == 1 ? 10 : 12;
  Index length = 0;
  for (Index at = begin - 1; at >= 8; --at) length = length << 8 | byte(at);
  if (begin + length > file.size()) {
    refuse(file.path(), formatted("is truncated: it ends at offset {}, in a header that claims {} "
                                  "bytes",
                                  file.size(), length));
  }
  return {begin, begin + length};
}

}  // namespace

std::unique_ptr<Input> open_npy(File file, const InputOptions& options) {
  const std::string path = file.path();
  const Range range = header_range(file);
  const std::string text = file.text(range.begin, std::min(range.size(), longest_header_bytes));
  const Header header = HeaderParser(path, text, range.begin).parse();
  const Element element = element_of(path, *header.descr);
  const DenseArray array{path, "NumPy", {element, {}}, *header.shape, *header.fortran_order};
  require_matrix(path, array.extents,
                 numpy_command("", "numpy.load(f)" + as_matrix(array.extents), path));

  const TileShape shape = array.stored_shape();
  const Index end = range.end + shape.rows * shape.columns * element.entry_bytes();
  if (end < file.size()) {
    // Unless another array follows, the header's shape may not be the matrix's.
    const bool another = file.text(end, std::ssize(npy_signature)) == npy_signature;
    refuse(path,
           formatted("its {} entries end at offset {}, but the file has {} bytes: the header is "
                     "wrong, or more arrays follow the first",
                     extents_text(array.extents), end, file.size()),
           another ? numpy_command("", "numpy.load(f)", path) : "");
  }
  return dense_input(
      array, contiguous_storage(std::move(file), range.end, shape, element.entry_bytes()), options);
}

}  // namespace rowgemm::io
