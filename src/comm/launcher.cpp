#include "comm/launcher.hpp"

#include <mpi.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <sstream>

#include "comm/request.hpp"
#include "model/text.hpp"
#include "platform/clock.hpp"

namespace rowgemm::comm {
namespace {

bool is_set(const char* name) {
  return std::getenv(name) != nullptr;
}

/// The number in the first of these variables that is set. A launcher that runs inside a Slurm job
/// leaves Slurm's variables describing its own daemons, so Slurm's come last.
int first_number(std::initializer_list<const char*> of_launchers, const char* of_slurm_step) {
  for (const char* name : of_launchers) {
    if (is_set(name)) return number_in(name);
  }
  return is_set("SLURM_STEP_ID") ? number_in(of_slurm_step) : 0;
}

/// Throws if the launcher started several tasks. Its caller knows that MPI has not connected them.
void refuse_separate_tasks() {
#ifdef OPEN_MPI
  constexpr const char* plugin = "pmix";
#else
  constexpr const char* plugin = "pmi2, or with Cray's MPI --mpi=cray_shasta";
#endif
  const int tasks = first_number({"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}, "SLURM_STEP_NUM_TASKS");
  if (tasks <= 1) return;
  throw Error(Verdict::invalid,
              formatted("the launcher started {} tasks that MPI cannot connect: use srun --mpi={} "
                        "(srun --mpi=list shows the choices), or the mpirun of {}",
                        tasks, plugin, mpi_version()),
              "launch");
}

/// Before driver R570, CUDA shows a process only the first MIG instance that it is given. So each
/// of a node's ranks puts another one first. This must come before MPI starts, which may start
/// CUDA.
void put_own_mig_instance_first() {
  std::vector<std::string> instances = mig_instances();
  if (instances.empty()) return;
  const std::size_t rank =
      first_number({"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID"}, "SLURM_LOCALID");
  std::rotate(instances.begin(), instances.begin() + static_cast<int>(rank % instances.size()),
              instances.end());
  setenv("CUDA_VISIBLE_DEVICES", joined(instances, ",").c_str(), 1);
}

/// Says whether a launcher that this MPI can talk to has started the process.
bool has_process_manager() {
#ifdef OPEN_MPI
  // Open MPI can use Slurm's PMI-2 only if it was built for that. A site says so with ROWGEMM_PMI2.
  if (is_set("SLURM_STEP_ID") && !is_set("ROWGEMM_PMI2"))
    return under_mpirun() || is_set("PMIX_RANK");
#endif
  return under_mpirun() || is_set("PMIX_RANK") || is_set("PMI_RANK") || is_set("PMI_FD") ||
         is_set("PMI_CONTROL_PORT");
}

/// In a Slurm step that has no MPI plugin, MPI_Init would abort or make each task a job of its own.
/// So a step of several tasks is refused, and a lone task hides from MPI that it is in a step.
void check_slurm_step() {
  // Batch scripts and prologs are not steps, and lack this variable.
  if (!is_set("SLURM_STEP_ID")) return;
  refuse_separate_tasks();
  unsetenv("SLURM_STEP_ID");
  unsetenv("SLURM_STEPID");
}

}  // namespace

int number_in(const char* variable) {
  const char* text = std::getenv(variable);
  return text == nullptr ? 0 : static_cast<int>(std::strtol(text, nullptr, 10));
}

std::string node_name() {
  if (const char* name = std::getenv("SLURMD_NODENAME"); name != nullptr && *name != 0) return name;
  std::array<char, 256> name{};
  return gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "unknown";
}

int launcher_rank() {
  return first_number({"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"}, "SLURM_PROCID");
}

bool under_mpirun() {
  return is_set("OMPI_COMM_WORLD_RANK");
}

std::vector<std::string> mig_instances() {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  if (visible == nullptr || !std::string_view(visible).starts_with("MIG-")) return {};
  std::vector<std::string> instances;
  std::istringstream list(visible);
  for (std::string entry; std::getline(list, entry, ',');) instances.push_back(entry);
  return instances;
}

void let_first_rank_speak() {
  if (launcher_rank() != 0) sleep(1);
}

void await_reader(int descriptor, double seconds) {
  struct stat stream {};
  if (fstat(descriptor, &stream) != 0 || !S_ISFIFO(stream.st_mode)) return;
  for (const double end = now() + seconds; now() < end; sleep_seconds(1e-3)) {
    int unread = 0;
    if (ioctl(descriptor, FIONREAD, &unread) != 0 || unread == 0) return;
  }
}

void let_launcher_read_errors() {
  if (under_mpirun()) await_reader(STDERR_FILENO, 1);
}

std::string mpi_version() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  check(MPI_Get_library_version(text.data(), &length), "MPI_Get_library_version");
  std::string version = text.data();
  // MPICH lines its fields up with tabs or spaces.
  std::replace(version.begin(), version.end(), '\t', ' ');
  const auto both_spaces = [](char one, char next) { return one == ' ' && next == ' '; };
  version.erase(std::unique(version.begin(), version.end(), both_spaces), version.end());
  return version.substr(0, version.find_first_of(",\n"));
}

bool threads_may_call() {
  int provided = 0;
  check(MPI_Query_thread(&provided), "MPI_Query_thread");
  return provided == MPI_THREAD_MULTIPLE;
}

Session::Session() {
  if (!has_process_manager()) {
    check_slurm_step();
    // Without this, Open MPI starts a daemon and looks for ssh, which fails if there is no PATH.
    setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
    // Such processes would all share one folder, and each remove it under those that are starting.
    setenv("OMPI_MCA_orte_create_session_dirs", "0", 0);
  }
  setenv("HOME", "/", 0);  // Open MPI 5 does not start without HOME, and a prolog has none.
  put_own_mig_instance_first();
  // On GH200, Cray MPICH before 8.1.30 can abort in its faster way of serving several threads.
  setenv("MPICH_OPT_THREAD_SYNC", "0", 0);
  // Only the heartbeats between ranks need threads in MPI. Asking for them costs Open MPI its UCX
  // transport if that was built without them, so a lone process does not ask, and a site can opt
  // out.
  const bool threads = has_process_manager() && number_in("ROWGEMM_NO_MPI_THREADS") == 0;
  int provided = 0;
  check(MPI_Init_thread(nullptr, nullptr, threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED,
                        &provided),
        "MPI_Init_thread");
  // An MPI that does not speak its launcher's protocol makes each task a job of one rank.
  int size = 0;
  check(MPI_Comm_size(MPI_COMM_WORLD, &size), "MPI_Comm_size");
  if (size == 1) refuse_separate_tasks();
}

void Session::finish() {
  std::fflush(nullptr);
  check(MPI_Barrier(MPI_COMM_WORLD), "MPI_Barrier");
  check(MPI_Finalize(), "MPI_Finalize");
}

void Session::abort(Verdict verdict) {
  std::fflush(nullptr);
  // When one rank exits, mpirun ends the others and keeps that rank's code. Other launchers would
  // wait for them, so they need MPI_Abort.
  int started = 0;
  int ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  if (started != 0 && ended == 0 && !under_mpirun() && has_process_manager()) {
    // MPICH's launcher drops what is still in the pipes when it hears of an abort.
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) await_reader(stream, 0.5);
    MPI_Abort(MPI_COMM_WORLD, static_cast<int>(verdict));
  }
  _exit(static_cast<int>(verdict));
}

}  // namespace rowgemm::comm
