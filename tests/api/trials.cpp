#include "api/trials.hpp"

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <random>

namespace rowgemm::trials {
namespace {

using Int = std::int64_t;

/// All ranks draw the same numbers.
class Dice {
 public:
  explicit Dice(unsigned seed) : bits_(seed) {}

  Int up_to(Int most) { return static_cast<Int>(bits_() % (most + 1)); }
  bool one_in(Int count) { return up_to(count - 1) == 0; }
  double number() { return static_cast<double>(bits_() >> 11) * 0x1p-52 - 1; }

 private:
  std::mt19937_64 bits_;
};

/// Deals a side at random, and gives the indices that `group` then holds.
std::vector<Int> deal(Dice& dice, rowgemm_side& side, Int count, Int groups, Int group,
                      bool plain) {
  const Int offset = plain || dice.one_in(3) ? 0 : dice.up_to(9);
  const Int size = offset + count + (plain ? 0 : dice.up_to(3));
  side = {size,
          0,
          groups,
          0,
          0,
          offset,
          offset + count == size && dice.one_in(2) ? Int{ROWGEMM_ALL} : count,
          0};
  std::vector<Int> held;
  if (plain || dice.one_in(4)) {
    for (Int each = 0, index = 0; each < groups; ++each) {
      const Int length = each + 1 == groups ? size - index
                         : plain            ? size / groups
                                            : dice.up_to(size - index);
      for (const Int end = index + length; index < end; ++index) {
        if (each == group) held.push_back(index);
      }
    }
    side.size = std::ssize(held);
    return held;
  }
  side.block = 1 + dice.up_to(dice.one_in(2) ? 3 : 40);
  side.first_block = dice.one_in(2) ? 0 : 1 + dice.up_to(20);
  side.first_group = dice.one_in(6) ? Int{ROWGEMM_ALL} : dice.up_to(groups - 1);
  Int owner = side.first_group;
  for (Int index = 0, left = side.first_block > 0 ? side.first_block : side.block; index < size;
       ++index) {
    if (side.first_group == ROWGEMM_ALL || owner == group) held.push_back(index);
    if (--left > 0) continue;
    left = side.block;
    owner = (owner + 1) % groups;
  }
  return held;
}

/// A submatrix that all ranks know, and one rank's array of the whole matrix. `T` is a part's type.
template <class T>
struct Dealt {
  using Pair = std::array<T, 2>;

  /// A `plain` one is in row-major row blocks without gaps, so the library can use it in place.
  Dealt(Dice& dice, MPI_Comm communicator, int type, Int rows, Int columns, bool plain)
      : parts(type >= ROWGEMM_COMPLEX_FP64 ? 2 : 1), width(columns) {
    int ranks = 0;
    MPI_Comm_size(communicator, &ranks);
    Int grid_rows = plain ? ranks : 1 + dice.up_to(ranks - 1);
    while (ranks % grid_rows != 0) --grid_rows;
    const Int grid_columns = ranks / grid_rows;
    matrix.type = type;
    matrix.order = plain ? ROWGEMM_ROW_MAJOR : static_cast<int>(dice.up_to(1));
    matrix.grid_order = static_cast<int>(dice.up_to(1));
    const Int rank = rank_of(communicator);
    const bool down = matrix.grid_order == ROWGEMM_COLUMN_MAJOR;
    own_rows = deal(dice, matrix.rows, rows, grid_rows,
                    down ? rank % grid_rows : rank / grid_columns, plain);
    own_columns = deal(dice, matrix.columns, columns, grid_columns,
                       down ? rank / grid_rows : rank % grid_columns, plain);
    const bool by_rows = matrix.order == ROWGEMM_ROW_MAJOR;
    const Int gap = plain || dice.one_in(2) ? 0 : 1 + rank;
    stride = std::ssize(by_rows ? own_columns : own_rows) + gap;
    matrix.stride = gap == 0 ? 0 : stride;
    array.assign(parts * stride * std::ssize(by_rows ? own_rows : own_columns), NAN);
    entries.resize(rows * columns);
    for (Pair& entry : entries)
      entry = {static_cast<T>(dice.number()), parts == 2 ? static_cast<T>(dice.number()) : 0};
  }

  /// Calls `visit` with the place in `target`, the row and the column of each own entry of the
  /// submatrix.
  void for_own(std::vector<T>& target, const auto& visit) const {
    for (Int i = 0; i < std::ssize(own_rows); ++i) {
      for (Int j = 0; j < std::ssize(own_columns); ++j) {
        const Int row = own_rows[i] - matrix.rows.offset;
        const Int column = own_columns[j] - matrix.columns.offset;
        if (row < 0 || column < 0 || column >= width || row * width >= std::ssize(entries))
          continue;
        visit(
            &target[parts * (matrix.order == ROWGEMM_ROW_MAJOR ? i * stride + j : j * stride + i)],
            row, column);
      }
    }
  }

  void fill() {
    for_own(array, [&](T* place, Int row, Int column) {
      std::copy_n(entries[row * width + column].data(), parts, place);
    });
  }

  Pair at(Int row, Int column, int op = ROWGEMM_AS_IS) const {
    if ((op & ROWGEMM_TRANSPOSE) != 0) std::swap(row, column);
    const Pair entry = entries[row * width + column];
    return {entry[0], (op & ROWGEMM_CONJUGATE) != 0 ? -entry[1] : entry[1]};
  }

  Int parts;
  Int width;
  Int stride = 0;
  rowgemm_matrix matrix{};
  std::vector<Pair> entries;
  std::vector<Int> own_rows;
  std::vector<Int> own_columns;
  std::vector<T> array;  ///< NaN wherever the library must not look
};

/// The manual's step of a complex chain. With no imaginary parts it is the real step.
template <class T>
std::array<T, 2> step(std::array<T, 2> a, std::array<T, 2> b, std::array<T, 2> sum) {
  return {std::fma(-a[1], b[1], std::fma(a[0], b[0], sum[0])),
          std::fma(a[1], b[0], std::fma(a[0], b[1], sum[1]))};
}

template <class T>
void run_one(rowgemm_context* context, MPI_Comm communicator, const Series& series, Dice& dice,
             int type) {
  using Pair = std::array<T, 2>;
  const bool plain = dice.one_in(6);
  // Whole multiples of 32 let a GPU's kernels work in the caller's memory.
  std::array<Int, 3> sides{};
  for (Int& side : sides)
    side = plain             ? 32 * (1 + dice.up_to(2))
           : dice.one_in(25) ? 0
                             : 1 + dice.up_to(dice.one_in(3) ? 8 : 70);
  if (dice.one_in(8)) sides = {1 + dice.up_to(8), 1 + dice.up_to(8), 300 + dice.up_to(11000)};
  if (series.long_sides && dice.one_in(12)) {
    sides = {1 + dice.up_to(2), 1 + dice.up_to(2), 1 + dice.up_to(2)};
    sides[dice.up_to(1)] = 17000 + dice.up_to(20000);
  }
  const Int m = sides[0];
  const Int n = sides[1];
  const Int k = sides[2];
  const int op_a = plain ? ROWGEMM_AS_IS : static_cast<int>(dice.up_to(3));
  const int op_b = plain ? ROWGEMM_AS_IS : static_cast<int>(dice.up_to(3));
  const auto operand = [&](int op, Int rows, Int columns) {
    if ((op & ROWGEMM_TRANSPOSE) != 0) std::swap(rows, columns);
    return Dealt<T>(dice, communicator, type, rows, columns, plain);
  };
  std::array all{operand(op_a, m, k), operand(op_b, k, n), operand(ROWGEMM_AS_IS, m, n)};
  Dealt<T>& a = all[0];
  Dealt<T>& b = all[1];
  Dealt<T>& c = all[2];
  const auto scalar = [&](Int zeros) -> Pair {
    if (dice.one_in(zeros)) return {0, 0};
    if (dice.one_in(3)) return {1, 0};
    return {static_cast<T>(dice.number()),
            c.parts == 2 && !dice.one_in(3) ? static_cast<T>(dice.number()) : 0};
  };
  const Pair alpha = scalar(12);
  const Pair beta = scalar(3);
  if (alpha != Pair{}) {
    a.fill();
    b.fill();
  }
  if (beta != Pair{}) c.fill();

  std::array expected{a.array, b.array, c.array};
  c.for_own(expected[2], [&](T* place, Int i, Int j) {
    Pair chain{};
    for (Int p = 0; p < k; ++p) chain = step(a.at(i, p, op_a), b.at(p, j, op_b), chain);
    const Pair entry = step(alpha, chain, step(beta, c.at(i, j), {}));
    std::copy_n(entry.data(), c.parts, place);
  });

  {
    std::vector<std::shared_ptr<void>> on_device;
    const bool all_on_device = dice.one_in(3);
    for (Dealt<T>& each : all) {
      each.matrix.data = each.array.data();
      if (!series.to_device || !(dice.one_in(3) || all_on_device)) continue;
      on_device.push_back(series.to_device(each.array.data(), each.array.size() * sizeof(T)));
      each.matrix.data = on_device.back().get();
      each.matrix.memory = ROWGEMM_DEVICE_MEMORY;
    }
    ASSERT_EQ(rowgemm_gemm(context, op_a, op_b, {alpha[0], alpha[1]}, &a.matrix, &b.matrix,
                           {beta[0], beta[1]}, &c.matrix),
              ROWGEMM_SUCCESS)
        << rowgemm_message();
  }
  // The sign of a zero is left open. All else must have the same bits, also the NaNs around.
  const auto same = [](T one, T other) {
    // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison)
    return (one == 0 && other == 0) || std::memcmp(&one, &other, sizeof(T)) == 0;
  };
  for (std::size_t i = 0; i < all.size(); ++i) {
    EXPECT_TRUE(std::equal(expected[i].begin(), expected[i].end(), all[i].array.begin(), same))
        << "ABC"[i] << " of type " << type << ", " << m << "x" << n << "x" << k << ", ops " << op_a
        << op_b << ", order " << c.matrix.order << ", alpha " << alpha[0] << ", beta " << beta[0];
  }
}

}  // namespace

std::string run(MPI_Comm communicator, const Series& series) {
  if (series.ranks_per_node > 0)
    setenv("SLURMD_NODENAME", std::to_string(rank_of(communicator) / series.ranks_per_node).c_str(),
           1);
  const Settings& wanted = series.settings;
  const rowgemm_settings settings{wanted.precision.c_str(), wanted.backend.c_str(),
                                  wanted.verify.c_str(),    wanted.device_memory,
                                  wanted.threads,           wanted.share_gpus ? 1 : 0};
  rowgemm_context* context = nullptr;
  EXPECT_EQ(rowgemm_create(communicator, &settings, &context), ROWGEMM_SUCCESS)
      << rowgemm_message();
  for (int trial = 0; context != nullptr && trial < series.count; ++trial) {
    SCOPED_TRACE("seed " + std::to_string(series.seed) + ", trial " + std::to_string(trial));
    Dice dice(1000 * series.seed + trial);
    // A type lasts for some products, so that a GPU's workspace is used again.
    const int type = ROWGEMM_FP64 + trial / 5 % 4;
    const bool doubles = type == ROWGEMM_FP64 || type == ROWGEMM_COMPLEX_FP64;
    (doubles ? run_one<double> : run_one<float>)(context, communicator, series, dice, type);
  }
  std::string backend = rowgemm_backend(context);
  rowgemm_destroy(context);
  unsetenv("SLURMD_NODENAME");
  return backend;
}

}  // namespace rowgemm::trials
