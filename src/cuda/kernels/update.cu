// Ends the general product in a C that is in the GPU's memory. A thread takes one entry at a time.

#include "cuda/kernels/launch.hpp"

namespace rowgemm::cuda {
namespace {

constexpr int threads = 256;

template <class T>
__global__ void update_entries(Update update, ConstView chains) {
  const Complex<T> alpha{static_cast<T>(update.alpha.real), static_cast<T>(update.alpha.imaginary)};
  const Complex<T> beta{static_cast<T>(update.beta.real), static_cast<T>(update.beta.imaginary)};
  const Index entries = update.pairs == Pairs::none ? update.c.columns : update.c.columns / 2;
  for (Index i = blockIdx.x; i < update.c.rows; i += gridDim.x) {
    T* const c = reinterpret_cast<T*>(update.c.data) + i * update.c.stride;
    const T* const t = reinterpret_cast<const T*>(chains.data) +
                       (update.pairs == Pairs::stacked ? 2 * i : i) * chains.stride;
    for (Index j = threadIdx.x; j < entries; j += threads) {
      if (update.pairs == Pairs::none) {
        c[j] = updated(alpha.real, t[j], beta.real, c + j);
        continue;
      }
      const Complex<T> chain = update.pairs == Pairs::stacked
                                   ? Complex<T>{t[j], t[chains.stride + j]}
                                   : Complex<T>{t[2 * j], t[2 * j + 1]};
      const Complex<T> entry = updated(alpha, chain, beta, c + 2 * j);
      c[2 * j] = entry.real;
      c[2 * j + 1] = entry.imaginary;
    }
  }
}

}  // namespace

void launch_update(const Update& update, ConstView chains, cudaStream_t stream) {
  const auto kernel = stored_as(chains.precision) == Precision::fp64 ? update_entries<double>
                                                                     : update_entries<float>;
  kernel<<<std::min<Index>(update.c.rows, 1 << 16), threads, 0, stream>>>(update, chains);
}

}  // namespace rowgemm::cuda
