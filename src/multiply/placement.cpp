#include "multiply/placement.hpp"

#include <omp.h>

#include <algorithm>
#include <map>
#include <set>

#include "comm/launcher.hpp"
#include "cpu/backends.hpp"
#include "cpu/instruction_sets.hpp"
#include "model/text.hpp"
#include "plan/pairing.hpp"
#include "platform/clock.hpp"
#include "platform/limits.hpp"

namespace rowgemm {
namespace {

/// The ranks of one node, placing themselves.
class NodePlacer {
 public:
  NodePlacer(const comm::Communicator& world, const PlacementOptions& options)
      : world_(world), node_(world.node()), mask_(platform::cores_in_mask()) {
    placement_.options = options;
  }

  Placement place(std::optional<double> flops) {
    RankInfo& self = placement_.self;
    self.rank = world_.rank();
    self.host = comm::node_name();
    self.cpu_model = platform::model_name();
    self.cores = std::ssize(mask_);
    placement_.resident_bytes = platform::resident_bytes();
    self.memory_bytes = node_.broadcast(platform::available_memory_bytes()) / node_.size();

    placement_.node = node_.broadcast(world_.rank());
    placement_.ranks_per_node = world_.max(node_.size());
    // One node's cores count, or a job of many nodes would leave its GPUs idle on a large product.
    const Index cores = world_.max(node_.sum(deal_cores(node_.all_gather(mask_))[node_.rank()]));
    const bool too_small =
        flops && *flops < gpu_start_seconds * core_flops_per_second * static_cast<double>(cores);
    world_.together([&] {
      self.instruction_set = cpu::instruction_set(placement_.options.cpu_kernel).name;
      look_for_gpus(too_small);
    });
    take_gpu();
    take_cores();
    report();
    return placement_;
  }

 private:
  const std::string& asked() const { return placement_.options.backend; }
  bool needs_gpu() const { return asked() == "cuda" || asked() == "cublas"; }

  platform::Cores own_cores_near(const GpuInfo& gpu) const {
    return in_both(mask_, gpu_system().cores_near(gpu));
  }

  void look_for_gpus(bool too_small) {
    if (asked() == "auto" && too_small && gpu_system().driver_present()) {
      visible_.absence = "too small a product to repay starting a GPU (--backend cuda starts it)";
    } else if (asked() == "auto" || needs_gpu()) {
      const ScopedTimer timer(placement_.startup_seconds);
      visible_ = gpu_system().find();
    }
    if (const Index only = placement_.options.gpu_ordinal; only >= 0) {
      std::erase_if(visible_.gpus, [&](const GpuInfo& gpu) { return gpu.ordinal != only; });
      placement_.options.share_gpus = true;
    }
    for (GpuInfo& gpu : visible_.gpus) gpu.host = placement_.self.host;
    // A node on which CUDA cannot start is for the judge to blame, and is not a bad request.
    if (visible_.error != 0 && placement_.options.tests_node) placement_.options.backend = "auto";
  }

  void take_gpu() {
    std::vector<std::string> uuids;
    std::vector<std::string> near;
    for (const GpuInfo& gpu : visible_.gpus) {
      uuids.push_back(gpu.uuid);
      if (!own_cores_near(gpu).empty()) near.push_back(gpu.uuid);
    }
    const auto seen = node_.all_gather(uuids);
    const bool share = node_.max(placement_.options.share_gpus ? 1 : 0) != 0;
    const std::vector<std::string> chosen = pair_with_gpus(seen, share, node_.all_gather(near));

    RankInfo& self = placement_.self;
    for (const GpuInfo& gpu : visible_.gpus) {
      if (gpu.uuid != chosen[node_.rank()]) continue;
      placement_.gpu = gpu;
      placement_.gpu_users = std::count(chosen.begin(), chosen.end(), gpu.uuid);
      self.gpu_uuid = gpu.uuid;
    }
    self.backend = asked() != "auto" ? asked() : placement_.gpu ? "cuda" : "openmp";
    self.device = placement_.gpu ? placement_.gpu->name : self.cpu_model;
    if (!placement_.gpu) {
      self.reason = uuids.empty() ? visible_.absence
                                  : "other ranks hold this node's GPUs (--share-gpus shares them)";
    }
    world_.together([&] {
      if (needs_gpu() && !placement_.gpu) {
        throw Error(Verdict::invalid,
                    formatted("--backend {} needs a GPU for every rank, but on {}: {}. "
                              "--backend auto falls back to the CPU",
                              asked(), self.host, self.reason));
      }
    });

    std::set<std::string> idle;
    for (const auto& each : seen) idle.insert(each.begin(), each.end());
    const auto total = std::ssize(idle);
    for (const std::string& uuid : chosen) idle.erase(uuid);
    if (!idle.empty() && !placement_.options.tests_node) {
      notes_.push_back(
          formatted("{} of {} idle: start one rank per GPU (mpirun --map-by ppr:{}:node, "
                    "or srun --ntasks-per-node={})",
                    idle.size(), counted(total, "GPU"), total, total));
    }
  }

  void take_cores() {
    const platform::Cores bound = in_any(node_.all_gather(mask_));
    platform::Cores usable = placement_.gpu ? own_cores_near(*placement_.gpu) : mask_;
    if (usable.empty()) usable = mask_;
    // Some cores are near no rank's GPU, as half of a DGX A100's are. They must be tested too.
    if (in_any(node_.all_gather(usable)) != bound && placement_.options.tests_node) usable = mask_;
    const Index dealt = std::max<Index>(1, deal_cores(node_.all_gather(usable))[node_.rank()]);
    const Index wanted = placement_.options.threads > 0 ? placement_.options.threads
                                                        : comm::number_in("OMP_NUM_THREADS");
    const Index threads = std::min({asked() == "serial" ? 1
                                    : wanted > 0        ? wanted
                                                        : dealt,
                                    placement_.options.thread_cap, platform::thread_limit()});
    placement_.self.threads = threads;
    placement_.cores = threads <= std::ssize(usable) ? usable : mask_;
    take_threads(placement_);
    // The threads' stacks have now taken their part of the address space.
    Index& memory = placement_.self.memory_bytes;
    memory = std::min(memory, platform::address_space_left().value_or(memory));

    const Index node_threads = node_.sum(threads);
    const bool chose =
        node_.max(asked() == "serial" || (wanted > 0 && wanted <= dealt) ? 0 : 1) == 0;
    if (node_.is_root()) note_cores(std::ssize(bound), node_threads, chose);
  }

  void note_cores(Index bound, Index threads, bool chosen_by_user) {
    Index allowed = std::ssize(platform::cores_allowed());
    // Where Slurm does not confine jobs, the rest of the node is someone else's.
    if (const Index granted = comm::number_in("SLURM_CPUS_ON_NODE"); granted > 0) {
      allowed = std::min(allowed, granted);
    }
    if (bound < allowed && !chosen_by_user) {
      notes_.push_back(
          formatted("the ranks are bound to {} of {}: to use them all, give mpirun "
                    "--bind-to none, or srun --cpus-per-task={}",
                    bound, counted(allowed, "core"), std::max<Index>(1, allowed / node_.size())));
    }
    if (threads > bound) {
      notes_.push_back(formatted("{} share {}, so timings will be poor", counted(threads, "thread"),
                                 counted(bound, "core")));
    }
  }

  /// Brings what each node found to the root, with a note that many nodes share said once.
  void report() {
    placement_.ranks = world_.gather(placement_.self);
    std::set<std::pair<std::string, std::string>> listed;
    for (const auto& gpus : world_.gather(visible_.gpus)) {
      for (const GpuInfo& gpu : gpus) {
        if (listed.emplace(gpu.host, gpu.uuid).second) placement_.gpus.push_back(gpu);
      }
    }
    if (!node_.is_root()) notes_.clear();
    std::map<std::string, std::vector<std::string>> hosts_by_note;
    const auto notes = world_.gather(notes_);
    for (std::size_t rank = 0; rank < notes.size(); ++rank) {
      for (const std::string& note : notes[rank]) {
        hosts_by_note[note].push_back(placement_.ranks[rank].host);
      }
    }
    for (const auto& [note, hosts] : hosts_by_note) {
      const std::string more =
          hosts.size() > 1 ? " and " + counted(std::ssize(hosts) - 1, "other node") : "";
      placement_.notes.push_back(formatted("on {}{}, {}", hosts.front(), more, note));
    }
  }

  const comm::Communicator& world_;
  comm::Communicator node_;
  platform::Cores mask_;
  VisibleGpus visible_;
  std::vector<std::string> notes_;
  Placement placement_;
};

}  // namespace

Placement place(const comm::Communicator& world, const PlacementOptions& options,
                std::optional<double> flops) {
  return NodePlacer(world, options).place(flops);
}

void take_threads(const Placement& placement) {
  omp_set_num_threads(static_cast<int>(placement.self.threads));
  if (placement.options.bind_threads) platform::confine_to(placement.cores);
}

std::unique_ptr<Backend> make_backend(const Placement& placement) {
  const std::string& name = placement.self.backend;
  if (is_vendors(name)) return make_peer(placement);
  if (placement.gpu) {
    return gpu_system().backend(*placement.gpu, placement.options.gpu_kernel,
                                placement.options.always_emulate);
  }
  if (name == "serial") return cpu::make_serial_backend();
  return cpu::make_openmp_backend(cpu::instruction_set(placement.options.cpu_kernel),
                                  static_cast<int>(placement.self.threads));
}

std::unique_ptr<Backend> make_peer(const Placement& placement) {
  if (placement.gpu) return gpu_system().backend(*placement.gpu, KernelChoice::cublas, false);
  return cpu::make_blas_backend(cpu::instruction_set(placement.options.cpu_kernel),
                                static_cast<int>(placement.self.threads));
}

}  // namespace rowgemm
