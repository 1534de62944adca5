#pragma once

#include "model/source.hpp"
#include "multiply/panels/fetch.hpp"
#include "multiply/phase.hpp"
#include "multiply/verify/verifier.hpp"
#include "plan/plan.hpp"
#include "platform/host_memory.hpp"

namespace rowgemm {

/// Where a product's matrices come from and go.
struct Operands {
  Source& a;
  Source& b;
  Sink* c = nullptr;
  Sink* a_copy = nullptr;  ///< these two need a plan of one pass
  Sink* b_copy = nullptr;
  /// Called on all ranks together after each pass has been read, to judge what was found.
  std::function<void(const Pass&)> after_read = {};
};

/// This rank's blocks where their owner keeps them, for a plan with their Layout.
struct InPlace {
  ConstView a;
  ConstView b;
  View c;
  /// Where A or B is not laid out as the plan has it, this fetches its strips in place of the view.
  std::array<Fetch*, 2> fetches = {};
  std::optional<Update> update = {};  ///< with this, `c` gives only the shape of the chains
};

/// One computation of C, as one rank saw it.
struct Attempt {
  Verifier* verifier = nullptr;  ///< null to leave it unverified
  bool store = false;            ///< whether the sinks get it
  bool checksummed = true;       ///< false spares it every look at C but the kernels' own
  PhaseSeconds seconds;
  std::uint64_t checksum = 0;  ///< of the entries that this rank finished
  /// Two checksums for each pass: that of the C which it was handed, and of the C that it gave up.
  std::vector<std::uint64_t> trail;
  std::vector<Draw> draws;  ///< readings of its GPU, where a rate was sustained
  KernelGrid grid;          ///< of its last kernel
  std::vector<Route> routes;

  void add(const Work& work);
};

/// This rank's blocks of A, B and C in host memory, one pass at a time. `read`, `verify` and
/// `write` are collective.
class Blocks {
 public:
  /// Allocates for the largest pass.
  Blocks(const comm::Communicator& world, const Plan& plan, const Operands& operands);
  /// Allocates, reads and writes nothing.
  Blocks(const comm::Communicator& world, const Plan& plan, const InPlace& blocks)
      : world_(world), plan_(plan), in_place_(blocks) {}

  /// Takes other blocks in place, for the next product.
  void hold(const InPlace& blocks) { in_place_ = blocks; }

  /// Reads what this pass needs and the last one did not leave behind.
  void read(const Pass& pass, Attempt& attempt);
  /// Verifies the pass, and adds what it has finished to the checksum.
  void verify(Attempt& attempt);
  /// Stores C, if the pass has finished it.
  void write(Attempt& attempt);

  const Pass& pass() const { return pass_; }
  const Task& task() const { return task_; }
  ConstPatch a() const { return {task_.a, in_place_ ? in_place_->a : shaped(a_, task_.a)}; }
  ConstPatch b() const { return {task_.b, in_place_ ? in_place_->b : shaped(b_, task_.b)}; }
  Patch c() const { return {task_.c, in_place_ ? in_place_->c : shaped(c_, task_.c)}; }
  Fetch* fetch(char matrix) const { return in_place_ ? in_place_->fetches[matrix - 'A'] : nullptr; }
  /// What ends the chains of a tile, if they are not the result themselves.
  std::optional<Update> update(const Box& tile) const;
  /// Whether the chains need room beside C.
  bool keeps_chains() const {
    return in_place_ && in_place_->update && !in_place_->update->overwrites();
  }
  /// All the memory that it has allocated for the three.
  std::array<View, 3> memory() const { return {a_.view(), b_.view(), c_.view()}; }

 private:
  static View shaped(const HostMatrix& matrix, const Box& box) {
    return matrix.reshaped(box.rows.size(), box.columns.size());
  }

  const comm::Communicator& world_;
  const Plan& plan_;
  const Operands* operands_ = nullptr;  ///< either this or the next
  std::optional<InPlace> in_place_;
  HostMatrix a_;
  HostMatrix b_;
  HostMatrix c_;
  Pass pass_;
  Task task_;
};

}  // namespace rowgemm
