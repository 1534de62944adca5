#pragma once

// Holds a sign-off to what was bought, whatever each run asked of itself.

#include <map>
#include <memory>

#include "accept/host_list.hpp"
#include "accept/signoff/inventory.hpp"
#include "accept/signoff/rate_pool.hpp"

namespace rowgemm::accept {

/// The parts of an `accept` configuration that a machine must meet. Zero or empty asks for nothing.
struct Contract {
  std::string file = {};  ///< empty if there is no contract
  std::vector<std::string> checks = {};
  std::vector<std::string> precisions = {};
  double duration_seconds = 0;
  double tolerance = 0;
  Index gpus = 0;          ///< on every node
  std::string hosts = {};  ///< beside those that the classes list
  std::string baseline_file = {};
  std::shared_ptr<const Evidence> baseline = {};
  std::vector<NodeClass> classes = {};
  std::vector<Reference> floors = {};

  /// Lists all the hosts that it names, as it spells them.
  std::set<std::string> all_hosts() const;
};

class ContractJudge {
 public:
  /// `contract` must outlive it.
  ContractJudge(const Contract& contract, const HostNames& names);

  /// Gives an empty class for a host that is in none.
  const NodeClass& class_of(const std::string& host) const;

  /// Judges a run's rates and ports again, against the contract's limits as well as its own.
  void hold_rates(Evidence& run) const;

  /// Whether the contract has a floor in this check for the host, or expects hardware that it
  /// tests. Adapters can be tested only where the check `applies`, which takes several nodes.
  bool implies(const CheckFacts& check, const std::string& host, const Evidence& table,
               bool applies) const;

  /// Fills in the requirements of `signed_off`, and adds a ruling for each shortfall that has none
  /// yet. `required` lists the checks that each host must pass, and `rates` are those that count.
  void tabulate(Evidence& signed_off, const std::map<std::string, std::set<std::string>>& required,
                const Inventory& inventory, const std::vector<Rate>& rates) const;

 private:
  const Contract& contract_;
  std::map<std::string, const NodeClass*> classes_;  ///< by host, and under no name for the rest
  std::vector<Reference> baseline_;
};

}  // namespace rowgemm::accept
