#pragma once

#include <memory>
#include <optional>

#include "comm/communicator.hpp"

namespace rowgemm::comm {

/// Zeroed memory that all ranks of a node see.
class SharedMemory {
 public:
  /// Collective. Gives nothing, on every rank, if /dev/shm cannot hold it. The pages are reserved
  /// here, which MPI's shared windows do not do, so a small /dev/shm cannot raise SIGBUS later.
  static std::optional<SharedMemory> create(const Communicator& node, Index bytes);

  std::byte* data() const { return memory_.get(); }

 private:
  struct Unmap {
    Index bytes;
    void operator()(std::byte* memory) const;
  };

  SharedMemory(void* memory, Index bytes)
      : memory_(static_cast<std::byte*>(memory), Unmap{bytes}) {}

  std::unique_ptr<std::byte, Unmap> memory_;
};

}  // namespace rowgemm::comm
