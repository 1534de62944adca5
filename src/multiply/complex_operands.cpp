#include "multiply/complex_operands.hpp"

#include "model/complex.hpp"
#include "model/rearrange.hpp"
#include "platform/host_memory.hpp"

namespace rowgemm {
namespace {

/// The first row of each expanded entry is the entry itself.
template <class Byte>
BasicPatch<Byte> upper_rows(const Box& box, BasicView<Byte> view) {
  return {{{box.rows.begin / 2, box.rows.end / 2}, box.columns},
          {view.data, view.rows / 2, view.columns, 2 * view.stride, view.precision}};
}

}  // namespace

// Both steps work in place, since the plan leaves no room for a second copy of an operand, and some
// formats are scanned in full for every box.
void RealOperand::read(const Box& box, View out) {
  if (!steps_.expand) return read_pairs(box, out);
  const Patch pairs = upper_rows(box, out);
  read_pairs(pairs.box, pairs.view);
  constexpr Index piece_numbers = 256 * kib;
  const HostMatrix scratch(1, piece_numbers, out.precision);
  for (const Box& piece : pieces_of({{0, pairs.view.rows}, {0, out.columns}}, piece_numbers)) {
    const View copied = scratch.reshaped(piece.rows.size(), piece.columns.size());
    copy(pairs.view.block(piece), copied);
    expand(copied, out.block({{2 * piece.rows.begin, 2 * piece.rows.end}, piece.columns}));
  }
}

void RealOperand::read_pairs(const Box& box, View out) {
  if (!steps_.widen) return source_.read(box, out);
  source_.read(in_entries(box, true), out.column_block({0, out.columns / 2}));
  with_element(out.precision, [&]<class T>(T) {
#pragma omp parallel for if (out.rows * out.columns > parallel_entries)
    for (Index i = 0; i < out.rows; ++i) {
      T* const row = out.row<T>(i);
      for (Index j = out.columns / 2 - 1; j >= 0; --j) {
        row[2 * j] = row[j];
        row[2 * j + 1] = 0;
      }
    }
  });
}

void UnexpandingSink::write(const Box& box, ConstView tile) {
  const ConstPatch pairs = upper_rows(box, tile);
  sink_.write(pairs.box, pairs.view);
}

}  // namespace rowgemm
