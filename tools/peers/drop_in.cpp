// peer_drop_in ROWS BLOCK [N...]: repeated calls of ScaLAPACK's pdgemm and of rowgemm's, in turns,
// on a grid of ROWS rows. For each N it times products without and with transposes, and an update
// of depth 64. Without N it times pdgesv at 4000, with each pdgemm under it. A line has the case,
// its size, and the shortest seconds of ScaLAPACK and of rowgemm.

#include <dlfcn.h>
#include <mpi.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <functional>
#include <random>
#include <string>
#include <vector>

// NOLINTBEGIN(readability-identifier-naming): the library's names
extern "C" {
void Cblacs_get(int context, int what, int* value);
void Cblacs_gridinit(int* context, const char* order, int rows, int columns);
void Cblacs_gridinfo(int context, int* rows, int* columns, int* row, int* column);
int numroc_(const int* size, const int* block, const int* process, const int* first,
            const int* processes);
void pdgesv_(const int* n, const int* solutions, double* a, const int*, const int*,
             const int* a_layout, int* pivots, double* b, const int*, const int*,
             const int* b_layout, int* info);
using In = const void*;
using Gemm = void(In, In, In, In, In, In, In, In, In, In, In, In, In, In, In, void*, In, In, In);
Gemm rowgemm_pdgemm;
}

namespace {

Gemm* chosen_gemm = nullptr;

}  // namespace

/// ScaLAPACK's own calls come here too.
extern "C" void pdgemm_(In op_a, In op_b, In m, In n, In k, In alpha, In a, In ia, In ja,
                        In a_layout, In b, In ib, In jb, In b_layout, In beta, void* c, In ic,
                        In jc, In c_layout) {
  chosen_gemm(op_a, op_b, m, n, k, alpha, a, ia, ja, a_layout, b, ib, jb, b_layout, beta, c, ic, jc,
              c_layout);
}
// NOLINTEND(readability-identifier-naming)

namespace {

constexpr int zero = 0;
constexpr int one = 1;

struct Local {
  Local(int context, int block, int all_rows, int all_columns) {
    std::array<int, 4> grid{};
    auto& [rows, columns, row, column] = grid;
    Cblacs_gridinfo(context, &rows, &columns, &row, &column);
    const int height = std::max(1, numroc_(&all_rows, &block, &row, &zero, &rows));
    layout = {1, context, all_rows, all_columns, block, block, 0, 0, height};
    entries.resize(std::size_t{1} * height *
                   numroc_(&all_columns, &block, &column, &zero, &columns));
    std::minstd_rand bits(1 + row * columns + column);
    for (double& entry : entries) entry = std::uniform_real_distribution(-1.0, 1.0)(bits);
  }

  std::array<int, 9> layout{};
  std::vector<double> entries;
};

void compare(const std::string& name, int n, int repeats, const std::function<void()>& prepare,
             const std::function<void()>& work) {
  const std::array gemms{reinterpret_cast<Gemm*>(dlsym(RTLD_NEXT, "pdgemm_")), &rowgemm_pdgemm};
  std::array best{1e9, 1e9};
  for (int turn = 0; turn < 2 * repeats; ++turn) {
    chosen_gemm = gemms[turn % 2];
    prepare();
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    work();
    MPI_Barrier(MPI_COMM_WORLD);
    best[turn % 2] = std::min(best[turn % 2], MPI_Wtime() - start);
  }
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank > 0) return;
  std::printf("%s %d %.7f %.7f\n", name.c_str(), n, best[0], best[1]);
  std::fflush(stdout);
}

void compare_products(int context, int block, int n) {
  const Local a(context, block, n, n);
  const Local b(context, block, n, n);
  Local c(context, block, n, n);
  const auto product = [&](const std::string& name, int k, double alpha, double beta) {
    const int repeats = static_cast<int>(std::clamp(2e10 / (2.0 * n * n * k), 3.0, 200.0));
    compare(
        name, n, repeats, [] {},
        [&] {
          pdgemm_(&name[0], &name[1], &n, &n, &k, &alpha, a.entries.data(), &one, &one,
                  a.layout.data(), b.entries.data(), &one, &one, b.layout.data(), &beta,
                  c.entries.data(), &one, &one, c.layout.data());
        });
  };
  product("NN,k=64", 64, -1, 1);
  for (const char* ops : {"NN", "TN", "NT", "TT"}) product(ops, n, 1, 0);
  product("NN,beta=1", n, 1, 1);
}

void compare_solves(int context, int block, int n) {
  const Local original(context, block, n, n);
  Local a = original;
  Local b(context, block, n, 1);
  std::vector<int> pivots(n + block);
  int info = 0;
  compare(
      "pdgesv", n, 5, [&] { a = original; },
      [&] {
        pdgesv_(&n, &one, a.entries.data(), &one, &one, a.layout.data(), pivots.data(),
                b.entries.data(), &one, &one, b.layout.data(), &info);
      });
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) {
    std::fprintf(stderr, "usage: peer_drop_in ROWS BLOCK [N...]\n");
    return 2;
  }
  MPI_Init(&argc, &argv);
  int ranks = 0;
  int context = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const int rows = std::atoi(argv[1]);
  const int block = std::atoi(argv[2]);
  Cblacs_get(-1, 0, &context);
  Cblacs_gridinit(&context, "Row", rows, ranks / rows);
  for (int i = 3; i < argc; ++i) compare_products(context, block, std::atoi(argv[i]));
  if (argc == 3) compare_solves(context, block, 4000);
  MPI_Finalize();
}
