#pragma once

#include <limits>
#include <utility>

#include "model/backend.hpp"
#include "platform/host_memory.hpp"

namespace rowgemm::cpu {

/// A back end whose device is the host. It has done its work when a call returns.
class HostBackend : public Backend {
 public:
  /// C = A·B, or with `accumulate` the FMA chains continued from C.
  virtual void compute(ConstView a, ConstView b, View c, bool accumulate, const Poll& poll) = 0;
  /// The same for the last steps of chains that end in an update.
  virtual void conclude(ConstView a, ConstView b, View chains, bool accumulate,
                        const Update& update, const Poll& poll) {
    compute(a, b, chains, accumulate, poll);
    apply_update(update, chains);
  }

  Index free_bytes() const final { return 0; }
  Lease pin(const std::byte* /*memory*/, Index /*bytes*/) final { return {}; }
  Lease reserve(const Workload& workload) final;
  void submit(const Step& step, const Poll& poll) final;
  Work finish(const Poll& /*poll*/) final { return std::exchange(work_, {}); }

  std::shared_ptr<std::byte> allocate(Index bytes) final;
  void copy(ConstView from, View to) final { rowgemm::copy(from, to); }
  void prepare(View /*operand*/) final {}
  void poison(View matrix) final { fill(matrix, std::numeric_limits<double>::quiet_NaN()); }
  /// `turn` is ignored: threads take tiles as they come free, which varies them already.
  void multiply(ConstView a, ConstView b, View c, std::optional<Index> /*turn*/,
                const Poll& poll) final {
    submit({a, b, c, {0, a.columns}}, poll);
  }
  std::vector<TileSum> tile_sums(ConstView matrix) final { return rowgemm::tile_sums(matrix); }

 private:
  Work work_;
  HostBuffer chains_;  ///< for a tile whose C must last until its update
};

}  // namespace rowgemm::cpu
