#include "simulated/memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstring>

#include "model/error.hpp"
#include "simulated/misuse.hpp"

namespace rowgemm::simulated {
namespace {

constexpr Index device_range_bytes = 4096 * gib;
/// CUDA aligns allocations to 256 bytes. The gap makes an overrun miss the next allocation.
constexpr Index alignment = 256;
constexpr Index gap_bytes = 64 * kib;

std::atomic<std::byte*> device_range = nullptr;
struct sigaction earlier_action {};

bool is_device_address(const void* address) {
  const std::byte* first = device_range;
  return first != nullptr && address >= first && address < first + device_range_bytes;
}

/// The instruction faults again after this returns, and then meets the earlier action.
void explain_segmentation_fault(int /*signal*/, siginfo_t* info, void* /*context*/) {
  constexpr std::string_view message =
      "rowgemm: misuse of simulated CUDA: the host touched device memory\n";
  if (is_device_address(info->si_addr)) {
    [[maybe_unused]] const auto written = write(STDERR_FILENO, message.data(), message.size());
  }
  sigaction(SIGSEGV, &earlier_action, nullptr);
}

void reserve_device_range() {
  void* range = mmap(nullptr, device_range_bytes, PROT_NONE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (range == MAP_FAILED) {
    throw Error(Verdict::invalid, formatted("simulated GPUs need {} of addresses: raise ulimit -v",
                                            bytes_text(device_range_bytes)));
  }
  device_range = static_cast<std::byte*>(range);
  struct sigaction action {};
  action.sa_sigaction = explain_segmentation_fault;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGSEGV, &action, &earlier_action);
}

bool is_mapped(Region region) {
  const auto address = reinterpret_cast<std::uintptr_t>(region.data);
  const std::uintptr_t offset = address % sysconf(_SC_PAGESIZE);
  return msync(reinterpret_cast<void*>(address - offset), offset + region.row_bytes, MS_ASYNC) == 0;
}

void require_owner(const char* user, Index gpu, const Allocation& allocation) {
  if (allocation.gpu == gpu) return;
  misuse("{} on GPU {} uses memory of GPU {}", user, gpu, allocation.gpu);
}

}  // namespace

bool Region::overlaps(const Region& other) const {
  if (end() <= other.data || other.end() <= data) return false;
  for (Index i = 0; i < rows; ++i) {
    const Index begin = data + i * pitch - other.data;
    // This is the first of the other's rows that ends after this row begins.
    const Index row = begin < other.row_bytes ? 0 : (begin - other.row_bytes) / other.pitch + 1;
    if (row < other.rows && row * other.pitch < begin + row_bytes) return true;
  }
  return false;
}

void* Memory::allocate(MemoryKind kind, Index gpu, Index bytes, Index home) {
  HostBuffer storage(bytes);
  std::memset(storage.data(), garbage, bytes);
  std::byte* address = storage.data();
  const std::lock_guard lock(mutex_);
  if (kind == MemoryKind::device) {
    if (device_range == nullptr) reserve_device_range();
    address = device_range + device_addresses_used_;
    device_addresses_used_ += round_up(bytes, alignment) + gap_bytes;
    if (device_addresses_used_ > device_range_bytes) {
      throw Error(Verdict::invalid, "the simulated GPUs have used up their addresses");
    }
  }
  allocations_[address] = std::make_shared<Allocation>(
      Allocation{kind, gpu, contiguous(address, bytes), std::move(storage), home < 0 ? gpu : home});
  return address;
}

bool Memory::add_registered(Index gpu, Region region) {
  if (is_device_address(region.data) || !is_mapped(region)) {
    misuse("cudaHostRegister is given memory that the host does not have");
  }
  const std::lock_guard lock(mutex_);
  if (touching(region)) return false;
  allocations_[region.data] =
      std::make_shared<Allocation>(Allocation{MemoryKind::registered, gpu, region, {}});
  return true;
}

void Memory::release(const char* user, MemoryKind kind, Index gpu, const void* address) {
  const std::lock_guard lock(mutex_);
  const auto found = allocations_.find(static_cast<const std::byte*>(address));
  if (found == allocations_.end() || found->second->kind != kind) {
    misuse("{} is given memory that was released already, or is not its to release", user);
  }
  require_owner(user, gpu, *found->second);
  if (found->second.use_count() > 1) misuse("{} releases memory that queued work still uses", user);
  if (kind == MemoryKind::registered && !is_mapped(found->second->region)) {
    misuse("host memory was freed before {}", user);
  }
  allocations_.erase(found);
}

void Memory::allow_peer(Index gpu, Index owner, bool allowed) {
  const std::lock_guard lock(mutex_);
  if (allowed ? !peers_.emplace(gpu, owner).second : peers_.erase({gpu, owner}) == 0)
    misuse("peer access from GPU {} to GPU {} is turned on or off twice", gpu, owner);
}

Access Memory::access(const char* user, Index gpu, Region region, Use use) const {
  if (region.data == nullptr || region.rows <= 0 || region.row_bytes <= 0) {
    misuse("{} is given a null pointer or an empty matrix", user);
  }
  if (region.pitch < region.row_bytes) misuse("{} has rows longer than their pitch", user);
  const std::lock_guard lock(mutex_);
  Access found{region, use, const_cast<std::byte*>(region.data), touching(region)};
  if (!found.allocation) {
    if (is_device_address(region.data)) misuse("{} uses device memory that is not allocated", user);
    return found;
  }
  const Allocation& allocation = *found.allocation;
  if (region.data < allocation.region.data || region.end() > allocation.region.end()) {
    misuse("{} goes outside an allocation of {} bytes", user, allocation.region.row_bytes);
  }
  if (use == Use::write || !peers_.contains({gpu, allocation.gpu}))
    require_owner(user, gpu, allocation);
  if (found.on_device()) {
    found.bytes = allocation.storage.data() + (region.data - allocation.region.data);
  }
  return found;
}

std::shared_ptr<const Allocation> Memory::find(const void* address) const {
  const std::lock_guard lock(mutex_);
  return touching(contiguous(address, 1));
}

Index Memory::device_bytes_in_use(Index gpu) const {
  const std::lock_guard lock(mutex_);
  Index bytes = 0;
  for (const auto& [address, allocation] : allocations_) {
    if (allocation->kind == MemoryKind::device && allocation->gpu == gpu &&
        allocation->home == gpu) {
      bytes += round_up(allocation->region.row_bytes, alignment);
    }
  }
  return bytes;
}

std::shared_ptr<const Allocation> Memory::touching(Region region) const {
  const auto next = allocations_.lower_bound(region.end());
  if (next == allocations_.begin()) return {};
  const std::shared_ptr<const Allocation>& last = std::prev(next)->second;
  return last->region.end() > region.data ? last : nullptr;
}

}  // namespace rowgemm::simulated
