#include "accept/signoff/sign_off.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <utility>

#include "accept/checks/table.hpp"
#include "accept/judge/judge.hpp"
#include "accept/judge/ports.hpp"
#include "accept/judge/sentences.hpp"
#include "accept/request.hpp"
#include "accept/signoff/gaps.hpp"
#include "accept/signoff/retest.hpp"
#include "accept/signoff/status.hpp"
#include "model/gpus.hpp"
#include "model/text.hpp"

namespace rowgemm::accept {
namespace {

using Key = std::pair<std::string, std::string>;

/// The first release passed a run whose floors it had not measured, so those are judged here too.
void judge_rates_anew(Evidence& run) {
  const Judgement speeds = judge_speeds_alone(run);
  const auto of_floors = [](const Ruling& ruling) { return ruling.check == floors_check; };
  run.rates = speeds.rates;
  std::erase_if(run.rulings, of_floors);
  std::ranges::copy_if(speeds.rulings, std::back_inserter(run.rulings), of_floors);
}

class SignOff {
 public:
  /// `runs` are those that count, oldest first. They must outlive it, as must `contract`.
  SignOff(std::vector<StoredRun>& runs, const HostNames& names, const Contract& contract,
          const std::string& host)
      : contract_(contract), judge_(contract, names), host_(names(host)) {
    describe_checks(merged_);
    for (auto& [file, run] : runs) {
      // The caller shares the evidence, so the changes are made to a copy.
      Evidence& evidence = *(run.acceptance = std::make_shared<Evidence>(*run.acceptance));
      evidence.terms.started = run.time;
      judge_rates_anew(evidence);
      rename_hosts(evidence, names);
      judge_.hold_rates(evidence);
      inventory_.enter(file, evidence);
    }
    for (const StoredRun& run : runs) enter(run);
    judge_across_runs();
    close_floors_that_were_met();
  }

  void waive(const std::map<std::string, std::string>& reasons) {
    merged_.rulings = waive_wrong_bits(statuses_, reasons, host_);
  }

  /// `listed` are the hosts that must have been tested, beside those that the runs have seen.
  Results close(std::set<std::string> listed) {
    for (const auto& [host, node] : inventory_.nodes) listed.insert(host);
    std::map<std::string, std::set<std::string>> required;
    for (const std::string& host : listed) {
      if (wanted(host)) required[host] = required_checks(host);
    }
    for (const auto& [host, checks] : required) {
      for (const std::string& check : checks) statuses_[{host, check}];
    }
    spread_doubts(statuses_, merged_);
    merged_.gaps = gaps_.open(host_);
    for (const auto& [key, status] : statuses_) {
      if (wanted(key.first)) rule_on(key.first, key.second, status, required[key.first]);
    }
    required.erase("");
    list_optional_checks();
    if (merged_.standings.empty()) {
      const std::string what = host_.empty() ? "any node" : host_;
      merged_.rulings.push_back(
          worded({Verdict::incomplete, "census", "no run that counts has tested " + what}));
    }
    merged_.terms.contract = contract_.file;
    if (!contract_.file.empty()) judge_.tabulate(merged_, required, inventory_, standing_rates());
    return results();
  }

 private:
  bool wanted(const std::string& host) const { return host_.empty() || host == host_; }

  bool applies(const CheckFacts& check, const std::string& host) const {
    if (check.part == part::pair)
      return inventory_.nodes.contains(host) && inventory_.nodes.at(host).seats.size() > 1;
    if (check.part != part::gpu) return !part::is_link(check.part) || inventory_.nodes.size() > 1;
    return inventory_.nodes.contains(host) && !inventory_.nodes.at(host).seats.empty();
  }

  std::set<std::string> required_checks(const std::string& host) const {
    std::set<std::string> names{"census"};
    for (const CheckFacts& check : merged_.checks) {
      const auto applies_to = [&](const auto& node) { return applies(check, node.first); };
      // A check that the contract names is required even if it applies to no node at all.
      const bool asked =
          contract_.checks.empty()
              ? check.required && applies(check, host)
              : contains(contract_.checks, check.name) &&
                    (applies(check, host) || std::ranges::none_of(inventory_.nodes, applies_to));
      if (asked || judge_.implies(check, host, merged_, applies(check, host)))
        names.insert(check.name);
    }
    if (judge_.class_of(host).expects_adapters()) names.insert(ports_check);
    return names;
  }

  void enter(const StoredRun& run) {
    const Evidence& evidence = *run.second.acceptance;
    enter_table(evidence);
    loads_.try_emplace(&run, evidence);
    for (auto& [key, status] : statuses_) {
      if (!key.first.empty()) break;
      const bool covered =
          contains(evidence.terms.checks, key.second) || merged_.check(key.second).name.empty();
      if (covered && evidence.terms.finished) pass(status, run);
    }
    // A fault of the machine, such as its storage, blames no node, so it leaves none with a pass.
    std::set<std::string> failed_for_all;
    for (const Ruling& ruling : evidence.rulings) {
      if (ruling.verdict != Verdict::pass && merged_.check(ruling.check).part == part::machine)
        failed_for_all.insert(ruling.check);
    }
    for (Ruling ruling : evidence.rulings) {
      if (ruling.check == "signal" && !evidence.terms.finished && !evidence.nodes.empty()) continue;
      follow_gpu(ruling);
      if (ruling.verdict != Verdict::pass) {
        statuses_[{ruling.host, ruling.check}].open.push_back({ruling, &run});
      } else if (evidence.terms.finished && !failed_for_all.contains(ruling.check)) {
        pass(statuses_[{ruling.host, ruling.check}], run);
      }
    }
    // An unfinished run stays open on each of its nodes, so that they can repeat it separately.
    for (const NodeFacts& node : evidence.nodes) {
      if (evidence.terms.finished) break;
      owe(statuses_, node.host, "watchdog", run,
          formatted("the run of {} did not come to its end on {}",
                    seconds_text(evidence.terms.duration_seconds), node.host));
    }
    gaps_.enter(evidence);
    keep_rows(run);
  }

  /// A run may come from a version that has more checks than this one.
  void enter_table(const Evidence& evidence) {
    for (const CheckFacts& check : evidence.checks) {
      if (merged_.check(check.name).name.empty()) merged_.checks.push_back(check);
    }
    for (const Quantity& quantity : evidence.quantities) {
      if (merged_.quantity(quantity.key).check.empty()) merged_.quantities.push_back(quantity);
    }
  }

  /// A GPU that was moved to another node takes its wrong bits along.
  void follow_gpu(Ruling& ruling) const {
    const auto gpu = inventory_.last_seen.find(ruling.device);
    if (ruling.verdict != Verdict::wrong || gpu == inventory_.last_seen.end() ||
        inventory_.replaced.contains(ruling.device) || gpu->second.host == ruling.host)
      return;
    const std::string moved = formatted("before its GPU moved from {}, ", ruling.host);
    for (std::string* text : {&ruling.summary, &ruling.message}) text->insert(0, moved);
    ruling.host = gpu->second.host;
  }

  void pass(Status& status, const StoredRun& run) {
    status.passed = &run;
    std::erase_if(status.open, [&](const Failure& failure) {
      const Ruling& ruling = failure.ruling;
      if (ruling.verdict == Verdict::wrong && !inventory_.replaced.contains(ruling.device))
        return false;
      if (!loads_.at(&run).clears(ruling, loads_.at(failure.run))) return false;
      status.tell(formatted("{} in {}, cleared by {}", name_of(ruling.verdict), failure.run->first,
                            run.first));
      return true;
    });
    if (status.open.empty()) return;
    const bool wrong = std::ranges::any_of(status.open, [](const Failure& failure) {
      return failure.ruling.verdict == Verdict::wrong;
    });
    status.tell(wrong ? "a later pass does not explain wrong bits"
                      : formatted("the pass in {} showed too little to clear it", run.first));
  }

  void keep_rows(const StoredRun& run) {
    Evidence rows = *run.second.acceptance;
    merged_.terms = rows.terms;
    runs_[run.first] = &run;
    const Index first = std::ssize(merged_.devices);
    merged_.devices.insert(merged_.devices.end(), rows.devices.begin(), rows.devices.end());
    if (host_.empty()) {
      rows.telemetry.clear();
      rows.readings.clear();
    }
    renumber(rows, [&](Index device) { return first + device; });
    merged_.append(rows);
    for (Rate& rate : rows.rates) {
      rate.file = run.first;
      if (!inventory_.replaced.contains(merged_.devices[rate.device].id))
        pool_.add(rate, rows.terms);
    }
  }

  void judge_across_runs() {
    const Judgement pooled = pool_.compare([&](const Ruling& ruling, const std::string& file) {
      std::vector<Failure>& open = statuses_[{ruling.host, ruling.check}].open;
      const auto same = [&](const Failure& each) {
        return each.ruling.device == ruling.device && each.ruling.quantity == ruling.quantity;
      };
      if (std::ranges::none_of(open, same)) open.push_back({ruling, runs_.at(file)});
    });
    merged_.rates = pooled.rates;
    gaps_.keep_speeds_among(pooled.gaps, merged_);
  }

  /// Gives the rates of all runs, but for those that were slow and have been cleared.
  std::vector<Rate> standing_rates() const {
    std::set<std::tuple<std::string, std::string, std::string>> open;
    for (const auto& [key, status] : statuses_) {
      for (const Failure& each : status.open)
        open.emplace(each.run->first, each.ruling.quantity, each.ruling.device);
    }
    return pool_.standing([&](const Rate& rate) {
      return !rate.slow || open.contains({rate.file, rate.quantity, ""}) ||
             open.contains({rate.file, rate.quantity, merged_.devices[rate.device].id});
    });
  }

  /// A floor that one run could not measure is settled by any run that has measured and met it.
  void close_floors_that_were_met() {
    const RatesByHost latest = worst_of(pool_.standing([](const Rate&) { return false; }), merged_);
    const auto is_met = [&](const Failure& failure) {
      const Ruling& ruling = failure.ruling;
      const Quantity quantity = merged_.quantity(ruling.quantity);
      const auto rate = latest.find({ruling.host, ruling.quantity});
      if (rate == latest.end() ||
          inventory_.nodes.at(ruling.host).untested(quantity.key, quantity.part))
        return false;
      const std::string owner = class_in(failure.evidence(), ruling.host);
      return std::ranges::none_of(failure.evidence().floors, [&](const Reference& floor) {
        return floor.owner == owner && floor.quantity == quantity.key &&
               quantity.worse(rate->second.value, floor.value);
      });
    };
    for (auto& [key, status] : statuses_) {
      if (key.second == floors_check) std::erase_if(status.open, is_met);
    }
  }

  /// Adds the standing and the rulings of one check of one node, unless there is nothing to tell.
  void rule_on(const std::string& host, const std::string& check, const Status& status,
               const std::set<std::string>& required) {
    Standing standing{host, check, "never tested", "", "", joined(status.history, "; ")};
    const StoredRun* source = host.empty() ? nullptr : status.passed;
    // A node's pass says nothing of a GPU that was hidden from that run, or was put in later.
    std::optional<std::string> lacking;
    if (const CheckFacts& row = merged_.check(check);
        source != nullptr && (row.tests_devices() || row.part == part::pair))
      lacking = inventory_.nodes[host].untested(check, row.part);
    if (lacking) source = nullptr;
    Verdict worst = Verdict::pass;
    for (const Failure& failure : status.open) {
      if (failure.ruling.verdict >= worst) source = failure.run;
      worst = std::max(worst, failure.ruling.verdict);
      merged_.rulings.push_back(failure.cited());
    }
    if (source != nullptr) {
      standing.result = name_of(worst);
      standing.file = source->first;
      standing.time = source->second.time;
      if (worst == Verdict::pass) merged_.rulings.push_back({worst, check, "", host});
    } else if (required.contains(check)) {
      const std::string what = status.history.empty() ? "never tested" : "not yet passed";
      const std::string device = lacking.value_or("");
      merged_.gaps.push_back({"never-ran", host, check, check});
      merged_.rulings.push_back(worded(
          {Verdict::incomplete, check,
           formatted("{} on {}{}", what, device.empty() ? "" : device + " of ", host), host}));
    } else {
      return;
    }
    merged_.standings.push_back(standing);
  }

  /// A sign-off does not wait for a check that is not required, but says where it never ran.
  void list_optional_checks() {
    std::set<Key> shown;
    for (const Standing& each : merged_.standings) shown.emplace(each.host, each.check);
    for (const CheckFacts& check : merged_.checks) {
      if (shown.contains({"", check.name})) continue;
      for (const auto& [host, node] : inventory_.nodes) {
        if (wanted(host) && applies(check, host) && !shown.contains({host, check.name}))
          merged_.gaps.push_back({"never-ran", host, check.name, check.name});
      }
    }
  }

  Results results() {
    Results results;
    for (const auto& [host, node] : inventory_.nodes) {
      if (!wanted(host)) continue;
      merged_.nodes.push_back(node.facts);
      for (const std::string& repair : node.repairs) results.note(repair);
    }
    std::vector<Index> places;
    for (DeviceFacts& device : std::exchange(merged_.devices, {})) {
      places.push_back(wanted(device.host) ? std::ssize(merged_.devices) : -1);
      if (inventory_.replaced.contains(device.id))
        device.replaced_by = inventory_.replaced.at(device.id);
      if (wanted(device.host)) merged_.devices.push_back(device);
    }
    renumber(merged_, [&](Index device) { return places[device]; });
    std::ranges::stable_sort(merged_.rulings, std::greater(), &Ruling::verdict);
    results.acceptance = std::make_shared<Evidence>(merged_);
    adopt(results, {merged_.rulings, merged_.rates, merged_.gaps, gap_lines(merged_.gaps), {}});
    return results;
  }

  const Contract& contract_;
  ContractJudge judge_;
  std::string host_;
  Inventory inventory_;
  Statuses statuses_;
  std::map<std::string, const StoredRun*> runs_;  ///< by file
  std::map<const StoredRun*, RunLoad> loads_;
  Gaps gaps_;
  Evidence merged_;
  RatePool pool_{merged_};  ///< of the devices that are still in place
};

}  // namespace

bool counts(const Results& run) {
  return run.injected == gpu_system().simulation();
}

Results sign_off(std::vector<StoredRun> runs, const std::string& host, const Contract& contract,
                 const std::vector<Waiver>& waivers) {
  sort_by_time(runs);
  std::vector<std::string> notes;
  std::erase_if(runs, [&](const StoredRun& run) {
    if (counts(run.second)) return false;
    notes.push_back(run.first + " does not count: it was run with " + run.second.injected);
    return true;
  });
  std::set<std::string> spelt = contract.all_hosts();
  if (spelt.empty()) spelt = listed_hosts(runs);
  const HostNames names = names_in(runs, spelt);
  std::set<std::string> listed;
  for (const std::string& name : spelt) listed.insert(names(name));
  std::map<std::string, std::string> reasons;
  for (const Waiver& waiver : waivers) {
    if (!reasons.emplace(names(waiver.host), waiver.reason).second)
      throw Error(Verdict::invalid,
                  formatted("--waive names {} twice: give it one reason", waiver.host));
  }

  SignOff signing(runs, names, contract, host);
  signing.waive(reasons);
  Results results = signing.close(listed);
  results.injected = gpu_system().simulation();
  results.notes.insert(results.notes.end(), notes.begin(), notes.end());
  return results;
}

}  // namespace rowgemm::accept
