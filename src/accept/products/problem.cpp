#include "accept/products/problem.hpp"

#include <bit>
#include <cmath>

#include "model/bits/hash.hpp"
#include "model/bits/narrowing.hpp"
#include "platform/activity.hpp"
#include "platform/host_memory.hpp"

namespace rowgemm::accept {
namespace {

float power_of_two(Index exponent) {
  return std::ldexp(1.0F, static_cast<int>(exponent));
}

/// Describes a row of A or a column of B in a sparse product. It holds whole numbers below
/// `levels`, times `scale`, wherever p + `offset` is a multiple of `period`, and zeros elsewhere.
struct Line {
  float levels;
  float scale;
  Index period;  ///< a power of two
  Index offset;
};

/// Every term of an entry of C is a whole multiple of its row's scale times its column's, and their
/// magnitudes add up to less than 2^24 of those, or 2^13 in fp8. No partial sum then has a bit for
/// fp32, or for a tensor core's alignment, to lose.
class SparseOperand {
 public:
  SparseOperand(const Problem& problem, Operand operand)
      : key_(draw(mix(problem.seed), 8)),
        is_a_(operand == Operand::a),
        sparse_(problem.entries == (is_a_ ? Entries::sparse_a : Entries::sparse_b)),
        precision_(problem.precision),
        bits_(significand_bits(problem.precision)),
        depth_(problem.shape.k) {}

  /// Turns the generator's entries for `box` into this operand's.
  void reshape(const Box& box, View out) const {
    const Range across = is_a_ ? box.rows : box.columns;
    const Range depth = is_a_ ? box.columns : box.rows;
    std::vector<Line> lines(across.size());
    std::vector<float> tilts(depth.size());
    for (Index i = 0; i < across.size(); ++i) lines[i] = line(across.begin + i);
    for (Index p = 0; p < depth.size(); ++p) tilts[p] = tilt(depth.begin + p);
#pragma omp parallel for if (out.rows * out.columns > parallel_entries)
    for (Index i = 0; i < out.rows; ++i) {
      float* row = out.row<float>(i);
      for (Index j = 0; j < out.columns; ++j) {
        const Line& own = lines[is_a_ ? i : j];
        const Index p = is_a_ ? j : i;
        const bool present = ((depth.begin + p + own.offset) & (own.period - 1)) == 0;
        const int whole = present ? static_cast<int>(row[j] * own.levels) : 0;
        row[j] = static_cast<float>(whole) * own.scale * tilts[p];
      }
    }
  }

 private:
  Line line(Index index) const {
    const std::uint64_t random = draw(draw(key_, is_a_ ? 0 : 1), index);
    const auto below = [&](int which, Index limit) {
      return static_cast<Index>(draw(random, which) % limit);
    };
    // With the tilt, the scales span the normal numbers of fp8 or fp16, or else a range that keeps
    // C in fp32's.
    const bool fp8 = precision_ == Precision::fp8;
    const float scale = power_of_two(fp8                             ? below(0, 3) - 2
                                     : precision_ == Precision::fp16 ? below(0, 12) - 10
                                                                     : below(0, 81) - 40);
    if (!sparse_) return {power_of_two(bits_), scale, 1, 0};
    const Index bits = below(1, 2) == 0 ? bits_ : 1 + below(2, bits_ - 1);
    const Index most_terms = Index{1} << ((fp8 ? 13 : 24) - bits_ - bits);
    const auto period = static_cast<Index>(
        std::bit_ceil(static_cast<std::uint64_t>(divide_up(depth_, most_terms))));
    return {power_of_two(bits), scale, period, below(3, period)};
  }

  /// A power of two by which A's column p is multiplied and B's row p divided.
  float tilt(Index p) const {
    const auto exponent = static_cast<Index>(draw(draw(key_, 2), p) % 9) - 4;
    return power_of_two(is_a_ ? exponent : -exponent);
  }

  std::uint64_t key_;
  bool is_a_;
  bool sparse_;
  Precision precision_;
  Index bits_;
  Index depth_;
};

/// Each line of an operand has a scale of its own. Along k it jumps from one of fp8's intervals to
/// the next, so that their sums are rounded when they meet, and wavers from entry to entry.
void scale(const Problem& problem, Operand operand, const Box& box, View out) {
  const bool is_a = operand == Operand::a;
  const Range across = is_a ? box.rows : box.columns;
  const Range depth = is_a ? box.columns : box.rows;
  const std::uint64_t key = draw(mix(problem.seed), is_a ? 9 : 10);
  const auto power = [](std::uint64_t random, Index most) {
    return power_of_two(static_cast<Index>(random % (2 * most + 1)) - most);
  };
  // With the jumps and the wavering, this keeps the operands and C finite.
  const Index most = problem.precision == Precision::fp8    ? 1
                     : problem.precision == Precision::fp16 ? 8
                                                            : 40;
  std::vector<float> wavers(depth.size());
  for (Index p = 0; p < depth.size(); ++p) wavers[p] = power(draw(key, 2 * (depth.begin + p)), 2);
  const Index first = depth.begin / fp8_interval;
  const Index intervals = divide_up(depth.end, fp8_interval) - first;
  std::vector<float> scales(intervals * across.size());
  for (Index line = 0; line < across.size(); ++line) {
    const std::uint64_t own = draw(key, 2 * (across.begin + line) + 1);
    for (Index i = 0; i < intervals; ++i)
      scales[i * across.size() + line] = power(own, most) * power(draw(own, first + i), 4);
  }
#pragma omp parallel for if (out.rows * out.columns > parallel_entries)
  for (Index i = 0; i < out.rows; ++i) {
    float* row = out.row<float>(i);
    for (Index j = 0; j < out.columns; ++j) {
      const Index p = is_a ? j : i;
      const Index interval = (depth.begin + p) / fp8_interval - first;
      row[j] *= scales[interval * across.size() + (is_a ? i : j)] * wavers[p];
    }
  }
}

void make_integers(View out) {
  with_element(out.precision, [&]<class T>(T) {
    for (Index i = 0; i < out.rows; ++i) {
      T* row = out.row<T>(i);
      for (Index j = 0; j < out.columns; ++j) row[j] = std::trunc(row[j] * 8);
    }
  });
}

}  // namespace

std::vector<Entries> exact_entries(Precision precision) {
  if (is_narrow(precision)) return {Entries::sparse_a, Entries::sparse_b};
  return {Entries::integers};
}

void Problem::read(Operand operand, const Box& box, View out) const {
  const Box source{box.rows.shifted(operand == Operand::a ? first_row : 0), box.columns};
  Generator(seed, operand).read(source, out);
  if (entries == Entries::integers) {
    make_integers(out);
  } else if (entries == Entries::scaled) {
    scale(*this, operand, source, out);
  } else if (entries != Entries::random) {
    SparseOperand(*this, operand).reshape(source, out);
  }
}

void Problem::load(Backend& backend, Operand operand, View to) const {
  const Index height = std::clamp<Index>(16 * mib / to.row_bytes(), 1, to.rows);
  const HostMatrix panel(height, to.columns, precision);
  for (const Range rows : pieces_of(to.rows, height)) {
    const View part = panel.reshaped(rows.size(), to.columns);
    read(operand, {rows, {0, to.columns}}, part);
    backend.copy(part, to.row_block(rows));
    activity::tick();
  }
  backend.prepare(to);
}

}  // namespace rowgemm::accept
