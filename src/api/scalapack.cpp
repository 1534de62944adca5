// PBLAS's p?gemm on rowgemm. It links neither BLACS nor PBLAS, and uses those of its program.

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>

#include "model/error.hpp"
#include "model/text.hpp"
#include "rowgemm/rowgemm.h"

// NOLINTBEGIN(readability-identifier-naming): ScaLAPACK's names
extern "C" {
void Cblacs_gridinfo(int context, int* rows, int* columns, int* row, int* column);
void Cblacs_get(int context, int what, int* value);
MPI_Comm Cblacs2sys_handle(int handle);
void Cblacs_abort(int context, int code);
void PB_CargFtoC(int row, int column, const int* descriptor, int* first_row, int* first_column,
                 int* long_descriptor);
void PB_Cchkmat(int context, const char* routine, const char* matrix, int rows, int rows_position,
                int columns, int columns_position, int first_row, int first_column,
                const int* long_descriptor, int descriptor_position, int* info);
void PB_Cwarn(int context, int line, const char* routine, const char* format, ...);
void PB_Cabort(int context, const char* routine, int info);
}
// NOLINTEND(readability-identifier-naming)

namespace rowgemm::scalapack {
namespace {

/// The entries of PBLAS's long descriptor, which it turns the short one into.
enum Entry {
  kind,
  grid,
  all_rows,
  all_columns,
  first_height,
  first_width,
  height,
  width,
  row_source,
  column_source,
  leading,
  entries
};

struct Submatrix {
  Submatrix(const void* memory, const int* row, const int* column, const int* given)
      : data(memory) {
    PB_CargFtoC(*row, *column, given, &first_row, &first_column, descriptor.data());
  }

  const void* data;
  int first_row = 0;
  int first_column = 0;
  std::array<int, entries> descriptor{};
};

struct BlacsGrid {
  explicit BlacsGrid(int context) : handle(context) {
    Cblacs_gridinfo(context, &rows, &columns, &row, &column);
  }

  int handle;
  int rows = 0;  ///< -1 if this process is not in it
  int columns = 0;
  int row = 0;
  int column = 0;
};

const char* setting(const char* name, const char* otherwise) {
  const char* const value = std::getenv(name);
  return value != nullptr && *value != 0 ? value : otherwise;
}

int number_setting(const char* name) {
  const std::string text = setting(name, "0");
  if (text.size() > 9 || text.find_first_not_of("0123456789") != std::string::npos)
    throw Error(Verdict::invalid, formatted("{} must be a whole number, not '{}'", name, text));
  return std::stoi(text);
}

void require_success(int status, std::string_view call) {
  if (status != MPI_SUCCESS) throw Error(Verdict::error, formatted("{} failed", call));
}

/// Has MPI call `release` with the attribute's value when its communicator is freed.
int attribute_key(MPI_Comm_delete_attr_function* release) {
  int key = MPI_KEYVAL_INVALID;
  require_success(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, release, &key, nullptr),
                  "MPI_Comm_create_keyval");
  return key;
}

struct Tally {
  Index calls = 0;
  double seconds = 0;
  double flops = 0;
};
/// By routine and back end.
using Tallies = std::map<std::pair<std::string, std::string>, Tally>;

int print_summary(MPI_Comm /*self*/, int /*key*/, void* value, void* /*state*/) {
  const Tallies* const tallies = static_cast<Tallies*>(value);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (const auto& [names, tally] : *tallies) {
    std::fprintf(stderr, "%s\n",
                 formatted("rowgemm: rank {}: {} on {}: {}, {}, {}", rank, names.first,
                           names.second, counted(tally.calls, "call"), seconds_text(tally.seconds),
                           rate_text(tally.flops / std::max(tally.seconds, 1e-9) / 1e9))
                     .c_str());
  }
  delete tallies;
  return MPI_SUCCESS;
}

/// Null unless a summary is wanted. MPI_Finalize prints it, by freeing MPI_COMM_SELF first.
Tallies* tallies() {
  static Tallies* const all = []() -> Tallies* {
    if (number_setting("ROWGEMM_SUMMARY") == 0) return nullptr;
    auto* const fresh = new Tallies;
    require_success(MPI_Comm_set_attr(MPI_COMM_SELF, attribute_key(print_summary), fresh),
                    "MPI_Comm_set_attr");
    return fresh;
  }();
  return all;
}

void require_done(int status) {
  if (status != ROWGEMM_SUCCESS) throw Error(static_cast<Verdict>(status), rowgemm_message());
}

rowgemm_context* make_context(const BlacsGrid& blacs, MPI_Comm ranks) {
  const char* const memory = setting("ROWGEMM_DEVICE_MEMORY", nullptr);
  rowgemm_settings settings{
      setting("ROWGEMM_PRECISION", ""),  setting("ROWGEMM_BACKEND", "auto"),
      setting("ROWGEMM_VERIFY", "off"),  memory == nullptr ? 0 : parse_bytes(memory),
      number_setting("ROWGEMM_THREADS"), number_setting("ROWGEMM_SHARE_GPUS")};
  // A part of the job cannot know which of its cores the other parts use.
  int job = 0;
  require_success(MPI_Comm_size(MPI_COMM_WORLD, &job), "MPI_Comm_size");
  if (settings.threads == 0 && job > blacs.rows * blacs.columns &&
      *setting("OMP_NUM_THREADS", "") == 0)
    settings.threads = 1;

  MPI_Comm by_rows = MPI_COMM_NULL;
  require_success(MPI_Comm_split(ranks, 0, blacs.row * blacs.columns + blacs.column, &by_rows),
                  "MPI_Comm_split");
  rowgemm_context* context = nullptr;
  const int status = rowgemm_create(by_rows, &settings, &context);
  require_success(MPI_Comm_free(&by_rows), "MPI_Comm_free");
  require_done(status);
  return context;
}

/// BLACS gives a freed grid's handle to the next one, so the context hangs on the communicator.
rowgemm_context* context_of(const BlacsGrid& blacs) {
  static const int key = attribute_key([](MPI_Comm, int, void* context, void*) {
    rowgemm_destroy(static_cast<rowgemm_context*>(context));
    return MPI_SUCCESS;
  });
  constexpr int its_communicator = 10;
  int handle = 0;
  Cblacs_get(blacs.handle, its_communicator, &handle);
  MPI_Comm ranks = Cblacs2sys_handle(handle);
  void* context = nullptr;
  int found = 0;
  require_success(MPI_Comm_get_attr(ranks, key, &context, &found), "MPI_Comm_get_attr");
  if (found == 0) {
    context = make_context(blacs, ranks);
    require_success(MPI_Comm_set_attr(ranks, key, context), "MPI_Comm_set_attr");
  }
  return static_cast<rowgemm_context*>(context);
}

struct Call {
  const char* routine;
  int type;
  std::array<const char*, 2> transposes;
  Shape shape;
  rowgemm_scalar alpha;
  rowgemm_scalar beta;
  std::array<Submatrix, 3> matrices;

  char letter(std::size_t operand) const {
    return static_cast<char>(std::toupper(static_cast<unsigned char>(*transposes[operand])));
  }

  /// A matrix's rows and columns, each as its length and the position of that argument.
  std::array<std::pair<int, int>, 2> sides(std::size_t matrix) const {
    const std::pair m(static_cast<int>(shape.m), 3);
    const std::pair n(static_cast<int>(shape.n), 4);
    const std::pair k(static_cast<int>(shape.k), 5);
    std::array both{matrix == 1 ? k : m, matrix == 0 ? k : n};
    if (matrix < 2 && letter(matrix) != 'N') std::swap(both[0], both[1]);
    return both;
  }
};

/// Warns of each illegal argument, and gives PBLAS's code for the first, or 0.
int first_illegal(const Call& call, const BlacsGrid& blacs) {
  constexpr std::array names{"A", "B", "C"};
  constexpr std::array descriptor_positions{10, 14, 19};
  if (blacs.rows < 0) return -(100 * descriptor_positions[0] + grid + 1);
  int info = 0;
  for (int operand = 0; operand < 2 && info == 0; ++operand) {
    const char letter = call.letter(operand);
    if (letter == 'N' || letter == 'T' || letter == 'C') continue;
    PB_Cwarn(blacs.handle, -1, call.routine, "TRANS%s is '%c', but must be N, T or C",
             names[operand], letter);
    info = -(operand + 1);
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    const auto [rows, columns] = call.sides(i);
    const Submatrix& matrix = call.matrices[i];
    PB_Cchkmat(blacs.handle, call.routine, names[i], rows.first, rows.second, columns.first,
               columns.second, matrix.first_row, matrix.first_column, matrix.descriptor.data(),
               descriptor_positions[i], &info);
  }
  return info;
}

/// Returns the back end that it ran on.
const char* multiply(const Call& call, const BlacsGrid& blacs) {
  // As in PBLAS, a call with nothing to do involves no other process.
  const bool adds_nothing =
      call.shape.k == 0 || (call.alpha.real == 0 && call.alpha.imaginary == 0);
  if (call.shape.m == 0 || call.shape.n == 0 ||
      (adds_nothing && call.beta.real == 1 && call.beta.imaginary == 0))
    return "nothing";
  std::array<rowgemm_matrix, 3> matrices{};
  for (std::size_t i = 0; i < matrices.size(); ++i) {
    const auto [rows, columns] = call.sides(i);
    const auto& [data, first_row, first_column, in] = call.matrices[i];
    matrices[i] = {const_cast<void*>(data),
                   in[leading],
                   {in[all_rows], in[height], blacs.rows, in[row_source], in[first_height],
                    first_row, rows.first, 0},
                   {in[all_columns], in[width], blacs.columns, in[column_source], in[first_width],
                    first_column, columns.first, 0},
                   call.type,
                   ROWGEMM_COLUMN_MAJOR,
                   ROWGEMM_ROW_MAJOR,
                   ROWGEMM_HOST_MEMORY};
  }
  const auto op = [&](std::size_t operand) {
    const char letter = call.letter(operand);
    return letter == 'N'   ? ROWGEMM_AS_IS
           : letter == 'T' ? ROWGEMM_TRANSPOSE
                           : ROWGEMM_CONJUGATE_TRANSPOSE;
  };
  rowgemm_context* const context = context_of(blacs);
  require_done(rowgemm_gemm(context, op(0), op(1), call.alpha, &matrices[0], &matrices[1],
                            call.beta, &matrices[2]));
  return rowgemm_backend(context);
}

void gemm(const Call& call) noexcept {
  const BlacsGrid blacs(call.matrices[0].descriptor[grid]);
  if (const int info = first_illegal(call, blacs); info != 0)
    return PB_Cabort(blacs.handle, call.routine, info);
  try {
    const double start = MPI_Wtime();
    const char* const backend = multiply(call, blacs);
    // The first process of each grid speaks for it.
    if (tallies() == nullptr || blacs.row + blacs.column > 0) return;
    Tally& tally = (*tallies())[{call.routine, backend}];
    ++tally.calls;
    tally.seconds += MPI_Wtime() - start;
    if (call.alpha.real != 0 || call.alpha.imaginary != 0)
      tally.flops += call.shape.flops() * (call.type >= ROWGEMM_COMPLEX_FP64 ? 4 : 1);
  } catch (...) {
    // This is no illegal argument, which is all that PBLAS's own reports can tell of.
    const Error error = current_error();
    std::fprintf(stderr, "rowgemm: %s: %s\n", call.routine, error.what());
    Cblacs_abort(blacs.handle, static_cast<int>(error.verdict()));
  }
}

template <class T>
rowgemm_scalar scalar_at(const T* value, int type) {
  return {value[0], type >= ROWGEMM_COMPLEX_FP64 ? value[1] : 0};
}

}  // namespace
}  // namespace rowgemm::scalapack

// NOLINTBEGIN(bugprone-macro-parentheses,readability-identifier-naming)
#define ROWGEMM_PBLAS_GEMM(name, routine, T, type)                                            \
  extern "C" [[gnu::visibility("default")]] void rowgemm_##name(                              \
      const char* transa, const char* transb, const int* m, const int* n, const int* k,       \
      const T* alpha, const T* a, const int* ia, const int* ja, const int* desca, const T* b, \
      const int* ib, const int* jb, const int* descb, const T* beta, T* c, const int* ic,     \
      const int* jc, const int* descc) noexcept {                                             \
    using namespace rowgemm::scalapack;                                                       \
    gemm({routine,                                                                            \
          type,                                                                               \
          {transa, transb},                                                                   \
          {*m, *n, *k},                                                                       \
          scalar_at(alpha, type),                                                             \
          scalar_at(beta, type),                                                              \
          {{{a, ia, ja, desca}, {b, ib, jb, descb}, {c, ic, jc, descc}}}});                   \
  }                                                                                           \
  extern "C" [[gnu::visibility("default"),                                                    \
               gnu::alias("rowgemm_" #name)]] decltype(rowgemm_##name) name##_;

ROWGEMM_PBLAS_GEMM(psgemm, "PSGEMM", float, ROWGEMM_FP32)
ROWGEMM_PBLAS_GEMM(pdgemm, "PDGEMM", double, ROWGEMM_FP64)
ROWGEMM_PBLAS_GEMM(pcgemm, "PCGEMM", float, ROWGEMM_COMPLEX_FP32)
ROWGEMM_PBLAS_GEMM(pzgemm, "PZGEMM", double, ROWGEMM_COMPLEX_FP64)
// NOLINTEND(bugprone-macro-parentheses,readability-identifier-naming)
