#pragma once

// What every call into the library begins and ends with.

#include <omp.h>

#include "model/error.hpp"
#include "model/text.hpp"
#include "rowgemm/rowgemm.hpp"

namespace rowgemm::api {

/// Gives the caller its OpenMP thread count back.
class CallersThreads {
 public:
  CallersThreads() = default;
  CallersThreads(const CallersThreads&) = delete;
  CallersThreads& operator=(const CallersThreads&) = delete;
  ~CallersThreads() { omp_set_num_threads(count_); }

 private:
  int count_ = omp_get_max_threads();
};

template <class... Values>
[[noreturn]] void refuse(fmt::format_string<const Values&...> pattern, const Values&... values) {
  throw Error(Verdict::invalid, formatted(pattern, values...));
}

// These two refuse what MPI itself would answer by ending the process.
void require_running_mpi();
void require_usable(MPI_Comm communicator);

/// The exception being handled, as the caller gets it. Call it in a catch block.
Failure current_failure();

}  // namespace rowgemm::api
