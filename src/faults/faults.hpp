#pragma once

// Faults put in on purpose, to prove that the checks can fail. They disturb the data at its source,
// and the checks never learn of them.

#include <memory>
#include <string>

#include "model/backend.hpp"

namespace rowgemm {

enum class FaultKind {
  zero_tile,        ///< the first 128×128 entries of the rank's C become 0, every time
  bitflip,          ///< the lowest bit of one entry flips, once
  nan,              ///< one entry becomes NaN, every time
  device_error,     ///< the back end reports a failure
  corrupt_message,  ///< one bit of every message of the multiply flips on arrival
  stuck_bit,        ///< the lowest bit of the first 128×128 entries is 1, every time
  stall,            ///< a call to the device never returns
  crash,            ///< the process is killed
  corrupt_peer,     ///< one bit flips in every copy that the rank's first GPU takes from another
  corrupt_sum,      ///< one bit flips in what that GPU gets from every all-reduce
  slow_peer,        ///< its copies from other GPUs take twice as long
  slow,             ///< every multiply takes half as long again
  slow_link,        ///< every exchange of messages takes twice as long
  slow_adapter,     ///< the same, for the first adapter that the rank drives
  corrupt_adapter,  ///< one bit flips in what arrives through that adapter
  slow_uplink,      ///< messages take twice as long between the ranks up to this one and the rest
};

struct Fault {
  FaultKind kind = FaultKind::bitflip;
  Index rank = 0;
};

inline bool disturbs_peers(FaultKind kind) {
  return kind == FaultKind::corrupt_peer || kind == FaultKind::corrupt_sum ||
         kind == FaultKind::slow_peer;
}

/// Reads "KIND:rank=R". The slow kinds are refused unless speed is `judged`.
Fault parse_fault(const std::string& text, Index ranks, bool judged = false);

/// Fails, stalls or crashes, if that is the kind.
void break_down(FaultKind kind);

/// Damages a product in host memory, if that is the kind.
void damage(View c, FaultKind kind);

/// A back end that makes `backend`'s results faulty. Where `kind` is not a back end's, it is
/// harmless.
std::unique_ptr<Backend> with_fault(std::unique_ptr<Backend> backend, FaultKind kind);

/// Flips the lowest bit of the entry in the middle.
void flip_bit(View matrix);

}  // namespace rowgemm
