#pragma once

// Writes the commands that show a finding again.

#include <set>

#include "model/acceptance/evidence.hpp"

namespace rowgemm::accept {

/// Runs the ruling's check again on a GPU or on some cores alone. It runs in `precision` alone if
/// that is given, and holds the ruling's quantity to `limit`. If the ruling has a command already,
/// it only gets that limit.
std::string replay_of(const Evidence& evidence, const DeviceFacts& device, const Ruling& ruling,
                      const std::string& precision, double limit);

/// The same for one end of a link, in a job on `hosts`. For a port's state, `limit` is the rate of
/// its link.
std::string replay_on(const Evidence& evidence, const std::set<std::string>& hosts,
                      const DeviceFacts& end, const Ruling& ruling, double limit);

/// Looks on one node for a port that is absent, or without a name for as many as `bought` has.
std::string replay_for_ports(const std::string& host, const std::string& name,
                             const NodeClass& bought);

/// Counts the NVLinks that are up on the node where it is typed.
std::string replay_for_nvlinks(Index expected);

}  // namespace rowgemm::accept
