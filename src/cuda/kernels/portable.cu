// Plain FMAs, for any GPU and every precision.
//
//   block    one tile of C, 128×128 or 64×64, and k in layers 8 or 16 deep
//   layer    fetched into registers while the one before it is multiplied, then stored to the other
//            of two buffers in shared memory, A transposed
//   thread   8×8 or 4×4 entries, in runs of 16 bytes spread evenly over the tile
//
// Nothing outside the matrices is fetched. The stale values in its place reach no entry of C,
// because the last layer is multiplied only as far as k goes.

#include "cuda/kernels/stored.cuh"
#include "cuda/kernels/tile_order.cuh"

namespace rowgemm::cuda {
namespace {

constexpr int threads = 256;
/// Dealing the tiles as a relay costs this kernel registers, and more than it gains.
constexpr Tuning tuning{.stage_depth = 16, .band_rows = 1024};
constexpr std::array<TileShape, 2> shapes{{{128, 128}, {64, 64, 65}}};

template <class T, int size = 16 / sizeof(T)>
struct alignas(size * sizeof(T)) Run {
  static constexpr int length = size;
  T at[length];
};

template <class T, class Stored>
__device__ inline void load_run(Run<T>& run, const std::byte* from) {
  const auto stored = *reinterpret_cast<const Run<Stored, Run<T>::length>*>(from);
  for (int e = 0; e < Run<T>::length; ++e) run.at[e] = T(stored.at[e]);
}

template <class T, class Stored, int tile>
__global__ void __launch_bounds__(threads, sizeof(T) == 4 ? 2 : 1)
    multiply_portable(ConstView a, ConstView b, View c, TileOrder order) {
  constexpr int layer = 1024 / tile, per_thread = tile / 16;
  constexpr int length = Run<T>::length;
  constexpr int runs = per_thread / length;                 // of a thread, down and across
  constexpr int fetches = tile * layer / length / threads;  // per thread, layer and operand
  // A's rows are one run longer, which spreads the transposing stores over the banks.
  __shared__ Run<T> a_layers[2][layer][tile / length + 1];
  __shared__ Run<T> b_layers[2][layer][tile / length];

  const int2 place = order.locate(blockIdx.x);
  if (threadIdx.x == 0) order.sign(place);
  const Index first_row = Index{place.y} * tile, first_column = Index{place.x} * tile;
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  const int down = warp / 2 * 4 + lane / 8, across = warp % 2 * 8 + lane % 8;  // in runs

  // Sums come from C and return to it through an addition of zero. Without that the compiler lays
  // them out to suit C's 16-byte accesses, and the FMAs then meet conflicts of register banks.
  T sum[per_thread][per_thread];
  const auto for_each_run = [&](auto visit) {
#pragma unroll
    for (int i = 0; i < per_thread; ++i) {
#pragma unroll
      for (int j = 0; j < runs; ++j) {
        const Index row = first_row + (i / length * 16 + down) * length + i % length;
        const Index column = first_column + (j * 16 + across) * length;
        visit(reinterpret_cast<Run<T>*>(c.data + (row * c.stride + column) * sizeof(T)),
              row < c.rows && column < c.columns, &sum[i][j * length]);
      }
    }
  };
  for_each_run([&](const Run<T>* run, bool inside, T* own) {
    const Run<T> start = order.accumulate && inside ? *run : Run<T>{};
    for (int e = 0; e < length; ++e) own[e] = start.at[e] + T{0};
  });

  // A thread fetches the same runs of every layer. They lie below each other, a gap apart.
  constexpr int a_gap = tile / fetches, b_gap = layer / fetches;
  const int a_row = threadIdx.x * length / layer, a_column = threadIdx.x * length % layer;
  const int b_row = threadIdx.x * length / tile, b_column = threadIdx.x * length % tile;
  const Index a_pitch = a.stride * sizeof(T), b_pitch = b.stride * sizeof(T);
  const std::byte* a_next = a.data + (first_row + a_row) * a_pitch + a_column * sizeof(Stored);
  const std::byte* b_next = b.data + b_row * b_pitch + (first_column + b_column) * sizeof(Stored);
  Run<T> a_fetched[fetches]{}, b_fetched[fetches]{};
  const auto fetch = [&](int depth_left) {
#pragma unroll
    for (int f = 0; f < fetches; ++f) {
      if (first_row + a_row + f * a_gap < a.rows && a_column < depth_left) {
        load_run<T, Stored>(a_fetched[f], a_next + f * a_gap * a_pitch);
      }
      if (first_column + b_column < b.columns && b_row + f * b_gap < depth_left) {
        load_run<T, Stored>(b_fetched[f], b_next + f * b_gap * b_pitch);
      }
    }
    a_next += layer * sizeof(Stored);
    b_next += layer * b_pitch;
  };

  int buffer = 1;
  const auto share_fetched = [&] {
    buffer ^= 1;
#pragma unroll
    for (int f = 0; f < fetches; ++f) {
      for (int e = 0; e < length; ++e) {
        reinterpret_cast<T*>(a_layers[buffer][a_column + e])[a_row + f * a_gap] =
            a_fetched[f].at[e];
      }
      b_layers[buffer][b_row + f * b_gap][b_column / length] = b_fetched[f];
    }
    __syncthreads();
  };

  // Steps of k take turns with two sets of registers: one is loaded while the other is multiplied.
  Run<T> left[2][runs], right[2][runs];
  const auto load_set = [&](int set, int p) {
    for (int run = 0; run < runs; ++run) left[set][run] = a_layers[buffer][p][run * 16 + down];
    for (int run = 0; run < runs; ++run) right[set][run] = b_layers[buffer][p][run * 16 + across];
  };
  const auto multiply_set = [&](int set) {
#pragma unroll
    for (int i = 0; i < per_thread; ++i) {
#pragma unroll
      for (int turn = 0; turn < per_thread; ++turn) {
        // Odd rows run backwards, so that each FMA shares an operand with the one before it.
        const int j = i % 2 == 0 ? turn : per_thread - 1 - turn;
        sum[i][j] = fma(left[set][i / length].at[i % length], right[set][j / length].at[j % length],
                        sum[i][j]);
      }
    }
  };

  int depth_left = a.columns;
  fetch(depth_left);
  share_fetched();
  load_set(0, 0);
  for (; depth_left >= layer; depth_left -= layer) {
    fetch(depth_left - layer);
#pragma unroll
    for (int p = 0; p < layer; ++p) {
      if (p == layer - 1) share_fetched();
      load_set(1 - p % 2, (p + 1) % layer);
      multiply_set(p % 2);
    }
  }
#pragma unroll 1
  for (int p = 0; p < depth_left; ++p) {
    load_set(0, p);
    multiply_set(0);
  }

  for_each_run([&](Run<T>* run, bool inside, const T* own) {
    Run<T> end;
    for (int e = 0; e < length; ++e) end.at[e] = own[e] + T{0};
    if (inside) *run = end;
  });
}

}  // namespace

KernelGrid launch_portable(const Launch& launch) {
  return with_best_order(shapes, tuning, launch, [&](auto index, const TileOrder& order) {
    with_stored(launch.c.precision, [&]<class T, class Stored>(T, Stored) {
      multiply_portable<T, Stored, shapes[decltype(index)::value].m>
          <<<order.deal.tiles, threads, 0, launch.stream>>>(launch.a, launch.b, launch.c, order);
    });
    return KernelGrid{order.deal.tiles, threads};
  });
}

}  // namespace rowgemm::cuda
