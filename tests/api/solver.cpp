// A ScaLAPACK program that never calls p?gemm itself. On one grid after another, the last of them
// only a part of the job, it factorises the same matrix. Each rank prints how many threads it
// gained.

#include <mpi.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <vector>

// NOLINTBEGIN(readability-identifier-naming): the library's names
extern "C" {
void Cblacs_get(int context, int what, int* value);
void Cblacs_gridinit(int* context, const char* order, int rows, int columns);
void Cblacs_gridinfo(int context, int* rows, int* columns, int* row, int* column);
void Cblacs_gridexit(int context);
void pdelset_(double* a, const int* row, const int* column, const int* layout, const double* value);
void pdelget_(const char* scope, const char* topology, double* value, const double* a,
              const int* row, const int* column, const int* layout);
void pdgetrf_(const int* m, const int* n, double* a, const int* row, const int* column,
              const int* layout, int* pivots, int* info);
}
// NOLINTEND(readability-identifier-naming)

namespace {

/// The matrix with min(i, j) in row i and column j has factors that are full of ones.
double last_pivot(int context) {
  const int n = 400;
  const int one = 1;
  const std::array layout{1, context, n, n, 64, 64, 0, 0, n};
  std::vector<double> a(std::size_t{n} * n);
  for (int i = 1; i <= n; ++i) {
    for (int j = 1; j <= n; ++j) {
      const double entry = std::min(i, j);
      pdelset_(a.data(), &i, &j, layout.data(), &entry);
    }
  }
  std::vector<int> pivots(std::size_t{2} * n);
  int info = 0;
  pdgetrf_(&n, &n, a.data(), &one, &one, layout.data(), pivots.data(), &info);
  double pivot = NAN;
  pdelget_("All", " ", &pivot, a.data(), &n, &n, layout.data());
  return pivot;
}

std::ptrdiff_t thread_count() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const std::ptrdiff_t before = thread_count();
  for (auto [rows, columns] : {std::pair(2, 1), std::pair(1, 2), std::pair(1, 1)}) {
    int context = 0;
    int row = -1;
    int column = -1;
    Cblacs_get(-1, 0, &context);
    Cblacs_gridinit(&context, "Column", rows, columns);
    if (context < 0) continue;
    Cblacs_gridinfo(context, &rows, &columns, &row, &column);
    const double pivot = last_pivot(context);
    if (row + column == 0) std::printf("%dx%d: %g\n", rows, columns, pivot);
    Cblacs_gridexit(context);
  }
  std::printf("new threads: %td\n", thread_count() - before);
  MPI_Finalize();
}
