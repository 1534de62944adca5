#include "accept/judge/links.hpp"

#include <algorithm>
#include <tuple>

#include "accept/host_list.hpp"
#include "accept/judge/replay.hpp"
#include "model/text.hpp"

namespace rowgemm::accept {
namespace {

/// With fewer, the path to the one partner may be what is slow.
constexpr Index least_witnesses = 2;
/// One switch can join this many nodes. More may be joined by uplinks that are too few by design.
constexpr std::size_t most_on_a_switch = 32;
constexpr std::size_t most_pairs_named = 8;

using Devices = std::set<Index>;
using Pairs = std::vector<std::pair<Index, Index>>;

/// Some ends, and how many more of their pairs with all others are slow than are not.
struct Cut {
  Devices ends;
  Index score = 0;
};

Index weight(const LinkPair& pair) {
  return pair.slow ? 1 : -1;
}

/// Starts from the worst end, always adds the one that helps most, and keeps the best that it sees.
Cut grown_cut(const Links& links, const Devices& ends) {
  std::map<Index, Index> gains;  // of each end that could join
  for (const Index end : ends) {
    if (!links.at(end).in_trouble()) continue;
    for (const auto& [partner, pair] : links.at(end).pairs)
      gains[end] += ends.contains(partner) ? weight(pair) : 0;
  }
  Devices grown;
  Cut best;
  for (Index score = 0; !gains.empty() && 2 * (grown.size() + 1) <= ends.size();) {
    const auto [end, gain] =
        *std::ranges::max_element(gains, {}, [](const auto& each) { return each.second; });
    gains.erase(end);
    grown.insert(end);
    for (const auto& [partner, pair] : links.at(end).pairs) {
      if (gains.contains(partner)) gains[partner] -= Index{2} * weight(pair);
    }
    score += gain;
    if (score > best.score) best = {grown, score};
  }
  return best;
}

/// Tries every stretch of neighbours, since the nodes of one switch are usually numbered so.
Cut best_stretch(const Links& links, const Devices& ends) {
  const std::vector<Index> order(ends.begin(), ends.end());
  const Index count = std::ssize(order);
  std::vector<std::vector<std::pair<Index, Index>>> pairs(
      count);  // each partner's place, and weight
  for (Index place = 0; place < count; ++place) {
    for (const auto& [partner, pair] : links.at(order[place]).pairs) {
      if (ends.contains(partner))
        pairs[place].emplace_back(std::ranges::lower_bound(order, partner) - order.begin(),
                                  weight(pair));
    }
  }
  Range best;
  Index best_score = 0;
  for (Index first = 0; first < count; ++first) {
    for (Index last = first, score = 0; last < std::min(count, first + count / 2); ++last) {
      for (const auto& [other, own] : pairs[last])
        score += other >= first && other < last ? -own : own;
      if (score > best_score) std::tie(best, best_score) = std::pair(Range{first, last + 1}, score);
    }
  }
  return {{order.begin() + best.begin, order.begin() + best.end}, best_score};
}

/// Finds the ends whose pairs with all others are most clearly slow, if there are any.
Devices slowest_cut(const Links& links, const Devices& ends) {
  const Cut stretch = best_stretch(links, ends);
  const Cut grown = grown_cut(links, ends);
  return grown.score > stretch.score ? grown.ends : stretch.ends;
}

/// Judges the links of one check.
class LinkJudge {
 public:
  LinkJudge(Findings& findings, const std::vector<Rate>& judged, const CheckFacts& check)
      : findings_(findings),
        evidence_(findings.evidence),
        check_(check),
        links_(links_of(evidence_, judged, check.name)) {}

  void judge_ends(const std::vector<SlowEnd>& slow) {
    // Ends that cannot be blamed share a finding for each quantity.
    std::map<std::string, std::vector<const SlowEnd*>> unproven;
    for (const SlowEnd& end : slow) {
      if (end.ruling.check != check_.name) continue;
      const DeviceFacts& device = evidence_.devices[end.rate->device];
      if (witnesses(*end.rate) >= least_witnesses) {
        findings_.add(device, end.ruling, {}, end.rate->limit);
      } else {
        unproven[end.rate->quantity].push_back(&end);
      }
    }
    for (const auto& [key, ends] : unproven) {
      Devices devices;
      for (const SlowEnd* end : ends) devices.insert(end->rate->device);
      Ruling ruling = ends.front()->ruling;
      ruling.detail = formatted("on {}, {}. It takes two sound partners to blame an end",
                                names_of(devices), ruling.detail);
      add(ruling, devices, *ends.front()->rate);
    }
  }

  /// Pairs are compared among like ends, and only where neither end is known to be at fault.
  void judge_pairs() {
    std::map<std::string, Devices> alike;
    for (const auto& [device, end] : links_) {
      const bool explained = check_.part == part::node &&
                             !findings_.blamed_adapter(evidence_.devices[device].host).empty();
      if (!end.slow && !end.rates.empty() && !end.pairs.empty() && !explained)
        alike[end.rates.front()->setting].insert(device);
    }
    for (const auto& [setting, ends] : alike) judge_pairs_among(ends);
  }

 private:
  const LinkPair& pair_of(std::pair<Index, Index> ends) const {
    return links_.at(ends.first).pairs.at(ends.second);
  }

  Index witnesses(const Rate& rate) const {
    const Quantity quantity = evidence_.quantity(rate.quantity);
    return std::ranges::count_if(links_.at(rate.device).pairs, [&](const auto& pair) {
      // A meeting that this end did not get to record is no part of its rate.
      return pair.second.windows >= least_windows &&
             links_.at(pair.first).is_witness(rate, quantity);
    });
  }

  void judge_pairs_among(const Devices& ends) {
    Pairs slow;
    std::size_t all = 0;
    for (const Index end : ends) {
      for (const auto& [partner, pair] : links_.at(end).pairs) {
        if (partner < end || !ends.contains(partner)) continue;
        ++all;
        if (pair.slow) slow.emplace_back(end, partner);
      }
    }
    if (slow.empty()) return;
    const Devices group = slowest_cut(links_, ends);
    // Uplinks that are too few by design are slow everywhere, or between the machine's halves.
    const auto beside = [&](auto each) {
      return group.contains(each.first) == group.contains(each.second);
    };
    const bool one_group = 5 * group.size() <= 2 * ends.size() &&
                           10 * std::ranges::count_if(slow, beside) <= std::ssize(slow);
    if (ends.size() > most_on_a_switch && 4 * slow.size() >= all && !one_group) {
      return findings_.note(
          check_.name + ": over a quarter of the pairs are slower than their ends, as where the " +
              "uplinks are oversubscribed by design, so pairs are not judged",
          "");
    }
    name_group(group, slow);
    std::erase_if(slow, [&](auto each) { return pair_of(each).windows < proving_windows; });
    if (!slow.empty()) name_pairs(slow);
  }

  /// If the group's slow pairs were slow again when they met again, this names it, and removes
  /// those pairs from `slow`.
  void name_group(const Devices& group, Pairs& slow) {
    const auto crosses = [&](auto each) {
      return group.contains(each.first) != group.contains(each.second);
    };
    Pairs repeated;
    std::ranges::copy_if(slow, std::back_inserter(repeated), [&](auto each) {
      return crosses(each) && pair_of(each).windows > least_windows;
    });
    if (group.size() < 2 || repeated.size() < group.size()) return;
    const auto crossing = static_cast<Index>(std::erase_if(slow, crosses));
    add_about(repeated, formatted("the group {} is slow only towards the rest, in {}, as behind a "
                                  "bad uplink",
                                  names_of(group), counted(crossing, "pair")));
  }

  void name_pairs(const Pairs& slow) {
    std::vector<std::string> names;
    for (const auto& [one, other] : slow) {
      if (names.size() < most_pairs_named)
        names.push_back(formatted("between {} and {}", names_of({one}), names_of({other})));
    }
    if (slow.size() > names.size())
      names.push_back(formatted("in {} more pairs", slow.size() - names.size()));
    add_about(slow, formatted("the path is slow {}, though each end is fast with others",
                              joined(names, ", ")));
  }

  /// Adds a finding on some pairs, with the figures of the first.
  void add_about(const Pairs& pairs, const std::string& what) {
    const LinkPair& first = pair_of(pairs.front());
    const Quantity quantity = evidence_.quantity(first.rate->quantity);
    Ruling ruling{Verdict::slow, check_.name};
    ruling.quantity = quantity.key;
    ruling.time = first.rate->time;
    ruling.detail = formatted(
        "{}: from {} to {}, {} was {:.5g} {} at best in {} measurements, against a limit of {:.5g}",
        what, names_of({pairs.front().first}), names_of({pairs.front().second}), quantity.key,
        first.best, quantity.unit, first.windows, first.rate->limit);
    Devices devices;
    for (const auto& [one, other] : pairs) devices.insert({one, other});
    add(ruling, devices, *first.rate);
  }

  /// Adds a finding that blames no node.
  void add(Ruling ruling, const Devices& devices, const Rate& rate) {
    const DeviceFacts& device = evidence_.devices[rate.device];
    ruling.replay = replay_on(evidence_, hosts_of(devices), device, ruling, rate.limit);
    findings_.add(ruling);
  }

  std::set<std::string> hosts_of(const Devices& devices) const {
    std::set<std::string> hosts;
    for (const Index device : devices) hosts.insert(evidence_.devices[device].host);
    return hosts;
  }

  std::string names_of(const Devices& devices) const {
    std::set<std::string> parts;
    for (const Index device : devices) parts.insert(evidence_.devices[device].adapter);
    const std::string list = joined({parts.begin(), parts.end()}, ",");
    return fold_hosts(hosts_of(devices)) + (list.empty() ? "" : " (" + list + ")");
  }

  Findings& findings_;
  const Evidence& evidence_;
  const CheckFacts& check_;
  Links links_;
};

}  // namespace

bool LinkEnd::in_trouble() const {
  return slow || std::ranges::any_of(pairs, [](const auto& each) { return each.second.slow; });
}

bool LinkEnd::mostly_slow() const {
  const auto is_slow = [](const auto& each) { return each.second.slow; };
  return slow || (in_trouble() && 2 * std::ranges::count_if(pairs, is_slow) >= std::ssize(pairs));
}

bool LinkEnd::is_witness(const Rate& rate, const Quantity& quantity) const {
  return !slow && std::ranges::any_of(rates, [&](const Rate* own) {
    return own->quantity == rate.quantity && !quantity.worse(own->value, rate.limit);
  });
}

Links links_of(const Evidence& evidence, const std::vector<Rate>& judged,
               const std::string& check) {
  std::map<std::string, const Quantity*> quantities;
  for (const Quantity& quantity : evidence.quantities) {
    if (quantity.check == check) quantities[quantity.key] = &quantity;
  }
  Links links;
  for (const Rate& rate : judged) {
    if (quantities.contains(rate.quantity)) links[rate.device].rates.push_back(&rate);
  }
  std::map<std::pair<const Rate*, Index>, std::vector<double>> windows;  // by rate and partner
  for (const Measurement& each : evidence.measurements) {
    if (each.partner < 0 || each.check != check) continue;
    for (const Rate* rate : links[each.device].rates) {
      if (rate->quantity == each.quantity) windows[{rate, each.partner}].push_back(each.value);
    }
  }
  // The quantities that are compared are all rates, of which more is better.
  const auto is_compared = [&](const Rate& rate) { return quantities[rate.quantity]->compared; };
  // A pair has few windows to be at its best in, so its limit allows for what noise takes from the
  // usual window of this run.
  std::vector<double> shares;
  for (const auto& [key, values] : windows) {
    if (const double best = std::ranges::max(values); is_compared(*key.first) && best > 0)
      shares.push_back(median(values) / best);
  }
  const double steadiness = median(shares);
  for (const auto& [key, values] : windows) {
    const auto& [rate, partner] = key;
    const bool excused = rate->like_devices == 0;
    const double best = std::ranges::max(values);
    const bool slow = is_compared(*rate) && !excused && best < steadiness * rate->limit;
    LinkEnd& end = links[rate->device];
    end.slow |= rate->slow && !excused;
    if (!end.pairs[partner].slow) end.pairs[partner] = {slow, std::ssize(values), best, rate};
  }
  // A pair that is slow for one end alone has only reached what its other end can do.
  for (auto& [device, end] : links) {
    for (auto& [partner, pair] : end.pairs) pair.slow &= links[partner].pairs[device].slow;
  }
  return links;
}

void judge_links(Findings& findings, const std::vector<Rate>& judged,
                 const std::vector<SlowEnd>& slow) {
  // Adapters come first, because a bad one explains why its node is slow.
  for (const char* kind : {part::adapter, part::node}) {
    for (const CheckFacts& check : findings.evidence.checks) {
      if (check.part != kind) continue;
      LinkJudge judge(findings, judged, check);
      judge.judge_ends(slow);
      judge.judge_pairs();
    }
  }
}

}  // namespace rowgemm::accept
