#include "multiply/verify/verifier.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "model/bits/checksum.hpp"
#include "model/bits/float_environment.hpp"
#include "model/bits/hash.hpp"
#include "model/bits/vectorised.hpp"
#include "model/complex.hpp"
#include "model/text.hpp"
#include "plan/verifier_size.hpp"

namespace rowgemm {
namespace {

/// One index from each tile that `range` touches.
std::vector<Index> pick_samples(Range range, Index spacing, std::uint64_t key) {
  std::vector<Index> picks;
  for (Index tile = range.begin / spacing; !range.empty() && tile * spacing < range.end; ++tile) {
    const Range part = overlap(range, {tile * spacing, (tile + 1) * spacing});
    picks.push_back(part.begin + static_cast<Index>(draw(key, tile) % part.size()));
  }
  return picks;
}

/// Adds row·weights to `value` and |row|·magnitudes to `magnitude`, in any order. An entry whose
/// magnitude is 0 is left out, even if it is NaN, and any other counts for at least `least`.
template <class T>
ROWGEMM_VECTORISED void add_dot(const T* row, const double* weights, const double* magnitudes,
                                Index length, double least, double& value, double& magnitude) {
  double sum = 0;
  double size = 0;
#pragma omp simd reduction(+ : sum, size) simdlen(16)
  for (Index j = 0; j < length; ++j) {
    const double read = row[j];
    const double entry = magnitudes[j] == 0 ? 0 : read;
    sum += entry * weights[j];
    size += larger(std::abs(entry), least) * magnitudes[j];
  }
  value += sum;
  magnitude += size;
}

/// Likewise, with the row as `precision` rounds it.
template <class T>
void add_rounded_dot(Precision precision, const T* row, const double* weights,
                     const double* magnitudes, Index length, double& value, double& magnitude) {
  in_rounded_pieces(precision, row, length, [&](Range piece, const T* entries) {
    add_dot(entries, weights + piece.begin, magnitudes + piece.begin, piece.size(),
            least_magnitude(precision), value, magnitude);
  });
}

template <class T>
T rounded(Precision precision, T entry) {
  in_rounded_pieces(precision, &entry, 1, [&](Range, const T* near) { entry = *near; });
  return entry;
}

template <class T>
T entry_of(const ConstPatch& patch, Index row, Index column) {
  return patch.view.row<T>(row - patch.box.rows.begin)[column - patch.box.columns.begin];
}

template <class T>
std::string with_bits(T value) {
  return formatted("{} (0x{:0{}x})", value, canonical_bits(value), 2 * sizeof(T));
}

/// How many times the first member of a group receives the figures that the group adds up.
Index tree_height(const std::vector<int>& group) {
  return static_cast<Index>(std::bit_width(group.size() - 1));
}

/// Whether so many entries are cheaper to send than so many figures about them. In a group of two,
/// a rank receives only half of the entries.
template <class T>
bool is_thin(double entries, double figures) {
  return entries / 2 * sizeof(T) < figures * sizeof(double);
}

}  // namespace

std::vector<Finding> VerifierTally::findings() const {
  std::vector<Finding> found;
  if (wrong_samples > 0) {
    found.push_back({Verdict::wrong,
                     "samples",
                     -1,
                     {},
                     formatted("wrong bits in {} of {} recomputed: {}", wrong_samples,
                               counted(samples, "entry", "entries"), first_wrong_sample)});
  }
  if (wrong_rows > 0) {
    found.push_back({Verdict::wrong,
                     "residual",
                     -1,
                     {},
                     formatted("an error beyond rounding in {} of {}: {}", wrong_rows,
                               counted(rows, "row"), first_wrong_row)});
  }
  return found;
}

Verifier::Verifier(const Wire& wire, const Plan& plan, std::uint64_t seed, Summation summation,
                   std::optional<TensorArithmetic> tensor_core)
    : plan_(plan),
      rank_(wire.ranks().rank()),
      row_group_(plan.row_group(rank_)),
      column_group_(plan.column_group(rank_)),
      post_(wire),
      seed_(mix(seed)),
      precision_(plan.precision),
      summation_(summation),
      tensor_core_(tensor_core),
      chunk_depth_(verifier_chunk(
          wire.ranks().max(std::max(plan.largest_task(rank_).m, plan.largest_task(rank_).n)),
          precision_)) {}

void Verifier::verify(const Pass& pass, ConstView a, ConstView b, ConstView c) {
  const DefaultFloatEnvironment environment;
  task_ = plan_.task(rank_, pass);
  c.precision = stored_as(precision_);
  with_element(precision_, [&]<class T>(T) {
    const bool leaves = task_.finishes || task_.to >= 0;
    Figures b_times_x;
    Figures c_times_x;
    if (plan_.takes_part(rank_)) {
      if (pass.depth_part == 0) open();
      b_times_x = times_x<T>(b, task_.b.columns);
    }
    // After the first part of k, x must stay as it is, and such entries then cost whole rows.
    const bool unusable =
        pass.depth_part == 0 && post_.on_any_rank(!std::ranges::all_of(
                                    b_times_x, [](double sum) { return std::isfinite(sum); }));
    if (plan_.takes_part(rank_)) {
      if (unusable) {
        drop_unusable_columns<T>(pass, b, b_times_x);
        b_times_x = times_x<T>(b, task_.b.columns);
      }
      if (leaves) c_times_x = times_x<T>(c, task_.c.columns);
      hand_over<T>(c, c_times_x);
      absorb<T>(pass, a, b, b_times_x);
    }
    post_.check();
    if (!leaves) return;
    check_samples<T>(c);
    check_residual<T>(c_times_x);
  });
}

void Verifier::open() {
  const auto [rows, columns] = task_.c;
  depth_ = 0;
  sample_rows_ = pick_samples(rows, sample_spacing(precision_), draw(seed_, 2));
  sample_columns_ = pick_samples(columns, sample_spacing(precision_), draw(seed_, 3));
  sample_sums_.assign(sample_rows_.size(),
                      {Figures(sample_columns_.size()), precision_, summation_, tensor_core_});
  expected_.assign(2 * rows.size(), 0);
  x_.clear();
  x_magnitudes_.clear();
  // No entry of x is below 1/2 in magnitude, so no column of C counts for little.
  for (Index j = columns.begin; j < columns.end; ++j) {
    const std::uint64_t bits = draw(draw(seed_, 4), j);
    x_magnitudes_.push_back(0.5 + static_cast<double>(bits >> 12) * 0x1p-53);
    x_.push_back(bits % 2 == 0 ? x_magnitudes_.back() : -x_magnitudes_.back());
  }
}

template <class T>
Verifier::Figures Verifier::times_x(ConstView matrix, Range columns) const {
  Figures sums(2 * matrix.rows);
  if (matrix.empty()) return sums;
  const Index first = columns.begin - task_.c.columns.begin;
#pragma omp parallel if (matrix.rows * matrix.columns > parallel_entries)
  {
    const DefaultFloatEnvironment environment;
#pragma omp for
    for (Index i = 0; i < matrix.rows; ++i) {
      add_rounded_dot(matrix.precision, matrix.row<T>(i), &x_[first], &x_magnitudes_[first],
                      matrix.columns, sums[2 * i], sums[2 * i + 1]);
    }
  }
  return sums;
}

template <class T>
void Verifier::drop_unusable_columns(const Pass& pass, ConstView b, const Figures& b_times_x) {
  Figures unusable(x_.size());
  for (Index p = 0; p < b.rows; ++p) {
    if (std::isfinite(b_times_x[2 * p + 1])) continue;
    for (Index j = 0; j < b.columns; ++j) {
      if (std::isfinite(rounded(precision_, b.row<T>(p)[j]))) continue;
      unusable[task_.b.columns.begin - task_.c.columns.begin + j] = 1;
    }
  }
  const std::vector<int> sharing = plan_.sharing_columns(rank_);
  post_.add_up(sharing, unusable);
  for (std::size_t j = 0; j < x_.size(); ++j) {
    if (unusable[j] == 0) continue;
    x_magnitudes_[j] = 0;
    // Other ranks, and later parts of the rows, meet the same column again.
    if (rank_ == sharing.front() && pass.row_part == 0) ++tally_.columns_unchecked;
  }
}

template <class T>
void Verifier::hand_over(ConstView c, const Figures& c_times_x) {
  if (task_.to < 0 && task_.from < 0) return;
  const Index across = std::ssize(sample_columns_);
  const auto figures_of = [&](const ConstPatch& block, const Figures& block_times_x) {
    Figures figures;
    for (const Index i : sample_rows_) {
      for (const Index j : sample_columns_) figures.push_back(entry_of<T>(block, i, j));
    }
    figures.insert(figures.end(), block_times_x.begin(), block_times_x.end());
    return figures;
  };
  const Index count = std::ssize(sample_rows_) * across + std::ssize(expected_);
  Figures in;
  if (is_thin<T>(real(c.rows * c.columns), real(count))) {
    std::vector<T> entries = post_.swap(task_.to, entries_of<T>(c), task_.from, c.rows * c.columns);
    const Patch handed = patch_of(entries, task_.c, c.precision);
    if (task_.from >= 0)
      in = figures_of({task_.c, handed.view}, times_x<T>(handed.view, task_.c.columns));
  } else {
    in = post_.swap(task_.to, task_.to < 0 ? Figures{} : figures_of({task_.c, c}, c_times_x),
                    task_.from, count);
  }
  if (task_.from < 0) return;
  auto next = in.begin();
  for (SampleSums& sums : sample_sums_) {
    sums = {{next, next + across}, precision_, summation_, tensor_core_};
    next += across;
  }
  expected_.assign(next, in.end());
  depth_ = 1;
}

template <class T>
void Verifier::absorb(const Pass& pass, ConstView a, ConstView b, const Figures& b_times_x) {
  const auto [rows, columns] = task_.c;
  const double k = real(task_.depth.size());
  const Index others = std::ssize(row_group_) - 1;
  const bool thin_a =
      others > 0 &&
      is_thin<T>(real(rows.size()) * k,
                 real(tree_height(row_group_) * std::ssize(sample_rows_) + 2 * others) * k +
                     real(2 * rows.size()));
  const bool thin_b = is_thin<T>(
      real(columns.size()), real(tree_height(column_group_) * (std::ssize(sample_columns_) + 2)));

  // The owner of a strip of A works out A·(B·x) on those rows for every rank that shares it.
  const std::vector<int> sharing = thin_a ? std::vector{rank_} : row_group_;
  const Index members = std::ssize(sharing);
  std::vector<Figures> by_column_group(members, Figures(2 * (thin_a ? rows.size() : a.rows)));
  std::vector<T> entries;
  for (const Range piece : pieces_of(task_.depth.size(), chunk_depth_)) {
    const Range chunk = piece.shifted(task_.depth.begin);
    Figures of_b;
    if (thin_b) {
      const ConstPatch whole =
          gathered(column_group_, pass, &Task::b, b, {chunk, columns}, entries);
      of_b = figures_of_b<T>(chunk, whole, times_x<T>(whole.view, columns));
    } else {
      of_b = figures_of_b<T>(chunk, {task_.b, b}, b_times_x);
      post_.add_up(column_group_, of_b);
    }
    absorb_chunk<T>(chunk,
                    thin_a ? gathered(row_group_, pass, &Task::a, a, {rows, chunk}, entries)
                           : ConstPatch{task_.a, a},
                    of_b, sharing, by_column_group);
  }
  depth_ += task_.depth.size();

  const Index place = std::ranges::find(sharing, rank_) - sharing.begin();
  for (Index shift = 0; shift < members; ++shift) {
    const Index to = (place + shift) % members;
    const int from = sharing[(place + members - shift) % members];
    const Range theirs = (thin_a ? rows : plan_.task(from, pass).a.rows).shifted(-rows.begin);
    const Figures sums =
        shift == 0 ? by_column_group[to]
                   : post_.swap(sharing[to], by_column_group[to], from, 2 * theirs.size());
    for (Index i = 0; i < 2 * theirs.size(); ++i) expected_[2 * theirs.begin + i] += sums[i];
  }
}

template <class T>
ConstPatch Verifier::gathered(const std::vector<int>& group, const Pass& pass, Box Task::*operand,
                              ConstView own, const Box& box, std::vector<T>& entries) {
  entries.resize(box.rows.size() * box.columns.size());
  const Patch whole = patch_of(entries, box, precision_);
  if (const Box part = overlap(task_.*operand, box); !part.empty())
    copy(ConstPatch{task_.*operand, own}.at(part), whole.at(part));
  std::vector<Box> boxes;
  boxes.reserve(group.size());
  for (const int member : group) boxes.push_back(overlap(plan_.task(member, pass).*operand, box));
  post_.pass_round(group, boxes, whole);
  return {box, whole.view};
}

template <class T>
Verifier::Figures Verifier::figures_of_b(Range chunk, const ConstPatch& b,
                                         const Figures& b_times_x) const {
  const Index across = std::ssize(sample_columns_);
  Figures of_b(chunk.size() * (across + 2));
  const Range own = overlap(b.box.rows, chunk);
#pragma omp parallel if (own.size() * b.view.columns > parallel_entries)
  {
    const DefaultFloatEnvironment environment;
#pragma omp for
    for (Index p = own.begin; p < own.end; ++p) {
      double* out = &of_b[(p - chunk.begin) * (across + 2)];
      for (Index j = 0; j < across; ++j) {
        if (!b.box.columns.contains(sample_columns_[j])) continue;
        out[j] = rounded(precision_, entry_of<T>(b, p, sample_columns_[j]));
      }
      std::copy_n(&b_times_x[2 * (p - b.box.rows.begin)], 2, out + across);
    }
  }
  return of_b;
}

template <class T>
void Verifier::absorb_chunk(Range chunk, const ConstPatch& a, const Figures& of_b,
                            const std::vector<int>& sharing,
                            std::vector<Figures>& by_column_group) {
  // The ranks put together the sampled rows of A, and share every member's B·x and |B|·|x|.
  const Index steps = chunk.size();
  const Index across = std::ssize(sample_columns_);
  const Index width = across + 2;
  const Index down = std::ssize(sample_rows_);
  const Index members = std::ssize(sharing);
  Figures of_a(down * steps);
  const ConstView strip = a.at({a.box.rows, chunk});
  for (Index i = 0; i < down; ++i) {
    if (!a.box.rows.contains(sample_rows_[i])) continue;
    in_rounded_pieces(precision_, strip.row<T>(sample_rows_[i] - a.box.rows.begin), steps,
                      [&](Range piece, const T* entries) {
                        std::copy_n(entries, piece.size(), &of_a[i * steps + piece.begin]);
                      });
  }
  post_.add_up(sharing, of_a);
  Figures y(members * 2 * steps);
  double* own = &y[(std::ranges::find(sharing, rank_) - sharing.begin()) * 2 * steps];
  // Added to |B|·|x|, this makes the relative bound cover what B·x loses to underflow.
  const double floor = real(task_.c.columns.size()) * std::numeric_limits<double>::min();
  for (Index p = 0; p < steps; ++p) {
    own[p] = of_b[p * width + across];
    own[steps + p] = of_b[p * width + across + 1] + floor;
  }
  std::vector<Box> by_member(members);
  for (Index i = 0; i < members; ++i) by_member[i] = {{i, i + 1}, {0, 2 * steps}};
  post_.pass_round(sharing, by_member,
                   patch_of(y, {{0, members}, {0, 2 * steps}}, Precision::fp64));

#pragma omp parallel if (task_.c.rows.size() * steps > parallel_entries)
  {
    const DefaultFloatEnvironment environment;
#pragma omp for nowait
    for (Index i = 0; i < strip.rows; ++i) {
      for (Index member = 0; member < members; ++member) {
        double* sums = &by_column_group[member][2 * i];
        add_rounded_dot(precision_, strip.row<T>(i), &y[2 * member * steps],
                        &y[(2 * member + 1) * steps], steps, sums[0], sums[1]);
      }
    }
#pragma omp for
    for (Index i = 0; i < down; ++i) {
      sample_sums_[i].extend<T>(&of_a[i * steps], of_b.data(), width, steps);
    }
  }
}

template <class T>
void Verifier::check_samples(ConstView c) {
  for (Index down = 0; down < std::ssize(sample_rows_); ++down) {
    for (Index across = 0; across < std::ssize(sample_columns_); ++across) {
      const std::optional<Expectation> expected = sample_sums_[down].expectation(across);
      if (!expected) continue;
      ++tally_.samples;
      const Index i = sample_rows_[down];
      const Index j = sample_columns_[across];
      const T found = entry_of<T>({task_.c, c}, i, j);
      const auto sum = static_cast<T>(expected->value);
      const std::optional<double> tolerance = expected->tolerance;
      const bool right = tolerance ? std::abs(found - expected->value) <= *tolerance
                                   : canonical_bits(found) == canonical_bits(sum);
      if (right || tally_.wrong_samples++ > 0) continue;
      tally_.first_wrong_sample = formatted(
          "{}C[{}, {}] is {} but {} gives {}{}",
          !plan_.complex ? ""
          : j % 2 == 0   ? "the real part of "
                         : "the imaginary part of ",
          i, j / parts_of(plan_.complex), with_bits(found),
          tensor_core_                           ? "the tensor cores' model"
          : may_truncate(precision_, summation_) ? "the host"
                                                 : "the FMA chain",
          with_bits(sum),
          tolerance ? formatted(", and rounding explains {:.3g} at most", *tolerance) : "");
    }
  }
}

template <class T>
void Verifier::check_residual(const Figures& c_times_x) {
  const auto [rows, columns] = task_.c;
  // C's own rounding, then that of C·x, of A·(B·x) and of the magnitudes, which are in double.
  const double of_product = sum_growth<T>(depth_, precision_, summation_);
  const double of_check = rounding_growth<double>(2 * (columns.size() + depth_ + 2));
  const double growth = (of_product + of_check * (2 + of_product)) * (1 + of_check);
  const double underflow = 4 * real(columns.size() + 1) * real(depth_ + 1) *
                           underflow_step<T>(summation_) * (1 + growth);
  for (Index i = 0; i < rows.size() && !columns.empty(); ++i) {
    const double magnitude = expected_[2 * i + 1];
    if (!is_safe<T>(magnitude, growth)) {
      if (task_.finishes) ++tally_.rows_unchecked;
      continue;
    }
    ++tally_.rows;
    const double bound = growth * magnitude + underflow;
    // An error shows for sure once, times the least |x|, it exceeds the bound twice over.
    tally_.could_escape = std::max(tally_.could_escape, 4 * bound);
    const double gap = std::abs(c_times_x[2 * i] - expected_[2 * i]);
    if (gap <= bound || tally_.wrong_rows++ > 0) continue;
    tally_.first_wrong_row =
        formatted("row {} of C·x is off by {:.3g}, and rounding explains {:.3g} at most",
                  rows.begin + i, gap, bound);
  }
}

}  // namespace rowgemm
