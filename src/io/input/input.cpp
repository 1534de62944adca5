#include "io/input/input.hpp"

#include <cmath>

#include "io/input/dense/tiling.hpp"
#include "io/input/refusal.hpp"
#include "model/bits/checksum.hpp"
#include "model/bits/narrowing.hpp"
#include "model/complex.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "platform/host_memory.hpp"

namespace rowgemm::io {
namespace {

/// Counts what rounding `entries` to a narrow precision will do to them.
InputCounts narrowing_counts(ConstView entries) {
  if (!is_narrow(entries.precision)) return {};
  const float least = least_normal(entries.precision);
  Index nonzero = 0;
  Index overflowing = 0;
  Index fading = 0;
#pragma omp parallel for reduction(+ : nonzero, overflowing, fading) \
    if (entries.rows * entries.columns > parallel_entries)
  for (Index i = 0; i < entries.rows; ++i) {
    const float* row = entries.row<float>(i);
    in_rounded_pieces(entries.precision, row, entries.columns, [&](Range piece, const float* near) {
      for (Index j = 0; j < piece.size(); ++j) {
        const float entry = row[piece.begin + j];
        const bool counts = entry != 0 && std::isfinite(entry);
        nonzero += counts ? 1 : 0;
        overflowing += counts && !std::isfinite(near[j]) ? 1 : 0;
        fading += counts && std::abs(near[j]) < least ? 1 : 0;
      }
    });
  }
  return {.nonzero = nonzero, .overflowing = overflowing, .fading = fading};
}

}  // namespace

void Input::read(const Box& box, View out) {
  if (box.empty()) return;
  const Box entries = in_entries(box, info_.complex);
  if (in_numbers(overlap(entries, {{0, info_.rows}, {0, info_.columns}}), info_.complex) != box ||
      out.rows != box.rows.size() || out.columns != box.columns.size()) {
    throw Error(Verdict::error,
                formatted("internal error: a box does not fit {} or its buffer", info_.name));
  }
  try {
    counts_ += read_entries(box, out);
  } catch (const Error&) {
    require_unchanged();  // A file that is being written again looks damaged.
    throw;
  }
  require_unchanged();
  counts_ += narrowing_counts(out);
}

void Input::require_unchanged() const {
  for (const FileStamp& file : files_) {
    if (!file.is_current())
      refuse(file.path(),
             "was changed while being read, so C would mix two matrices: run again, and leave the "
             "file alone until the run ends");
  }
}

std::uint64_t checksum_of(Input& input, Precision precision) {
  constexpr Index piece_entries = 4 * mib;
  const Index rows = input.info().rows;
  const Index columns = input.info().columns * parts_of(input.info().complex);
  const Index width = std::min(columns, piece_entries);
  const Index height = std::min(rows, piece_entries / width);
  const HostMatrix scratch(height, width, precision);
  std::uint64_t sum = 0;
  const Tiling pieces({{0, rows}, {0, columns}}, {height, width});
  for (Index index = 0; index < pieces.size(); ++index) {
    const Box box = pieces[index];
    const View piece = scratch.reshaped(box.rows.size(), box.columns.size());
    input.read(box, piece);
    sum += checksum(box, piece);
  }
  return sum;
}

}  // namespace rowgemm::io
