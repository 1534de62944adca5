#include "core/view.hpp"

#include <algorithm>
#include <cstring>

namespace rowgemm {

void copy(ConstView from, View to) {
  if (from.empty()) return;
#pragma omp parallel for if (from.rows * from.columns > parallel_entries)
  for (Index i = 0; i < from.rows; ++i) {
    std::memcpy(to.data + i * to.stride_bytes(), from.data + i * from.stride_bytes(),
                from.row_bytes());
  }
}

void fill(View view, double value) {
  with_element(view.precision, [&]<class T>(T) {
#pragma omp parallel for if (view.rows * view.columns > parallel_entries)
    for (Index i = 0; i < view.rows; ++i) {
      std::fill_n(view.row<T>(i), view.columns, static_cast<T>(value));
    }
  });
}

}  // namespace rowgemm
