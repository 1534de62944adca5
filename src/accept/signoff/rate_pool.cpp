#include "accept/signoff/rate_pool.hpp"

#include "accept/judge/sentences.hpp"

namespace rowgemm::accept {

void RatePool::add(const Rate& rate, const Terms& terms) {
  const std::string& id = merged_.devices.at(rate.device).id;
  all_.push_back(rate);
  latest_[{id, rate.quantity}] = rate;
  seconds_[rate.file] = terms.duration_seconds;
  // A rate that was slow in its own run has a finding already.
  if (rate.slow || rate.like_devices == 0 || rate.windows < least_windows) return;
  Rate& kept = longest_.try_emplace({id, rate.quantity + rate.setting}, rate).first->second;
  if (terms.finished && terms.duration_seconds >= seconds_.at(kept.file)) kept = rate;
}

Judgement RatePool::compare(const OnSlow& on_slow) const {
  compare(longest_, on_slow);
  return compare(latest_, on_slow);
}

Judgement RatePool::compare(const ByDevice& rates, const OnSlow& on_slow) const {
  // The rate of a link depends on the partners, which differ from run to run.
  std::vector<Rate> links;
  std::vector<Rate> pool;
  for (const auto& [key, rate] : rates)
    (part::is_link(merged_.quantity(rate.quantity).part) ? links : pool).push_back(rate);
  Judgement pooled = pool.empty() ? Judgement() : judge_speeds_alone(merged_, pool);
  ByDevice slow;
  for (const Rate& rate : pooled.rates) {
    if (rate.slow) slow[{merged_.devices[rate.device].id, rate.quantity}] = rate;
  }
  for (Ruling ruling : pooled.rulings) {
    if (!ruling.blames()) continue;
    ruling.detail = "across runs, " + ruling.detail;
    ruling.replay.clear();
    on_slow(worded(ruling), slow.at({ruling.device, ruling.quantity}).file);
  }
  pooled.rates.insert(pooled.rates.end(), links.begin(), links.end());
  return pooled;
}

std::vector<Rate> RatePool::standing(const std::function<bool(const Rate&)>& counts) const {
  std::vector<Rate> rates;
  for (const Rate& rate : all_) {
    const bool latest =
        latest_.at({merged_.devices[rate.device].id, rate.quantity}).device == rate.device;
    if (rate.windows >= least_windows && rate.setting != within_a_node && (latest || counts(rate)))
      rates.push_back(rate);
  }
  return rates;
}

RatesByHost worst_of(const std::vector<Rate>& rates, const Evidence& merged) {
  RatesByHost worst;
  for (const Rate& rate : rates) {
    // A floor holds only for the adapters that the class names, and not for a management port.
    if (!merged.devices[rate.device].adapter.empty() && rate.floor == 0) continue;
    Rate& kept =
        worst.try_emplace({merged.devices[rate.device].host, rate.quantity}, rate).first->second;
    if (merged.quantity(rate.quantity).worse(rate.value, kept.value)) kept = rate;
  }
  return worst;
}

}  // namespace rowgemm::accept
