#include "comm/request.hpp"

#include <algorithm>
#include <array>
#include <thread>

#include "model/error.hpp"
#include "model/text.hpp"
#include "platform/activity.hpp"
#include "platform/clock.hpp"

namespace rowgemm::comm {

void check(int status, std::string_view call) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  if (MPI_Error_string(status, text.data(), &length) != MPI_SUCCESS) length = 0;
  throw Error(Verdict::error,
              formatted("{} failed: {}", call, std::string_view(text.data(), length)), "mpi");
}

void poll_until(const std::function<bool()>& done) {
  // Beside another busy process, yielding gives up a whole time slice, which dwarfs a short wait.
  constexpr double spinning_seconds = 100e-6;
  constexpr double busy_seconds = 2e-3;
  // MPI moves one piece of a message per call, so each waking makes several.
  constexpr int calls_per_waking = 8;
  const activity::Scope waiting(activity::State::waiting);
  const double start = now();
  for (Index calls = 1; !done(); ++calls) {
    if (calls % calls_per_waking != 0) continue;
    if (const double waited = now() - start; waited < busy_seconds) {
      if (waited > spinning_seconds) std::this_thread::yield();
    } else {
      // Sleep makes a wait at most a sixteenth longer.
      std::this_thread::sleep_for(std::chrono::duration<double>(std::min(waited / 16, 1e-3)));
    }
  }
}

bool Request::done() {
  int finished = 0;
  check(MPI_Test(&request_, &finished, MPI_STATUS_IGNORE), "MPI_Test");
  return finished != 0;
}

void Request::wait() {
  poll_until([&] { return done(); });
}

}  // namespace rowgemm::comm
