#pragma once

// Puts the judge's conclusions into words for people. This comes last, and nothing reads them back.

#include <map>
#include <set>

#include "model/acceptance/evidence.hpp"

namespace rowgemm::accept {

/// Returns the ruling with its summary and its message. The summary ends in `ending`.
Ruling worded(Ruling ruling, const std::string& ending = {});

/// Gives the incident's message and, for wrong bits, the first entry that differs.
std::string described(const Incident& incident);

/// Says when a ruling's fault was seen and, if `device` is given, on what.
std::string sighting(const Ruling& ruling, const Terms& terms, const DeviceFacts* device);

/// Writes a line for each matter, with all the hosts of which it is true.
std::vector<std::string> gap_lines(const std::vector<Gap>& gaps);

/// Puts the hosts in brackets after each text. An empty name stands for all hosts, and lists none.
std::vector<std::string> with_hosts(const std::map<std::string, std::set<std::string>>& texts);

}  // namespace rowgemm::accept
