#pragma once

#include <array>
#include <deque>
#include <functional>
#include <optional>

#include "multiply/wire.hpp"
#include "plan/schedule.hpp"
#include "platform/host_memory.hpp"

namespace rowgemm {

/// Moves one rank's parcels of one matrix, a load after a load. A load is a panel, or a band of C.
/// Every message of the multiply is sent and received here, and checked before it goes any further.
class Conveyor {
 public:
  struct Load {
    std::vector<Parcel> parcels;
    ConstPatch source;  ///< holds the parcels that start here
    Patch target;       ///< gets all parcels, unless it is empty
    /// If this is set, it takes the place of both. It gets a parcel's number and its entries in the
    /// message, and fills in those that start here, or takes out those that have arrived. A parcel
    /// that stays here has no message.
    std::function<void(std::size_t, View)> transfer = {};
  };
  /// Gives a load by its number, or nothing while it cannot be moved yet.
  using Loads = std::function<std::optional<Load>(Index)>;

  /// `matrix` is 'A', 'B' or 'C'.
  Conveyor(const Wire& wire, char matrix) : wire_(wire), matrix_(matrix) {}

  /// Takes the memory for so many loads like this one beforehand, so that timed work need not.
  void reserve(const std::vector<Parcel>& parcels, Precision precision, Index slots);
  void start(Index count, Loads loads);
  /// Does what can be done without waiting. Throws if a parcel has arrived damaged.
  void advance();

  /// All loads below this one are in their targets.
  Index delivered() const { return delivered_; }
  bool all_delivered() const { return delivered_ == count_; }
  Index handled() const { return handled_; }
  /// Whether every parcel that it has sent so far has found its receiver.
  bool all_sent();
  /// The sum of the checksums of all parcels that have arrived since the start.
  std::uint64_t received_sum() const { return received_sum_; }
  /// Takes back the receives that nothing will answer any more.
  void cancel();

 private:
  struct Message {
    std::byte* bytes = nullptr;
    Index size = 0;
    comm::Request arrival;
  };
  struct Slot {
    Load load;
    HostBuffer buffer;
    std::vector<Message> messages;
    std::deque<comm::Request> sends;
    std::size_t handled = 0;
  };

  Slot& slot(Index load) { return slots_[load % ring_slots]; }
  int tag(Index load) const { return static_cast<int>(matrix_ * ring_slots + load % ring_slots); }
  void open(Load load);
  void handle_next(Index load);

  const Wire& wire_;
  char matrix_;
  Loads loads_;
  Index count_ = 0;
  Index opened_ = 0;
  Index delivered_ = 0;
  Index handled_ = 0;  ///< parcels
  std::uint64_t received_sum_ = 0;
  std::array<Slot, ring_slots> slots_;
};

}  // namespace rowgemm
