// fp64, tf32, bf16 and fp16 on the tensor cores of any GPU from Ampere on, and fp8 from Ada on.
//
//   block   persistent; takes tiles of C up to 128×256, with k in two or three buffers
//   stage   128 bytes of k; A and B as they lie in memory, but swizzled to avoid bank conflicts
//   warp    half of the tile's rows and 16 of every 64 columns, in products of 16×8
//   step    32 bytes of k, loaded into registers while the step before it is multiplied
//
// In fp64 the sums start from C and take k in order, so they are the FMA chain wherever the
// instruction is. In fp8 each stage is summed on its own, and then added to them.

#include "cuda/kernels/mma_instructions.cuh"
#include "cuda/kernels/tile_order.cuh"

namespace rowgemm::cuda {
namespace {

constexpr int threads = 256, stage_depth_bytes = 128;
static_assert(stage_depth_bytes == fp8_interval);

/// The least target, as in `sm_80`, whose code has a precision. fp8's instruction needs CUDA 12.4.
constexpr int least_target(Precision precision) {
  return precision != Precision::fp8 ? 80 : CUDART_VERSION >= 12040 ? 89 : INT_MAX;
}

template <Precision precision>
constexpr std::array<TileShape, 3> shapes{
    {{128, 256}, {128, 128, 83}, {.m = 64, .n = 64, .percent = 53, .together = 2}}};
/// In fp64, the sums of the widest tile would not fit in the registers.
template <>
constexpr std::array<TileShape, 3> shapes<Precision::fp64>{
    {{128, 128},
     {.m = 64, .n = 128, .together = 2},
     {.m = 64, .n = 64, .percent = 65, .together = 2}}};
/// Nor would the two sets of sums in fp8, where a row of B must also fill the swizzle's 128 bytes.
template <>
constexpr std::array<TileShape, 2> shapes<Precision::fp8>{{{128, 128}, {64, 128, 80}}};

template <int tile_m, int tile_n>
constexpr int stage_bytes = (tile_m + tile_n) * stage_depth_bytes;

/// A block on a workstation card gets at most 99 KiB of shared memory.
template <int tile_m, int tile_n>
constexpr int buffer_count = std::min(3, 99 * 1024 / stage_bytes<tile_m, tile_n>);

#if __CUDA_ARCH__ >= 800

/// A stage of one operand in shared memory. The 16-byte pieces of a row trade places, so that both
/// 16 bytes of eight rows and 32 bytes of four rows cover all the banks.
template <int row_bytes>
struct Swizzled {
  char* start;

  __device__ char* at(unsigned row, unsigned byte) const {
    return start + row * row_bytes + (byte ^ (row % 4 * 32 + row / 4 % 2 * 16));
  }
  __device__ unsigned address(unsigned row, unsigned byte) const {
    return __cvta_generic_to_shared(at(row, byte));
  }
  /// The part that starts `rows` down, a multiple of 8, and `bytes` across, a multiple of 128.
  __device__ Swizzled from(int rows, int bytes) const { return {start + rows * row_bytes + bytes}; }
};

/// Starts copying a box of `matrix`, with zeros where it lies outside. A box that is known to be
/// `whole` needs none of the arithmetic of the edges.
template <int rows, int row_bytes>
__device__ inline void fetch_box(Swizzled<row_bytes> to, const Entries& matrix, Index first_row,
                                 Index first_byte, bool whole) {
  constexpr int across = row_bytes / 16;
  static_assert(rows * across % threads == 0);
  const int row = threadIdx.x / across, byte = threadIdx.x % across * 16;
  const int rows_left = min(matrix.rows - first_row, Index{rows}) - row;
  const int bytes_left = min(matrix.columns * matrix.bytes - first_byte - byte, Index{16});
  const std::byte* from = matrix.data + (first_row + row) * matrix.pitch + first_byte + byte;
#pragma unroll
  for (int i = 0; i < rows; i += threads / across) {
    const int inside = i < rows_left ? max(bytes_left, 0) : 0;
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(
                     to.from(i / 8 * 8, 0).address(row + i % 8, byte)),
                 "l"(from), "r"(whole ? 16 : inside)
                 : "memory");
    from += threads / across * matrix.pitch;
  }
}

template <Precision precision, bool widened, int tile_m, int tile_n>
__device__ inline void multiply_tile(const Entries& a, const Entries& b, View c,
                                     const Stint& work) {
  using Mma = mma::Instruction<precision, widened>;
  using Pair = std::conditional_t<precision == Precision::fp64, double2, float2>;
  using Sum = decltype(Pair::x);
  constexpr bool fp8 = precision == Precision::fp8;
  constexpr int bytes = operand_bytes(precision);
  constexpr int depth = stage_depth_bytes / bytes, buffers = buffer_count<tile_m, tile_n>;
  constexpr int down = tile_m / 2 / 16, across = tile_n / 4 / 8;  // products of a warp
  extern __shared__ __align__(128) char shared[];
  const unsigned warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  const int warp_row = warp / 4 * (tile_m / 2), warp_column = warp % 4 * 16;
  const Index first_row = Index{work.tile.y} * tile_m, first_column = Index{work.tile.x} * tile_n;

  const auto a_of = [&](unsigned stage) {
    return Swizzled<stage_depth_bytes>{shared + stage % buffers * stage_bytes<tile_m, tile_n>};
  };
  const auto b_of = [&](int stage) { return Swizzled<tile_n * bytes>{a_of(stage).at(tile_m, 0)}; };
  const auto fetch = [&](int stage, bool whole) {
    fetch_box<tile_m>(a_of(stage), a, first_row, Index{stage} * stage_depth_bytes, whole);
    fetch_box<depth>(b_of(stage), b, Index{stage} * depth, first_column * bytes, whole);
    asm volatile("cp.async.commit_group;" ::: "memory");
  };
  const auto await_next_stage = [] {
    asm volatile("cp.async.wait_group %0;" ::"n"(buffers - 2) : "memory");
    __syncthreads();
  };
  for (int ahead = 0; ahead < buffers - 1; ++ahead) fetch(work.first_stage + ahead, false);

  Sum sum[down][across][4];
  const auto for_each_pair = [&](auto visit) {
#pragma unroll
    for (int i = 0; i < 2 * down; ++i) {
#pragma unroll
      for (int j = 0; j < across; ++j) {
        const Index row = first_row + warp_row + 8 * i + lane / 4;
        const int among_16 = fp8 ? lane % 4 * 4 + j % 2 * 2 : j % 2 * 8 + lane % 4 * 2;
        const Index column = first_column + warp_column + j / 2 * 64 + among_16;
        visit(reinterpret_cast<Pair*>(c.data + (row * c.stride + column) * sizeof(Sum)),
              row < c.rows && column < c.columns, &sum[i / 2][j][i % 2 * 2]);
      }
    }
  };
  for_each_pair([&](const Pair* pair, bool inside, Sum* own) {
    const Pair start = work.from_c && inside ? *pair : Pair{};
    own[0] = start.x;
    own[1] = start.y;
  });

  // Steps take turns with two sets of registers. The first turn multiplies these zeros.
  typename Mma::A left[2][down]{};
  typename Mma::B right[2][across]{};
  Sum coarse[down][across][4]{};
  const auto multiply_set = [&](int set) {
#pragma unroll
    for (int product = 0; product < down * across; ++product) {
      // Odd rows run backwards, so that each product shares an operand with the one before it.
      const int i = product / across,
                j = i % 2 == 0 ? product % across : across - 1 - product % across;
      Mma::multiply((fp8 ? coarse : sum)[i][j], left[set][i], right[set][j]);
    }
  };
  // This also interleaves each product of even columns with that of the odd ones.
  const auto end_interval = [&] {
#pragma unroll
    for (int each = 0; fp8 && each < down * across * 4; ++each) {
      const int i = each / 4 / across, j = each / 4 % across, e = each % 4;
      sum[i][j / 2 * 2 + e % 2][e / 2 * 2 + j % 2] += coarse[i][j][e];
      coarse[i][j][e] = 0;
    }
  };
  // The barrier comes last, or the assembler moves products before it and they hide no loads.
  const auto multiply_stage = [&](int stage, bool fetch_is_whole) {
    fetch(stage + buffers - 1, fetch_is_whole);
#pragma unroll
    for (int step = 0; step < stage_depth_bytes / mma::step_bytes; ++step) {
#pragma unroll
      for (int j = 0; j < across; j += 2) {
        const int skipped = j / 2 * 64 * bytes;
        Mma::load_b(&right[step % 2][j], b_of(stage).from(0, skipped / 128 * 128), step,
                    warp_column + skipped % 128 / bytes, lane);
      }
#pragma unroll
      for (int i = 0; i < down; ++i) {
        Mma::load_a(left[step % 2][i], a_of(stage).from(warp_row + 16 * i, 0), step, lane);
      }
      multiply_set(1 - step % 2);
      if (step == 0) end_interval();
    }
    await_next_stage();
  };

  // The first loop takes the stages whose fetch cannot meet an edge, which is nearly all of them.
  const int end = work.first_stage + work.stages;
  const bool on_edge = first_row + tile_m > c.rows || first_column + tile_n > c.columns;
  int stage = work.first_stage;
  await_next_stage();
#pragma unroll 1
  for (; !on_edge && stage < end - buffers; ++stage) multiply_stage(stage, true);
#pragma unroll 1
  for (; stage < end; ++stage) multiply_stage(stage, false);
  multiply_set(1);
  end_interval();
  asm volatile("cp.async.wait_all;" ::: "memory");  // for what was fetched beyond the last stage
  __syncthreads();

  for_each_pair([&](Pair* pair, bool inside, const Sum* own) {
    if (inside) *pair = {own[0], own[1]};
  });
}

#endif

template <Precision precision, bool widened, int tile_m, int tile_n, int together>
__global__ void __launch_bounds__(threads, together)
    multiply_mma_sm80(Entries a, Entries b, View c, TileOrder order) {
#if __CUDA_ARCH__ >= 800
  if constexpr (__CUDA_ARCH__ / 10 >= least_target(precision)) {
    return order.work_through([&](const Stint& work) {
      if (threadIdx.x == 0) order.sign(work.tile);
      multiply_tile<precision, widened, tile_m, tile_n>(a, b, c, work);
    });
  }
#endif
  __trap();  // the build has no code for this GPU but an older one's
}

template <Precision precision, bool widened = false>
KernelGrid launch_as(const Launch& launch) {
  constexpr int depth = stage_depth_bytes / operand_bytes(precision);
  const Tuning tuning{.stage_depth = depth, .band_rows = 2048, .hand_over_depth = 6 * depth};
  return with_best_order(
      shapes<precision>, tuning, launch, [&](auto index, const TileOrder& order) {
        constexpr TileShape shape = shapes<precision>[decltype(index)::value];
        constexpr int shared_bytes = buffer_count<shape.m, shape.n> * stage_bytes<shape.m, shape.n>;
        const auto kernel = multiply_mma_sm80<precision, widened, shape.m, shape.n, shape.together>;
        if (cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                 shared_bytes) != cudaSuccess) {
          return KernelGrid{};
        }
        kernel<<<order.blocks(), threads, shared_bytes, launch.stream>>>(
            operand(launch.a), operand(launch.b), launch.c, order);
        return KernelGrid{order.blocks(), threads};
      });
}

}  // namespace

KernelGrid launch_mma_sm80(const Launch& launch) {
  switch (launch.c.precision) {
    case Precision::tf32:
      return launch_as<Precision::tf32>(launch);
    case Precision::bf16:
      return launch_as<Precision::bf16>(launch);
    case Precision::fp16:
      return launch_as<Precision::fp16>(launch);
    case Precision::fp8:
      return launch_as<Precision::fp8>(launch);
    default:
      return launch_as<Precision::fp64>(launch);
  }
}

KernelGrid launch_widened_fp8_sm80(const Launch& launch) {
  return launch_as<Precision::fp8, true>(launch);
}

bool mma_sm80_is_built(Precision precision) {
  cudaFuncAttributes attributes{};
  return cudaFuncGetAttributes(&attributes, multiply_mma_sm80<Precision::bf16, false, 64, 64, 2>) ==
             cudaSuccess &&
         attributes.ptxVersion >= least_target(precision);
}

}  // namespace rowgemm::cuda
