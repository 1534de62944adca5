#include "accept/checks/network.hpp"

#include <algorithm>
#include <set>

#include "accept/injection.hpp"
#include "accept/links/meeting.hpp"
#include "accept/links/rounds.hpp"
#include "model/bits/generator.hpp"
#include "model/results.hpp"
#include "multiply/product.hpp"

namespace rowgemm::accept {
namespace {

/// All ranks multiply together, and verify the product.
void multiply_together(Session& session) {
  const comm::Communicator& world = session.world;
  TestedDevice& device = session.first_device();
  // A device that has failed would only fail again, and take the product with it.
  if (world.max(device.backend ? 0 : 1) != 0) return;
  // A simulated GPU is no faster than a core.
  const bool fast = session.placement.gpu && gpu_system().simulation().empty();
  const Index size = world.max(fast ? 4096 : 512);
  ProductOptions product;
  product.shape = {std::max(size, checked_tile * world.size()), size, size};
  product.verify = "full";
  product.seed = session.request.terms.seed;
  product.weights.assign(world.size(), 1);
  Generator a(product.seed, Operand::a);
  Generator b(product.seed, Operand::b);
  std::vector<Finding> findings;
  try {
    const Worker worker(world, session.placement);
    const Outcome outcome =
        run_product(worker, plan_product(worker, product), {a, b}, product, [](double) {});
    session.results.runs.push_back(outcome.run);
    findings = outcome.findings;
  } catch (const comm::SharedError& error) {
    if (error.finding().check == "signal") throw;
    findings = {error.finding()};
  }
  for (const Finding& finding : findings) {
    if (std::max<Index>(finding.rank, 0) != world.rank()) continue;
    device.journal.add(incident_in_multiply(finding, device.index));
  }
}

}  // namespace

std::vector<int> endpoints_of(const std::vector<std::string>& hosts) {
  const bool lone = std::ranges::count(hosts, hosts.front()) == std::ssize(hosts);
  std::vector<int> endpoints;
  std::set<std::string> seen;
  for (int rank = 0; rank < std::ssize(hosts); ++rank) {
    if (lone || seen.insert(hosts[rank]).second) endpoints.push_back(rank);
  }
  return endpoints;
}

Incident incident_in_multiply(const Finding& finding, Index device) {
  return {finding.rank < 0 ? -1 : device, "network", finding.verdict,
          "in the distributed multiply, " + finding.message};
}

/// Times and checks transfers in rounds of disjoint pairs, and then multiplies on all ranks.
void check_network(Session& session, double seconds) {
  const comm::Communicator& world = session.world;
  TestedDevice& device = session.first_device();
  const std::vector<int> endpoints = endpoints_of(world.all_gather(device.facts.host));
  const std::vector<Index> devices = world.all_gather(device.index);
  std::vector<Index> ends(endpoints.size());
  std::ranges::transform(endpoints, ends.begin(), [&](int rank) { return devices[rank]; });
  const Index own = std::ranges::find(ends, device.index) - ends.begin();
  Payload payload;
  Stopwatch stopwatch(session.request.simulated_clock);
  hold_rounds(session, ends, own, few_rounds, seconds, [&](Index other, double own_seconds) {
    const int partner = other < 0 ? -1 : endpoints[other];
    Meeting meeting(world, partner,
                    with_fault(through_mpi(world, partner), stopwatch, session.fault, partner),
                    payload, stopwatch);
    meeting.time_bursts(own_seconds);
    if (other < 0) return;
    meeting.record_faults(device, ends[other]);
    for (Index window = 0; window < least_windows; ++window) {
      device.record("network-gbs",
                    std::min(meeting.sent_gbs.at(window), meeting.received_gbs.at(window)),
                    ends[other]);
    }
    device.tally(meeting.sent_messages + meeting.received_messages, Payload::message_bytes);
  });
  multiply_together(session);
}

}  // namespace rowgemm::accept
