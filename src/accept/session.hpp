#pragma once

#include <deque>
#include <functional>

#include "accept/checks/table.hpp"
#include "accept/links/ports.hpp"
#include "accept/request.hpp"
#include "accept/tested_device.hpp"
#include "faults/faults.hpp"
#include "multiply/placement.hpp"

namespace rowgemm::accept {

/// Devices of one rank that are loaded at the same time.
using DeviceGroup = std::vector<TestedDevice*>;

/// One rank's part in an acceptance run. All ranks call every function together.
class Session {
 public:
  /// Takes the census and stores it in `outcome.acceptance`. Journals go beside the file `out`.
  Session(const comm::Communicator& ranks, const Placement& where, const Request& asked,
          const std::optional<Fault>& injected, std::optional<std::string> out, Results& outcome);

  /// Runs the checks, tells `starting` of each, and leaves all evidence with the root.
  void run(const std::function<void(const std::string&)>& starting);

  // The rest is for the checks.

  /// Deals `seconds` among the groups of devices that the running check tests, and calls `test` for
  /// each in turn. By default a rank's GPUs form one group, and its cores the next.
  void for_each_group(double seconds, const std::function<void(const DeviceGroup&, double)>& test);
  /// Does `work` on a thread for each sound device of a group, and waits for all ranks. A device
  /// whose work throws has failed, and is left alone from then on.
  void on_devices(const DeviceGroup& group, const std::function<void(TestedDevice&)>& work);
  /// The device under which this rank records what concerns its node or the machine.
  TestedDevice& first_device() { return devices_.front(); }
  /// Adds what all ranks have recorded since the last call to the root's evidence, and returns it
  /// there.
  Observations gather();

  const comm::Communicator& world;
  const Placement& placement;
  const Request& request;
  std::optional<Fault> fault;  ///< only on the ranks that it disturbs
  const std::optional<std::string> output;
  Results& results;
  std::deque<Adapter> adapters;  ///< those that this rank drives

 private:
  std::vector<const Check*> checks_that_can_run() const;
  void inject();
  void inject_among_gpus();

  Journal journal_;
  std::deque<TestedDevice> devices_;
};

}  // namespace rowgemm::accept
