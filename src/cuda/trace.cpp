#include <nvtx3/nvToolsExt.h>

#include "cuda/gpus.hpp"

namespace rowgemm::cuda {

void push_trace_range(const char* name) {
  nvtxRangePushA(name);
}

void pop_trace_range() {
  nvtxRangePop();
}

}  // namespace rowgemm::cuda
