#pragma once

#include "cpu/kernels/micro_kernel.hpp"
#include "model/work.hpp"
#include "platform/host_memory.hpp"

namespace rowgemm::cpu {

/// How much of each operand is packed at once.
struct CacheBudget {
  Index a_bytes;     ///< shared by all threads, and read from L3 or memory
  Index b_bytes;     ///< each thread's own, which must stay in its L2
  Index cell_bytes;  ///< up to this much of C, a lone thread packs A a strip at a time
};

CacheBudget host_cache_budget(bool one_thread = false);

template <class T>
class PackedProduct;

/// The packed, blocked multiply on OpenMP threads. Threads split m and n, never k.
class BlockedMultiply {
 public:
  BlockedMultiply(const InstructionSet& kernels, int threads, CacheBudget budget);

  /// C = A·B, or with `accumulate` the FMA chains continued from C. With an `update` they end
  /// there, and what `c` holds afterwards is unspecified.
  void operator()(ConstView a, ConstView b, View c, bool accumulate, const Poll& poll,
                  const Update* update = nullptr);

  Index workspace_bytes() const { return workspace_.size(); }

 private:
  template <class T>
  void run(PackedProduct<T>& product);

  const InstructionSet& kernels_;
  int threads_;
  CacheBudget budget_;
  HostBuffer workspace_;
};

}  // namespace rowgemm::cpu
