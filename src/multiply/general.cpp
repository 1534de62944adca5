#include "multiply/general.hpp"

#include <algorithm>
#include <utility>

#include "model/text.hpp"
#include "multiply/general_check.hpp"

namespace rowgemm {
namespace {

constexpr std::size_t most_sites = 4;

/// How much sooner a GPU would finish the largest block than the cores. Its time goes into copies.
double seconds_gained_on_gpu(const Arrangement& arrangement, Precision precision, Index threads) {
  constexpr double latency_seconds = 300e-6;
  constexpr double copied_bytes_per_second = 15e9;
  const auto longest = [](const Supply& supply) {
    Index most = 0;
    for (Index group = 0; group < supply.needs.groups(); ++group)
      most = std::max(most, supply.needs.local(group).size());
    return real(most * supply.line_scale());
  };
  const double m = longest(arrangement.left);
  const double n = longest(arrangement.right);
  const double k = real(arrangement.left.depth.size() * arrangement.left.depth_scale());
  return 2 * m * n * k / (core_flops_per_second * real(threads)) - latency_seconds -
         (m * n + (m + n) * k) * real(element_bytes(precision)) / copied_bytes_per_second;
}

/// Finishes C outside the back end: from chains in host memory, or without any by scaling it.
void finish_c(const Update& update, std::optional<ConstView> chains, Backend* device) {
  if (device == nullptr) return chains ? apply_update(update, *chains) : scale_c(update);
  if (update.c.empty()) return;
  const Index height = update.pairs == Pairs::stacked ? 2 : 1;
  const Index band = std::min(update.c.rows, divide_up(16 * mib, update.c.row_bytes()));
  const HostMatrix room(band, update.c.columns, update.c.precision);
  for (const Range rows : pieces_of(update.c.rows, band)) {
    Update here = update;
    here.c = room.reshaped(rows.size(), update.c.columns);
    if (!update.beta.is(0)) device->copy(update.c.row_block(rows), here.c);
    chains ? apply_update(here, chains->row_block({height * rows.begin, height * rows.end}))
           : scale_c(here);
    device->copy(here.c, update.c.row_block(rows));
  }
}

}  // namespace

GeneralMultiplier::Crew::Crew(const comm::Communicator& world, const PlacementOptions& options,
                              std::optional<double> flops)
    : worker(world, place(world, options, flops)),
      threads(world.max(worker.placement.self.threads)),
      has_gpus(world.max(worker.placement.gpu ? 1 : 0) != 0),
      notes(world.broadcast(joined(worker.placement.notes, "\n"))) {
  request.rates.ranks_per_node = worker.placement.ranks_per_node;
  gather_capacities();
}

void GeneralMultiplier::Crew::gather_capacities() {
  request.ranks = worker.world.all_gather(
      Capacity{1, worker.host_bytes, worker.device_bytes, worker.placement.node});
}

GeneralMultiplier::Site::Site(const comm::Communicator& world, Plan first)
    : plan(std::move(first)), product{world, plan, 0, {world, plan, InPlace{}}} {}

GeneralMultiplier::GeneralMultiplier(const comm::Communicator& world,
                                     const PlacementOptions& options, std::string verify)
    : world_(world),
      options_(options),
      verify_(std::move(verify)),
      first_(world, options, 0),
      gpus_wait_(world.max(options.backend == "auto" && gpu_system().driver_present() ? 1 : 0) !=
                 0) {}

GeneralMultiplier::Crew& GeneralMultiplier::crew_for(const GeneralProduct& product) {
  const auto start = [&](const PlacementOptions& options) {
    latest_ = &first_;
    sites_.clear();
    first_.workspace = {};
    on_gpus_.emplace(world_, options, std::nullopt);
  };
  if (product.any_on_device) {
    const std::optional<GpuInfo>& gpu = (on_gpus_ ? *on_gpus_ : first_).worker.placement.gpu;
    if (world_.max(product.gpu >= 0 && (!gpu || gpu->ordinal != product.gpu) ? 1 : 0) != 0) {
      PlacementOptions options = options_;
      options.gpu_ordinal = product.gpu;
      start(options);
    }
    return on_gpus_ ? *on_gpus_ : first_;
  }
  if (!gpus_wait_) return on_gpus_ ? *on_gpus_ : first_;
  if (product.alpha.is(0)) return first_;
  const double gain = seconds_gained_on_gpu(product.arrangement, product.precision, first_.threads);
  if (gain <= 0) return first_;
  // The GPUs are started once the products so far would have repaid that.
  seconds_lost_ += gain;
  if (!on_gpus_ && seconds_lost_ > gpu_start_seconds) start(options_);
  return on_gpus_ ? *on_gpus_ : first_;
}

GeneralMultiplier::Site& GeneralMultiplier::site_for(Plan plan) {
  const auto known = std::ranges::find_if(sites_, [&](const Site& site) {
    return site.plan.grid.rows == plan.grid.rows && site.plan.grid.band == plan.grid.band;
  });
  if (known != sites_.end()) {
    sites_.splice(sites_.begin(), sites_, known);
    // Rings only grow, and by leaps, so that they are seldom made anew.
    const KeptRings had = known->plan.kept_rings;
    const auto grow = [](Index& needed, Index old) {
      needed = needed <= old ? old : std::max(needed, old + old / 4);
    };
    grow(plan.kept_rings.a_bytes, had.a_bytes);
    grow(plan.kept_rings.b_bytes, had.b_bytes);
    if (plan.kept_rings == had) {
      known->plan = std::move(plan);
      return *known;
    }
    sites_.pop_front();
  }
  if (sites_.size() == most_sites) sites_.pop_back();
  return sites_.emplace_front(world_, std::move(plan));
}

GeneralMultiplier::Site& GeneralMultiplier::site_that_fits(const Arrangement& arrangement,
                                                           Crew& crew, bool keeps_chains) {
  Worker& worker = crew.worker;
  for (bool measured = false;; measured = true) {
    Site& site = site_for(plan_around_c(arrangement, crew.request, keeps_chains));
    site.product.device_bytes = worker.device_bytes;
    if (!crew.has_gpus) return site;
    try {
      world_.together([&] {
        const Shape tile = site.plan.largest_tile(world_.rank());
        if (!worker.placement.gpu || tile.flops() == 0) return;
        crew.workspace = worker.backend->reserve(
            {site.plan.precision, tile, site.plan.tiling.tiles(), worker.device_bytes});
      });
      return site;
    } catch (const comm::SharedError&) {
      // The caller may have taken memory on a GPU since it was measured.
      if (measured) throw;
    }
    world_.together([&] { crew.workspace = {}; });
    world_.together([&] { worker.measure_device_memory(); });
    crew.gather_capacities();
  }
}

void GeneralMultiplier::multiply(const GeneralProduct& product) {
  const Arrangement& arrangement = product.arrangement;
  if (arrangement.left.needs.size() == 0 || arrangement.right.needs.size() == 0) return;
  const bool has_chains = !product.alpha.is(0) && arrangement.left.depth.size() > 0;
  if (!has_chains && product.beta.is(1)) return;

  Crew& crew = crew_for(product);
  latest_ = &crew;
  take_threads(crew.worker.placement);
  const Update update{product.c.block(arrangement.memory_box_of_c(world_.rank())),
                      arrangement.pairs, product.alpha, product.beta};
  if (!has_chains) {
    return world_.together(
        [&] { finish_c(update, {}, product.on_device[2] ? crew.worker.backend.get() : nullptr); });
  }
  try {
    run(product, crew, update);
  } catch (...) {
    // A product that stopped half way leaves its rings and its GPU out of step with the next.
    crew.workspace = {};
    sites_.clear();
    throw;
  }
}

void GeneralMultiplier::run(const GeneralProduct& product, Crew& crew, const Update& update) {
  const Arrangement& arrangement = product.arrangement;
  const int rank = world_.rank();
  const bool verified = verify_ != "off";
  Backend& backend = *crew.worker.backend;
  if (is_narrow(product.precision)) {
    world_.together([&] {
      const std::string failure = backend.traits(product.precision).failed_trial;
      if (!failure.empty()) throw Error(Verdict::wrong, failure, "trial");
    });
  }
  crew.request.precision = product.precision;
  Site& site = site_that_fits(arrangement, crew, !verified && !update.overwrites());
  site.product.expanded_b = arrangement.pairs == Pairs::side_by_side;
  if (crew.worker.placement.gpu && std::exchange(site.pinner, &backend) != &backend) {
    site.pins.clear();
    for (const PanelRing* ring : site.product.exchange.rings())
      site.pins.push_back(backend.pin(ring->memory(), ring->bytes()));
  }

  const auto holding_of = [&](int operand) {
    return Holding{operand == 0 ? product.a : product.b,
                   product.on_device[operand] ? &backend : nullptr, &staging_[operand]};
  };
  const std::array holdings{holding_of(arrangement.swapped ? 1 : 0),
                            holding_of(arrangement.swapped ? 0 : 1)};
  InPlace blocks{{}, {}, update.c};
  const auto compute = [&](Attempt& attempt) {
    // A Fetch remembers what it has staged, and so it serves for one attempt only.
    Fetch left(site.plan, rank, arrangement.left, holdings[0]);
    Fetch right(site.plan, rank, arrangement.right, holdings[1]);
    blocks.fetches = {&left, &right};
    if (const std::optional<Box> box = arrangement.left.in_place(rank)) {
      blocks.a = holdings[0].memory.block(*box);
      blocks.fetches[0] = nullptr;
    }
    if (const std::optional<Box> box = arrangement.right.in_place(rank)) {
      blocks.b = holdings[1].memory.block(*box);
      blocks.fetches[1] = nullptr;
    }
    site.product.blocks.hold(blocks);
    if (Lease workspace = rowgemm::multiply(site.product, backend, attempt, [](double) {}))
      crew.workspace = std::move(workspace);
  };

  const Box block = site.plan.block(rank);
  blocks.c.rows = block.rows.size();
  blocks.c.columns = block.columns.size();
  Attempt attempt;
  attempt.checksummed = verified;
  if (!verified) {
    if (!update.changes_nothing()) blocks.update = update;
    return compute(attempt);
  }

  // The chains are checked before any of them goes into C.
  HostMatrix chains;
  world_.together([&] { chains = HostMatrix(blocks.c.rows, blocks.c.columns, product.precision); });
  blocks.c = chains.view();
  compute(attempt);
  check_chains(site.product, crew.worker, arrangement, holdings, chains.view());
  if (verify_ == "full") {
    Attempt again;
    compute(again);
    world_.together([&] {
      if (again.checksum == attempt.checksum) return;
      throw Error(Verdict::wrong, "its block of the product had other bits the second time",
                  "repeat");
    });
  }
  world_.together(
      [&] { finish_c(update, chains.view(), product.on_device[2] ? &backend : nullptr); });
}

}  // namespace rowgemm
