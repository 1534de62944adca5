#pragma once

// The device memory and the pinned host memory of the process. A device address lies in a range
// that the host cannot touch, and is never used twice. The bytes behind it are kept elsewhere.

#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "platform/host_memory.hpp"

namespace rowgemm::simulated {

/// What fresh memory is filled with. As a float or a double it is huge, but finite.
constexpr int garbage = 0x7b;

/// Rows of bytes, at the addresses that the program uses.
struct Region {
  const std::byte* data;
  Index rows;
  Index row_bytes;
  Index pitch;

  const std::byte* end() const { return data + (rows - 1) * pitch + row_bytes; }
  bool overlaps(const Region& other) const;
};

inline Region contiguous(const void* data, Index bytes) {
  return {static_cast<const std::byte*>(data), 1, bytes, bytes};
}

enum class MemoryKind { device, pinned, registered };

struct Allocation {
  MemoryKind kind;
  Index gpu;
  Region region;
  HostBuffer storage;  ///< empty for registered memory, which is the program's own
  Index home = gpu;    ///< the GPU on which it lies, which is another if it was opened through IPC
};

enum class Use { read, write };

/// Queued work holds one of these for each region that it uses.
struct Access {
  Region region;
  Use use;
  std::byte* bytes;                              ///< where the simulator finds the region
  std::shared_ptr<const Allocation> allocation;  ///< null for pageable memory

  bool on_device() const { return allocation && allocation->kind == MemoryKind::device; }
};

/// Any thread may call it. A `user` names the call or the work, for the message about a misuse.
class Memory {
 public:
  /// Device memory or pinned memory, full of garbage.
  void* allocate(MemoryKind kind, Index gpu, Index bytes, Index home = -1);
  /// False if some of it is pinned already.
  bool add_registered(Index gpu, Region region);
  void release(const char* user, MemoryKind kind, Index gpu, const void* address);

  void allow_peer(Index gpu, Index owner, bool allowed);

  /// Checks that the GPU may use the region.
  Access access(const char* user, Index gpu, Region region, Use use) const;
  /// Null for pageable memory.
  std::shared_ptr<const Allocation> find(const void* address) const;
  Index device_bytes_in_use(Index gpu) const;

 private:
  /// The last allocation that shares a byte with the region's span. The caller holds the mutex.
  std::shared_ptr<const Allocation> touching(Region region) const;

  mutable std::mutex mutex_;
  std::map<const std::byte*, std::shared_ptr<const Allocation>> allocations_;
  std::set<std::pair<Index, Index>> peers_;  ///< GPUs, and those whose memory they may read
  Index device_addresses_used_ = 0;
};

}  // namespace rowgemm::simulated
