// Peer access, CUDA IPC and the functions of NCCL that src/cuda calls. Processes share memory
// through anonymous files, which the others open under /proc.

#include "simulated/peers.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "platform/clock.hpp"
#include "platform/descriptor.hpp"
#include "simulated/misuse.hpp"
#include "simulated/runtime.hpp"

namespace rowgemm::simulated {
namespace {

bool link_has(FaultKind kind, const Gpu& one, const Gpu& other) {
  const auto at = [kind](const Gpu& own, const Gpu& far) {
    return std::ranges::any_of(own.faults, [&](const Fault& fault) {
      return fault.kind == kind && (fault.peer == Fault::any_peer || fault.peer == far.index);
    });
  };
  return at(one, other) || at(other, one);
}

/// Names an anonymous file. It stays open, and so can be reached, until its process ends.
struct SharedFile {
  pid_t process;
  int descriptor;
  Index bytes;
  Index gpu;

  static SharedFile create(Index bytes, Index gpu) {
    const int descriptor = memfd_create("simulated GPU", MFD_CLOEXEC);
    if (ftruncate(descriptor, bytes) != 0) misuse("no memory can be shared between processes");
    return {getpid(), descriptor, bytes, gpu};
  }

  std::shared_ptr<std::byte> map() const {
    const Descriptor file(formatted("/proc/{}/fd/{}", process, descriptor), O_RDWR);
    void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (memory == MAP_FAILED) misuse("a handle is used that no living process has made");
    return {static_cast<std::byte*>(memory),
            [size = bytes](std::byte* mapped) { munmap(mapped, size); }};
  }
};

constexpr int most_ranks = 16;
constexpr Index most_terms = 256 * kib;

/// What the members of one of NCCL's communicators share.
struct Meeting {
  std::atomic<Index> arrivals;
  std::array<Index, most_ranks> gpus;
  std::array<std::array<float, most_terms>, most_ranks> terms;
};

struct NcclMember {
  std::shared_ptr<std::byte> memory;
  int rank;
  int ranks;
  Index barriers = 0;

  Meeting& meeting() const { return *reinterpret_cast<Meeting*>(memory.get()); }
  const Gpu& gpu_of(int member) const { return node().gpus.at(meeting().gpus.at(member % ranks)); }

  void barrier() {
    ++meeting().arrivals;
    for (++barriers; meeting().arrivals < barriers * ranks;) sleep_seconds(2e-4);
  }

  /// Each member's terms cross the link to the next one in the ring.
  void add(const float* terms, float* sums, Index count) {
    float* own = meeting().terms.at(rank).data();
    std::copy_n(terms, count, own);
    damage_between(gpu_of(rank), gpu_of(rank + 1), reinterpret_cast<std::byte*>(own), 4 * count);
    barrier();
    std::fill_n(sums, count, 0.0F);
    for (int member = 0; member < ranks; ++member) {
      const float* theirs = meeting().terms.at((rank + member) % ranks).data();
      for (Index i = 0; i < count; ++i) sums[i] += theirs[i];
    }
    barrier();
  }
};

struct NcclUniqueId {
  std::array<char, 128> bytes;
};
constexpr int nccl_invalid_usage = 5;

}  // namespace

double bytes_per_second_between(const Gpu& one, const Gpu& other) {
  const int nvlinks = node().settings.model.nvlinks;
  if (nvlinks == 0)
    return model::link_bytes_per_second / (one.numa_node == other.numa_node ? 1 : 3);
  const int up = nvlinks - (link_has(FaultKind::nvlink_down, one, other) ? 1 : 0);
  return model::nvlink_bytes_per_second * up /
         (link_has(FaultKind::slow_nvlink, one, other) ? 2 : 1);
}

void damage_between(const Gpu& one, const Gpu& other, std::byte* data, Index bytes) {
  if (link_has(FaultKind::corrupt_nvlink, one, other)) data[bytes / 8 * 4 + 2] ^= std::byte{1};
}

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" {

cudaError_t cudaDeviceEnablePeerAccess(int ordinal, unsigned /*flags*/) {
  const Gpu& gpu = current_gpu(__func__);
  if (gpu.has(FaultKind::no_peer_access) || gpu_at(ordinal).has(FaultKind::no_peer_access))
    return fail(cudaErrorPeerAccessUnsupported);
  node().memory.allow_peer(gpu.index, gpu_at(ordinal).index, true);
  return cudaSuccess;
}

cudaError_t cudaDeviceDisablePeerAccess(int ordinal) {
  node().memory.allow_peer(current_gpu(__func__).index, gpu_at(ordinal).index, false);
  return cudaSuccess;
}

/// The other process sees what the memory held at this call.
cudaError_t cudaIpcGetMemHandle(cudaIpcMemHandle_t* handle, void* address) {
  const std::shared_ptr<const Allocation> allocation = node().memory.find(address);
  if (!allocation || allocation->region.data != address)
    misuse("{} is not given the start of an allocation", __func__);
  const SharedFile file = SharedFile::create(allocation->region.row_bytes, allocation->gpu);
  std::memcpy(file.map().get(), access_to(__func__, allocation->region, Use::read).bytes,
              file.bytes);
  std::memcpy(handle->reserved, &file, sizeof(file));
  return cudaSuccess;
}

cudaError_t cudaIpcOpenMemHandle(void** address, cudaIpcMemHandle_t handle, unsigned /*flags*/) {
  SharedFile file{};
  std::memcpy(&file, handle.reserved, sizeof(file));
  if (file.process == getpid()) misuse("a process opens its own IPC handle");
  const Gpu& gpu = current_gpu(__func__);
  const Gpu& owner = node().gpus.at(file.gpu);
  if (owner.has(FaultKind::hidden) || owner.has(FaultKind::no_peer_access) ||
      gpu.has(FaultKind::no_peer_access))
    return fail(cudaErrorPeerAccessUnsupported);
  *address = node().memory.allocate(MemoryKind::device, gpu.index, file.bytes, file.gpu);
  std::memcpy(access_to(__func__, contiguous(*address, file.bytes), Use::write).bytes,
              file.map().get(), file.bytes);
  return cudaSuccess;
}

cudaError_t cudaIpcCloseMemHandle(void* address) {
  return cudaFree(address);
}

const char* ncclGetErrorString(int /*status*/) {
  return "invalid usage";
}

int ncclGetUniqueId(NcclUniqueId* id) {
  const SharedFile file = SharedFile::create(sizeof(Meeting), 0);
  std::memcpy(id->bytes.data(), &file, sizeof(file));
  return 0;
}

int ncclCommInitRank(NcclMember** comm, int ranks, NcclUniqueId id, int rank) {
  SharedFile file{};
  std::memcpy(&file, id.bytes.data(), sizeof(file));
  NcclMember member{file.map(), rank, ranks};
  std::array<Index, most_ranks>& gpus = member.meeting().gpus;
  gpus.at(rank) = current_gpu(__func__).index;
  member.barrier();
  // NCCL refuses two ranks on one GPU, unless each claims to be on a host of its own.
  if (std::ssize(std::set(gpus.begin(), gpus.begin() + ranks)) < ranks &&
      std::getenv("NCCL_HOSTID") == nullptr)
    return nccl_invalid_usage;
  *comm = new NcclMember(member);
  return 0;
}

int ncclAllReduce(const void* terms, void* sums, std::size_t count, int type, int operation,
                  NcclMember* comm, cudaStream_t stream) {
  constexpr const char* name = "an all-reduce";
  const auto entries = static_cast<Index>(count);
  if (type != 7 || operation != 0 || entries > most_terms)
    misuse("only small sums of floats are simulated");
  const Access in = access_to(name, contiguous(terms, 4 * entries), Use::read);
  const Access out = access_to(name, contiguous(sums, 4 * entries), Use::write);
  double rate = 1e99;
  for (int rank = 0; rank < comm->ranks; ++rank)
    rate = std::min(rate, bytes_per_second_between(comm->gpu_of(rank), comm->gpu_of(rank + 1)));
  const double bytes = 4.0 * static_cast<double>(entries) * 2 * (comm->ranks - 1) / comm->ranks;
  const auto run = [comm, entries, from = in.bytes, to = out.bytes] {
    comm->add(reinterpret_cast<const float*>(from), reinterpret_cast<float*>(to), entries);
  };
  return enqueue(stream, {name, {in, out}, bytes / rate, run}) == cudaSuccess ? 0 : 1;
}

int ncclCommDestroy(NcclMember* comm) {
  delete comm;
  return 0;
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

}  // namespace rowgemm::simulated
