#include "accept/session.hpp"

#include <omp.h>

#include "accept/census.hpp"
#include "accept/checks/network.hpp"
#include "accept/injection.hpp"
#include "accept/telemetry.hpp"
#include "comm/copies.hpp"
#include "model/text.hpp"
#include "platform/activity.hpp"

namespace rowgemm::accept {

Session::Session(const comm::Communicator& ranks, const Placement& where, const Request& asked,
                 const std::optional<Fault>& injected, std::optional<std::string> out,
                 Results& outcome)
    : world(ranks),
      placement(where),
      request(asked),
      fault(injected),
      output(std::move(out)),
      results(outcome),
      devices_(take_census(world, placement, request, journal_, *results.acceptance)) {
  adapters = list_adapters(world, placement, first_device(), *results.acceptance);
  if (fault && disturbs_peers(fault->kind)) {
    inject_among_gpus();
  } else if (fault) {
    inject();
  }
}

void Session::inject_among_gpus() {
  const DeviceFacts& own = first_device().facts;
  const auto is_peer = [&](const DeviceFacts& each) {
    return each.gpu && each.rank >= 0 && each.host == own.host;
  };
  world.together([&] {
    if (fault->rank != world.rank()) return fault.reset();
    if (own.gpu && contains(request.terms.checks, "peers") &&
        std::ranges::count_if(results.acceptance->devices, is_peer) > 1)
      return;
    throw Error(Verdict::invalid,
                "--inject would disturb nothing: it needs the peers check, and a rank whose GPU "
                "has a peer");
  });
}

void Session::inject() {
  const std::vector<int> endpoints = endpoints_of(world.all_gather(placement.self.host));
  const std::string target = part_disturbed_by(fault->kind);
  const bool uplink = fault->kind == FaultKind::slow_uplink;
  bool reachable = true;
  const char* needs = "the compute or the memory check";
  if (target == part::adapter) {
    const auto is_up = [](const Adapter& each) { return platform::read_port(each.port).up; };
    reachable =
        world.max(fault->rank == world.rank() && std::ranges::any_of(adapters, is_up) ? 1 : 0) != 0;
    needs = "the adapters check, several nodes, and a rank that drives an adapter";
  } else if (uplink) {
    reachable = fault->rank < endpoints.back();
    needs = "the network or the fabric check, and a node whose ranks all come after the given one";
  } else if (target == part::node) {
    reachable = std::ranges::count(endpoints, fault->rank) > 0;
    needs = "the network check, several ranks, and a rank that is the first of its node";
  }
  const bool disturbs = std::ranges::any_of(checks_that_can_run(), [&](const Check* check) {
    return target == part::device ? !check->facts.load.empty() : check->facts.part == target;
  });
  world.together([&] {
    if (reachable && disturbs) return;
    throw Error(Verdict::invalid, formatted("--inject would disturb nothing: it needs {}", needs));
  });
  if (uplink ? fault->rank < world.rank() : fault->rank != world.rank()) fault.reset();
  if (TestedDevice& device = first_device(); fault && device.backend) {
    device.backend = with_fault(std::move(device.backend), device.stopwatch, fault->kind);
  }
}

void Session::for_each_group(double seconds,
                             const std::function<void(const DeviceGroup&, double)>& test) {
  DeviceGroup first;
  DeviceGroup second;
  for (TestedDevice& device : devices_) {
    if (device.check.part != part::device && !device.facts.gpu) continue;
    const bool waits =
        !device.facts.gpu && first_device().facts.gpu && request.host_cores == "after";
    (waits ? second : first).push_back(&device);
  }
  if (world.max(std::ssize(second)) == 0) return test(first, seconds);
  test(first, 0.8 * seconds);
  test(second, 0.2 * seconds);
}

void Session::on_devices(const DeviceGroup& group, const std::function<void(TestedDevice&)>& work) {
  const auto drive = [&](TestedDevice* device) {
    const activity::Watched watched(device->facts.id);
    const activity::Scope scope(device->facts.gpu ? activity::State::on_device
                                                  : activity::State::working);
    omp_set_num_threads(static_cast<int>(device->facts.threads));
    if (placement.options.bind_threads) platform::confine_to(device->cores);
    try {
      work(*device);
    } catch (...) {
      const Finding finding = current_error().finding();
      if (finding.check == "signal") return;
      device->record({.verdict = finding.verdict, .message = finding.message});
      device->backend.reset();
      device->vendor.reset();
    }
  };
  world.together([&] {
    const activity::Scope waiting(activity::State::waiting);
    std::vector<std::jthread> threads;
    for (TestedDevice* device : group) {
      if (device->backend) threads.emplace_back(drive, device);
    }
  });
  world.together(comm::throw_if_damaged);
}

std::vector<const Check*> Session::checks_that_can_run() const {
  const bool any_gpu = world.max(placement.gpu ? 1 : 0) != 0;
  std::vector<const Check*> checks;
  for (const Check& check : all_checks()) {
    const CheckFacts& facts = check.facts;
    if (contains(request.terms.checks, facts.name) && (facts.part != part::gpu || any_gpu) &&
        (facts.part != part::node || world.size() > 1) &&
        (check.can_run == nullptr || check.can_run(*this))) {
      checks.push_back(&check);
    }
  }
  return checks;
}

Observations Session::gather() {
  Observations all;
  for (const Observations& rows : world.gather(journal_.take())) all.append(rows);
  results.acceptance->append(all);
  return all;
}

void Session::run(const std::function<void(const std::string&)>& starting) {
  Terms& terms = results.acceptance->terms;
  const std::vector<const Check*> checks = checks_that_can_run();
  double shares = 0;
  for (const Check* check : checks) shares += check->share;
  try {
    world.together([&] {
      if (output) journal_.open(*output, terms.run, world.rank());
    });
    const Telemetry telemetry(devices_, terms.duration_seconds, placement.node == world.rank());
    std::ranges::for_each(adapters, &Adapter::record_state);
    for (const Check* check : checks) {
      starting(check->facts.name);
      for (TestedDevice& device : devices_) device.check = check->facts;
      for (Adapter& adapter : adapters) adapter.device.check = check->facts;
      const activity::Phase phase(check->facts.name.c_str());
      check->run(*this, terms.duration_seconds * check->share / shares);
      gather();
    }
    std::ranges::for_each(adapters, &Adapter::record_state);
    terms.finished = true;
  } catch (const comm::SharedError& error) {
    if (world.is_root())
      journal_.add(Incident{-1, error.finding().check, error.verdict(), error.what()});
  }
  gather();
  if (const std::optional<Finding> damage = comm::damage_among(world))
    results.acceptance->incidents.push_back({-1, damage->check, damage->verdict, damage->message});
}

}  // namespace rowgemm::accept
