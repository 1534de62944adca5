#include "accept/signoff/contract.hpp"

#include <algorithm>
#include <functional>
#include <tuple>
#include <utility>

#include "accept/judge/judge.hpp"
#include "accept/judge/ports.hpp"
#include "accept/judge/sentences.hpp"
#include "accept/signoff/history.hpp"
#include "model/text.hpp"

namespace rowgemm::accept {
namespace {

using Hosts = std::set<std::string>;
using Node = Inventory::Node;

/// How one host did in one requirement.
struct Outcome {
  bool met = false;
  std::string found = "never tested";
  /// A shortfall gets a ruling with this verdict. It is a pass if the shortfall has one already.
  Verdict verdict = Verdict::pass;
  std::optional<double> margin = {};
  std::string device = {};
  bool waived = false;

  auto worst_first() const { return std::tuple(met, !waived, margin); }
};

Outcome at_least(double found, double required, std::string text, Verdict verdict,
                 double allowance = 0) {
  return {found >= required * (1 - allowance), std::move(text), verdict, found / required - 1};
}

std::string duration_text(double seconds) {
  return seconds >= 3600 ? formatted("{:.4g} h", seconds / 3600)
         : seconds >= 60 ? formatted("{:.4g} min", seconds / 60)
                         : formatted("{:.4g} s", seconds);
}

/// Makes the contract's table, a row for each requirement.
class Table {
 public:
  Table(Evidence& signed_off, const Inventory& inventory)
      : evidence_(signed_off), inventory_(inventory) {
    for (const Ruling& ruling : evidence_.rulings) {
      if (!ruling.waiver.empty()) waived_.emplace(ruling.host, ruling.check);
    }
  }

  /// Adds `row` with the worst outcome of `hosts`. A host that no run has seen meets nothing.
  void require(Requirement row, const Hosts& hosts, const std::function<Outcome(const Node&)>& on) {
    std::map<std::string, Outcome> outcomes;
    for (const std::string& host : hosts) {
      const auto node = inventory_.nodes.find(host);
      outcomes[host] = node == inventory_.nodes.end() ? Outcome() : on(node->second);
    }
    add(std::move(row), outcomes);
  }

  /// Adds a row for each required check, and one for the findings of all other checks.
  void require_checks(const std::map<std::string, std::set<std::string>>& required) {
    std::map<std::string, std::map<std::string, Outcome>> by_check;
    std::map<std::string, Outcome> others;
    for (const auto& [host, checks] : required) others[host] = {true, "none"};
    for (const auto& [host, check] : waived_) {
      if (host.empty()) others[host] = {.met = true, .found = "waived in " + check, .waived = true};
    }
    for (const Standing& each : evidence_.standings) {
      Outcome outcome{each.result == name_of(Verdict::pass), each.result};
      outcome.waived = outcome.met && waived_.contains({each.host, each.check});
      if (outcome.waived) outcome.found = "wrong bits waived";
      if (!each.host.empty() && required.at(each.host).contains(each.check)) {
        by_check[each.check][each.host] = outcome;
      } else if (!outcome.met || (outcome.waived && others[each.host].met)) {
        outcome.found += " in " + each.check;
        others[each.host] = outcome;
      }
    }
    add({"census check", "a pass"}, by_check["census"]);
    add({"network ports", "those of their class"}, by_check[ports_check]);
    for (const CheckFacts& check : evidence_.checks)
      add({check.name + " check", "a pass"}, by_check[check.name]);
    add({"other findings", "none"}, others);
  }

  void require_hardware(const NodeClass& bought, const Hosts& hosts) {
    const auto row = [&](const char* name, const std::string& required, const auto& on) {
      require({name, required, bought.name}, hosts, on);
    };
    if (bought.gpus > 0) {
      row("GPUs", formatted("at least {}", bought.gpus), [&](const Node& node) {
        const bool fewer = node.shown.size() < node.seats.size();
        return at_least(static_cast<double>(node.shown.size()), static_cast<double>(bought.gpus),
                        formatted("{}{}", node.shown.size(), fewer ? " in the latest run" : ""),
                        node.may_hide(bought.gpus) ? Verdict::incomplete : Verdict::missing);
      });
    }
    if (!bought.model.empty()) {
      row("GPU model", bought.model, [&](const Node& node) {
        Outcome outcome{false, "no GPU", node.may_hide(1) ? Verdict::incomplete : Verdict::missing};
        for (const auto& [seat, id] : node.seats) {
          const std::string& model = inventory_.last_seen.at(id).model;
          outcome = {
              model.find(bought.model) != std::string::npos, model, Verdict::missing, {}, id};
          if (!outcome.met) break;
        }
        return outcome;
      });
    }
    if (bought.nvlinks > 0) {
      row("NVLinks", formatted("at least {} up on each GPU", bought.nvlinks),
          [&](const Node& node) {
            const auto gpu = std::ranges::min_element(node.shown, {}, &DeviceFacts::nvlinks);
            if (gpu == node.shown.end() || gpu->nvlinks < 0)
              return Outcome{false, "no count", Verdict::incomplete};
            Outcome outcome =
                at_least(static_cast<double>(gpu->nvlinks), static_cast<double>(bought.nvlinks),
                         std::to_string(gpu->nvlinks), Verdict::missing);
            outcome.device = gpu->id;
            return outcome;
          });
    }
    if (!bought.cpu_model.empty()) {
      row("CPU model", bought.cpu_model, [&](const Node& node) {
        const std::string& model = node.facts.cpu_model;
        return Outcome{model.find(bought.cpu_model) != std::string::npos, model, Verdict::missing};
      });
    }
    if (bought.cores > 0) {
      row("cores", formatted("at least {}", bought.cores), [&](const Node& node) {
        return at_least(static_cast<double>(node.facts.cores), static_cast<double>(bought.cores),
                        std::to_string(node.facts.cores), Verdict::missing);
      });
    }
    if (bought.memory_bytes > 0) {
      row("memory", bytes_text(bought.memory_bytes) + ", less 3%", [&](const Node& node) {
        return at_least(static_cast<double>(node.facts.memory_bytes),
                        0.97 * static_cast<double>(bought.memory_bytes),
                        bytes_text(node.facts.memory_bytes), Verdict::missing);
      });
    }
  }

  void require_floor(const Reference& floor, const Hosts& hosts, const RatesByHost& worst) {
    const Quantity quantity = evidence_.quantity(floor.quantity);
    const auto text = [&](double value) {
      return formatted("{:.{}g} {}", value, value < 100 ? 4 : value < 1e5 ? 5 : 7, quantity.unit);
    };
    const char* bound = quantity.more_is_better ? "at least " : "at most ";
    const Requirement row{quantity.label, bound + text(floor.value), floor.owner, quantity.key};
    require(row, hosts, [&](const Node& node) {
      const auto lacking = node.untested(quantity.key, quantity.part);
      const auto found = worst.find({node.facts.host, quantity.key});
      const bool slow = found != worst.end() && quantity.worse(found->second.value, floor.value);
      if (found == worst.end() || (lacking && !slow))
        return Outcome{false, "no measurement", Verdict::incomplete, {}, lacking.value_or("")};
      const Rate& rate = found->second;
      const double excess = rate.value / floor.value - 1;
      return Outcome{!slow, text(rate.value), Verdict::pass,
                     quantity.more_is_better ? excess : -excess,
                     quantity.part == part::node ? "" : evidence_.devices.at(rate.device).id};
    });
  }

  /// Adds the rows of the baseline and of the tolerance.
  void require_like_rates(const Contract& contract, const std::vector<Reference>& baseline,
                          const Hosts& hosts, const std::vector<Rate>& rates) {
    if (contract.tolerance == 0) return;
    std::map<std::string, std::vector<Rate>> by_host;
    for (const auto* some : {&rates, &std::as_const(evidence_.rates)}) {
      for (const Rate& rate : *some) {
        if (const Quantity quantity = evidence_.quantity(rate.quantity);
            quantity.judged && quantity.compared)
          by_host[evidence_.devices.at(rate.device).host].push_back(rate);
      }
    }
    const std::string within = formatted("within {:g}% of ", 100 * contract.tolerance);
    require({"tolerance", within + "like devices"}, hosts, [&](const Node& node) {
      std::vector<Rate> compared = by_host[node.facts.host];
      std::erase_if(compared, [](const Rate& rate) { return rate.like_devices < least_peers; });
      return furthest_behind(compared, &Rate::median).value_or(Outcome{true, "too few to compare"});
    });
    if (!contract.baseline) return;
    std::set<std::string> quantities;
    for (const Reference& each : baseline) quantities.insert(each.quantity);
    require({"baseline", within + contract.baseline_file}, hosts, [&](const Node& node) {
      const std::vector<Rate>& own = by_host[node.facts.host];
      Outcome none{false, "no rate to compare with it", Verdict::incomplete};
      Outcome outcome = furthest_behind(own, &Rate::baseline).value_or(none);
      const auto key = [&](const Rate& rate) {
        return std::pair(evidence_.devices[rate.device].id, rate.quantity);
      };
      std::set<std::pair<std::string, std::string>> compared;
      for (const Rate& rate : own) {
        if (rate.baseline > 0 && rate.windows >= least_windows) compared.insert(key(rate));
      }
      for (const Rate& rate : own) {
        if (!outcome.met || !quantities.contains(rate.quantity) || compared.contains(key(rate)))
          continue;
        outcome = {false,
                   formatted("no {} to compare with it", evidence_.quantity(rate.quantity).label),
                   Verdict::incomplete,
                   {},
                   key(rate).first};
      }
      return outcome;
    });
  }

 private:
  /// Finds the rate with the least margin over the limit that its `reference` sets, if any has one.
  std::optional<Outcome> furthest_behind(const std::vector<Rate>& rates,
                                         double Rate::*reference) const {
    std::optional<Outcome> worst;
    for (const Rate& rate : rates) {
      if (rate.*reference == 0 || rate.windows < least_windows) continue;
      const Quantity quantity = evidence_.quantity(rate.quantity);
      const double sign = quantity.more_is_better ? 1 : -1;
      const double share = rate.value / (rate.*reference);
      const double margin = sign * (share / (1 - sign * rate.tolerance) - 1);
      const Outcome outcome{margin >= 0 || !rate.slow,
                            formatted("{} at {:.1f}%", quantity.label, 100 * share), Verdict::pass,
                            margin, evidence_.devices[rate.device].id};
      if (!worst || outcome.worst_first() < worst->worst_first()) worst = outcome;
    }
    return worst;
  }

  void add(Requirement row, const std::map<std::string, Outcome>& outcomes) {
    if (outcomes.empty()) return;
    Hosts unmet;
    for (const auto& [host, outcome] : outcomes) {
      if (outcome.met) continue;
      if (!host.empty()) unmet.insert(host);
      if (outcome.verdict == Verdict::pass) continue;
      const std::string detail =
          formatted("for {}{} it requires {}, but {}{} has {}", row.name,
                    row.quantity.empty() ? "" : " (" + row.quantity + ")", row.required,
                    outcome.device.empty() ? "" : outcome.device + " on ", host, outcome.found);
      evidence_.rulings.push_back(
          worded({outcome.verdict, "contract", detail, host, -1, outcome.device, row.quantity}));
    }
    const auto& [host, worst] = *std::ranges::min_element(
        outcomes, {}, [](const auto& each) { return each.second.worst_first(); });
    row.worst = worst.found;
    row.met = worst.met;
    row.waived = worst.waived;
    row.has_margin = worst.margin.has_value();
    row.margin = worst.margin.value_or(0);
    row.unmet = fold_hosts(unmet);
    // Where all hosts simply pass, none of them is the worst.
    if (!row.met || row.waived || row.has_margin)
      std::tie(row.host, row.device) = std::tie(host, worst.device);
    evidence_.requirements.push_back(row);
  }

  Evidence& evidence_;
  const Inventory& inventory_;
  std::set<std::pair<std::string, std::string>> waived_;  ///< hosts and checks
};

}  // namespace

std::set<std::string> Contract::all_hosts() const {
  Hosts all = expand_hosts(hosts);
  for (const NodeClass& bought : classes) all.merge(expand_hosts(bought.hosts));
  return all;
}

ContractJudge::ContractJudge(const Contract& contract, const HostNames& names)
    : contract_(contract) {
  for (const NodeClass& bought : contract.classes) {
    const Hosts listed = expand_hosts(bought.hosts);
    if (listed.empty()) classes_[""] = &bought;
    for (const std::string& host : listed) {
      const NodeClass* owner = classes_.emplace(names(host), &bought).first->second;
      if (owner == &bought) continue;
      throw Error(Verdict::invalid, formatted("{}: {} is in class {} already, under another name",
                                              contract.file, host, owner->name));
    }
  }
  if (!contract.baseline) return;
  // A baseline is looked up by host and by class, so it must call both what the runs will.
  Evidence older = *contract.baseline;
  rename_hosts(older, names);
  for (NodeFacts& node : older.nodes) {
    if (!contract.classes.empty()) node.node_class = class_of(node.host).name;
  }
  baseline_ = baseline_of(older);
}

const NodeClass& ContractJudge::class_of(const std::string& host) const {
  static const NodeClass none;
  const auto found = classes_.find(classes_.contains(host) ? host : "");
  return found == classes_.end() ? none : *found->second;
}

void ContractJudge::hold_rates(Evidence& run) const {
  if (contract_.floors.empty() && contract_.tolerance == 0 &&
      std::ranges::none_of(contract_.classes, &NodeClass::expects_adapters))
    return;
  std::set<std::pair<std::string, std::string>> slow_already;  // devices and quantities
  for (Rate& rate : run.rates) {
    const DeviceFacts& device = run.devices.at(rate.device);
    if (!contract_.classes.empty()) rate.node_class = class_of(device.host).name;
    if (contract_.tolerance > 0) rate.tolerance = contract_.tolerance;
    rate.floor = 0;
    if (contract_.baseline) rate.baseline = 0;
  }
  for (const Ruling& ruling : run.rulings) slow_already.emplace(ruling.device, ruling.quantity);
  Evidence held = run;
  held.floors = contract_.floors;
  if (!contract_.classes.empty()) {
    held.classes = contract_.classes;
    for (NodeFacts& node : held.nodes) node.node_class = class_of(node.host).name;
  }
  // Comparing the baseline's own run with itself would prove nothing.
  if (contract_.baseline)
    held.baseline =
        run.terms.run == contract_.baseline->terms.run ? std::vector<Reference>() : baseline_;
  Judgement again = judge_speeds_alone(held, run.rates);
  run.rates = again.rates;
  std::erase_if(again.rulings, [&](const Ruling& ruling) {
    return slow_already.contains({ruling.device, ruling.quantity});
  });
  std::set<std::tuple<std::string, std::string, std::string, Verdict>> known;
  for (const Ruling& each : run.rulings)
    known.emplace(each.host, each.check, each.part, each.verdict);
  for (const Ruling& each : faults_of_ports(held)) {
    if (!known.contains({each.host, each.check, each.part, each.verdict}))
      again.rulings.push_back(each);
  }
  std::set<std::pair<std::string, std::string>> failed;  // hosts and checks
  for (Ruling ruling : again.rulings) {
    failed.emplace(ruling.host, ruling.check);
    for (std::string* text : {&ruling.summary, &ruling.message})
      text->insert(0, "under the contract, ");
    run.rulings.push_back(ruling);
  }
  std::erase_if(run.rulings, [&](const Ruling& ruling) {
    return ruling.verdict == Verdict::pass && failed.contains({ruling.host, ruling.check});
  });
}

bool ContractJudge::implies(const CheckFacts& check, const std::string& host, const Evidence& table,
                            bool applies) const {
  const NodeClass& bought = class_of(host);
  const bool expects_gpus = contract_.gpus > 0 || bought.gpus > 0 || !bought.model.empty();
  return (contract_.checks.empty() && check.part == part::gpu && expects_gpus) ||
         (contract_.checks.empty() && check.part == part::pair && bought.nvlinks > 0) ||
         (contract_.checks.empty() && check.part == part::adapter && bought.expects_adapters() &&
          applies) ||
         std::ranges::any_of(contract_.floors, [&](const Reference& floor) {
           return floor.owner == bought.name && table.quantity(floor.quantity).check == check.name;
         });
}

void ContractJudge::tabulate(Evidence& signed_off,
                             const std::map<std::string, std::set<std::string>>& required,
                             const Inventory& inventory, const std::vector<Rate>& rates) const {
  Hosts hosts;
  std::map<std::string, Hosts> by_class;
  for (const auto& [host, checks] : required) {
    hosts.insert(host);
    by_class[class_of(host).name].insert(host);
  }
  if (hosts.empty()) signed_off.requirements.push_back({"hosts", "at least one", "", "", "none"});
  Table table(signed_off, inventory);
  table.require({"hosts", fold_hosts(hosts)}, hosts, [](const Node&) {
    return Outcome{true, "tested"};
  });
  if (!contract_.classes.empty()) {
    table.require({"classes", "a class for each host"}, by_class[""], [](const Node&) {
      return Outcome{false, "no class", Verdict::incomplete};
    });
  }
  if (const double seconds = contract_.duration_seconds; seconds > 0) {
    table.require({"duration", "at least " + duration_text(seconds)}, hosts, [&](const Node& node) {
      // A soak rounds the length of its rounds to milliseconds.
      const double rounding = 5e-4 * static_cast<double>(node.loads.size()) / seconds;
      const double loaded = node.loaded_seconds(std::ranges::any_of(
          required.at(node.facts.host),
          [&](const std::string& check) { return signed_off.check(check).tests_devices(); }));
      return at_least(loaded, seconds, duration_text(loaded), Verdict::incomplete, rounding);
    });
  }
  Hosts computing;
  for (const auto& [host, checks] : required) {
    for (const std::string& check : checks) {
      if (signed_off.check(check).load == load::size) computing.insert(host);
    }
  }
  for (const std::string& precision : contract_.precisions) {
    table.require({"precision " + precision, "a test"}, computing, [&](const Node& node) {
      const auto lacking = node.untested(precision, part::device);
      return lacking ? Outcome{false, "no test", Verdict::incomplete, {}, *lacking}
                     : Outcome{true, "tested"};
    });
  }
  table.require_checks(required);
  table.require_like_rates(contract_, baseline_, hosts, rates);
  const RatesByHost worst = worst_of(rates, signed_off);
  table.require_hardware({"", "", contract_.gpus, "", "", 0, 0}, hosts);
  for (const NodeClass& bought : contract_.classes) {
    table.require_hardware(bought, by_class[bought.name]);
    for (const Reference& floor : contract_.floors) {
      if (floor.owner == bought.name) table.require_floor(floor, by_class[bought.name], worst);
    }
  }

  // A shortfall that belongs to no check stands under the name of the contract.
  std::map<std::string, Verdict> shortfalls;
  for (const Ruling& ruling : signed_off.rulings) {
    if (ruling.check == "contract")
      shortfalls[ruling.host] = std::max(shortfalls[ruling.host], ruling.verdict);
  }
  for (const auto& [host, verdict] : shortfalls)
    signed_off.standings.push_back({host, "contract", std::string(name_of(verdict)), "", "", ""});
  std::erase_if(signed_off.gaps, [&](const Gap& gap) {
    return gap.kind == "no-class" && !contract_.classes.empty();
  });
}

}  // namespace rowgemm::accept
