#pragma once

#include "model/acceptance/evidence.hpp"

namespace rowgemm::accept {

class Session;

/// Runs a check for about `seconds`. All ranks call it together.
using RunCheck = void(Session& session, double seconds);

/// One row of the table of checks. The options, the configuration's floors, the judge, the sign-off
/// and every view follow from it.
struct Check {
  CheckFacts facts;
  double share;  ///< of the duration, beside the shares of the other checks that run
  /// Those of a check of devices exist once for GPUs and once for cores, so that the key
  /// "memory-gbs" stands for "gpu-memory-gbs" and "cpu-memory-gbs".
  std::vector<Quantity> quantities;
  RunCheck* run;
  bool (*can_run)(const Session&) = nullptr;  ///< whether it has what `facts.needs` names
};

/// Lists the checks in the order in which they run. The census, telemetry and the watchdog are
/// always on.
const std::vector<Check>& all_checks();
std::vector<std::string> check_names();
std::vector<Quantity> all_quantities();

/// Copies the table into a run's evidence, from which the judge and the views take it.
void describe_checks(Evidence& evidence);

}  // namespace rowgemm::accept
