// Preloaded into one rank, this disturbs one of its MPI calls, through MPI's profiling interface.
//
// Calls are counted by their place, which is the function's name, with a message's tag after a
// colon, and with "@watchdog" for any thread but the first. ADAPTER_FAULT is "KIND PLACE CALL
// NUMBER":
//
//   flip-sent, flip-received  changes bit NUMBER, modulo the length, of the call's message
//   wipe-sent, wipe-received  turns the whole message into zeros
//   delay                     holds the call up for NUMBER milliseconds
//   hang                      never returns from the call
//   freeze                    never returns from it, nor from any later call on any thread
//
// The file "struck" is made when the fault happens. Without ADAPTER_FAULT, the rank ends by writing
// a line "PLACE CALLS SENDS RECEIVES" for each place into the file that ADAPTER_CALLS names.

#include <mpi.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <mutex>
#include <span>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

namespace {

using Bytes = std::span<char>;

struct Fault {
  Fault() {
    const char* setting = std::getenv("ADAPTER_FAULT");
    std::istringstream(setting == nullptr ? "" : setting) >> kind >> place >> call >> number;
  }

  std::string kind;
  std::string place;
  long call = 0;
  std::size_t number = 0;
};

struct Counts {
  long calls = 0;
  long sends = 0;
  long receives = 0;
};

const Fault fault;
std::mutex counts_mutex;
std::map<std::string, Counts> counts;
std::atomic<bool> frozen = false;
std::vector<char> damaged_copy;
// A receive that is to be damaged when MPI_Test finds it finished.
thread_local MPI_Request awaited_request = MPI_REQUEST_NULL;
thread_local Bytes awaited_bytes;

Bytes bytes_of(const void* data, int count, MPI_Datatype type) {
  int size = 0;
  PMPI_Type_size(type, &size);
  return {static_cast<char*>(const_cast<void*>(data)), static_cast<std::size_t>(count) * size};
}

int rank_in(MPI_Comm ranks) {
  int rank = 0;
  PMPI_Comm_rank(ranks, &rank);
  return rank;
}

/// What a gather with these counts receives.
Bytes gathered(void* data, const int* sizes, const int* offsets, MPI_Datatype type,
               MPI_Comm ranks) {
  int size = 0;
  PMPI_Comm_size(ranks, &size);
  return bytes_of(data, offsets[size - 1] + sizes[size - 1], type);
}

void mark_struck() {
  std::ofstream("struck").put('\n');
}

void damage(Bytes bytes) {
  mark_struck();
  if (fault.kind.starts_with("wipe")) {
    std::memset(bytes.data(), 0, bytes.size());
  } else {
    char& byte = bytes[fault.number / 8 % bytes.size()];
    byte = static_cast<char>(byte ^ (1 << fault.number % 8));
  }
}

/// One call, which sends `out` and receives `in`. Making it counts it, and may hold it up.
class Call {
 public:
  explicit Call(std::string place, Bytes out = {}, Bytes in = {}) : out_(out), in_(in) {
    if (gettid() != getpid()) place += "@watchdog";
    {
      const std::lock_guard lock(counts_mutex);
      Counts& seen = counts[place];
      const auto is_due = [&](long& count) {
        return count++ == fault.call && place == fault.place;
      };
      const bool call = is_due(seen.calls);
      spoils_out_ = !out.empty() && is_due(seen.sends) && fault.kind.ends_with("-sent");
      spoils_in_ = !in.empty() && is_due(seen.receives) && fault.kind.ends_with("-received");
      held_ = call && fault.kind.find('-') == std::string::npos;
    }
    if (held_) mark_struck();
    if (held_ && fault.kind == "freeze") frozen = true;
    while (frozen || (held_ && fault.kind == "hang")) pause();
    if (held_) std::this_thread::sleep_for(std::chrono::milliseconds(fault.number));
  }

  /// The buffer to give MPI in place of `given`. The sender's own memory stays as it is.
  void* sent(const void* given) const {
    if (!spoils_out_) return const_cast<void*>(given);
    damaged_copy.assign(out_.begin(), out_.end());
    damage(damaged_copy);
    return damaged_copy.data();
  }

  int received(int status) const {
    if (spoils_in_) damage(in_);
    return status;
  }

  int receiving(int status, const MPI_Request* request) const {
    if (spoils_in_) {
      awaited_request = *request;
      awaited_bytes = in_;
    }
    return status;
  }

 private:
  Bytes out_;
  Bytes in_;
  bool spoils_out_ = false;
  bool spoils_in_ = false;
  bool held_ = false;
};

std::string tagged(const char* function, int tag) {
  return std::string(function) + ":" + std::to_string(tag);
}

}  // namespace

extern "C" {

int MPI_Isend(const void* out, int count, MPI_Datatype type, int to, int tag, MPI_Comm ranks,
              MPI_Request* request) {
  const Call call(tagged(__func__, tag), bytes_of(out, count, type));
  return PMPI_Isend(call.sent(out), count, type, to, tag, ranks, request);
}

int MPI_Issend(const void* out, int count, MPI_Datatype type, int to, int tag, MPI_Comm ranks,
               MPI_Request* request) {
  const Call call(tagged(__func__, tag), bytes_of(out, count, type));
  return PMPI_Issend(call.sent(out), count, type, to, tag, ranks, request);
}

int MPI_Recv(void* in, int count, MPI_Datatype type, int from, int tag, MPI_Comm ranks,
             MPI_Status* status) {
  const Call call(tagged(__func__, tag), {}, bytes_of(in, count, type));
  return call.received(PMPI_Recv(in, count, type, from, tag, ranks, status));
}

int MPI_Irecv(void* in, int count, MPI_Datatype type, int from, int tag, MPI_Comm ranks,
              MPI_Request* request) {
  const Call call(tagged(__func__, tag), {}, bytes_of(in, count, type));
  return call.receiving(PMPI_Irecv(in, count, type, from, tag, ranks, request), request);
}

int MPI_Iallreduce(const void* out, void* in, int count, MPI_Datatype type, MPI_Op operation,
                   MPI_Comm ranks, MPI_Request* request) {
  const Call call(__func__, bytes_of(out == MPI_IN_PLACE ? in : out, count, type),
                  bytes_of(in, count, type));
  return call.receiving(PMPI_Iallreduce(call.sent(out), in, count, type, operation, ranks, request),
                        request);
}

int MPI_Allreduce(const void* out, void* in, int count, MPI_Datatype type, MPI_Op operation,
                  MPI_Comm ranks) {
  const Call call(__func__, bytes_of(out == MPI_IN_PLACE ? in : out, count, type),
                  bytes_of(in, count, type));
  return call.received(PMPI_Allreduce(call.sent(out), in, count, type, operation, ranks));
}

int MPI_Alltoall(const void* out, int count, MPI_Datatype type, void* in, int each,
                 MPI_Datatype in_type, MPI_Comm ranks) {
  int size = 0;
  PMPI_Comm_size(ranks, &size);
  const Call call(__func__, bytes_of(out, count * size, type), bytes_of(in, each * size, in_type));
  return call.received(PMPI_Alltoall(call.sent(out), count, type, in, each, in_type, ranks));
}

int MPI_Test(MPI_Request* request, int* finished, MPI_Status* status) {
  const Call call(__func__);
  const bool awaited = *request != MPI_REQUEST_NULL && *request == awaited_request;
  const int result = PMPI_Test(request, finished, status);
  if (awaited && *finished != 0) {
    awaited_request = MPI_REQUEST_NULL;
    damage(awaited_bytes);
  }
  return result;
}

int MPI_Bcast(void* data, int count, MPI_Datatype type, int root, MPI_Comm ranks) {
  const Bytes bytes = bytes_of(data, count, type);
  const bool sends = rank_in(ranks) == root;
  const Call call(__func__, sends ? bytes : Bytes{}, sends ? Bytes{} : bytes);
  return call.received(PMPI_Bcast(call.sent(data), count, type, root, ranks));
}

int MPI_Allgather(const void* out, int count, MPI_Datatype type, void* in, int each,
                  MPI_Datatype in_type, MPI_Comm ranks) {
  int size = 0;
  PMPI_Comm_size(ranks, &size);
  const Call call(__func__, bytes_of(out, count, type), bytes_of(in, each * size, in_type));
  return call.received(PMPI_Allgather(call.sent(out), count, type, in, each, in_type, ranks));
}

int MPI_Allgatherv(const void* out, int count, MPI_Datatype type, void* in, const int* sizes,
                   const int* offsets, MPI_Datatype in_type, MPI_Comm ranks) {
  const Call call(__func__, bytes_of(out, count, type),
                  gathered(in, sizes, offsets, in_type, ranks));
  return call.received(
      PMPI_Allgatherv(call.sent(out), count, type, in, sizes, offsets, in_type, ranks));
}

int MPI_Gatherv(const void* out, int count, MPI_Datatype type, void* in, const int* sizes,
                const int* offsets, MPI_Datatype in_type, int root, MPI_Comm ranks) {
  const Call call(__func__, bytes_of(out, count, type),
                  rank_in(ranks) == root ? gathered(in, sizes, offsets, in_type, ranks) : Bytes{});
  return call.received(
      PMPI_Gatherv(call.sent(out), count, type, in, sizes, offsets, in_type, root, ranks));
}

int MPI_Iprobe(int from, int tag, MPI_Comm ranks, int* found, MPI_Status* status) {
  const Call call(__func__);
  return PMPI_Iprobe(from, tag, ranks, found, status);
}

int MPI_Barrier(MPI_Comm ranks) {
  const Call call(__func__);
  return PMPI_Barrier(ranks);
}

int MPI_Comm_dup(MPI_Comm ranks, MPI_Comm* copy) {
  const Call call(__func__);
  return PMPI_Comm_dup(ranks, copy);
}

int MPI_Comm_split(MPI_Comm ranks, int colour, int key, MPI_Comm* part) {
  const Call call(__func__);
  return PMPI_Comm_split(ranks, colour, key, part);
}

int MPI_Comm_split_type(MPI_Comm ranks, int type, int key, MPI_Info info, MPI_Comm* part) {
  const Call call(__func__);
  return PMPI_Comm_split_type(ranks, type, key, info, part);
}

int MPI_Comm_free(MPI_Comm* ranks) {
  const Call call(__func__);
  return PMPI_Comm_free(ranks);
}

int MPI_Finalize() {
  const Call call(__func__);
  if (const char* name = std::getenv("ADAPTER_CALLS")) {
    std::ofstream file(name);
    for (const auto& [place, seen] : counts)
      file << place << ' ' << seen.calls << ' ' << seen.sends << ' ' << seen.receives << '\n';
  }
  return PMPI_Finalize();
}

}  // extern "C"
