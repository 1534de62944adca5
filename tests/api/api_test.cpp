// Every one of three ranks runs every test.

#include <gmock/gmock.h>
#include <omp.h>
#include <sched.h>

#include <array>
#include <cfenv>
#include <cmath>
#include <numeric>
#include <optional>
#include <rowgemm/rowgemm.hpp>

namespace {

using rowgemm::Failure;
using rowgemm::Settings;
using testing::HasSubstr;
using Split = std::vector<int>;  ///< rows by rank

int rank_in(MPI_Comm communicator = MPI_COMM_WORLD) {
  int rank = 0;
  MPI_Comm_rank(communicator, &rank);
  return rank;
}

template <class T>
T entry(int salt, int i, int j) {
  return static_cast<T>(std::sin(salt + 0.37 * i + 1.91 * j));
}

/// One rank's blocks. Each row is followed by `padding` elements that must stay as they are.
template <class T>
struct Product {
  static constexpr T untouched = 77;

  Product(const Split& a_split, const Split& b_split, int columns, int padding = 0,
          MPI_Comm ranks = MPI_COMM_WORLD)
      : communicator(ranks), k(std::reduce(b_split.begin(), b_split.end())) {
    const int rank = rank_in(communicator);
    first_row = std::reduce(a_split.begin(), a_split.begin() + rank);
    const int first_b_row = std::reduce(b_split.begin(), b_split.begin() + rank);
    a = filled(a_memory, a_split[rank], k, padding, 1, first_row);
    b = filled(b_memory, b_split[rank], columns, padding, 2, first_b_row);
    c_memory.assign(a_split[rank] * (columns + padding), untouched);
    if (a.rows > 0) c = {c_memory.data(), a.rows, columns, columns + padding};
  }

  static rowgemm::RowBlock<const T> filled(std::vector<T>& memory, int rows, int columns,
                                           int padding, int salt, int first) {
    if (rows == 0) return {};
    for (int i = 0; i < rows; ++i) {
      for (int j = 0; j < columns; ++j) memory.push_back(entry<T>(salt, first + i, j));
      memory.insert(memory.end(), padding, NAN);
    }
    return {memory.data(), rows, columns, padding == 0 ? 0 : columns + padding};
  }

  rowgemm::Summary run(const Settings& settings = {}) const {
    return rowgemm::multiply(communicator, a, b, c, settings);
  }

  /// The largest distance of an entry from the FMA chain, or of the padding from what it was.
  double distance() const {
    double largest = 0;
    for (int j = 0; j < c.stride; ++j) {
      std::vector<T> column(k);
      for (int p = 0; p < k; ++p) column[p] = entry<T>(2, p, j);
      for (int i = 0; i < c.rows; ++i) {
        const T* row = a.data + i * std::max(a.stride, a.columns);
        T sum = 0;
        for (int p = 0; p < k; ++p) sum = std::fma(row[p], column[p], sum);
        const double off = std::abs(c.data[i * c.stride + j] - (j < c.columns ? sum : untouched));
        largest = std::isnan(off) ? INFINITY : std::max(largest, off);
      }
    }
    return largest;
  }

  MPI_Comm communicator;
  int k;
  int first_row = 0;
  std::vector<T> a_memory, b_memory, c_memory;
  rowgemm::RowBlock<const T> a, b;
  rowgemm::RowBlock<T> c;
};

Product<double> small() {
  return {{4, 4, 4}, {2, 2, 2}, 5};
}

template <class T>
Failure failure_of(const Product<T>& product, const Settings& settings = {}) {
  try {
    product.run(settings);
  } catch (const Failure& failure) {
    return failure;
  }
  return {Failure::Cause::internal, -1, "nothing was thrown"};
}

template <class T>
void expect_refusal(const Product<T>& product, const std::string& words,
                    const Settings& settings = {}) {
  const std::vector<T> before = product.c_memory;
  const Failure failure = failure_of(product, settings);
  EXPECT_THAT(failure.what(), HasSubstr(words));
  EXPECT_EQ(failure.cause(), Failure::Cause::invalid) << words;
  EXPECT_EQ(product.c_memory, before) << words;
}

template <class T>
void expect_the_chain_for_any_split(const Settings& settings) {
  const std::vector<std::pair<Split, Split>> splits{
      {{30, 30, 30}, {300, 300, 301}}, {{90, 0, 0}, {901, 0, 0}}, {{90, 0, 0}, {0, 0, 901}},
      {{0, 1, 89}, {1, 899, 1}},       {{0, 0, 90}, {7, 894, 0}}, {{45, 0, 45}, {0, 901, 0}}};
  std::optional<std::string> checksum;
  for (const auto& [a_split, b_split] : splits) {
    for (const int padding : {0, 3}) {
      const Product<T> product(a_split, b_split, 67, padding);
      const rowgemm::Summary summary = product.run(settings);
      EXPECT_EQ(product.distance(), 0) << testing::PrintToString(std::pair(a_split, b_split));
      EXPECT_EQ(summary.checksum, checksum.value_or(summary.checksum));
      EXPECT_EQ(summary.backend, settings.backend);
      EXPECT_DOUBLE_EQ(summary.gflops, 2.0 * 90 * 67 * 901 / summary.seconds / 1e9);
      checksum = summary.checksum;
    }
  }
}

TEST(Library, GivesTheChainForAnySplitAndStride) {
  expect_the_chain_for_any_split<double>({.backend = "openmp"});
  expect_the_chain_for_any_split<float>({.backend = "openmp", .verify = "full", .threads = 2});
}

TEST(Gpu, GivesTheChainForAnySplitAndStride) {
  const Settings on_gpu{.backend = "cuda", .share_gpus = true};
  expect_the_chain_for_any_split<double>(on_gpu);
  expect_the_chain_for_any_split<float>(on_gpu);
}

TEST(Library, TakesAProductAsTheNextOperand) {
  std::array<double, 4> step{1, 1, 0, 1};
  std::array<double, 6> square{};
  std::array<double, 4> cube{};
  const rowgemm::RowBlock<double> once{step.data(), 2, 2};
  const rowgemm::RowBlock<double> twice{square.data(), 2, 2, 3};
  rowgemm::multiply(MPI_COMM_SELF, once, once, twice);
  rowgemm::multiply(MPI_COMM_SELF, twice, once, {cube.data(), 2, 2});
  EXPECT_THAT(cube, testing::ElementsAre(1, 3, 0, 1));
}

TEST(Library, OffersEveryPrecision) {
  // 1 + 2^-9 + 2^-12 keeps all of its bits in fp32, two in tf32 and fp16, and one in bf16.
  const float a = 1 + 0x1p-9F + 0x1p-12F;
  const float b = 1;
  for (const auto& [precision, expected] : std::vector<std::pair<std::string, float>>{
           {"fp32", a}, {"tf32", 1 + 0x1p-9F}, {"fp16", 1 + 0x1p-9F}, {"bf16", 1}, {"fp8", 1}}) {
    float c = 0;
    rowgemm::multiply(MPI_COMM_SELF, {&a, 1, 1}, {&b, 1, 1}, {&c, 1, 1}, {.precision = precision});
    EXPECT_EQ(c, expected) << precision;
  }
  const Product<float> narrow({20, 0, 9}, {0, 64, 3}, 33, 1);
  const std::vector<float> first_row(narrow.a.data, narrow.a.data + narrow.a.columns);
  narrow.run({.precision = "bf16"});
  EXPECT_LT(narrow.distance(), 67 * 0x1p-7);
  EXPECT_TRUE(std::equal(first_row.begin(), first_row.end(), narrow.a.data));

  const Product<double> emulated = small();
  emulated.run({.precision = "fp64-emulated"});
  EXPECT_LT(emulated.distance(), 1e-14);
  expect_refusal(small(), "bf16 needs blocks of float", {.precision = "bf16"});
  expect_refusal(narrow, "needs blocks of double", {.precision = "fp64-emulated"});
}

TEST(Library, SendsPanelsBetweenNodes) {
  setenv("SLURMD_NODENAME", rank_in() == 1 ? "one" : "other", 1);
  expect_the_chain_for_any_split<double>({.backend = "serial"});
  unsetenv("SLURMD_NODENAME");
}

TEST(Library, KeepsToTheCallersCommunicator) {
  MPI_Comm part = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank_in() == 1, -rank_in(), &part);
  const auto product = rank_in() == 1 ? Product<double>({9}, {8}, 7, 0, part)
                                      : Product<double>({3, 20}, {30, 1}, 11, 0, part);
  int message = 0;
  MPI_Request pending = MPI_REQUEST_NULL;
  MPI_Irecv(&message, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, part, &pending);
  product.run();
  EXPECT_EQ(product.distance(), 0);
  const int own = 42;
  MPI_Send(&own, 1, MPI_INT, rank_in(part), 0, part);
  MPI_Wait(&pending, MPI_STATUS_IGNORE);
  EXPECT_EQ(message, own);
  MPI_Comm_free(&part);
}

TEST(Library, LeavesTheCallersThreadsAndRoundingAsTheyWere) {
  small().run();  // the mask is changed after a first call, which may have noted it
  cpu_set_t before;
  cpu_set_t narrow;
  cpu_set_t after;
  sched_getaffinity(0, sizeof(before), &before);
  CPU_ZERO(&narrow);
  CPU_SET(sched_getcpu(), &narrow);
  sched_setaffinity(0, sizeof(narrow), &narrow);
  omp_set_num_threads(5);
  const Product<double> product({9, 9, 9}, {40, 40, 40}, 33);
  std::fesetround(FE_UPWARD);
  product.run({.threads = 1});
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(product.distance(), 0);
  EXPECT_EQ(omp_get_max_threads(), 5);
  sched_getaffinity(0, sizeof(after), &after);
  EXPECT_TRUE(CPU_EQUAL(&after, &narrow));
  sched_setaffinity(0, sizeof(before), &before);
}

TEST(Library, PrintsNothingAndReturnsItsAdvice) {
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  const rowgemm::Summary summary = small().run({.threads = omp_get_num_procs() + 1});
  const Failure failure = failure_of(small(), {.verify = "maybe"});
  EXPECT_EQ(testing::internal::GetCapturedStderr() + testing::internal::GetCapturedStdout(), "");
  EXPECT_THAT(summary.notes, testing::Contains(HasSubstr("timings will be poor")));
  EXPECT_STREQ(failure.what(), "verify must be one of fast, full, off, not 'maybe'");
  EXPECT_EQ(failure.rank(), -1);
}

TEST(Library, ThrowsOneRanksMistakeOnAllAndGoesOn) {
  const auto with = [](const std::string& words, void (*spoil)(Product<double>&)) {
    Product<double> product = small();
    if (rank_in() == 2) spoil(product);
    expect_refusal(product, words);
  };
  using Own = Product<double>&;
  with("rank 2 on ", [](Own own) { own.a.data = nullptr; });
  with("B has rows but no data", [](Own own) { own.b.data = nullptr; });
  with("the block of A is -1×6", [](Own own) { own.a.rows = -1; });
  with("C's stride is 4, less than its 5 columns", [](Own own) { own.c.stride = 4; });
  with("spans more than", [](Own own) { own.a.stride = INT64_MAX; });
  with("A has 4 rows but that of C has 3", [](Own own) { own.c.rows = 3; });
  with("B has 4 columns on rank 2 but 5 on another", [](Own own) { own.b.columns = 4; });
  with("A is 12×6 but B is 5×5", [](Own own) { own.b.rows = 1; });
  with("C overlaps A", [](Own own) { own.c.data = own.a_memory.data() + 3; });
  with("C overlaps B", [](Own own) { own.b.data = own.c_memory.data() + 9; });

  const Product<double> sound = small();
  sound.run();
  EXPECT_EQ(sound.distance(), 0);
}

TEST(Library, RefusesWhatAllRanksGetWrong) {
  expect_refusal(Product<double>({0, 0, 0}, {1, 1, 1}, 2), "no rank has any rows of A");
  Product<double> narrow = small();
  narrow.c.columns = 4;
  expect_refusal(narrow, "B has 5 columns but C has 4");
  expect_refusal(small(), "fp32 needs blocks of float", {.precision = "fp32"});
  expect_refusal(small(), "fp128", {.precision = "fp128"});
  expect_refusal(small(), "backend must be one of", {.backend = "abacus"});
  expect_refusal(small(), "threads must be", {.threads = -1});
  expect_refusal(small(), "device_memory must be", {.device_memory = -1});
  expect_refusal(small(), "than rank 0", {.verify = rank_in() == 1 ? "off" : "fast"});
  Product<double> nowhere = small();
  nowhere.communicator = MPI_COMM_NULL;
  expect_refusal(nowhere, "MPI_COMM_NULL");
}

TEST(Library, TakesColumnsOfOneArrayAsAAndC) {
  std::array<double, 6> both{1, 2, 0, 3, 4, 0};
  const std::array<double, 2> b{10, 100};
  rowgemm::multiply(MPI_COMM_SELF, {both.data(), 2, 2, 3}, {b.data(), 2, 1}, {&both[2], 2, 1, 3});
  EXPECT_THAT(both, testing::ElementsAre(1, 2, 210, 3, 4, 430));
}

TEST(Library, NamesTheRankWithWrongBitsOnAll) {
  Settings settings{.backend = rank_in() == 1 ? "blas" : "openmp"};
  const Failure failure = failure_of(small(), settings);
  EXPECT_EQ(failure.cause(), Failure::Cause::wrong_bits) << failure.what();
  EXPECT_EQ(failure.rank(), 1);
  settings.verify = "off";
  EXPECT_NO_THROW(small().run(settings));
}

bool refuses_without_mpi() {
  try {
    rowgemm::multiply(MPI_COMM_WORLD, rowgemm::RowBlock<const double>{}, {}, {});
  } catch (const Failure& failure) {
    return std::string(failure.what()).starts_with("MPI is not running");
  }
  return false;
}

const bool refused_before_start = refuses_without_mpi();

TEST(Library, RefusesBeforeMpiHasStarted) {
  EXPECT_TRUE(refused_before_start);
}

}  // namespace
