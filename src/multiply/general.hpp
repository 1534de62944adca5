#pragma once

// C = alpha·op(A)·op(B) + beta·C on a caller's matrices. This prepares the driver's product, and
// keeps what the next one can use again.

#include <array>
#include <list>

#include "multiply/product.hpp"

namespace rowgemm {

/// One rank's view of a product whose arguments have been checked.
struct GeneralProduct {
  Arrangement arrangement;
  Precision precision = Precision::fp64;
  Complex<double> alpha;
  Complex<double> beta;
  // This rank's part of each whole matrix, as real numbers in the order of its memory.
  ConstView a = {};
  ConstView b = {};
  View c = {};
  std::array<bool, 3> on_device{};  ///< of A, B and C
  Index gpu = -1;                   ///< the ordinal of the GPU that holds those
  bool any_on_device = false;       ///< on any rank
};

class GeneralMultiplier {
 public:
  /// Collective. Places the ranks, but starts no GPU that "auto" may do without.
  GeneralMultiplier(const comm::Communicator& world, const PlacementOptions& options,
                    std::string verify);

  /// Collective.
  void multiply(const GeneralProduct& product);

  /// Of the latest product.
  const Placement& placement() const { return latest_->worker.placement; }
  const std::string& notes() const { return latest_->notes; }

 private:
  /// The ranks on one choice of devices.
  struct Crew {
    Crew(const comm::Communicator& world, const PlacementOptions& options,
         std::optional<double> flops);
    /// Collective. Tells the request how much memory each rank has.
    void gather_capacities();

    Worker worker;
    PlanRequest request;
    Index threads;  ///< of the rank that has the most
    bool has_gpus;
    std::string notes;
    Lease workspace;
  };
  /// The communicators and rings of one grid.
  struct Site {
    Site(const comm::Communicator& world, Plan first);

    Plan plan;
    Product product;
    std::vector<Lease> pins;  ///< of the rings
    const Backend* pinner = nullptr;
  };

  Crew& crew_for(const GeneralProduct& product);
  Site& site_for(Plan plan);
  /// Collective. Plans the product, and has the GPUs' workspace for it allocated.
  Site& site_that_fits(const Arrangement& arrangement, Crew& crew, bool keeps_chains);
  void run(const GeneralProduct& product, Crew& crew, const Update& update);

  const comm::Communicator& world_;
  PlacementOptions options_;
  std::string verify_;
  Crew first_;
  std::optional<Crew> on_gpus_;
  const Crew* latest_ = &first_;
  bool gpus_wait_;           ///< whether some rank could start a GPU that it has left alone
  double seconds_lost_ = 0;  ///< by leaving them alone
  std::list<Site> sites_;    ///< the latest first
  std::array<HostBuffer, 2> staging_;
};

}  // namespace rowgemm
