#pragma once

// What the parts of the judge share.

#include <map>
#include <set>

#include "accept/judge.hpp"

namespace rowgemm::accept {

class Court {
 public:
  explicit Court(const Evidence& given);

  const Evidence& evidence;

  /// The name of its node's class, or nothing.
  std::string class_of(const DeviceFacts& device) const;

  /// With all that a vendor needs to find the device and see the fault again.
  void rule(const DeviceFacts& device, Verdict verdict, const std::string& check,
            const std::string& message, double time, const std::string& precision = {});
  void rule(const NodeFacts& node, Verdict verdict, const std::string& check,
            const std::string& message);
  void rule(Ruling ruling) { rulings_.push_back(std::move(ruling)); }
  /// Records a pass, unless the node is ruled against in this check.
  void tested(const std::string& host, const std::string& check) { tested_.emplace(host, check); }

  /// These two say a thing once, with all the hosts of which it is true.
  void untested(const std::string& what, const std::string& host = {}) {
    untested_[what].insert(host);
  }
  void note(const std::string& what, const std::string& host) { notes_[what].insert(host); }

  Judgement close();

 private:
  std::string replay(const DeviceFacts& device, const std::string& check,
                     const std::string& precision) const;

  std::map<std::string, std::string> classes_;
  std::vector<Ruling> rulings_;
  std::set<std::pair<std::string, std::string>> tested_;
  std::map<std::string, std::set<std::string>> untested_;
  std::map<std::string, std::set<std::string>> notes_;
};

void judge_census(Court& court);
void judge_speeds(Court& court);
void judge_telemetry(Court& court);

}  // namespace rowgemm::accept
