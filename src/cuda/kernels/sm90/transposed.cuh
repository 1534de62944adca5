#pragma once

#include "cuda/kernels/sm90/pipeline.cuh"

namespace rowgemm::cuda {

/// Where a thread's sums lie in C, when the warpgroup instruction computes Bᵀ·Aᵀ and the thread has
/// fetched two adjacent columns of B.
struct TransposedSums {
  View c;
  int first_row;  ///< of the warpgroup's sums
  int column;     ///< the left one

  template <int count>
  __device__ void load(float* sum) const {
    for_each_pair<count>([&](const float2* pair, bool inside, int i) {
      const float2 found = inside ? __ldcs(pair) : float2{};
      sum[i] = detached(found.x);
      sum[i + 2] = detached(found.y);
    });
  }

  template <int count>
  __device__ void store(const float* sum) const {
    for_each_pair<count>([&](float2* pair, bool inside, int i) {
      if (inside) __stcs(pair, float2{detached(sum[i]), detached(sum[i + 2])});
    });
  }

 private:
  template <int count, class Visit>
  __device__ void for_each_pair(Visit visit) const {
    const int row = first_row + threadIdx.x % 4 * 2;
    float* corner = reinterpret_cast<float*>(c.data) + row * c.stride + column;
    const int rows_left = column < c.columns ? c.rows - row : 0;
#pragma unroll
    for (int pair = 0; pair < count / 2; ++pair) {
      const int down = pair / 2 * 8 + pair % 2;
      visit(reinterpret_cast<float2*>(corner + down * c.stride), down < rows_left,
            pair / 2 * 4 + pair % 2);
    }
  }
};

}  // namespace rowgemm::cuda
