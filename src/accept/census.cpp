#include "accept/census.hpp"

#include <sys/utsname.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <set>

#include "accept/checks/compute.hpp"
#include "accept/host_list.hpp"
#include "comm/launcher.hpp"
#include "model/text.hpp"
#include "plan/pairing.hpp"
#include "platform/activity.hpp"

namespace rowgemm::accept {
namespace {

/// Counts the node's physical cores that are online, including those that this job may not use.
Index cores_of_node() {
  if (const Index simulated = gpu_system().simulated_cores(); simulated > 0) return simulated;
  std::set<std::string> cores;
  std::error_code absent;
  for (const auto& cpu : std::filesystem::directory_iterator("/sys/devices/system/cpu", absent)) {
    std::ifstream siblings(cpu.path() / "topology/thread_siblings_list");
    if (std::string list; siblings >> list) cores.insert(list);
  }
  return cores.empty() ? sysconf(_SC_NPROCESSORS_ONLN) : std::ssize(cores);
}

class Census {
 public:
  Census(const comm::Communicator& world, const Placement& placement, const Request& request,
         Journal& journal)
      : world_(world),
        node_(world.node()),
        placement_(placement),
        request_(request),
        journal_(journal),
        node_threads_(node_.sum(placement.self.threads)) {
    world.together([&] { visible_ = gpu_system().find(); });
    const Index cores = std::ssize(in_any(node_.all_gather(platform::cores_in_mask())));
    if (node_threads_ > cores || placement.self.threads > placement.self.cores)
      crowding_ = "its ranks have more threads than cores";
    if (const double quota = platform::cpu_quota(); static_cast<double>(node_threads_) > quota) {
      crowding_ = formatted("a cgroup's CPU quota gives {} the time of {:.3g} cores",
                            counted(node_threads_, "thread"), quota);
    }
  }

  std::deque<TestedDevice> take(Evidence& evidence) {
    const NodeFacts node = describe_node();
    add_gpus();
    if (devices_.empty() || request_.host_cores != "off") add_cores(node);
    std::vector<DeviceFacts> own;
    for (const TestedDevice& device : devices_) own.push_back(device.facts);

    std::set<std::string> listed;
    for (const std::vector<DeviceFacts>& of_rank : world_.all_gather(own)) {
      for (std::size_t i = 0; i < of_rank.size(); ++i) {
        if (of_rank[i].rank == world_.rank()) devices_[i].index = std::ssize(evidence.devices);
        evidence.devices.push_back(of_rank[i]);
        listed.insert(of_rank[i].host + of_rank[i].id);
      }
    }
    // A GPU that no rank drives is listed too, so that the judge can say that it went untested.
    own.clear();
    for (const GpuInfo& gpu : with_unseen_instances(visible_.gpus)) {
      if (!listed.contains(node.host + gpu.uuid)) own.push_back(describe(gpu));
    }
    for (const std::vector<DeviceFacts>& idle : world_.all_gather(own)) {
      for (const DeviceFacts& gpu : idle) {
        if (listed.insert(gpu.host + gpu.id).second) evidence.devices.push_back(gpu);
      }
    }
    for (const NodeFacts& each : world_.all_gather(node)) {
      if (listed.insert(each.host).second) evidence.nodes.push_back(each);
    }
    for (auto& [device, error] : failures_)
      journal_.add(Incident{device->index, "census", error.verdict(), error.what()});
    return std::move(devices_);
  }

 private:
  NodeFacts describe_node() const {
    const activity::Scope scope(activity::State::on_device);
    utsname system{};
    uname(&system);
    const RankInfo& self = placement_.self;
    const bool hidden =
        std::getenv("CUDA_VISIBLE_DEVICES") != nullptr || std::getenv("SLURM_JOB_ID") != nullptr;
    return {
        self.host,
        self.rank,
        class_of(self.host, request_.classes),
        self.cpu_model,
        cores_of_node(),
        platform::installed_memory_bytes(),
        absence(),
        visible_.error != 0 || (visible_.gpus.empty() && gpu_system().driver_present() && !hidden),
        system.release,
        formatted("{}, {}", comm::mpi_version(), gpu_system().toolkit()),
        request_.terms.node_gpus < 0 ? -1 : gpu_system().count_all(),
        gpu_system().count_denied(),
        visible_.error};
  }

  /// CUDA may show a process only one MIG instance. Where a node has too few ranks to see them all,
  /// the others are untested, but not missing.
  std::vector<GpuInfo> with_unseen_instances(std::vector<GpuInfo> gpus) const {
    const std::vector<std::string> instances = comm::mig_instances();
    if (gpus.empty() || std::ssize(instances) <= node_.size()) return gpus;
    for (const std::string& instance : instances) {
      GpuInfo unseen;
      unseen.uuid = instance;
      unseen.name = gpus.front().name;
      gpus.push_back(unseen);
    }
    return gpus;
  }

  std::string absence() const {
    if (visible_.gpus.empty()) return visible_.absence;
    const std::vector<Index> lost = gpu_system().lost();
    return lost.empty() ? "" : "NVML has lost GPU " + ranges_text(lost);
  }

  DeviceFacts describe(const GpuInfo& gpu) const {
    DeviceFacts facts;
    facts.id = gpu.uuid;
    facts.host = placement_.self.host;
    facts.gpu = true;
    facts.model = gpu.name;
    facts.pci_address = gpu.pci_address;
    facts.driver = gpu.driver_version;
    return facts;
  }

  /// A simulated clock does not depend on the host's real cores, so a lack of those explains
  /// nothing.
  bool cores_matter() const {
    return !request_.simulated_clock || gpu_system().simulated_cores() > 0;
  }

  /// Says so if a cpuset, a binding or a limit on threads keeps the job from a part of the node. A
  /// number of threads that was asked for, and given, is the user's own choice.
  std::string confinement(const NodeFacts& node) const {
    const bool chosen = placement_.self.threads == placement_.options.threads ||
                        placement_.self.backend == "serial";
    if (chosen || !cores_matter() || 10 * node_threads_ >= 9 * node.cores) return {};
    return formatted("the job was given only {} of the node's {} cores", node_threads_, node.cores);
  }

  TestedDevice& add(DeviceFacts facts, const platform::Cores& cores, double peak_gflops,
                    Index bytes, const std::string& kernel) {
    facts.rank = world_.rank();
    facts.cpus = ranges_text(cores);
    if (facts.crowding.empty() && cores_matter()) {
      const bool undriven = crowding_.empty() && facts.gpu && too_many_gpus_;
      facts.crowding = undriven ? "there are more GPUs than cores to drive them" : crowding_;
    }
    facts.size = request_.size > 0 ? request_.size
                                   : compute_size(facts.gpu, facts.threads, peak_gflops, bytes);
    facts.group = formatted("{}, {}, size {}", facts.model, kernel, facts.size);
    return devices_.emplace_back(
        TestedDevice{journal_, 0, facts, Stopwatch(request_.simulated_clock), {}, {}, cores});
  }

  /// Each GPU is driven from the rank's cores that are near it, so that its pinned memory is near
  /// it too. GPUs that are near the same cores divide them.
  void add_gpus() {
    std::vector<GpuInfo> gpus;
    std::vector<platform::Cores> own;
    for (const GpuInfo& gpu : visible_.gpus) {
      if (!placement_.gpu || (world_.size() > 1 && gpu.uuid != placement_.gpu->uuid)) continue;
      gpus.push_back(gpu);
      const platform::Cores near = in_both(placement_.cores, gpu_system().cores_near(gpu));
      own.push_back(near.empty() ? placement_.cores : near);
    }
    std::vector<platform::Cores> all = own;
    const auto of_ranks = node_.all_gather(own);
    for (int rank = 0; rank < node_.size(); ++rank) {
      if (rank != node_.rank()) all.insert(all.end(), of_ranks[rank].begin(), of_ranks[rank].end());
    }
    const std::vector<Index> dealt = deal_cores(all);
    too_many_gpus_ = std::ranges::count(dealt, 0) > 0;
    for (std::size_t i = 0; i < gpus.size(); ++i)
      add_gpu(gpus[i], own[i], std::min(dealt[i], placement_.self.threads / std::ssize(gpus)));
  }

  void add_gpu(const GpuInfo& gpu, const platform::Cores& cores, Index threads) {
    const activity::Scope scope(activity::State::on_device);
    const PlacementOptions& options = placement_.options;
    const KernelChoice kernel =
        options.backend == "cublas" ? KernelChoice::cublas : options.gpu_kernel;
    DeviceFacts facts = describe(gpu);
    facts.kernel = kernel_choices.at(static_cast<std::size_t>(kernel));
    facts.threads = std::max<Index>(1, threads);
    const platform::Cores near = gpu_system().cores_near(gpu);
    facts.far_from_cores = !near.empty() && in_both(cores, near).empty();
    // The sensors come first, since they hear only of the Xids that follow.
    std::unique_ptr<Sensors> sensors = gpu_system().sensors(gpu.uuid);
    std::unique_ptr<Backend> backend;
    std::optional<Error> failure;
    Index free = gpu.memory_bytes;
    try {
      backend = gpu_system().backend(gpu, kernel, false);
      free = backend->free_bytes();
      facts.note = backend->traits(Precision::fp64).note;
    } catch (const Error& error) {
      failure = error;
      backend.reset();
    }
    if (sensors) sensors->describe(facts);
    // Where Linux manages a GPU's memory, it keeps cached files there. That slows nothing.
    if (gpu.memory_bytes - free > 2 * gib && !(sensors && sensors->processes() == 1))
      facts.crowding = "another process holds some of the GPU's memory";
    if (placement_.gpu_users > 1) facts.crowding = "ranks share the GPU";
    free /= placement_.gpu_users;
    TestedDevice& device =
        add(facts, cores, gpu.peak_fp64_gflops,
            options.device_bytes > 0 ? std::min(free, options.device_bytes) : free,
            facts.kernel + " kernels");
    device.gpu = gpu;
    device.backend = std::move(backend);
    if (!gpu_system().simulation().empty()) device.stopwatch = Stopwatch(gpu);
    device.sensors = std::move(sensors);
    if (failure) failures_.emplace_back(&device, *failure);
  }

  void add_cores(const NodeFacts& node) {
    // If the cores are tested at the same time as the GPUs, one core is left to drive each GPU.
    Placement cores = placement_;
    if (request_.host_cores == "together") cores.self.threads -= std::ssize(devices_);
    if (cores.self.threads < 1) return;
    if (cores.gpu) cores.self.backend = "openmp";
    cores.gpu.reset();

    DeviceFacts facts;
    facts.host = cores.self.host;
    facts.id = formatted("{}/cpu{}", facts.host, node_.rank());
    facts.model = cores.self.cpu_model;
    facts.confinement = confinement(node);
    facts.threads = cores.self.threads;
    facts.kernel = cores.self.instruction_set;
    TestedDevice& device =
        add(facts, cores.cores, 0, cores.self.memory_bytes,
            formatted("{} {}, {}", cores.self.backend, cores.self.instruction_set,
                      counted(facts.threads, "thread")));
    try {
      device.backend = make_backend(cores);
    } catch (const Error& error) {
      failures_.emplace_back(&device, error);
    }
  }

  const comm::Communicator& world_;
  comm::Communicator node_;
  const Placement& placement_;
  const Request& request_;
  Journal& journal_;
  Index node_threads_;
  VisibleGpus visible_;
  std::string crowding_;
  bool too_many_gpus_ = false;
  std::deque<TestedDevice> devices_;
  std::vector<std::pair<TestedDevice*, Error>> failures_;
};

}  // namespace

std::deque<TestedDevice> take_census(const comm::Communicator& world, const Placement& placement,
                                     const Request& request, Journal& journal, Evidence& evidence) {
  const activity::Phase phase("census");
  return Census(world, placement, request, journal).take(evidence);
}

}  // namespace rowgemm::accept
