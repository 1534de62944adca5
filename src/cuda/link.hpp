#pragma once

#include <array>
#include <deque>
#include <functional>

#include "cuda/runtime.hpp"
#include "model/work.hpp"

namespace rowgemm::cuda {

/// Whether this is a GPU's memory.
bool is_on_device(const std::byte* address);

/// Copies between host and device, both ways at once. Pinned memory, and the device's own, is
/// copied directly. Other memory goes through small pinned rings, filled and emptied by all of the
/// rank's threads, because pinning a matrix costs more than multiplying it.
class Link {
 public:
  static constexpr Index ring_slots = 3;
  static constexpr Index slot_bytes = 8 * mib;
  static constexpr Index host_bytes = 2 * ring_slots * slot_bytes;

  /// Pins the rings. Call it before the first copy.
  void reserve();

  const Stream& upload_stream() const { return up_; }

  /// Enqueues a copy. `host` must not change until the upload stream has passed it.
  void upload(ConstView host, View device, const Poll& poll);

  /// Queues a copy of what the work now in `producer` leaves in `device`. It advances in `await`.
  /// Returns a ticket for `downloaded`. With an `update`, that takes the place of the copy into
  /// `host`.
  Index download(ConstView device, View host, const Stream& producer,
                 const std::optional<Update>& update = {});
  bool downloaded(Index ticket) const { return arrived_ >= ticket; }
  /// Has `await` make this call once all downloads that are queued now have arrived.
  void after_downloads(std::function<void()> call);

  /// Keeps downloads and MPI moving until `done`. Returns false if `poll` asked to stop meanwhile.
  bool await(const std::function<bool()>& done, const Poll& poll);
  /// Waits for all copies.
  void drain(const Poll& poll);
  /// Forgets the downloads that have not arrived. The GPU must be idle.
  void abandon_downloads();

  double take_upload_seconds() { return up_timer_.take(); }
  double take_download_seconds() { return down_timer_.take(); }

 private:
  struct Download {
    ConstView device;
    View host;
    std::shared_ptr<Event> produced;
    bool staged;
    std::optional<Update> update;
  };
  struct Flight {
    View staging;  ///< empty for a direct copy
    View host;
    Event landed;
    std::optional<Update> update;
  };

  View staging(Index slot, Index rows, Index columns, Precision precision) const;
  void advance_downloads();

  PinnedBuffer rings_;  ///< the upload slots, then the download slots
  Stream up_;
  Stream down_;
  StreamTimer up_timer_;
  StreamTimer down_timer_;
  std::array<Event, ring_slots> slot_uploaded_;
  Index staged_uploads_ = 0;
  std::deque<Download> waiting_;
  std::deque<Flight> flying_;
  std::deque<std::pair<Index, std::function<void()>>> calls_;  ///< with the tickets that they await
  Index queued_ = 0;
  Index arrived_ = 0;
};

}  // namespace rowgemm::cuda
