#pragma once

// The consumer's loop in the wgmma kernels. A tile's sums are stored in parts of 32 registers.
// The last few parts wait in spare registers, and go out while the tensor cores work on the next
// tile, which gains 4% in bf16 at a depth of 1024.

#include "cuda/kernels/sm90/pipeline.cuh"
#include "cuda/kernels/sm90/wgmma.cuh"

namespace rowgemm::cuda {

constexpr int part_sums = 32;
/// Of sums and held parts together. More would spill.
constexpr int most_parts = 6;

/// `Consumer` has
///   Sum, sums                       the type and number of a thread's sums
///   has_work(tile)                  false if this warpgroup's part of the tile lies outside C
///   load(tile, sum)                 loads the sums from C
///   multiply(stage, sum, keep, f)   starts a stage, and calls f once the one before it is done
///   store(tile, part, values)
template <class Ring, class Consumer>
__device__ inline void multiply_tiles(Ring& ring, const TileOrder& order,
                                      const Consumer& consumer) {
  using Sum = typename Consumer::Sum;
  constexpr int parts = Consumer::sums / part_sums;
  constexpr int held_parts = std::min(parts, most_parts - parts);
  constexpr int first_held = parts - held_parts;
  Sum sum[Consumer::sums];
  Sum held[std::max(1, held_parts) * part_sums];
  int2 held_tile{};
  int stored = held_parts;
  const auto store_next = [&] {
    // The rest move up, since an index that varies would put them all in local memory.
    consumer.store(held_tile, first_held + stored++, held);
#pragma unroll
    for (int i = part_sums; i < held_parts * part_sums; ++i) held[i - part_sums] = held[i];
  };

  order.work_through([&](const Stint& work) {
    // The power that zeros would take goes to the other multiprocessors' clocks.
    if (!consumer.has_work(work.tile)) return ring.skip(work.stages);
    if (work.from_c) consumer.load(work.tile, sum);
    // Were the loop allowed no trips, the assembler would wait after every instruction.
    int stage = 0;
#pragma unroll 1
    do {
      ring.await();
      consumer.multiply(ring.stage(), sum, work.from_c || stage > 0, [&] {
        if (stage > 0) ring.release_previous();
      });
      ring.advance();
      if (stored < held_parts && stage % 2 == 1) store_next();
    } while (++stage < work.stages);
    wgmma::finish(sum);
    ring.release_previous();
#pragma unroll 1
    while (stored < held_parts) store_next();
#pragma unroll
    for (int part = 0; part < first_held; ++part) {
      consumer.store(work.tile, part, sum + part * part_sums);
    }
#pragma unroll
    for (int i = 0; i < held_parts * part_sums; ++i) held[i] = sum[first_held * part_sums + i];
    held_tile = work.tile;
    stored = 0;
    if (!work.hands_on) return;
#pragma unroll 1
    while (stored < held_parts) store_next();
    ptx::complete_stored_boxes();
  });
#pragma unroll 1
  while (stored < held_parts) store_next();
}

}  // namespace rowgemm::cuda
