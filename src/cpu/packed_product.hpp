#pragma once

// The parts of the blocked multiply that do not depend on how threads share the work.
//
//   layers    as much of k as is taken at once
//   blocks    a layer × some columns of B, which a thread packs into its own L2
//   strips    a register tile's rows of A, which stay in L1
//   tiles     along the strip, so that C is walked in the order in which it is stored

#include <algorithm>
#include <array>
#include <atomic>

#include "cpu/kernels/micro_kernel.hpp"
#include "model/backend.hpp"
#include "model/bits/narrowing.hpp"
#include "platform/first_failure.hpp"

namespace rowgemm::cpu {

/// One strip's product with one block.
template <class T>
struct StripTask {
  Box box;  ///< of C
  Range depth;
  const T* packed_a;
  const T* packed_b;
  // What the thread takes next, to prefetch.
  Index next_row;
  const T* next_a;
  Index next_a_stride;
};

template <class T>
class PackedProduct {
 public:
  PackedProduct(const MicroKernel<T>& micro_kernel, Index block_bytes, ConstView left,
                ConstView right, View product, bool accumulate, const Update* update,
                const Poll& poll)
      : kernel(micro_kernel),
        a(left),
        b(right),
        c(product),
        accumulate_(accumulate),
        update_(update),
        poll_(poll) {
    const Index layers = divide_up(a.columns, kernel.depth);
    layer_depth_ = std::min<Index>(kernel.depth, round_up(divide_up(a.columns, layers), 8));
    block_tiles_ = std::max<Index>(1, block_bytes / (layer_depth_ * kernel.columns * element));
  }

  const MicroKernel<T>& kernel;
  const ConstView a;
  const ConstView b;
  const View c;

  Index layers() const { return divide_up(a.columns, layer_depth_); }
  Range layer(Index index) const {
    return {index * layer_depth_, std::min(a.columns, (index + 1) * layer_depth_)};
  }
  /// The fewest blocks that cover so many columns.
  Index blocks(Index columns) const { return divide_up(columns, block_tiles_ * kernel.columns); }
  Index strip_entries() const { return Index{kernel.rows} * kernel.a_stride; }

  /// Packs one row of A. A row past the end of A is filled with zeros.
  void pack_row(Index row, Range depth, T* to) const {
    if (row >= a.rows) {
      std::fill_n(to, depth.size(), T{0});
    } else if constexpr (std::is_same_v<T, float>) {
      narrow(a.precision, a.row<T>(row) + depth.begin, depth.size(), to);
    } else {
      std::copy_n(a.row<T>(row) + depth.begin, depth.size(), to);
    }
  }

  void pack_block(Range depth, Range columns, T* to) const {
    kernel.pack_b(b.row<T>(depth.begin) + columns.begin, b.stride, depth.size(), columns.size(),
                  to);
    if constexpr (std::is_same_v<T, float>) {
      if (is_narrow(b.precision))
        narrow(b.precision, to, depth.size() * round_up(columns.size(), kernel.columns), to);
    }
  }

  void multiply_strip(const StripTask<T>& strip) const {
    const auto [rows, columns] = strip.box;
    MicroTask<T> task{};
    task.a = strip.packed_a;
    task.b = strip.packed_b;
    task.depth = strip.depth.size();
    task.accumulate = accumulate_ || strip.depth.begin > 0;
    const bool ends = update_ != nullptr && strip.depth.end == a.columns;
    const bool in_registers = ends && update_->pairs == Pairs::none;
    // Chains that start and end here never touch their own memory, so C is what to prefetch.
    const View& walked = in_registers && !task.accumulate ? update_->c : c;
    task.c_stride = walked.stride;
    if (in_registers) {
      task.out_stride = update_->c.stride;
      task.alpha = static_cast<T>(update_->alpha.real);
      task.beta = static_cast<T>(update_->beta.real);
    }
    Index tile = 0;
    for (Index column = columns.begin; column < columns.end; column += kernel.columns, ++tile) {
      const Box box{rows, {column, std::min(columns.end, column + kernel.columns)}};
      task.c = walked.row<T>(rows.begin) + column;
      task.next_c = box.columns.end < columns.end ? task.c + kernel.columns
                                                  : walked.row<T>(strip.next_row) + columns.begin;
      task.next_a = strip.next_a + std::min<Index>(tile, kernel.rows - 1) * strip.next_a_stride;
      if (ends && walked.data != update_->c.data) prefetch(update_->block(box).c);
      if (rows.size() < kernel.rows || box.columns.size() < kernel.columns ||
          ends != in_registers) {
        multiply_on_stack(task, box, ends);
      } else {
        task.out = ends ? update_->c.row<T>(rows.begin) + column : nullptr;
        kernel.multiply(task);
      }
      task.b += task.depth * kernel.columns;
    }
  }

  /// Calls the poll, which lets MPI make progress. Only the caller's own thread may do this.
  void serve() {
    bool wanted = false;
    failure_.attempt([&] { wanted = poll_(); });
    if (!wanted) cancelled_ = true;
  }
  bool cancelled() const { return cancelled_; }
  /// Throws what the poll threw, if anything. Call it once the threads have ended.
  void rethrow() const { failure_.rethrow(); }

 private:
  static constexpr Index element = sizeof(T);

  static void prefetch(ConstView tile) {
    for (Index i = 0; i < tile.rows; ++i) {
      for (Index j = 0; j < tile.columns; j += 64 / element) {
        __builtin_prefetch(tile.row<T>(i) + j, 0, 2);
      }
    }
  }

  /// A tile that sticks out of C, or ends complex chains, goes through a whole one on the stack.
  void multiply_on_stack(MicroTask<T> task, const Box& box, bool ends) const {
    const Index height = box.rows.size();
    const Index width = box.columns.size();
    alignas(64) std::array<T, largest_tile_entries> tile;
    T* const corner = task.c;
    const Index stride = task.c_stride;
    if (task.accumulate) {
      tile = {};
      for (Index i = 0; i < height; ++i) {
        std::copy_n(corner + i * stride, width, &tile[i * kernel.columns]);
      }
    }
    prefetch({reinterpret_cast<const std::byte*>(task.next_c), height, kernel.columns, stride,
              c.precision});
    task.next_c = task.c = tile.data();
    task.c_stride = kernel.columns;
    task.out = nullptr;
    kernel.multiply(task);
    if (ends) {
      return apply_update_here(update_->block(box),
                               {reinterpret_cast<const std::byte*>(tile.data()), height, width,
                                kernel.columns, c.precision});
    }
    for (Index i = 0; i < height; ++i) {
      std::copy_n(&tile[i * kernel.columns], width, corner + i * stride);
    }
  }

  bool accumulate_;
  const Update* update_;
  const Poll& poll_;
  Index layer_depth_;
  Index block_tiles_;
  FirstFailure failure_;
  std::atomic<bool> cancelled_ = false;
};

}  // namespace rowgemm::cpu
