#pragma once

#include <set>
#include <string>

#include "model/acceptance/evidence.hpp"

namespace rowgemm::cli {

/// Shows the rates, the sensors and what was not tested, in as many lines for 2,000 ranks as for
/// two. For a sign-off, it shows where the nodes stand.
std::string acceptance_text(const Evidence& evidence);

/// Lists the hosts that a finding blames. With `or_unsettled`, it adds those that have not passed.
std::set<std::string> hosts_at_fault(const Evidence& evidence, bool or_unsettled);

}  // namespace rowgemm::cli
