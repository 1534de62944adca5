#pragma once

#include <map>
#include <set>

#include "accept/judge/judge.hpp"

namespace rowgemm::accept {

/// A finding names this part if a node's network is at fault, and no adapter has been singled out.
constexpr const char* whole_network = "network";

/// Collects what the parts of the judge conclude from one run's evidence.
class Findings {
 public:
  explicit Findings(const Evidence& given) : evidence(given) {}

  const Evidence& evidence;

  void add(Ruling ruling) { judgement_.rulings.push_back(std::move(ruling)); }
  /// Adds a ruling on a device, with all that a vendor needs to find it and see the fault again.
  /// Unless the ruling has a replay, it gets one on this device alone. That runs in `precision`
  /// alone if that is given, and holds the ruling's quantity to `limit`.
  void add(const DeviceFacts& device, Ruling ruling, const std::string& precision = {},
           double limit = 0);
  void add(const Rate& rate) { judgement_.rates.push_back(rate); }
  /// Records a pass, unless the node gets another ruling in this check.
  void tested(const std::string& host, const std::string& check) { tested_.emplace(host, check); }
  void untested(Gap gap) { judgement_.gaps.push_back(std::move(gap)); }
  /// Each note is said once, with all the hosts of which it is true.
  void note(const std::string& what, const std::string& host) { notes_[what].insert(host); }

  /// `add` does this for an adapter that is among the devices.
  void blame_adapter(const std::string& host, const std::string& name) {
    blamed_adapters_[host].insert(name);
  }
  /// Names an adapter of this host that has been blamed, if there is one.
  std::string blamed_adapter(const std::string& host) const;
  bool is_blamed(const DeviceFacts& adapter) const;
  /// Names the part for a fault in the messages of a node, which are filed under `device`.
  std::string network_part(const DeviceFacts& device) const;

  Judgement close();

 private:
  std::set<std::string> with_partners(const DeviceFacts& end);

  Judgement judgement_;
  std::map<std::string, std::set<std::string>> blamed_adapters_;  ///< by host
  std::map<const DeviceFacts*, std::set<Index>> partners_;
  std::set<std::pair<std::string, std::string>> tested_;
  std::map<std::string, std::set<std::string>> notes_;
};

void judge_census(Findings& findings);
void judge_speeds(Findings& findings);
void judge_state(Findings& findings);
void judge_telemetry(Findings& findings);

}  // namespace rowgemm::accept
