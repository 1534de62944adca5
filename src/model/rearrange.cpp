#include "model/rearrange.hpp"

#include <algorithm>
#include <vector>

#include "model/bits/vectorised.hpp"

namespace rowgemm {
namespace {

/// A thread takes this many rows at a time. A transposed source is then read in pieces of several
/// cache lines.
constexpr Index band_height = 32;
/// Rows a power of two apart share cache sets, so a transposition reads few of them at a time.
constexpr Index transposed_width = 8;

/// Writes `count` entries, which lie `step` numbers apart, along the target's row or pair of rows.
template <Spread spread, class T>
[[gnu::always_inline]] inline void spread_entries(const T* __restrict from, Index step, Index count,
                                                  bool negate, T* __restrict upper, Index stride) {
  T* __restrict const lower = spread >= Spread::stacked ? upper + stride : nullptr;
  for (Index j = 0; j < count; ++j) {
    const T x = from[j * step];
    if constexpr (spread == Spread::real) {
      upper[j] = x;
    } else {
      const T y = negate ? -from[j * step + 1] : from[j * step + 1];
      if constexpr (spread == Spread::stacked) {
        upper[j] = x;
        lower[j] = y;
      } else {
        upper[2 * j] = x;
        upper[2 * j + 1] = y;
      }
      if constexpr (spread == Spread::expanded) {
        lower[2 * j] = -y;
        lower[2 * j + 1] = x;
      }
    }
  }
}

template <Spread spread, class T>
ROWGEMM_VECTORISED void copy_band(ConstView from, View to, Stretch band,
                                  std::span<const Stretch> columns, Form form) {
  constexpr Index parts = spread == Spread::real ? 1 : 2;
  constexpr Index height = spread >= Spread::stacked ? 2 : 1;
  constexpr Index width = spread == Spread::stacked ? 1 : parts;
  const auto target = [&](Index i, Index column) {
    return to.row<T>(height * (band.to + i)) + width * column;
  };
  for (Index i = 0; !form.transposed && i < band.length; ++i) {
    for (const Stretch& each : columns) {
      spread_entries<spread>(from.row<T>(band.from + i) + parts * each.from, parts, each.length,
                             form.conjugated, target(i, each.to), to.stride);
    }
  }
  if (!form.transposed) return;
  for (const Stretch& each : columns) {
    for (Index j = 0; j < each.length; j += transposed_width) {
      const T* const corner = from.row<T>(each.from + j) + parts * band.from;
      const Index left = each.length - j;
      for (Index i = 0; i < band.length; ++i) {
        T* const row = target(i, each.to + j);
        // The compiler unrolls the first case, whose count it knows.
        if (left >= transposed_width) {
          spread_entries<spread>(corner + parts * i, from.stride, transposed_width, form.conjugated,
                                 row, to.stride);
        } else {
          spread_entries<spread>(corner + parts * i, from.stride, left, form.conjugated, row,
                                 to.stride);
        }
      }
    }
  }
}

}  // namespace

void rearrange(ConstView from, View to, std::span<const Stretch> rows,
               std::span<const Stretch> columns, Form form) {
  std::vector<Stretch> bands;
  Index height = 0;
  Index width = 0;
  for (const Stretch& each : columns) width += each.length;
  for (const Stretch& each : rows) {
    height += each.length;
    for (Index i = 0; i < each.length; i += band_height)
      bands.push_back({each.from + i, each.to + i, std::min(band_height, each.length - i)});
  }
  with_element(to.precision, [&]<class T>(T) {
    const auto copy = form.spread == Spread::real           ? copy_band<Spread::real, T>
                      : form.spread == Spread::side_by_side ? copy_band<Spread::side_by_side, T>
                      : form.spread == Spread::stacked      ? copy_band<Spread::stacked, T>
                                                            : copy_band<Spread::expanded, T>;
#pragma omp parallel for if (height * width > parallel_entries)
    for (const Stretch& band : bands) copy(from, to, band, columns, form);
  });
}

void expand(ConstView pairs, View to) {
  const Stretch rows{0, 0, pairs.rows};
  const Stretch columns{0, 0, pairs.columns / 2};
  rearrange(pairs, to, {&rows, 1}, {&columns, 1}, {Spread::expanded});
}

}  // namespace rowgemm
