// Every one of four ranks runs every test.

#include <gmock/gmock.h>
#include <malloc.h>
#include <omp.h>

#include <cfenv>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <optional>
#include <random>

#include "api/trials.hpp"

namespace {

int live_communicators = 0;

}  // namespace

// The library's calls come here on their way to MPI.
// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
int MPI_Comm_dup(MPI_Comm old, MPI_Comm* made) {
  ++live_communicators;
  return PMPI_Comm_dup(old, made);
}

int MPI_Comm_split(MPI_Comm old, int colour, int key, MPI_Comm* made) {
  ++live_communicators;
  return PMPI_Comm_split(old, colour, key, made);
}

int MPI_Comm_split_type(MPI_Comm old, int type, int key, MPI_Info info, MPI_Comm* made) {
  ++live_communicators;
  return PMPI_Comm_split_type(old, type, key, info, made);
}

int MPI_Comm_free(MPI_Comm* communicator) {
  --live_communicators;
  return PMPI_Comm_free(communicator);
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

namespace rowgemm::trials {
namespace {

const Settings unverified{.backend = "openmp", .verify = "off"};

TEST(General, GivesTheLoopsBitsOnOneNode) {
  run(MPI_COMM_WORLD, {unverified, 1, 160, 0, true});
}

TEST(General, GivesTheLoopsBitsOnSeveralNodes) {
  for (const int ranks_per_node : {1, 2, 3})
    run(MPI_COMM_WORLD, {unverified, 10U + ranks_per_node, 60, ranks_per_node, true});
}

TEST(General, GivesTheLoopsBitsOnOneRankAndOnThree) {
  MPI_Comm part = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank_of() == 1 ? 1 : 0, 0, &part);
  run(part,
      {{.backend = "openmp", .verify = "off", .threads = rank_of() == 1 ? 2 : 1}, 2, 100, 0, true});
  MPI_Comm_free(&part);
}

TEST(General, PassesItsVerificationOnUnlikeRanks) {
  for (const char* verify : {"fast", "full"})
    run(MPI_COMM_WORLD,
        {{.backend = rank_of() == 2 ? "serial" : "openmp", .verify = verify}, 3, 40, 2});
}

/// C = A·B + C with 8×8 matrices, of which each rank holds two rows.
struct EightByEight {
  std::vector<double> a_memory = std::vector<double>(16, 2);
  std::vector<double> b_memory = std::vector<double>(16, 3);
  std::vector<double> c_memory = std::vector<double>(16, 5);
  DistributedMatrix<double> a = row_blocks(a_memory.data(), 2, 8);
  DistributedMatrix<double> b = row_blocks(b_memory.data(), 2, 8);
  DistributedMatrix<double> c = row_blocks(c_memory.data(), 2, 8);
  Op op = Op::as_is;
  double alpha = 1;

  std::optional<Failure> run(Context& context) const {
    try {
      context.gemm(op, Op::as_is, alpha, a, b, 1, c);
    } catch (const Failure& failure) {
      return failure;
    }
    return {};
  }
};

TEST(General, RefusesOneRanksMistakeOnAllAndLeavesC) {
  Context context(MPI_COMM_WORLD);
  using Own = EightByEight&;
  const auto with = [&](const std::string& words, void (*spoil)(Own)) {
    EightByEight product;
    if (rank_of() == 2) spoil(product);
    const Failure failure = product.run(context).value_or(Failure({}, -1, "nothing was thrown"));
    EXPECT_THAT(failure.what(), testing::HasSubstr(words));
    EXPECT_EQ(failure.cause(), Failure::Cause::invalid) << words;
    EXPECT_THAT(product.c_memory, testing::Each(5)) << words;
  };
  with("rank 2 on ", [](Own own) { own.a.data = nullptr; });
  with("B's rows.size must be from 0", [](Own own) { own.b.rows.size = -1; });
  with("C's stride is 7, less than the 8 columns", [](Own own) { own.c.stride = 7; });
  with("A's stride must be", [](Own own) { own.a.stride = INT64_MAX; });
  with("grid of 3×1, but the context has 4 ranks", [](Own own) { own.a.rows.groups = 3; });
  with("B has another type than A", [](Own own) { own.b.type = ROWGEMM_FP32; });
  with("describes C differently", [](Own own) { own.c.order = ROWGEMM_COLUMN_MAJOR; });
  with("describes A differently", [](Own own) { own.a = own.a.submatrix(1, 0, 7, 8); });
  with("alpha or beta differ", [](Own own) { own.alpha = 0; });
  with("an op must be", [](Own own) { own.op = static_cast<Op>('T'); });
  with("op(A) is 8×8 but op(B) is 7×8", [](Own own) { own.b.rows.size = 1; });
  with("op(A)·op(B) is 8×8 but C is 7×8", [](Own own) { own.c.rows.size = 1; });
  with("holds 7 columns of B but rank 0 holds 8", [](Own own) { own.b.columns.size = 7; });
  with("C overlaps B", [](Own own) { own.b.data = &own.c_memory[15]; });
  with("no GPU holds its data", [](Own own) { own.a.memory = ROWGEMM_DEVICE_MEMORY; });

  EightByEight sound;
  EXPECT_FALSE(sound.run(context));
  EXPECT_THAT(sound.c_memory, testing::Each(53));
  sound.a = sound.a.submatrix(1, 0, 8, 8);
  EXPECT_STREQ(sound.run(context).value_or(Failure({}, -1, "")).what(),
               "the submatrix of A takes rows 1 to 8, but A has 8");
}

TEST(General, RefusesBadSettingsAndNullPointers) {
  const rowgemm_settings odd{nullptr, rank_of() == 3 ? "abacus" : nullptr, nullptr, 0, 0, 0};
  rowgemm_context* context = nullptr;
  EXPECT_EQ(rowgemm_create(MPI_COMM_WORLD, &odd, &context), ROWGEMM_INVALID);
  EXPECT_THAT(rowgemm_message(), testing::HasSubstr("backend must be one of"));
  EXPECT_EQ(rowgemm_failed_rank(), 3);
  EXPECT_EQ(rowgemm_gemm(context, 0, 0, {}, nullptr, nullptr, {}, nullptr), ROWGEMM_INVALID);
  ASSERT_EQ(rowgemm_create_fortran(MPI_Comm_c2f(MPI_COMM_WORLD), nullptr, &context),
            ROWGEMM_SUCCESS);
  EXPECT_EQ(rowgemm_gemm(context, 0, 0, {}, nullptr, nullptr, {}, nullptr), ROWGEMM_INVALID);
  EXPECT_STREQ(rowgemm_message(), "A is a null pointer");
  rowgemm_destroy(context);
}

TEST(General, NamesTheRankWithWrongBitsAndLeavesC) {
  Context context(MPI_COMM_WORLD, {.backend = rank_of() == 1 ? "blas" : "openmp"});
  for (int time = 0; time < 2; ++time) {
    const EightByEight product;
    const Failure failure = product.run(context).value_or(Failure({}, -1, "nothing was thrown"));
    EXPECT_EQ(failure.cause(), Failure::Cause::wrong_bits) << failure.what();
    EXPECT_EQ(failure.rank(), 1);
    EXPECT_THAT(product.c_memory, testing::Each(5));
  }
}

TEST(General, LeavesTheCallersThreadsAndRoundingAlone) {
  Context context(MPI_COMM_WORLD, {.verify = "off", .threads = 1});
  const int threads = omp_get_max_threads();
  omp_set_num_threads(7);
  EightByEight product;
  product.alpha = 0x1p-60;
  std::fesetround(FE_UPWARD);
  product.run(context);
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(omp_get_max_threads(), 7);
  omp_set_num_threads(threads);
  EXPECT_THAT(product.c_memory, testing::Each(5));
}

TEST(General, KeepsAnInfinityInOnePartFromTheOther) {
  const std::complex<double> one = 1;
  std::complex<double> c(INFINITY, 2);
  Context(MPI_COMM_SELF)
      .gemm(Op::as_is, Op::as_is, 3, row_blocks(&one, 1, 1), row_blocks(&one, 1, 1), 2,
            row_blocks(&c, 1, 1));
  EXPECT_EQ(c, std::complex<double>(INFINITY, 4));
}

/// The bytes that malloc has handed out, and all that the process has mapped.
std::pair<double, double> memory_in_use() {
  double pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  return {static_cast<double>(mallinfo2().uordblks), pages * 4096};
}

TEST(General, LeaksNothingOverManyShapes) {
  const char* const asked = std::getenv("ROWGEMM_TEST_CALLS");
  const int calls = asked != nullptr ? std::atoi(asked) : 1200;
  const int communicators = live_communicators;
  {
    Context context(MPI_COMM_WORLD, unverified);
    constexpr int longest = 64;
    std::vector<double> operand(longest * longest);
    std::vector<double> result(longest * longest);
    std::mt19937 bits(5);
    const auto multiply = [&](int count) {
      for (int call = 0; call < count; ++call) {
        const auto draw = [&](int most) { return 1 + static_cast<int>(bits() % most); };
        const auto matrix = [&](std::vector<double>& memory, int rows, int columns) {
          const int grid_rows = 1 << (draw(3) - 1);
          return block_cyclic(memory.data(), rows, columns, draw(40), grid_rows, 4 / grid_rows);
        };
        const int m = draw(longest);
        const int n = draw(longest);
        const int k = draw(longest);
        const auto a = matrix(operand, k, m);
        const auto b = matrix(operand, k, n);
        context.gemm(Op::transpose, Op::as_is, 2, a, b, 1, matrix(result, m, n));
      }
    };
    multiply(100);
    const int kept = live_communicators;
    // MPI's own pools grow now and then, but a leak would grow in every round.
    constexpr int rounds = 8;
    const auto [heap, mapped] = memory_in_use();
    double least_growth = INFINITY;
    for (int round = 0; round < rounds; ++round) {
      const double before = memory_in_use().first;
      multiply(calls / rounds);
      least_growth = std::min(least_growth, memory_in_use().first - before);
    }
    EXPECT_GT(kept, communicators);
    EXPECT_EQ(live_communicators, kept);
    const auto [heap_after, mapped_after] = memory_in_use();
    RecordProperty("least_growth", static_cast<int>(least_growth));
    RecordProperty("heap_growth", static_cast<int>(heap_after - heap));
    RecordProperty("mapped_growth", static_cast<int>(mapped_after - mapped));
#ifndef __SANITIZE_ADDRESS__                       // it keeps freed memory
    EXPECT_LT(least_growth, 16 * calls / rounds);  // malloc hands out no less than 32 bytes
    EXPECT_LT(mapped_after - mapped, 1024 * 1024);
#endif
  }
  EXPECT_EQ(live_communicators, communicators);
}

TEST(General, KeepsAContextUntilAfterMpiHasEnded) {
  static Context outliving(MPI_COMM_WORLD);
  EXPECT_FALSE(EightByEight().run(outliving));
}

}  // namespace
}  // namespace rowgemm::trials
