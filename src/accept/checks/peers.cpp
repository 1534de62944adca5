// Within each node, every GPU in turn copies from all the others, one at a time so that no two
// copies share a link. Then all of them add up their data through NCCL.

#include "accept/checks/peers.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <map>

#include "accept/checks/peer_data.hpp"
#include "accept/injection.hpp"
#include "accept/judge/peers.hpp"
#include "accept/session.hpp"
#include "model/text.hpp"
#include "platform/activity.hpp"
#include "platform/stop.hpp"

namespace rowgemm::accept {
namespace {

/// A copy is at its full rate from about 512 MiB, and an all-reduce only at several GiB.
constexpr Index blocks_in_a_copy = 128;
constexpr Index blocks_in_a_sum = 2048;
/// Starting NCCL on eight GPUs takes seconds, which a shorter run has not been given.
constexpr double shortest_run_with_nccl = 10;
/// An all-reduce notices a stop signal only between its windows.
constexpr double longest_sum_window_seconds = 2;

/// MIG instances cannot reach each other's memory.
bool can_be_peer(const DeviceFacts& device) {
  return device.gpu && device.rank >= 0 && !device.id.starts_with("MIG-");
}

/// What all ranks of a node know of one of its GPUs.
struct Member {
  Index device = 0;
  bool sound = true;        ///< it can take part in the next step
  Index room = 0;           ///< bytes
  std::string ticket = {};  ///< with which others reach its memory, or join its all-reduce
  double seconds = 0;       ///< that one all-reduce takes, with its checking

  static void fields(auto& self, auto&& visit) {
    visit("device", self.device);
    visit("sound", self.sound);
    visit("room", self.room);
    visit("ticket", self.ticket);
    visit("seconds", self.seconds);
  }
};

/// What only its own rank has.
struct OwnGpu {
  TestedDevice* device = nullptr;
  Member member;
  Index place = 0;  ///< among the members
  std::shared_ptr<std::byte> source = {};
  std::shared_ptr<std::byte> target = {};
  std::optional<PeerData> data = {};
  std::vector<TileSum> expected = {};
  std::unique_ptr<AllReduce> all_reduce = {};
};

/// Waits for the device's earlier work, so that it is not timed.
void poison_and_wait(Backend& backend, View matrix) {
  backend.poison(matrix);
  backend.tile_sums(matrix.block({{0, 1}, {0, 1}}));
}

/// Every rank of the run takes each step, even if its own node has nothing to do in it.
class PeerCheck {
 public:
  PeerCheck(Session& session, const DeviceGroup& gpus)
      : session_(session), node_(session.world.node()), seed_(session.request.terms.seed) {
    for (TestedDevice* gpu : gpus) {
      if (can_be_peer(gpu->facts) && gpu->backend)
        own_.try_emplace(gpu->index, OwnGpu{gpu, {gpu->index}});
    }
    compare_notes();
    if (members_.size() < 2) own_.clear();
    for (Index place = 0; place < std::ssize(members_); ++place) {
      if (own_.contains(members_[place].device)) own_.at(members_[place].device).place = place;
    }
  }

  void run(double seconds) {
    const bool sums = wants_all_reduce();
    allocate(sums);
    copy_between_all(sums ? seconds / 2 : seconds);
    if (sums) return add_up(seconds / 2);
    for (auto& [index, gpu] : own_) {
      gpu.device->omit(formatted(
          "the all-reduce, since NCCL is slow to start: it needs --duration {}s, --only or a floor",
          shortest_run_with_nccl));
    }
  }

 private:
  void compare_notes() {
    std::vector<Member> own;
    for (auto& [index, gpu] : own_) {
      gpu.member.sound &= gpu.device->backend != nullptr;
      own.push_back(gpu.member);
    }
    members_.clear();
    for (const std::vector<Member>& of_rank : node_.all_gather(own))
      members_.insert(members_.end(), of_rank.begin(), of_rank.end());
  }

  /// Does `work` on this rank's GPUs that are `chosen`, each on its own thread.
  void step(const std::function<bool(const OwnGpu&)>& chosen,
            const std::function<void(OwnGpu&)>& work) {
    DeviceGroup group;
    for (auto& [index, gpu] : own_) {
      if (chosen(gpu)) group.push_back(gpu.device);
    }
    session_.on_devices(group, [&](TestedDevice& device) { work(own_.at(device.index)); });
    compare_notes();
  }

  void step(const std::function<void(OwnGpu&)>& work) {
    step([](const OwnGpu&) { return true; }, work);
  }

  /// An all-reduce would wait for ever for a GPU that has dropped out.
  void step_if_all_sound(const std::function<void(OwnGpu&)>& work) {
    step([&](const OwnGpu&) { return std::ranges::all_of(members_, &Member::sound); }, work);
  }

  bool wants_all_reduce() const {
    const Request& request = session_.request;
    return request.terms.duration_seconds >= shortest_run_with_nccl || request.terms.checks_named ||
           session_.world.max(
               session_.fault && session_.fault->kind == FaultKind::corrupt_sum ? 1 : 0) != 0 ||
           std::ranges::count(request.floors, all_reduce_rate, &Reference::quantity) > 0;
  }

  Transfer with_any_fault(const OwnGpu& gpu, Transfer transfer, bool of_sum) const {
    const std::optional<Fault>& fault = session_.fault;
    if (!fault || gpu.device != &session_.first_device() ||
        of_sum != (fault->kind == FaultKind::corrupt_sum))
      return transfer;
    return with_fault(std::move(transfer), *gpu.device, fault->kind);
  }

  void allocate(bool for_sums) {
    const Placement& placement = session_.placement;
    step([&](OwnGpu& gpu) {
      // Ranks that share a GPU are not timed, and need only a little.
      gpu.member.room = std::min(gpu.device->backend->free_bytes() / placement.gpu_users,
                                 placement.gpu_users > 1 ? 256 * mib : 64 * gib);
      if (placement.options.device_bytes > 0)
        gpu.member.room = std::min(gpu.member.room, placement.options.device_bytes);
    });
    // A simulated GPU is no faster than a core.
    const bool real = gpu_system().simulation().empty();
    const PeerShape one_block{real ? 8192 : 256, 1, std::ssize(members_)};
    Index blocks = !real ? 2 : for_sums ? blocks_in_a_sum : blocks_in_a_copy;
    for (const Member& member : members_) {
      if (member.sound) blocks = std::clamp<Index>(member.room / 4 / one_block.bytes(), 1, blocks);
    }
    sum_shape_ = copy_shape_ = one_block;
    sum_shape_.blocks = static_cast<Index>(std::bit_floor(static_cast<std::size_t>(blocks)));
    copy_shape_.blocks = std::min(sum_shape_.blocks, blocks_in_a_copy);
    step([&](OwnGpu& gpu) {
      Backend& backend = *gpu.device->backend;
      gpu.source = backend.allocate(sum_shape_.bytes());
      gpu.target = backend.allocate(sum_shape_.bytes());
      gpu.data.emplace(backend, copy_shape_, PeerData::Kind::random, seed_)
          .expect(copy_shape_.matrix_at(gpu.source.get()), gpu.place);
      if (own_.size() < members_.size())
        gpu.member.ticket = gpu_system().share(gpu.device->gpu, gpu.source.get());
    });
  }

  void copy_between_all(double seconds) {
    const Index turns = session_.world.max(std::ssize(members_));
    for (Index turn = 0; turn < turns; ++turn) {
      step([&](const OwnGpu& gpu) { return gpu.place == turn; },
           [&](OwnGpu& gpu) { copy_from_others(gpu, seconds / static_cast<double>(turns)); });
    }
  }

  /// Gives the other GPU's data as this one sees it, or null if it cannot.
  std::shared_ptr<std::byte> reach(OwnGpu& gpu, const Member& other) const {
    const auto own = own_.find(other.device);
    std::shared_ptr<std::byte> memory =
        own == own_.end() ? gpu_system().open_shared(gpu.device->gpu, other.ticket)
                          : gpu_system().open_peer(gpu.device->gpu, own->second.device->gpu,
                                                   own->second.source.get());
    if (memory) return memory;
    gpu.device->omit(own != own_.end()
                         ? "copies between some GPUs, which have no peer access to each other"
                         : "copies between some ranks' GPUs, which CUDA IPC cannot join. Either "
                           "they have no peer access, or the "
                           "job hides each rank's GPU from the others: give srun --gpu-bind=none");
    return nullptr;
  }

  void copy_from_others(OwnGpu& gpu, double seconds) const {
    struct Sender {
      Index place;
      std::shared_ptr<std::byte> memory;
      std::vector<TileSum> expected;
    };
    TestedDevice& device = *gpu.device;
    const PeerData& data = gpu.data.value();
    const View target = copy_shape_.matrix_at(gpu.target.get());
    std::vector<Sender> senders;
    for (Index place = 0; place < std::ssize(members_); ++place) {
      if (place == gpu.place || !members_[place].sound) continue;
      if (const auto memory = reach(gpu, members_[place]))
        senders.push_back({place, memory, data.expect(target, place)});
    }
    const Transfer copy = with_any_fault(
        gpu, [&](ConstView from, View to) { device.backend->copy(from, to); }, false);
    const auto bytes = static_cast<double>(copy_shape_.bytes());
    Index copies = 0;
    // A pair's windows lie apart, so that one disturbance does not slow them all.
    for (Index window = 0; window < least_windows * std::ssize(senders); ++window) {
      Sender& sender = senders[window % std::ssize(senders)];
      const Index partner = members_[sender.place].device;
      const double end = now() + seconds / static_cast<double>(least_windows * senders.size());
      std::vector<double> rates;
      for (; sender.memory && (rates.empty() || now() < end); ++copies, activity::tick()) {
        throw_if_stopped();
        poison_and_wait(*device.backend, target);
        rates.push_back(bytes / 1e9 / device.stopwatch.time(bytes, [&] {
          copy(copy_shape_.matrix_at(sender.memory.get()), target);
        }));
        if (std::optional<Incident> damage =
                data.damage_in(target, sender.place, sender.expected)) {
          damage->message = "a copy between GPUs arrived damaged";
          damage->partner = partner;
          device.record(*damage);
          sender.memory.reset();
        }
      }
      if (sender.memory) device.record(peer_rate, median(rates), partner);
    }
    if (copies > 0) device.tally(copies, copy_shape_.bytes());
  }

  /// Runs a part of the all-reduce. What NCCL lacks in order to run says nothing of the hardware,
  /// and a GPU that waited in vain for the others need not be the faulty one.
  static void through_nccl(OwnGpu& gpu, const std::function<void()>& work) {
    try {
      work();
    } catch (const Error& error) {
      if (error.finding().check != AllReduce::check) throw;
      gpu.member.sound = false;
      gpu.all_reduce.reset();
      if (error.verdict() == Verdict::invalid)
        return gpu.device->omit(formatted("the all-reduce, since {}", error.what()));
      gpu.device->record(
          {.verdict = error.verdict(), .message = error.what(), .partner = gpu.device->index});
    }
  }

  void add_up(double seconds) {
    step_if_all_sound([&](OwnGpu& gpu) {
      Backend& backend = *gpu.device->backend;
      PeerData(backend, sum_shape_, PeerData::Kind::terms, seed_)
          .fill(sum_shape_.matrix_at(gpu.source.get()), gpu.place);
      gpu.expected = gpu.data.emplace(backend, sum_shape_, PeerData::Kind::sums, seed_)
                         .expect(sum_shape_.matrix_at(gpu.target.get()), 0);
      if (gpu.place == 0)
        through_nccl(gpu, [&] { gpu.member.ticket = gpu_system().invite_to_all_reduce(); });
    });
    step_if_all_sound([&](OwnGpu& gpu) {
      through_nccl(gpu, [&] {
        gpu.all_reduce = gpu_system().all_reduce(gpu.device->gpu, members_.front().ticket,
                                                 gpu.place, std::ssize(members_));
      });
    });
    // NCCL connects the GPUs during the first of these, and the second shows how long one takes.
    for (int trial = 0; trial < 2; ++trial)
      step_if_all_sound([&](OwnGpu& gpu) { repeat_sum(gpu, 1); });
    const Index windows =
        std::max(least_windows, static_cast<Index>(seconds / longest_sum_window_seconds));
    for (Index window = 0; window < windows; ++window) {
      step_if_all_sound([&](OwnGpu& gpu) {
        const double each = std::ranges::max(members_, {}, &Member::seconds).seconds;
        const Index repeats = 1 + static_cast<Index>(seconds / static_cast<double>(windows) / each);
        const std::vector<double> rates = repeat_sum(gpu, repeats);
        if (gpu.place == 0 && gpu.member.sound) gpu.device->record(all_reduce_rate, median(rates));
        gpu.device->tally(std::ssize(rates), sum_shape_.bytes());
      });
    }
    step([](OwnGpu& gpu) { gpu.all_reduce.reset(); });
  }

  /// Returns the bus bandwidth of each repeat. That is what a ring sends over each GPU's links,
  /// which is 2(n-1)/n times the data, over the time.
  std::vector<double> repeat_sum(OwnGpu& gpu, Index repeats) const {
    TestedDevice& device = *gpu.device;
    const View terms = sum_shape_.matrix_at(gpu.source.get());
    const View sums = sum_shape_.matrix_at(gpu.target.get());
    const auto gpus = static_cast<double>(members_.size());
    const double bytes = static_cast<double>(sum_shape_.bytes()) * 2 * (gpus - 1) / gpus;
    const Transfer add = with_any_fault(
        gpu, [&](ConstView from, View to) { gpu.all_reduce->add(from, to); }, true);
    std::vector<double> rates;
    const double start = now();
    through_nccl(gpu, [&] {
      for (Index repeat = 0; repeat < repeats; ++repeat, activity::tick()) {
        poison_and_wait(*device.backend, sums);
        // Adding up one entry first starts all GPUs together.
        gpu.all_reduce->add(terms.block({{0, 1}, {0, 1}}), sums.block({{0, 1}, {0, 1}}));
        rates.push_back(bytes / 1e9 / device.stopwatch.time(bytes, [&] { add(terms, sums); }));
        std::optional<Incident> damage = gpu.data.value().damage_in(sums, 0, gpu.expected);
        // The others go on to the end of the window, and so must this GPU.
        if (!damage || !std::exchange(gpu.member.sound, false)) continue;
        damage->message = "NCCL's all-reduce gave wrong sums";
        damage->partner = device.index;
        device.record(*damage);
      }
    });
    gpu.member.seconds = (now() - start) / static_cast<double>(repeats);
    return rates;
  }

  Session& session_;
  comm::Communicator node_;
  std::uint64_t seed_;
  std::map<Index, OwnGpu> own_;  ///< by device
  std::vector<Member> members_;
  PeerShape copy_shape_;
  PeerShape sum_shape_;
};

}  // namespace

bool has_peers(const Session& session) {
  std::map<std::string, Index> gpus;
  return std::ranges::any_of(session.results.acceptance->devices, [&](const DeviceFacts& device) {
    return can_be_peer(device) && ++gpus[device.host] > 1;
  });
}

void keep_nccl_within_node() {
  setenv("NCCL_SOCKET_IFNAME", "lo", 0);
  setenv("NCCL_NET", "Socket", 0);
  setenv("NCCL_RAS_ENABLE", "0", 0);  // Its service for monitoring would outlive the check.
}

void check_peers(Session& session, double seconds) {
  session.for_each_group(seconds, [&](const DeviceGroup& gpus, double own_seconds) {
    PeerCheck(session, gpus).run(own_seconds);
  });
}

}  // namespace rowgemm::accept
