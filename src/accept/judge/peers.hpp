#pragma once

// The judge of the check `peers`. A copy is recorded under the GPU that received it, with the
// sender as its partner. An all-reduce has no one partner, so its incidents name their own device
// as that.

#include "accept/judge/findings.hpp"

namespace rowgemm::accept {

constexpr const char* peer_rate = "peer-gbs";
constexpr const char* all_reduce_rate = "nccl-gbs";
/// The part that a finding names if it concerns all GPUs of a node together.
constexpr const char* all_gpus = "GPUs";

/// Gives a command that runs the check again on the node where it is typed.
std::string replay_on_all_gpus(const Terms& terms);

/// Gives each GPU the rate of its slowest copies, but for those that the other end explains. The
/// rate names a partner if the GPU is faster with others. It has no class and no tolerance yet.
std::vector<Rate> rates_between_gpus(const Evidence& evidence);

/// Names the GPU, the pair or the node behind each slow rate. Copies must come before all-reduces.
class SlowPeers {
 public:
  explicit SlowPeers(Findings& findings) : findings_(findings) {}
  void rule(const Rate& rate, Ruling ruling);

 private:
  Findings& findings_;
  std::set<std::string> hosts_;  ///< those that have a finding
};

void judge_damage_between_gpus(Findings& findings);

}  // namespace rowgemm::accept
