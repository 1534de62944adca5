// The C interface. The C++, Fortran, Python and ScaLAPACK interfaces all call it.

#include <unistd.h>

#include <cstdlib>
#include <memory>
#include <set>

#include "api/arguments.hpp"
#include "api/calls.hpp"
#include "api/general_arguments.hpp"
#include "comm/launcher.hpp"

namespace rowgemm::api {
namespace {

thread_local std::string latest_message;
thread_local int latest_failed_rank = -1;

/// Runs `work`, and turns what it throws into a status.
int status_of(const auto& work) noexcept {
  try {
    const CallersThreads threads;
    work();
    return ROWGEMM_SUCCESS;
  } catch (...) {
    const Failure failure = current_failure();
    latest_message = failure.what();
    latest_failed_rank = failure.rank();
    return static_cast<int>(failure.cause());
  }
}

Settings settings_from(const rowgemm_settings* given) {
  Settings settings;
  if (given == nullptr) return settings;
  const auto take = [](std::string& setting, const char* value) {
    if (value != nullptr && *value != 0) setting = value;
  };
  take(settings.precision, given->precision);
  take(settings.backend, given->backend);
  take(settings.verify, given->verify);
  settings.threads = given->threads;
  settings.share_gpus = given->share_gpus != 0;
  settings.device_memory = given->device_memory;
  return settings;
}

std::set<std::string> variable_names() {
  std::set<std::string> names;
  for (char** each = environ; *each != nullptr; ++each) {
    const std::string_view entry = *each;
    names.emplace(entry.substr(0, entry.find('=')));
  }
  return names;
}

void start_mpi_unless_started() {
  int started = 0;
  comm::check(MPI_Initialized(&started), "MPI_Initialized");
  if (started != 0) return;
  const std::set<std::string> callers = variable_names();
  const comm::Session session;
  // What MPI has added would make a child process take itself for this one.
  for (const std::string& name : variable_names()) {
    if (!callers.contains(name)) unsetenv(name.c_str());
  }
  std::atexit([] {
    int ended = 0;
    if (MPI_Finalized(&ended) == MPI_SUCCESS && ended == 0) MPI_Finalize();
  });
}

}  // namespace
}  // namespace rowgemm::api

// NOLINTNEXTLINE(readability-identifier-naming): the C header names it
struct rowgemm_context {
  rowgemm_context(MPI_Comm communicator, const rowgemm::Settings& settings, bool has_place)
      : world(communicator), backend(settings.backend) {
    using namespace rowgemm;
    world.together([&] {
      if (!has_place) api::refuse("the place for the context is a null pointer");
      precision = api::checked_settings(settings);
    });
    api::require_same_settings(world, settings.precision, settings.verify);
    PlacementOptions options = api::placement_of(settings);
    if (settings.threads == 0)
      options.thread_cap = std::min<Index>(most_threads, omp_get_max_threads());
    multiplier.emplace(world, options, settings.verify);
  }

  rowgemm::comm::Communicator world;
  std::string backend;
  std::optional<rowgemm::Precision> precision;
  std::optional<rowgemm::GeneralMultiplier> multiplier;
};

namespace api = rowgemm::api;

int rowgemm_create(MPI_Comm communicator, const rowgemm_settings* settings,
                   rowgemm_context** context) {
  if (context != nullptr) *context = nullptr;
  return api::status_of([&] {
    api::require_usable(communicator);
    auto made = std::make_unique<rowgemm_context>(communicator, api::settings_from(settings),
                                                  context != nullptr);
    if (context != nullptr) *context = made.release();
  });
}

int rowgemm_create_fortran(MPI_Fint communicator, const rowgemm_settings* settings,
                           rowgemm_context** context) {
  // Without MPI a handle cannot be translated, and any communicator gets the same refusal.
  const bool running = api::status_of(api::require_running_mpi) == ROWGEMM_SUCCESS;
  MPI_Comm translated = running ? MPI_Comm_f2c(communicator) : MPI_COMM_NULL;
  return rowgemm_create(translated == MPI_Comm{} ? MPI_COMM_NULL : translated, settings, context);
}

int rowgemm_create_alone(const rowgemm_settings* settings, rowgemm_context** context) {
  if (context != nullptr) *context = nullptr;
  const int status = api::status_of(api::start_mpi_unless_started);
  return status != ROWGEMM_SUCCESS ? status : rowgemm_create(MPI_COMM_SELF, settings, context);
}

void rowgemm_destroy(rowgemm_context* context) {
  delete context;
}

int rowgemm_gemm(rowgemm_context* context, int op_a, int op_b, rowgemm_scalar alpha,
                 const rowgemm_matrix* a, const rowgemm_matrix* b, rowgemm_scalar beta,
                 const rowgemm_matrix* c) {
  return api::status_of([&] {
    if (context == nullptr) api::refuse("the context is a null pointer");
    api::require_running_mpi();
    context->multiplier->multiply(api::checked_product(context->world,
                                                       {{op_a, op_b}, alpha, beta, {a, b, c}},
                                                       context->precision, context->backend));
  });
}

const char* rowgemm_message() {
  return api::latest_message.c_str();
}

int rowgemm_failed_rank() {
  return api::latest_failed_rank;
}

const char* rowgemm_backend(const rowgemm_context* context) {
  return context == nullptr ? "" : context->multiplier->placement().self.backend.c_str();
}

const char* rowgemm_notes(const rowgemm_context* context) {
  return context == nullptr ? "" : context->multiplier->notes().c_str();
}

rowgemm_matrix rowgemm_row_blocks(int type, const void* data, int64_t rows, int64_t columns) {
  return {const_cast<void*>(data),
          0,
          {rows, 0, 0, 0, 0, 0, ROWGEMM_ALL, 0},
          {columns, 0, 1, 0, 0, 0, ROWGEMM_ALL, 0},
          type,
          ROWGEMM_ROW_MAJOR,
          ROWGEMM_ROW_MAJOR,
          ROWGEMM_HOST_MEMORY};
}

rowgemm_matrix rowgemm_block_cyclic(int type, const void* data, int64_t rows, int64_t columns,
                                    int64_t block, int grid_rows, int grid_columns) {
  // A block of 0 would make the sizes those of stretches, so it is passed on as one to refuse.
  if (block == 0) block = -1;
  return {const_cast<void*>(data),
          0,
          {rows, block, grid_rows, 0, 0, 0, ROWGEMM_ALL, 0},
          {columns, block, grid_columns, 0, 0, 0, ROWGEMM_ALL, 0},
          type,
          ROWGEMM_COLUMN_MAJOR,
          ROWGEMM_ROW_MAJOR,
          ROWGEMM_HOST_MEMORY};
}
