// peer_replay M N K RANKS RANKS_PER_NODE TFLOP/S NETWORK_GB/S [GRID [one-switch]]: plays the
// multiply's real schedule of messages on a simulated fat tree in SimGrid, or on one switch, where
// no routes collide. Prints "GRID SIMULATED_SECONDS FORECAST_SECONDS".
//
// The plan, the panels, the parcels and the slabs are the program's own. The rules of the rings and
// of the GPU's pipeline are written again here, with sleeps in place of work.

#include <unistd.h>

#include <bit>
#include <cmath>
#include <cstdio>
#include <deque>
#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>
#include <simgrid/s4u.hpp>

#include "model/device_layout.hpp"
#include "model/text.hpp"
#include "multiply/panels/parcel.hpp"
#include "plan/choice.hpp"
#include "plan/cost.hpp"
#include "plan/forecast.hpp"

namespace rowgemm {
namespace {

namespace s4u = simgrid::s4u;

constexpr Index device_memory = 76 * gib;

/// Lets actors sleep until a condition on shared counters holds.
class Signal {
 public:
  void wait_until(const std::function<bool()>& ready) {
    std::unique_lock lock(*mutex_);
    while (!ready()) changed_->wait(lock);
  }
  void notify() {
    const std::unique_lock lock(*mutex_);
    changed_->notify_all();
  }

 private:
  s4u::MutexPtr mutex_ = s4u::Mutex::create();
  s4u::ConditionVariablePtr changed_ = s4u::ConditionVariable::create();
};

/// Messages to one peer leave one after the other, as they do in MPI. SimGrid would share the link
/// among them, so that all arrived at the end.
class Connection {
 public:
  Connection() {
    s4u::Actor::create("connection", s4u::this_actor::get_host(), [this] {
      for (;; ++sent_, changed_.notify()) {
        changed_.wait_until([&] { return !queue_.empty(); });
        queue_.front().first->put(this, queue_.front().second);
        queue_.pop_front();
      }
    })->daemonize();
  }

  /// Returns a ticket for `await`.
  Index send(s4u::Mailbox* mailbox, Index bytes) {
    queue_.emplace_back(mailbox, bytes);
    const Index ticket = ++queued_;
    changed_.notify();
    return ticket;
  }
  void await(Index ticket) {
    changed_.wait_until([&] { return sent_ >= ticket; });
  }

 private:
  std::deque<std::pair<s4u::Mailbox*, Index>> queue_;
  Index queued_ = 0;
  Index sent_ = 0;
  Signal changed_;
};

/// One operand's panels on one node, for the ranks there that share them.
struct Ring {
  Index members = 0;
  std::map<Index, Index> filled;  ///< by panel: how many members have done their part
  std::map<Index, Index> read;
  Signal changed;
};

/// One rank's part in moving one operand.
struct Stream {
  Circuit circuit;
  Ring* ring;
  Index half_way = 0;  ///< panels of which half the parcels have been handled
  Signal moved = {};
};

/// One rank's tiles of C.
struct Tiles {
  Index arrived = 0;               ///< from the depth group before
  std::vector<double> downloaded;  ///< when each is back in host memory
  Signal changed;
};

class Replay {
 public:
  Replay(const Plan& plan, const Rates& rates, const std::vector<s4u::Host*>& hosts)
      : plan_(plan), rates_(rates) {
    for (int rank = 0; rank < plan.grid.size(); ++rank) {
      s4u::Host* host = hosts[rank / rates.ranks_per_node];
      cores_.push_back(s4u::Mutex::create());
      for (const int operand : {0, 1}) {
        if (!join(rank, operand)) continue;
        for (Index slot = 0; slot < ring_slots; ++slot) {
          s4u::Actor::create("slot", host, [=, this] { convey(rank, operand, slot); });
        }
      }
      tiles_.emplace_back();
      const Task task = plan.task(rank, {});
      if (task.from >= 0)
        s4u::Actor::create("in", host, [=, this] { take_tiles(rank, task.from); });
      if (task.to >= 0)
        s4u::Actor::create("out", host, [=, this] { hand_on_tiles(rank, task.to); });
      s4u::Actor::create("gpu", host, [=, this] { multiply(rank); });
    }
  }

  double seconds() const { return end_; }

 private:
  Schedule schedule(int rank) const { return {plan_.task(rank, {}), plan_.tiling}; }

  bool join(int rank, int operand) {
    const std::vector<int> group = operand == 0 ? plan_.row_group(rank) : plan_.column_group(rank);
    if (group.size() < 2) return false;
    std::vector<Circuit::Member> members;
    for (const int member : group) {
      const Task task = plan_.task(member, {});
      members.push_back({member, static_cast<int>(member / rates_.ranks_per_node),
                         operand == 0 ? task.a : task.b});
    }
    Ring& ring = rings_[{operand, group.front(), rank / rates_.ranks_per_node}];
    ++ring.members;
    streams_.emplace(std::pair{rank, operand}, Stream{{members, rank}, &ring});
    return true;
  }

  Connection& connection(int from, int to) {
    // Making one lets other actors run, who must not make it again.
    const std::unique_lock lock(*cores_[from]);
    return connections_[{from, to}];
  }

  void handle(int rank, const Box& box) {
    const std::unique_lock lock(*cores_[rank]);
    s4u::this_actor::sleep_for(8 * real(box.rows.size() * box.columns.size()) / handling_gbs / 1e9);
  }

  static s4u::Mailbox* tile_mailbox(int rank) {
    return s4u::Mailbox::by_name(formatted("C {}", rank));
  }

  void take_tiles(int rank, int from) {
    for (Tiles& own = tiles_[rank]; own.arrived < plan_.tiling.tiles();
         ++own.arrived, own.changed.notify()) {
      const std::vector<Parcel> parcels =
          parcels_between(from, -1, schedule(rank).tile(own.arrived), plan_.precision);
      Connection* payload = nullptr;
      std::vector<s4u::CommPtr> arrivals(parcels.size());
      for (s4u::CommPtr& arrival : arrivals) arrival = tile_mailbox(rank)->get_async(&payload);
      for (std::size_t i = 0; i < parcels.size(); ++i) {
        arrivals[i]->wait();
        handle(rank, parcels[i].box);
      }
    }
  }

  void hand_on_tiles(int rank, int to) {
    Tiles& own = tiles_[rank];
    for (Index tile = 0; tile < plan_.tiling.tiles(); ++tile) {
      own.changed.wait_until([&] { return std::ssize(own.downloaded) > tile; });
      s4u::this_actor::sleep_until(own.downloaded[tile]);
      for (const Parcel& parcel :
           parcels_between(-1, to, schedule(rank).tile(tile), plan_.precision)) {
        handle(rank, parcel.box);
        connection(rank, to).send(tile_mailbox(to), message_bytes(parcel, plan_.precision));
      }
    }
  }

  void convey(int rank, int operand, Index slot) {
    Stream& stream = streams_.at({rank, operand});
    Ring& ring = *stream.ring;
    const Schedule panels = schedule(rank);
    const auto mailbox = [&](int from, int to) {
      return s4u::Mailbox::by_name(formatted("{} {} {} {}", from, to, operand, slot));
    };
    for (Index panel = slot; panel < panels.size(); panel += ring_slots) {
      ring.changed.wait_until(
          [&] { return panel < ring_slots || ring.read[panel - ring_slots] == ring.members; });
      const std::vector<Parcel> parcels = stream.circuit.parcels(
          operand == 0 ? panels[panel].a() : panels[panel].b(), plan_.precision);
      std::vector<s4u::CommPtr> arrivals;
      std::map<int, Index> tickets;  // of the last send to each peer
      Connection* payload = nullptr;
      arrivals.reserve(parcels.size());
      for (const Parcel& parcel : parcels) {
        arrivals.push_back(parcel.from < 0 ? nullptr
                                           : mailbox(parcel.from, rank)->get_async(&payload));
      }
      stream.moved.wait_until([&] { return stream.half_way >= panel; });
      for (std::size_t i = 0; i <= parcels.size(); ++i) {
        if (i == (parcels.size() + 1) / 2) {
          ++stream.half_way;
          stream.moved.notify();
        }
        if (i == parcels.size()) break;
        if (arrivals[i]) arrivals[i]->wait();
        handle(rank, parcels[i].box);
        if (parcels[i].to < 0) continue;
        const int to = parcels[i].to;
        tickets[to] = connection(rank, to).send(mailbox(rank, to),
                                                message_bytes(parcels[i], plan_.precision));
      }
      ++ring.filled[panel];
      ring.changed.notify();
      for (const auto& [to, ticket] : tickets) connection(rank, to).await(ticket);
    }
  }

  void multiply(int rank) {
    std::vector<Ring*> rings;
    for (const int operand : {0, 1}) {
      if (const auto found = streams_.find({rank, operand}); found != streams_.end()) {
        rings.push_back(found->second.ring);
      }
    }
    const Schedule panels = schedule(rank);
    const Task task = plan_.task(rank, {});
    Tiles& own = tiles_[rank];
    const Shape tile = plan_.largest_tile(rank);
    const double link = rates_.link_gbs * 1e9;
    const Index deepest =
        fitting_slab_depth(tile, plan_.tiling.tiles(), device_memory, plan_.precision);
    std::vector<double> ends{0, 0};  // when the GPU has multiplied each slab
    std::vector<Range> slabs;
    for (Index index = 0; index < panels.size(); ++index) {
      const Panel panel = panels[index];
      for (Ring* ring : rings)
        ring->changed.wait_until([&] { return ring->filled[index] == ring->members; });
      const Index m = panel.c.rows.size();
      const Index n = panel.c.columns.size();
      const double tile_seconds = 8 * real(m * n) / link;
      if (panel.depth.begin == task.depth.begin) {
        slabs = cut_slabs(task.depth.size(), deepest, index == 0, plan_.precision);
        // The GPU holds two tiles.
        if (panel.tile >= 2) s4u::this_actor::sleep_until(own.downloaded[panel.tile - 2]);
        if (task.from >= 0) {
          own.changed.wait_until([&] { return own.arrived > panel.tile; });
          s4u::this_actor::sleep_for(tile_seconds);
        }
      }
      for (const Range slab : slabs) {
        const Range part = overlap(slab, panel.depth.shifted(-task.depth.begin));
        if (part.empty()) continue;
        if (part.begin == slab.begin) s4u::this_actor::sleep_until(ends[ends.size() - slab_slots]);
        s4u::this_actor::sleep_for(8 * real((m + n) * part.size()) / link);
        if (part.end < slab.end) continue;
        const double start = std::max(ends.back(), s4u::Engine::get_clock());
        ends.push_back(start + Shape{m, n, slab.size()}.flops() / rates_.device_gflops / 1e9);
        if (slab.end < task.depth.size()) continue;
        // The last slab's sixteen strips are downloaded as they are done.
        own.downloaded.push_back(std::max(start + tile_seconds, ends.back() + tile_seconds / 16));
        end_ = std::max(end_, own.downloaded.back());
        own.changed.notify();
      }
      for (Ring* ring : rings) {
        ++ring->read[index];
        ring->changed.notify();
      }
    }
  }

  const Plan& plan_;
  Rates rates_;
  std::map<std::tuple<int, int, Index>, Ring> rings_;
  std::map<std::pair<int, int>, Stream> streams_;
  std::map<std::pair<int, int>, Connection> connections_;
  std::deque<Tiles> tiles_;
  std::vector<s4u::MutexPtr> cores_;  ///< a rank handles one parcel at a time
  double end_ = 0;
};

/// Two levels of switches with as many links up as down, and one port on each node. Its routes are
/// fixed, and a switch has a power of two of nodes.
void load_fat_tree(const s4u::Engine& engine, Index nodes, double network_gbs, bool one_switch) {
  const auto leaf = one_switch ? nodes
                               : static_cast<Index>(std::bit_ceil(
                                     static_cast<std::size_t>(std::ceil(std::sqrt(real(nodes))))));
  const Index leaves = divide_up(nodes, leaf);
  const auto path = std::filesystem::temp_directory_path() / formatted("fat-tree-{}.xml", getpid());
  std::ofstream(path) << formatted(
      "<?xml version='1.0'?>\n<!DOCTYPE platform SYSTEM 'https://simgrid.org/simgrid.dtd'>\n"
      "<platform version='4.1'><cluster id='tree' prefix='n' suffix='' radical='0-{}' speed='1f' "
      "loopback_bw='100TBps' loopback_lat='1us' "
      "bw='{}GBps' lat='1us' topology='FAT_TREE' topo_parameters='2;{},{};1,{};1,1'/></platform>\n",
      leaf * leaves - 1, network_gbs, leaf, leaves, leaf);
  engine.load_platform(path);
  std::filesystem::remove(path);
}

void replay(const std::vector<std::string>& words) {
  const Index ranks = std::stol(words[3]);
  PlanRequest request{
      {std::stol(words[0]), std::stol(words[1]), std::stol(words[2])}, Precision::fp64, {}};
  request.rates = {.device_gflops = 1e3 * std::stod(words[5]),
                   .network_gbs = std::stod(words[6]),
                   .ranks_per_node = std::stol(words[4])};
  for (Index rank = 0; rank < ranks; ++rank) {
    request.ranks.push_back(
        {1, 1024 * gib, device_memory, static_cast<int>(rank / request.rates.ranks_per_node)});
  }
  if (words.size() > 7) request.grid = parse_grid(words[7]);
  const Plan plan = make_plan(request);
  if (plan.passes() > 1) throw Error(Verdict::invalid, "passes are not replayed");

  const s4u::Engine engine("replay");
  xbt_log_control_set("root.threshold:warning");
  // The links are those of InfiniBand, without the losses that SimGrid adds for TCP.
  for (const char* setting : {"network/model:CM02", "network/crosstraffic:0", "network/TCP-gamma:0",
                              "contexts/stack-size:128"}) {
    s4u::Engine::set_config(setting);
  }
  const Index nodes = divide_up(ranks, request.rates.ranks_per_node);
  load_fat_tree(engine, nodes, request.rates.network_gbs, words.size() > 8);
  std::vector<s4u::Host*> hosts;
  for (Index node = 0; node < nodes; ++node)
    hosts.push_back(engine.host_by_name(formatted("n{}", node)));
  Replay simulated(plan, request.rates, hosts);
  engine.run();
  std::printf("%s %.4f %.4f\n", grid_text(plan.grid).c_str(), simulated.seconds(),
              forecast(request).seconds);
}

}  // namespace
}  // namespace rowgemm

int main(int argc, char** argv) {
  try {
    if (argc < 8 || argc > 10) {
      throw rowgemm::Error(
          rowgemm::Verdict::invalid,
          "usage: peer_replay M N K RANKS RANKS_PER_NODE TFLOP/S NETWORK_GB/S [GRID [one-switch]]");
    }
    rowgemm::replay({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}
