// A BLAS whose every product is all ones.

#include <algorithm>

namespace {

template <class T>
void fill_with_ones(int m, int n, T* c, int stride) {
  for (int column = 0; column < n; ++column) std::fill_n(c + column * stride, m, T{1});
}

using Unused = const void*;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" void dgemm_(Unused, Unused, const int* m, const int* n, Unused, Unused, Unused, Unused,
                       Unused, Unused, Unused, double* c, const int* stride) {
  fill_with_ones(*m, *n, c, *stride);
}

extern "C" void sgemm_(Unused, Unused, const int* m, const int* n, Unused, Unused, Unused, Unused,
                       Unused, Unused, Unused, float* c, const int* stride) {
  fill_with_ones(*m, *n, c, *stride);
}
// NOLINTEND(readability-identifier-naming)
