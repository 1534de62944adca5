#include "multiply/product.hpp"

#include <algorithm>

#include "model/bits/checksum.hpp"
#include "model/complex.hpp"
#include "model/text.hpp"
#include "multiply/balance.hpp"
#include "multiply/summary.hpp"
#include "multiply/sustained.hpp"
#include "plan/choice.hpp"
#include "plan/forecast.hpp"
#include "platform/host.hpp"

namespace rowgemm {
namespace {

/// Computes a product as often as was asked, with our back end and with the vendor's in turns.
class ProductRunner {
 public:
  ProductRunner(const Worker& worker, const Plan& plan, const auto& operands,
                const ProductOptions& options)
      : worker_(worker),
        world_(worker.world),
        plan_(plan),
        options_(options),
        product_{world_, plan, worker.device_bytes, {world_, plan, operands}} {
    peer_lacks_precision_ =
        world_.max(worker.peer && !worker.peer->traits(plan.precision).tuned ? 1 : 0) != 0;
    for (Backend* backend :
         {worker.backend.get(), peer_lacks_precision_ ? nullptr : worker.peer.get()}) {
      if (backend == nullptr) continue;
      const bool vendors =
          backend == worker.peer.get() || is_vendors(worker.placement.self.backend);
      series_.push_back(
          {*backend,
           {product_.wire, plan, options.seed, summation_of(*backend, vendors, plan.precision),
            backend->traits(plan.precision).tensor_core}});
    }
    if (options.fault && plan.seat(static_cast<int>(options.fault->rank)) >= plan.grid.size()) {
      throw comm::SharedError(
          Verdict::invalid, formatted("--inject needs a rank that works, but {}", idle_note(plan)));
    }
    if (options.fault && options.fault->kind == FaultKind::corrupt_message)
      corrupt_messages(options.fault->rank);
  }

  Outcome run(const Progress& progress) {
    const std::vector<Lease> pins = pin();
    std::optional<SustainedProduct> sustained;
    if (options_.resident)
      sustained.emplace(product_, *worker_.backend, options_.sustain_seconds,
                        worker_.placement.gpu);
    const Index repeats = std::max<Index>(options_.repeats, options_.verify == "full" ? 2 : 1);
    const auto attempts = static_cast<double>(repeats * std::ssize(series_));
    double done = 0;
    for (Index repeat = 0; repeat < repeats; ++repeat) {
      for (Series& series : series_) {
        // Later attempts are checked by their checksums, which miss nothing.
        Attempt& attempt = series.attempts.emplace_back();
        attempt.verifier = repeat == 0 && options_.verify != "off" ? &series.verifier : nullptr;
        attempt.store = done == 0;
        const Progress of_attempt = [&](double fraction) {
          progress((done + fraction) / attempts);
        };
        try {
          if (sustained) {
            sustained->multiply(series.backend, attempt, of_attempt);
          } else {
            multiply(product_, series.backend, attempt, of_attempt);
          }
        } catch (const comm::SharedError& error) {
          series.attempts.pop_back();
          throw_if_wrong_before(error);
          throw;
        }
        ++done;
      }
      if (world_.max(std::ssize(findings())) > 0) break;
    }
    return outcome();
  }

 private:
  /// Wrong bits that have been found outrank whatever ends the run afterwards.
  void throw_if_wrong_before(const Error& ending) const {
    world_.even_if_stopped([&] {
      for (Finding finding : findings()) {
        finding.message += formatted("; then the run ended: {}", ending.what());
        throw Error(finding);
      }
    });
  }

  void corrupt_messages(Index rank) {
    world_.together([&] {
      if (rank != world_.rank()) return;
      product_.wire.tamper = flip_bit;
      if (product_.exchange.receives()) return;
      throw Error(Verdict::invalid,
                  "--inject corrupt-message needs a rank that receives messages: one of a group "
                  "that spans two nodes, or of a depth group after the first");
    });
  }

  std::vector<Lease> pin() {
    std::vector<Lease> pins;
    if (options_.resident) return pins;
    for (const PanelRing* ring : product_.exchange.rings()) {
      if (ring != nullptr) pins.push_back(worker_.backend->pin(ring->memory(), ring->bytes()));
    }
    for (const View block : product_.blocks.memory()) {
      if (!options_.pin || !worker_.placement.gpu || block.empty()) continue;
      fill(block, 0);  // all threads fault the pages in faster than the driver's one
      pins.push_back(worker_.backend->pin(block.data, block.rows * block.row_bytes()));
      pinned_ = pins.back() != nullptr;
      if (!pinned_) break;
    }
    return pins;
  }

  Outcome outcome() const {
    Outcome all{summarise(worker_, plan_, options_, series_), {}, notes()};
    all.run.timed = options_.resident                  ? "resident"
                    : world_.max(pinned_ ? 1 : 0) != 0 ? "host-to-host, pinned"
                                                       : "host-to-host";
    for (const std::vector<Finding>& each : world_.all_gather(findings())) {
      all.findings.insert(all.findings.end(), each.begin(), each.end());
    }
    for (const Finding& finding : all.findings)
      all.run.verdict = std::max(all.run.verdict, finding.verdict);
    return all;
  }

  std::vector<std::string> notes() const {
    std::vector<std::string> all;
    const Index unshared = std::ranges::count_if(
        product_.exchange.rings(),
        [](const PanelRing* ring) { return ring != nullptr && ring->sharing_failed(); });
    if (const std::string idle = idle_note(plan_); !idle.empty()) all.push_back(idle);
    if (peer_lacks_precision_) {
      all.push_back(formatted("{} is compared with nothing, since cuBLAS lacks it on so old a GPU",
                              name_of(plan_.precision)));
    }
    if (world_.max(unshared) > 0) {
      all.emplace_back(
          "/dev/shm is too small for a node's panels, so each rank receives its own copy of them");
    }
    const std::string own = worker_.backend->traits(plan_.precision).note;
    for (std::string& note : world_.gather(
             own.empty() ? own : formatted("on {}, {}", worker_.placement.self.host, own))) {
      if (!note.empty()) all.push_back(std::move(note));
    }
    const Index cap = worker_.placement.options.host_bytes;
    const Index peak = platform::peak_resident_bytes();
    if (const Index worst = world_.max(cap > 0 && peak > cap ? peak : 0); worst > 0) {
      all.push_back(formatted(
          "--host-memory could not be kept: a rank took {}, most of it for the program itself and "
          "for reading and writing files",
          bytes_text(worst)));
    }
    if (const Index columns = world_.sum(series_.front().verifier.tally().columns_unchecked);
        columns > 0) {
      all.push_back(formatted("the residual leaves out {} of C, where B holds NaN or infinity",
                              counted(columns / parts_of(plan_.complex), "column")));
    }
    return all;
  }

  /// A rank is to blame only if its C was the first to differ, and not the C that it was handed.
  std::optional<Finding> difference(const std::vector<Attempt>& attempts) const {
    const auto& trail = attempts.front().trail;
    const auto [first, latest] = std::ranges::mismatch(trail, attempts.back().trail);
    const Index place = first - trail.begin();
    if (first == trail.end() || place % 2 == 0) return {};
    const Box c = in_entries(plan_.task(world_.rank(), plan_.pass(place / 2)).c, plan_.complex);
    return {{Verdict::wrong,
             "repeat",
             -1,
             {},
             formatted("rows {} to {} of C had checksum {} the first time and {} in repeat {}, in "
                       "columns {} to {}",
                       c.rows.begin, c.rows.end - 1, checksum_text(*first), checksum_text(*latest),
                       attempts.size(), c.columns.begin, c.columns.end - 1)}};
  }

  std::vector<Finding> findings() const {
    std::vector<Finding> all;
    for (const Series& series : series_) {
      std::vector<Finding> found = series.verifier.tally().findings();
      const Traits traits = series.backend.traits(plan_.precision);
      if (!traits.failed_trial.empty())
        found.push_back({Verdict::wrong, "trial", -1, {}, traits.failed_trial});
      // The repeats end at the first that differs, so only the latest can.
      const std::vector<Attempt>& attempts = series.attempts;
      if (!attempts.empty() && options_.verify != "off") {
        if (auto differs = difference(attempts)) found.push_back(*differs);
      }
      for (Finding& finding : found) {
        finding.rank = world_.rank();
        finding.host = worker_.placement.self.host;
        finding.part = worker_.placement.self.gpu_uuid;
        finding.message = formatted("{}, kernel {}: {}",
                                    worker_.placement.gpu ? worker_.placement.gpu->uuid : "CPU",
                                    traits.kernel, finding.message);
        all.push_back(finding);
      }
    }
    return all;
  }

  const Worker& worker_;
  const comm::Communicator& world_;
  const Plan& plan_;
  const ProductOptions& options_;
  Product product_;
  std::vector<Series> series_;
  bool peer_lacks_precision_ = false;
  bool pinned_ = false;
};

}  // namespace

Summation summation_of(const Backend& backend, bool vendors, Precision precision) {
  // It promises native fp64's bound, and no bits, whichever route it takes.
  if (precision == Precision::fp64_emulated) return Summation::any_order;
  const Traits traits = backend.traits(precision);
  if (traits.exact && !traits.tensor_core) return Summation::chain;
  return vendors ? Summation::any_order : Summation::in_order;
}

Plan plan_product(const Worker& worker, const ProductOptions& options) {
  const comm::Communicator& world = worker.world;
  // The first call may run a trial on the device, which can fail on one rank alone.
  if (is_narrow(options.precision))
    world.together([&] { worker.backend->traits(options.precision); });
  const Index spare = worker.device_bytes > 0 ? std::min(worker.host_bytes, worker.device_bytes)
                                              : worker.host_bytes;
  // Only row blocks can be dealt unequally.
  const std::vector<double> weights =
      !options.weights.empty() ? options.weights
      : options.grid && options.grid->rows < world.size()
          ? std::vector<double>(world.size(), 1)
          : measure_weights(world, worker.placement, *worker.backend, options.shape,
                            options.precision, spare / 2);
  const Placement& placement = worker.placement;
  const PlanRequest request{
      options.shape,
      options.precision,
      world.all_gather(
          Capacity{weights[world.rank()], worker.host_bytes, worker.device_bytes, placement.node}),
      {.device_gflops = world.broadcast(likely_gflops(placement, options.precision)),
       .network_gbs = options.network_gbs,
       .ranks_per_node = placement.ranks_per_node},
      options.grid,
      options.panel_depth,
      options.one_pass,
      options.resident,
      options.layout,
      options.complex};
  Plan plan;
  world.together([&] { plan = make_plan(request); });
  return plan;
}

Outcome run_product(const Worker& worker, const Plan& plan, const Operands& operands,
                    const ProductOptions& options, const Progress& progress) {
  take_threads(worker.placement);
  return ProductRunner(worker, plan, operands, options).run(progress);
}

Outcome run_product(const Worker& worker, const Plan& plan, const InPlace& blocks,
                    const ProductOptions& options) {
  take_threads(worker.placement);
  return ProductRunner(worker, plan, blocks, options).run([](double) {});
}

}  // namespace rowgemm
