#include "accept/checks/compute.hpp"

#include <map>

#include "accept/products/comparison.hpp"
#include "accept/session.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "platform/activity.hpp"
#include "platform/stop.hpp"

namespace rowgemm::accept {
namespace {

/// The memory holds A, B, the first C, and the latest C with one row to spare.
Index bytes_for(Shape shape, Precision precision) {
  return device_bytes(shape.m, shape.k, precision) + device_bytes(shape.k, shape.n, precision) +
         device_bytes(2 * shape.m + 1, shape.n, precision);
}

/// A device whose bits the host can give needs no products that are exact in any order. The others
/// could not be held to a scaled one.
bool suits(Entries entries, const Traits& device) {
  return entries == Entries::random || (entries == Entries::scaled) == device.exact;
}

bool has_vendor(const TestedDevice& device, Precision precision) {
  return device.vendor && device.vendor->traits(precision).tuned;
}

/// Lists the narrow precisions whose own tensor cores are not held to a model. The first request
/// for a precision's traits runs its trial.
void list_untested_rounding(TestedDevice& device, const std::vector<std::string>& precisions) {
  for (const std::string& name : precisions) {
    const Precision precision = parse_precision(name);
    if (!is_narrow(precision)) continue;
    const Traits traits = device.backend->traits(precision);
    if (traits.tensor_core && !traits.widened) continue;
    device.omit(formatted("the rounding of tensor cores, since the kernel {} {}", traits.kernel,
                          traits.widened ? "uses those for fp16"
                          : traits.exact ? "uses none"
                                         : "follows no model that rowgemm knows"),
                formatted("gpu-{}-gflops", name));
  }
}

/// That cuBLAS is absent, or refuses a product, says nothing against the GPU. Any other error
/// that is being handled is thrown again.
void do_without_vendor(TestedDevice& device, const Error& error) {
  if (error.verdict() != Verdict::invalid) throw;
  device.omit(formatted("a load as hard as real work's, since cuBLAS could not take turns: {}",
                        error.what()));
  device.vendor.reset();
}

void load_vendor(TestedDevice& device) {
  try {
    device.vendor = gpu_system().backend(device.gpu, KernelChoice::cublas, false);
  } catch (const Error& error) {
    do_without_vendor(device, error);
  }
}

/// Has a group's devices compute one product, compares their results with those of all ranks, and
/// passes each one's check to `go_on`. Returns the devices that have shown no fault. In cuBLAS's
/// turn, those without it go on with their own kernels, so that the machine stays under load.
DeviceGroup compute_and_compare(Session& session, DeviceGroup group, Precision precision,
                                bool vendors_turn, Entries entries,
                                const std::function<void(ComputeCheck&)>& go_on) {
  std::map<const TestedDevice*, std::optional<ComputeCheck>> checks;
  for (const TestedDevice* device : group) checks[device];
  session.on_devices(group, [&](TestedDevice& device) {
    const bool by_vendor = vendors_turn && has_vendor(device, precision);
    if (!suits(entries, (by_vendor ? device.vendor : device.backend)->traits(precision))) return;
    const Index size = device.facts.size;
    const auto seed = static_cast<std::uint64_t>(session.request.terms.seed);
    try {
      checks.at(&device).emplace(device, Problem{{size, size, size}, precision, seed, entries},
                                 by_vendor);
    } catch (const Error& error) {
      if (!by_vendor) throw;
      do_without_vendor(device, error);
    }
  });

  std::vector<FirstProduct> own;
  for (const auto& [device, check] : checks) {
    if (check && !check->faulty()) own.push_back({check->kind(), check->first_sums()});
  }
  const Comparison comparison(session.world, own);
  session.on_devices(group, [&](TestedDevice& device) {
    std::optional<ComputeCheck>& check = checks.at(&device);
    if (!check || check->faulty()) return;
    if (const auto other = comparison.dissent_from({check->kind(), check->first_sums()}))
      check->compare(other->sums, other->lead);
  });
  session.on_devices(group, [&](TestedDevice& device) {
    if (checks.at(&device)) go_on(*checks.at(&device));
  });
  std::erase_if(group, [&](TestedDevice* device) {
    return checks.at(device) && checks.at(device)->faulty();
  });
  return group;
}

/// Runs all of a precision's products. Returns the devices that have shown no fault.
DeviceGroup test_precision(Session& session, DeviceGroup group, Precision precision,
                           bool vendors_turn, double seconds) {
  std::vector<Entries> untimed = exact_entries(precision);
  if (is_narrow(precision)) untimed.push_back(Entries::scaled);
  for (const Entries entries : untimed) {
    // A few repeats let the tiles of such a product meet several multiprocessors.
    group = compute_and_compare(session, group, precision, vendors_turn, entries,
                                [](ComputeCheck& check) {
                                  for (int repeat = 0; repeat < 3; ++repeat) check.repeat();
                                });
  }
  return compute_and_compare(session, group, precision, vendors_turn, Entries::random,
                             [&](ComputeCheck& check) { check.run(seconds); });
}

}  // namespace

void check_compute(Session& session, double seconds) {
  const std::vector<std::string>& precisions = session.request.terms.precisions;
  session.for_each_group(seconds, [&](const DeviceGroup& group, double own_seconds) {
    session.on_devices(group, [&](TestedDevice& device) {
      if (!device.facts.gpu) return;
      list_untested_rounding(device, precisions);
      if (!device.backend->traits(Precision::fp64).tuned) load_vendor(device);
    });
    for (const std::string& name : precisions) {
      const Precision precision = parse_precision(name);
      const bool any_vendor = std::ranges::any_of(
          group, [&](const TestedDevice* device) { return has_vendor(*device, precision); });
      const Index turns = session.world.max(any_vendor ? 2 : 1);
      const double each = own_seconds / real(std::ssize(precisions) * turns);
      const DeviceGroup sound = test_precision(session, group, precision, false, each);
      if (turns == 2) test_precision(session, sound, precision, true, each);
    }
  });
}

ComputeCheck::ComputeCheck(TestedDevice& device, const Problem& problem, bool by_vendor)
    : device_(device),
      backend_(by_vendor ? *device.vendor : *device.backend),
      traits_(backend_.traits(problem.precision)),
      by_vendor_(by_vendor),
      problem_(problem),
      memory_(backend_, bytes_for(problem.shape, problem.precision), problem.precision) {
  const auto [m, n, k] = problem.shape;
  a_ = memory_.take(m, k);
  b_ = memory_.take(k, n);
  first_ = memory_.take(m, n);
  latest_ = memory_.take(m + 1, n);
  backend_.poison(first_);
  backend_.poison(latest_);
  problem.load(backend_, Operand::a, a_);
  problem.load(backend_, Operand::b, b_);
  first_sums_ = multiply(first_);
  examine(first_, first_sums_, suspect_tiles(first_sums_, first_sums_));
  if (has_truth() && !faulty_) {
    examine(first_, first_sums_,
            sample_tiles(problem, backend_, first_, problem.seed + device.index));
  }
  if (!faulty_ && !traits_.failed_trial.empty()) record({.message = traits_.failed_trial});
}

std::string ComputeCheck::kind() const {
  // A GPU that follows no model must meet those of its make that do, so that they can outvote it.
  // Ranks on like CPUs may have chosen different kernels of their BLAS, which round differently.
  const std::string arithmetic = traits_.tensor_core || !has_truth()
                                     ? device_.facts.model + device_.facts.driver + traits_.kernel
                                     : "";
  return formatted("{} {}", problem_.shape.k, arithmetic);
}

std::vector<TileSum> ComputeCheck::multiply(View c) {
  backend_.multiply(a_, b_, c, products_++, keep_going);
  return backend_.tile_sums(c);
}

void ComputeCheck::record(Incident incident) {
  incident.precision = name_of(problem_.precision);
  if (by_vendor_) incident.message = "in cuBLAS's turn, " + incident.message;
  device_.record(incident);
  faulty_ = true;
}

void ComputeCheck::examine(ConstView c, const std::vector<TileSum>& sums,
                           const std::vector<Index>& tiles) {
  if (tiles.empty()) return;
  if (has_truth()) {
    if (const auto incident = recompute(problem_, backend_, c, sums, tiles)) record(*incident);
    return;
  }
  Incident incident;
  for (const Index tile : tiles) {
    const Box box = tile_box(c.rows, c.columns, tile);
    const bool first_to_differ = incident.entries == 0;
    compare_bits(fetch(backend_, c.block(box)).view(), fetch(backend_, first_.block(box)).view(),
                 box, incident);
    if (first_to_differ && incident.entries > 0) incident.sm = sums[tile].sm;
    activity::tick();
  }
  incident.message = formatted("{} not finite, or unlike the first product or that of like devices",
                               counted(std::ssize(tiles), "tile is", "tiles are"));
  record(incident);
}

void ComputeCheck::compare(const std::vector<TileSum>& other, Index lead) {
  const std::vector<Index> tiles = suspect_tiles(first_sums_, other);
  if (has_truth() || lead > 0) {
    examine(first_, first_sums_, tiles);
  } else if (lead == 0) {
    device_.journal.add(Incident{-1, device_.check.name, Verdict::wrong,
                                 formatted("{} differs from as many like devices as agree with it: "
                                           "test them with rowgemm's own kernels",
                                           device_.facts.id)});
  }
}

double ComputeCheck::repeat() {
  if (faulty_) return 0;
  // Every other product lies one row further on, so an entry that is not written holds another
  // row's value. Only the row that sticks out is poisoned. Poisoning all of C would cost 1%.
  const Index shift = products_ % 2;
  const View c = latest_.row_block({shift, first_.rows + shift});
  std::vector<TileSum> sums;
  std::vector<Index> tiles;
  const double seconds = device_.stopwatch.time(problem_.shape.flops(), [&] {
    backend_.poison(latest_.row_block({shift * first_.rows, shift * first_.rows + 1}));
    sums = multiply(c);
    tiles = suspect_tiles(sums, first_sums_);
  });
  examine(c, sums, tiles);
  if (!faulty_) examine(first_, first_sums_, tiles);
  return faulty_ ? 0 : seconds;
}

void ComputeCheck::run(double seconds) {
  // A GPU takes a second to reach its power cap, and is faster until then.
  const double warm_up = std::min(seconds / 4, 5.0);
  for (const double end = now() + warm_up; repeat() > 0 && now() < end; activity::tick())
    throw_if_stopped();

  const auto joules = [&] { return device_.sensors ? device_.sensors->joules() : -1; };
  const double joules_before = joules();
  const std::string precision =
      formatted("{}{}", name_of(problem_.precision), by_vendor_ ? "-cublas" : "");
  const double flops = problem_.shape.flops();
  const Index repeats =
      device_.measure(precision + "-gflops", flops, seconds - warm_up, [&] { return repeat(); });
  if (const double spent = joules() - joules_before;
      joules_before >= 0 && spent > 0 && !faulty_ && !by_vendor_) {
    device_.record(precision + "-gflops-per-watt",
                   static_cast<double>(repeats) * flops / 1e9 / spent);
  }
  device_.tally(products_, bytes_for(problem_.shape, problem_.precision));
}

Index compute_size(bool gpu, Index threads, double peak_gflops, Index free_bytes) {
  Index size = threads <= 2 ? 768 : threads <= 32 ? 1536 : 3072;
  if (gpu) size = peak_gflops > 5000 ? 12288 : 3072;
  while (size > checked_tile &&
         bytes_for({size, size, size}, Precision::fp64) > free_bytes / 10 * 9)
    size /= 2;
  return size;
}

}  // namespace rowgemm::accept
