#include "io/input/matrix_market/reader.hpp"

#include <array>

#include "io/input/dense/tiling.hpp"
#include "io/input/matrix_market/scan.hpp"
#include "io/input/rounding.hpp"
#include "model/bits/float_environment.hpp"
#include "platform/host_memory.hpp"

namespace rowgemm::io::matrix_market {
namespace {

/// Summing repeated entries takes this much scratch memory, or half the box's size if that is more.
constexpr Index least_sum_bytes = 64 * mib;

/// A gzipped file is inflated just to check its length only if its matrix is larger than this.
constexpr Index largest_unchecked_entries = 256 * mib / sizeof(double);

/// Rounds to T and counts what that loses.
template <class T, class Value>
T narrowed(Value value, InputCounts& counts) {
  if constexpr (std::is_same_v<Value, double>) {
    return is_finite(value) ? rounded<T>(value, counts) : static_cast<T>(value);
  } else {
    counts.lost_digits += static_cast<T>(value) != value;
    return static_cast<T>(value);
  }
}

template <class Value>
void add(Value& sum, Value term, InputCounts& counts) {
  const bool were_finite = is_finite(sum) && is_finite(term);
  sum += term;
  counts.lost_range += were_finite && !is_finite(sum);
}

template <class Value>
class MatrixMarketInput final : public Input {
 public:
  MatrixMarketInput(InputInfo info, File file, const Header& header, bool transpose)
      : Input(std::move(info)), file_(std::move(file)), header_(header), transpose_(transpose) {}

  Index scratch_bytes() const override { return header_.coordinate ? least_sum_bytes : 0; }

 private:
  InputCounts read_entries(const Box& box, View out) override {
    const DefaultFloatEnvironment environment;
    return with_element(out.precision, [&]<class T>(T) {
      const std::optional<InputCounts> counts = read_in_place<T>(box, out);
      return counts ? *counts : read_sums<T>(box, out);
    });
  }

  /// Calls `put(i, j, value)` for each number in `box`, mirror images included, with i and j
  /// counted from its corner.
  template <class Put>
  void for_each_in(const Box& box, InputCounts& counts, const Put& put) const {
    const bool complex = info().complex;
    const auto offer = [&](Index row, Index column, Index part, Number<Value> number, bool negate) {
      const Index i = (transpose_ ? column : row) - box.rows.begin;
      const Index j = (transpose_ ? row : column) * parts_of(complex) + part - box.columns.begin;
      if (i < 0 || i >= box.rows.size() || j < 0 || j >= box.columns.size()) return;
      counts.lost_range += number.out_of_range;
      counts.not_finite += !number.out_of_range && !is_finite(number.value);
      put(i, j, negate ? -number.value : number.value);
    };
    const Symmetry symmetry = header_.symmetry;
    scan<Value>(file_, header_, [&](std::span<const Entry<Value>> entries) {
      for (const Entry<Value>& entry : entries) {
        offer(entry.row, entry.column, 0, entry.real, false);
        if (complex) offer(entry.row, entry.column, 1, entry.imaginary, false);
        if (symmetry == Symmetry::general || entry.row == entry.column) continue;
        offer(entry.column, entry.row, 0, entry.real, symmetry == Symmetry::skew);
        if (complex)
          offer(entry.column, entry.row, 1, entry.imaginary, symmetry != Symmetry::symmetric);
      }
    });
  }

  /// Reads straight into `out`, without scratch memory. Gives nothing if an entry that was already
  /// rounded to T is repeated, since its sum would be rounded twice.
  template <class T>
  std::optional<InputCounts> read_in_place(const Box& box, View out) const {
    if (header_.coordinate || header_.symmetry == Symmetry::skew) fill(out, 0);
    InputCounts counts;
    bool rounded_once = true;
    for_each_in(box, counts, [&](Index i, Index j, Value value) {
      T& entry = out.row<T>(i)[j];
      if (!header_.coordinate) {
        entry = narrowed<T>(value, counts);
      } else if constexpr (std::is_same_v<T, Value>) {
        add(entry, value, counts);
      } else {
        const T result = narrowed<T>(value, counts);
        // A value that underflows leaves no trace by which to notice its repeat.
        rounded_once &= entry == 0 && (result != 0 || value == 0);
        entry = result;
      }
    });
    return rounded_once ? std::optional(counts) : std::nullopt;
  }

  /// Sums repeated entries as Values, in a few tiles that take a scan each, and rounds the sums.
  template <class T>
  InputCounts read_sums(const Box& box, View out) const {
    const Index capacity =
        std::max(least_sum_bytes, out.rows * out.row_bytes() / 2) / Index{sizeof(Value)};
    const Index columns = std::min(out.columns, capacity);
    const Tiling tiles(box, {capacity / columns, columns});
    InputCounts counts;
    for (Index index = 0; index < tiles.size(); ++index) {
      const Box tile = tiles[index];
      const View part = out.block(within(box, tile));
      const HostBuffer memory(part.rows * part.columns * Index{sizeof(Value)});
      auto* const sums = reinterpret_cast<Value*>(memory.data());
      for_each_in(tile, counts, [&](Index i, Index j, Value value) {
        add(sums[i * part.columns + j], value, counts);
      });
      for (Index i = 0; i < part.rows; ++i) {
        for (Index j = 0; j < part.columns; ++j) {
          part.row<T>(i)[j] = narrowed<T>(sums[i * part.columns + j], counts);
        }
      }
    }
    return counts;
  }

  File file_;
  Header header_;
  bool transpose_;
};

}  // namespace

std::unique_ptr<Input> open_matrix(File file, const InputOptions& options) {
  LineBlocks blocks(file);
  const Header header = read_header(blocks);
  if (!is_gzip(file) || header.rows * header.columns > largest_unchecked_entries) {
    require_all_entries(file, header);
  }
  constexpr std::array element_names{"real", "integer", "pattern", "complex"};
  InputInfo info{
      .name = file.path(),
      .format = "Matrix Market",
      .element = element_names[static_cast<int>(header.field)],
      .rows = options.transpose ? header.columns : header.rows,
      .columns = options.transpose ? header.rows : header.columns,
      .complex = header.field == Field::complex,
      .fits_fp32 = false,  // text has no width
  };
  if (header.field == Field::integer) {
    return std::make_unique<MatrixMarketInput<Integer>>(std::move(info), std::move(file), header,
                                                        options.transpose);
  }
  return std::make_unique<MatrixMarketInput<double>>(std::move(info), std::move(file), header,
                                                     options.transpose);
}

}  // namespace rowgemm::io::matrix_market
