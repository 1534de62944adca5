#include "platform/stop.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <csignal>

#include "model/error.hpp"
#include "model/text.hpp"

namespace rowgemm {
namespace {

std::atomic<int> received = 0;

void mask_sigcont(int how) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGCONT);
  pthread_sigmask(how, &signals, nullptr);
}

}  // namespace

void catch_stop_signals() {
  struct sigaction action {};
  action.sa_handler = [](int signal) { received = signal; };
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM, SIGUSR1, SIGXCPU}) sigaction(signal, &action, nullptr);
  mask_sigcont(SIG_BLOCK);
  // Under nohup it is ignored, and stays so.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) sigaction(SIGHUP, &action, nullptr);
  // The hard limit on CPU time kills without warning. A lower soft limit sends SIGXCPU first.
  if (rlimit cpu{};
      getrlimit(RLIMIT_CPU, &cpu) == 0 && cpu.rlim_max != RLIM_INFINITY && cpu.rlim_max > 1) {
    cpu.rlim_cur = std::min(cpu.rlim_cur, cpu.rlim_max - std::max<rlim_t>(1, cpu.rlim_max / 20));
    setrlimit(RLIMIT_CPU, &cpu);
  }
}

void receive_sigcont(void (*handler)(int)) {
  std::signal(SIGCONT, handler);
  mask_sigcont(SIG_UNBLOCK);
}

int stop_signal() {
  return received;
}

void request_stop(int signal) {
  if (received == 0) received = signal;
}

bool stop_requested() {
  return received != 0;
}

void throw_if_stopped() {
  const int signal = received;
  if (signal == 0) return;
  const char* name = signal == SIGINT    ? "SIGINT"
                     : signal == SIGTERM ? "SIGTERM"
                     : signal == SIGHUP  ? "SIGHUP"
                     : signal == SIGXCPU ? "the limit on CPU time (ulimit -t)"
                                         : "SIGUSR1";
  throw Error(Verdict::incomplete, formatted("stopped by {}", name), "signal");
}

}  // namespace rowgemm
