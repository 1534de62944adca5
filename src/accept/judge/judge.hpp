#pragma once

// The judge turns evidence into findings. These are pure functions, and they are never told of an
// injected fault.

#include "accept/journal.hpp"
#include "model/results.hpp"

namespace rowgemm::accept {

/// It takes this many like devices to hold one of them to their median.
constexpr Index least_peers = 4;
/// Findings about a floor that was not measured name this as their check.
constexpr const char* floors_check = "floors";
/// This is the setting of a link's rate if both of its ends were on one node.
constexpr const char* within_a_node = "within a node";

struct Judgement {
  /// The gravest come first, and there is a pass for each check that a node came through.
  std::vector<Ruling> rulings;
  std::vector<Rate> rates;
  std::vector<Gap> gaps;
  std::vector<std::string> untested;
  std::vector<std::string> notes;
};

Judgement judge(const Evidence& evidence);

/// Names what a run in these precisions cannot test.
Gap out_of_reach(const std::vector<std::string>& precisions);

/// The part of the judgement that concerns speed. If `rates` from several runs are given, they are
/// compared in place of the measurements, and each keeps the limit of its own run as well.
Judgement judge_speeds_alone(const Evidence& evidence, const std::vector<Rate>& rates = {});

/// Gives each rate with its limit, and makes no findings.
std::vector<Rate> judged_rates(const Evidence& evidence);

/// Gives what a later run is held to, which is each device's rates and the medians of like devices.
std::vector<Reference> baseline_of(const Evidence& evidence);

/// Finds the ranks of a killed run that fell silent while the others went on.
std::vector<Incident> judge_silence(const Evidence& evidence, std::vector<LastSeen> ranks);

/// Turns a finding about a rank into an incident of the device that the finding names, or else of
/// the rank's first device.
Incident incident_of(const Evidence& evidence, const Finding& finding, double time);

/// Makes the verdict and the findings of `results` those of its rulings.
void adopt(Results& results, const Judgement& judgement);

}  // namespace rowgemm::accept
