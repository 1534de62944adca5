#include "multiply/balance.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <numeric>
#include <sstream>

#include "model/bits/generator.hpp"
#include "model/text.hpp"
#include "platform/clock.hpp"
#include "platform/host_memory.hpp"

namespace rowgemm {
namespace {

constexpr double trial_seconds = 0.25;
/// A core does this much in about the time that measuring takes.
constexpr double least_flops_to_measure = 1e10;

}  // namespace

double likely_gflops(const Placement& placement, Precision precision) {
  const bool wide = stored_as(precision) == Precision::fp64;
  if (!placement.gpu) return real(placement.self.threads) * (wide ? 30 : 60);
  const double peak = wide ? placement.gpu->peak_fp64_gflops : placement.gpu->peak_fp32_gflops;
  // Tensor cores are about ten times as fast, and twenty in fp8. An unknown GPU has no peak.
  return (peak > 0 ? 0.8 * peak : 40'000) *
         (precision == Precision::fp8 ? 20
          : is_narrow(precision)      ? 10
                                      : 1) /
         real(placement.gpu_users);
}

SpeedTrial::SpeedTrial(Backend& backend, Shape product, Precision precision, Index threads,
                       Index spare_bytes)
    : backend_(backend),
      shape_{std::min(product.m, threads == 0 ? 4096 : 256 * threads),
             std::min<Index>(product.n, 4096),
             std::min<Index>(product.k, threads == 0 ? 1024 : 384)} {
  const auto bytes = [](Shape trial) {
    return 8 * (trial.m * trial.n + 2 * trial.k * (trial.m + trial.n));
  };
  while (bytes(shape_) > spare_bytes && shape_ != Shape{1, 1, 1}) {
    shape_ = {divide_up(shape_.m, 2), divide_up(shape_.n, 2), divide_up(shape_.k, 2)};
  }
  const auto [m, n, k] = shape_;
  product_.emplace(backend, shape_, precision, spare_bytes);
  const HostMatrix values(std::max(m, n), k, precision);
  Generator(0, Operand::a).read({{0, values.view().rows}, {0, k}}, values.view());
  product_->load({0, k}, values.reshaped(m, k), values.reshaped(k, n));
  product_->run(backend, 1);
}

double SpeedTrial::flops_per_second() {
  std::vector<double> rates;
  for (const double start = now(); now() - start < trial_seconds;) {
    rates.push_back(shape_.flops() / std::max(1e-9, product_->run(backend_, 1).compute_seconds));
  }
  return median(rates);
}

std::vector<double> parse_balance(const std::string& text, Index ranks) {
  if (text == "auto") return {};
  if (text == "equal") return std::vector<double>(ranks, 1);
  std::vector<double> weights;
  bool readable = true;
  std::istringstream list(text);
  for (std::string item; std::getline(list, item, ',');) {
    double& weight = weights.emplace_back(-1);
    const char* end = item.data() + item.size();
    readable &= std::from_chars(item.data(), end, weight).ptr == end && weight >= 0;
  }
  if (!readable || std::ssize(weights) != ranks ||
      !std::isnormal(std::reduce(weights.begin(), weights.end()))) {
    throw Error(Verdict::invalid,
                formatted("--balance {} is not auto, equal or a list of {}, one per rank, none "
                          "negative and not all 0",
                          text, counted(ranks, "weight")));
  }
  return weights;
}

std::vector<double> drop_laggards(std::vector<double> speeds, Index m) {
  const double fastest = *std::max_element(speeds.begin(), speeds.end());
  const double total = std::reduce(speeds.begin(), speeds.end());
  double laggards = 0;
  for (const double speed : speeds) laggards += speed < fastest / 10 ? speed : 0;
  for (double& speed : speeds) {
    // Every rank with rows must be fed all of B, and all wait for it. That costs more than slow
    // ranks give if together they add little, or if one has too few rows to repay reading a panel.
    const bool adds_little = speed < fastest / 10 && laggards < total / 20;
    const bool few_rows = speed < fastest / 2 && static_cast<double>(m) * speed / total < 32;
    if (adds_little || few_rows) speed = 0;
  }
  return speeds;
}

std::vector<double> measure_weights(const comm::Communicator& world, const Placement& placement,
                                    Backend& backend, Shape shape, Precision precision,
                                    Index spare_bytes) {
  const RankInfo& self = placement.self;
  const std::vector<std::string> kinds =
      world.all_gather(formatted("{} {} {}", backend.traits(precision).kernel, self.device,
                                 placement.gpu ? placement.gpu_users : self.threads));
  if (std::count(kinds.begin(), kinds.end(), kinds.front()) == world.size() ||
      shape.flops() < least_flops_to_measure) {
    return std::vector<double>(world.size(), 1);
  }

  std::optional<SpeedTrial> trial;
  world.together([&] {
    trial.emplace(backend, shape, precision, placement.gpu ? 0 : self.threads, spare_bytes);
  });
  double own = 0;
  world.together([&] { own = trial->flops_per_second(); });

  std::vector<double> speeds = world.all_gather(own);
  std::map<std::string, std::vector<double>> by_kind;
  for (int rank = 0; rank < world.size(); ++rank) by_kind[kinds[rank]].push_back(speeds[rank]);
  for (auto& [kind, measured] : by_kind) measured = {median(measured)};
  for (int rank = 0; rank < world.size(); ++rank) speeds[rank] = by_kind[kinds[rank]].front();
  return drop_laggards(speeds, shape.m);
}

}  // namespace rowgemm
