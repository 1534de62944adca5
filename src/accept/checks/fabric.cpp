// Loads the whole network at once, through MPI on every rank.

#include <algorithm>
#include <bit>
#include <map>

#include "accept/injection.hpp"
#include "accept/links/meeting.hpp"
#include "accept/links/rounds.hpp"
#include "comm/copies.hpp"
#include "model/bits/hash.hpp"
#include "model/results.hpp"
#include "model/text.hpp"
#include "platform/activity.hpp"

namespace rowgemm::accept {
namespace {

/// Pairs whole nodes. Each rank meets the one that has the same place on the other node.
void time_shifted_pairs(Session& session, const comm::Communicator& node, double seconds) {
  const comm::Communicator& world = session.world;
  TestedDevice& device = session.first_device();
  const std::vector<Index> devices = world.all_gather(device.index);
  const std::vector<int> leaders = world.all_gather(session.placement.node);
  std::map<int, std::vector<int>> ranks_by_leader;
  for (int rank = 0; rank < world.size(); ++rank) ranks_by_leader[leaders[rank]].push_back(rank);
  std::vector<std::vector<int>> nodes;
  std::vector<Index> ends;
  for (const auto& [leader, ranks] : ranks_by_leader) {
    nodes.push_back(ranks);
    ends.push_back(devices[leader]);
  }
  const Index own = std::ranges::find(ends, devices[session.placement.node]) - ends.begin();
  const auto rounds = std::max(few_rounds, static_cast<Index>(std::bit_width(nodes.size() - 1)));
  Payload payload;
  Stopwatch stopwatch(session.request.simulated_clock);

  hold_rounds(session, ends, own, rounds, seconds, [&](Index other, double own_seconds) {
    const bool matched = other >= 0 && node.rank() < std::ssize(nodes[other]);
    const int partner = matched ? nodes[other][node.rank()] : -1;
    Meeting meeting(world, partner,
                    with_fault(through_mpi(world, partner), stopwatch, session.fault, partner),
                    payload, stopwatch);
    meeting.time_bursts(0.9 * own_seconds);
    meeting.time_trips(0.1 * own_seconds);
    if (matched) {
      meeting.record_faults(device, devices[partner]);
      device.tally(meeting.sent_messages + meeting.received_messages, Payload::message_bytes);
    }
    const auto of_ranks = node.gather(
        std::array{meeting.sent_gbs, meeting.received_gbs, meeting.latency_us, meeting.tail_us});
    for (Index window = 0; window < least_windows && other >= 0 && node.is_root(); ++window) {
      double sent = 0;
      double received = 0;
      double latency = 0;
      double tail = 0;
      for (const auto& [sent_gbs, received_gbs, latency_us, tail_us] : of_ranks) {
        sent += sent_gbs.at(window);
        received += received_gbs.at(window);
        latency = std::max(latency, latency_us.at(window));
        tail = std::max(tail, tail_us.at(window));
      }
      device.record("fabric-gbs", std::min(sent, received), ends[other]);
      device.record("fabric-latency-us", latency, ends[other]);
      device.record("fabric-tail-us", tail, ends[other]);
    }
  });
}

/// A collective operation, whose buffers hold a block of equal length for each rank.
struct Collective {
  const char* name;
  double passes;  ///< how often each byte must leave a rank, as nccl-tests counts bus bandwidth
  std::function<Index(Index block, Index i)> sent;
  std::function<Index(Index block, Index i)> expected;
  std::function<int(const Index* out, Index* in, int block_words)> run;
};

/// Returns how many of the words that reached this rank were wrong, and sets `seconds`.
Index run_checked(const Session& session, const Collective& collective, Index block_words,
                  double& seconds) {
  const comm::Communicator& world = session.world;
  std::vector<Index> out(world.size() * block_words);
  std::vector<Index> in(out.size(), -1);
  for (Index at = 0; at < std::ssize(out); ++at)
    out[at] = collective.sent(at / block_words, at % block_words);
  world.barrier();
  seconds =
      Stopwatch(session.request.simulated_clock).time(8 * static_cast<double>(out.size()), [&] {
        const activity::Scope waiting(activity::State::waiting);
        comm::check(collective.run(out.data(), in.data(), static_cast<int>(block_words)),
                    collective.name);
      });
  Index wrong = 0;
  for (Index at = 0; at < std::ssize(in); ++at)
    wrong += in[at] != collective.expected(at / block_words, at % block_words) ? 1 : 0;
  return wrong;
}

/// The first run opens the connections, and the second shows how large the timed ones can be.
void time_collective(Session& session, const Collective& collective, double seconds) {
  constexpr Index first_words = Index{1} << 15;
  constexpr Index most_words = Index{1} << 22;
  const comm::Communicator& world = session.world;
  const Index ranks = world.size();
  Index words = first_words;
  Index wrong = 0;
  for (Index window = -2; window < least_windows; ++window) {
    const Index block_words = divide_up(words, ranks);
    double own = 0;
    const double start = now();
    wrong += run_checked(session, collective, block_words, own);
    const auto slowest = [&](double each) {
      return 1e-9 * static_cast<double>(world.max(static_cast<Index>(1e9 * each) + 1));
    };
    const double growth = seconds / least_windows / slowest(now() - start);
    const double bytes = 8 * static_cast<double>(block_words * (ranks - 1)) * collective.passes;
    const double gbs = bytes / slowest(own) / 1e9;
    if (window >= 0 && session.placement.node == world.rank())
      session.first_device().record(formatted("{}-gbs", collective.name), gbs);
    if (window == -1)
      words = std::clamp(static_cast<Index>(first_words * growth), first_words, most_words);
    world.together(comm::throw_if_damaged);
  }
  const Index misled = world.sum(Index{wrong > 0});
  if (misled == 0 || !world.is_root()) return;
  session.first_device().journal.add(Incident{
      -1, "fabric", Verdict::wrong,
      formatted("the {} left wrong data on {} of {}. Its messages pass through many nodes, so this "
                "blames none",
                collective.name, counted(misled, "rank"), ranks)});
}

void time_collectives(Session& session, double seconds) {
  MPI_Comm handle = session.world.handle();
  const Index rank = session.world.rank();
  const Index ranks = session.world.size();
  const auto random = [](Index key, Index i) {
    return static_cast<Index>(draw(draw(0, key), i) >> 1);
  };
  // Rank r adds r + 1 times a number that is small enough for the sum to fit.
  const Index weights = ranks * (ranks + 1) / 2;
  const auto term = [&](Index block, Index i) { return random(block, i) / weights; };
  time_collective(
      session,
      {"all-reduce", 2, [&](Index block, Index i) { return (rank + 1) * term(block, i); },
       [&](Index block, Index i) { return weights * term(block, i); },
       [&](const Index* out, Index* in, int each) {
         return MPI_Allreduce(out, in, static_cast<int>(each * ranks), MPI_INT64_T, MPI_SUM,
                              handle);
       }},
      seconds / 2);
  time_collective(session,
                  {"all-to-all", 1, [&](Index to, Index i) { return random(rank * ranks + to, i); },
                   [&](Index from, Index i) { return random(from * ranks + rank, i); },
                   [&](const Index* out, Index* in, int each) {
                     return MPI_Alltoall(out, each, MPI_INT64_T, in, each, MPI_INT64_T, handle);
                   }},
                  seconds / 2);
}

}  // namespace

void check_fabric(Session& session, double seconds) {
  time_shifted_pairs(session, session.world.node(), 0.8 * seconds);
  time_collectives(session, 0.2 * seconds);
}

}  // namespace rowgemm::accept
