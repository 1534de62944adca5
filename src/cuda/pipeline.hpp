#pragma once

#include <array>
#include <vector>

#include "cuda/engines.hpp"
#include "model/device_layout.hpp"

namespace rowgemm::cuda {

/// Overlaps uploading, multiplying and downloading. A tile of C stays on the device while panels
/// of A and B gather into slabs, so the depth of a launch does not depend on that of a message. The
/// last slab is multiplied in strips of rows, each downloaded while the next is computed.
class Pipeline {
 public:
  Pipeline(Engines& engines, const Workload& workload);

  /// What a pipeline must be made for to take `next`, or nothing if this one will do. Where there
  /// is room, that covers what this one takes as well.
  std::optional<Workload> outgrown_by(const Workload& next) const;

  void submit(const Step& step, const Poll& poll);
  /// Makes the next step the first of a new product. The engines must finish before that step.
  void restart();

 private:
  struct Slot {
    DeviceMatrix a;
    DeviceMatrix b;
    Event uploaded;
    Event multiplied;
  };
  struct Tile {
    DeviceMatrix c;
    Index download_ticket = 0;
  };

  Slot& slot() { return slots_[slabs_done_ % slab_slots]; }
  Tile& tile() { return tiles_[tiles_done_ % tiles_.size()]; }
  void open_tile(const Step& step, const Poll& poll);
  void multiply_slab(const Step& step, Range slab, const Poll& poll);
  /// Extends the open tile's chains by `depth`, from operands that are on the device.
  void extend(const Step& step, ConstView a, ConstView b, Range depth, const Poll& poll);

  Engines& engines_;
  Workload workload_;
  Index slab_depth_;
  std::array<Slot, slab_slots> slots_;
  std::vector<Tile> tiles_;
  std::vector<Range> slabs_;  ///< of the open tile
  std::size_t next_slab_ = 0;
  Index a_uploaded_ = 0;  ///< the open tile's columns of A that are on their way or done
  Index slabs_done_ = 0;
  Index tiles_done_ = 0;
  bool abandoned_ = false;
};

}  // namespace rowgemm::cuda
