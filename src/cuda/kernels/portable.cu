// Plain FMAs, for any GPU and both precisions.
//
//   block    one 128×128 tile of C, and k in layers 8 deep
//   layer    fetched into registers while the one before it is multiplied, then stored to the other
//            of two buffers in shared memory, A transposed
//   thread   8×8 entries, in runs of 16 bytes spread evenly over the tile

#include "cuda/kernels/launch.hpp"
#include "cuda/kernels/tile_order.cuh"

namespace rowgemm::cuda {
namespace {

constexpr int tile = 128, layer = 8, threads = 256, per_thread = 8;
constexpr int band = 8;

template <class T>
struct alignas(16) Run {
  static constexpr int length = 16 / sizeof(T);
  T at[length];
};

/// The run that starts at (row, column), with zeros where it lies outside the matrix.
template <class T, class Byte>
__device__ inline Run<T> load_run(const BasicView<Byte>& matrix, Index row, Index column) {
  Run<T> run{};
  if (row < matrix.rows && column < matrix.columns) {
    run =
        *reinterpret_cast<const Run<T>*>(matrix.data + (row * matrix.stride + column) * sizeof(T));
#pragma unroll
    for (int e = 1; e < Run<T>::length; ++e) {
      if (column + e >= matrix.columns) run.at[e] = 0;
    }
  }
  return run;
}

template <class T>
__global__ void __launch_bounds__(threads, sizeof(T) == 4 ? 2 : 1)
    multiply_portable(ConstView a, ConstView b, View c, TileOrder order, bool accumulate) {
  constexpr int length = Run<T>::length;
  constexpr int runs = per_thread / length;  // of a thread, down and across
  constexpr int spread = tile / runs;        // between them
  constexpr int fetches =
      tile * layer / length / threads;  // runs of a layer, per thread and operand
  // A's rows are one run longer, which spreads the transposing stores over the banks.
  __shared__ Run<T> a_layers[2][layer][tile / length + 1];
  __shared__ Run<T> b_layers[2][layer][tile / length];

  const int2 place = order.locate(blockIdx.x);
  if (threadIdx.x == 0) order.sign(place);
  const Index first_row = Index{place.y} * tile, first_column = Index{place.x} * tile;
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  const int down = warp / 2 * 4 + lane / 8, across = warp % 2 * 8 + lane % 8;  // in runs
  const auto row_of = [&](int i) {
    return first_row + i / length * spread + down * length + i % length;
  };
  const auto column_of = [&](int run) { return first_column + run * spread + across * length; };

  Run<T> sum[per_thread][runs];
#pragma unroll
  for (int i = 0; i < per_thread; ++i) {
#pragma unroll
    for (int j = 0; j < runs; ++j) {
      sum[i][j] = accumulate ? load_run<T>(c, row_of(i), column_of(j)) : Run<T>{};
    }
  }

  Run<T> a_fetched[fetches];
  Run<T> b_fetched[fetches];
  const auto fetch = [&](Index depth) {
#pragma unroll
    for (int f = 0; f < fetches; ++f) {
      const int entry = (f * threads + threadIdx.x) * length;
      a_fetched[f] = load_run<T>(a, first_row + entry / layer, depth + entry % layer);
      b_fetched[f] = load_run<T>(b, depth + entry / tile, first_column + entry % tile);
    }
  };

  fetch(0);
  int buffer = 0;
  for (Index depth = 0; depth < a.columns; depth += layer, buffer ^= 1) {
#pragma unroll
    for (int f = 0; f < fetches; ++f) {
      const int entry = (f * threads + threadIdx.x) * length, row = entry / layer;
#pragma unroll
      for (int e = 0; e < length; ++e) {
        a_layers[buffer][entry % layer + e][row / length].at[row % length] = a_fetched[f].at[e];
      }
      b_layers[buffer][entry / tile][entry % tile / length] = b_fetched[f];
    }
    __syncthreads();
    fetch(depth + layer);

#pragma unroll
    for (int p = 0; p < layer; ++p) {
      Run<T> a_column[runs];
      Run<T> b_row[runs];
#pragma unroll
      for (int run = 0; run < runs; ++run) {
        a_column[run] = a_layers[buffer][p][run * spread / length + down];
        b_row[run] = b_layers[buffer][p][run * spread / length + across];
      }
#pragma unroll
      for (int i = 0; i < per_thread; ++i) {
#pragma unroll
        for (int j = 0; j < per_thread; ++j) {
          T& entry = sum[i][j / length].at[j % length];
          entry = fma(a_column[i / length].at[i % length], b_row[j / length].at[j % length], entry);
        }
      }
    }
  }

#pragma unroll
  for (int i = 0; i < per_thread; ++i) {
#pragma unroll
    for (int j = 0; j < runs; ++j) {
      if (row_of(i) < c.rows && column_of(j) < c.columns) {
        *reinterpret_cast<Run<T>*>(c.data + (row_of(i) * c.stride + column_of(j)) * sizeof(T)) =
            sum[i][j];
      }
    }
  }
}

}  // namespace

Grid launch_portable(const Launch& launch) {
  const TileOrder order = tile_order(launch, tile, tile, band);
  const auto kernel = stored_as(launch.c.precision) == Precision::fp64 ? multiply_portable<double>
                                                                       : multiply_portable<float>;
  kernel<<<order.count(), threads, 0, launch.stream>>>(launch.a, launch.b, launch.c, order,
                                                       launch.accumulate);
  return {order.count(), threads};
}

}  // namespace rowgemm::cuda
