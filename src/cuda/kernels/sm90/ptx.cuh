#pragma once

// Hopper's barriers, copies and register trading. Shared memory is addressed in 32 bits.

#include <cuda.h>

#include <cstdint>

namespace rowgemm::cuda::ptx {

__device__ inline void barrier_init(std::uint32_t barrier, int arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals));
}

__device__ inline void barrier_arrive(std::uint32_t barrier) {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

/// At the barrier that has this address in the given block of the cluster.
__device__ inline void barrier_arrive(std::uint32_t barrier, int block) {
  asm volatile(
      "{ .reg .b32 remote;\n"
      "mapa.shared::cluster.u32 remote, %0, %1;\n"
      "mbarrier.arrive.shared::cluster.b64 _, [remote]; }" ::"r"(barrier),
      "r"(block)
      : "memory");
}

__device__ inline void barrier_expect(std::uint32_t barrier, int bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
               : "memory");
}

__device__ inline void barrier_wait(std::uint32_t barrier, int parity) {
  asm volatile(
      "{ .reg .pred done;\n"
      "again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n"
      "@!done bra again; }" ::"r"(barrier),
      "r"(parity)
      : "memory");
}

/// True in one lane of the warp. Knowing that, the assembler starts each copy with one instruction.
__device__ inline bool elect_one() {
  int elected;
  asm volatile("{ .reg .pred one; elect.sync _|one, 0xffffffff; selp.b32 %0, 1, 0, one; }"
               : "=r"(elected));
  return elected != 0;
}

__device__ inline void sync_cluster() {
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

/// Orders this thread's accesses to shared memory before TMA's later ones.
__device__ inline void fence_async_proxy() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

/// Waits for the kernel before this one in the stream, and lets the next one be set up.
__device__ inline void follow_previous_kernel() {
  asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory");
}

/// Into each of the cluster's `blocks`, at the same address and signalling the same barrier.
template <int blocks = 1>
__device__ inline void load_box(std::uint32_t to, const CUtensorMap& map, int row, int column,
                                std::uint32_t barrier) {
  if constexpr (blocks == 1) {
    asm volatile(
        "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
        " [%0], [%1, {%2, %3}], [%4];" ::"r"(to),
        "l"(&map), "r"(column), "r"(row), "r"(barrier)
        : "memory");
  } else {
    asm volatile(
        "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
        ".multicast::cluster [%0], [%1, {%2, %3}], [%4], %5;" ::"r"(to),
        "l"(&map), "r"(column), "r"(row), "r"(barrier), "h"(std::uint16_t{(1 << blocks) - 1})
        : "memory");
  }
}

/// Marked to leave L2 first, so that C does not push the operands out.
__device__ inline void store_box(const CUtensorMap& map, int row, int column, std::uint32_t from) {
  asm volatile(
      "{ .reg .b64 policy; createpolicy.fractional.L2::evict_first.b64 policy, 1.0;\n"
      "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group.L2::cache_hint"
      " [%0, {%1, %2}], [%3], policy;\n"
      "cp.async.bulk.commit_group; }" ::"l"(&map),
      "r"(column), "r"(row), "r"(from)
      : "memory");
}

/// Until the boxes that this thread stored have left shared memory.
__device__ inline void await_stored_boxes() {
  asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
}

/// Until they have reached memory.
__device__ inline void complete_stored_boxes() {
  asm volatile("cp.async.bulk.wait_group 0; fence.proxy.async.global;" ::: "memory");
}

/// Does nothing, but the assembler moves no instruction across it.
__device__ inline void keep_order() {
  asm volatile("pmevent 0;");
}

// A block starts with 168 registers a thread. The producer's warpgroup hands its share over.
__device__ inline void give_up_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 24;");
}

__device__ inline void take_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 240;");
}

}  // namespace rowgemm::cuda::ptx
