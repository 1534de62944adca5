#pragma once

// Marks a function that the GPU's kernels and the host's tests both call. Files that use one are
// compiled without contraction, since several depend on which products are rounded.
#ifdef __CUDACC__
#define ROWGEMM_EVERYWHERE __host__ __device__ inline
#else
#define ROWGEMM_EVERYWHERE inline
#endif

#ifdef __CUDA_ARCH__
#define ROWGEMM_UNROLLED _Pragma("unroll")
#else
#define ROWGEMM_UNROLLED
#endif
