#pragma once

// What a back end is given, and what it says of itself and of its work.

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/update.hpp"

namespace rowgemm {

/// A back end calls this often while it works or waits, on the caller's thread, so that MPI can
/// move the next panel. Once it returns false, the result is no longer wanted.
using Poll = std::function<bool()>;

/// The Poll for work that has nothing to move and no reason to stop.
inline bool keep_going() {
  return true;
}

/// Holds something, such as a workspace, for as long as it lives. Its giver must outlive it.
using Lease = std::shared_ptr<void>;

/// How a tensor core adds in one precision. emulation/tensor_cores.hpp computes with it.
struct TensorArithmetic {
  int block = 0;                      ///< products that are added to the accumulator at once
  int term_bits = 0;                  ///< kept of each term, below the largest exponent among them
  int sum_bits = 23;                  ///< kept of their sum, below its own exponent
  int least_operand_exponent = -126;  ///< a subnormal factor counts with this one
  int least_exponent = -126;          ///< the largest exponent counts as no less than this
  /// If not 0, the accumulator starts afresh after so many terms, and is added to an fp32 sum.
  Index interval = 0;

  bool operator==(const TensorArithmetic&) const = default;
};

/// What a back end is like in one precision.
struct Traits {
  std::string kernel;
  /// Whether the host can give every entry bit for bit, from the operands as the precision rounds
  /// them: by `tensor_core`, or else by the FMA chain. In fp64-emulated this speaks only for what
  /// runs natively.
  bool exact = true;
  Index host_bytes = 0;   ///< the most host memory that it takes as workspace
  std::string note = {};  ///< what its user should know about how its kernels were chosen
  /// Whether it is fastest when it gets all of k in one step, where no panels have to travel.
  bool wants_whole_depth = false;
  std::optional<TensorArithmetic> tensor_core = {};
  std::string failed_trial =
      {};             ///< how its bits differed from those of its known model, if they did
  bool tuned = true;  ///< whether it loads the device as hard as real work in this precision does
  bool widened = false;  ///< whether it gives fp8 operands to the tensor cores as fp16
};

/// What a back end must be ready for.
struct Workload {
  Precision precision = Precision::fp64;
  Shape tile;               ///< the largest tile, with all of k
  Index tiles = 1;          ///< with more than one, a tile's download overlaps the next
  Index device_bytes = 0;   ///< the most device memory to take
  bool resident = false;    ///< the caller will allocate the whole tile's matrices on the device
  bool updates = false;     ///< steps may have an update that keeps their chains out of C
  bool expanded_b = false;  ///< B is made of the 2×2 blocks [x, y; -y, x] of a complex product
};

/// A panel of A and a panel of B, applied to one tile of C. All are in host memory, or in the
/// back end's own. A tile's steps come one after the other, and their depths ascend from 0 to `k`.
struct Step {
  ConstView a;  ///< the tile's rows of A, in columns `a_depth`
  ConstView b;  ///< the tile's columns of B, in rows `depth`
  View c;       ///< the tile
  Range depth;
  bool accumulate = false;  ///< the tile's FMA chains start from C, not from zero
  Index k = a.columns;
  Range a_depth = {0, k};  ///< more than `depth` where A lies in place, so a GPU can upload ahead
  /// A tile's last step may have this. It is called once the tile is complete in host memory,
  /// during this call to the back end or a later one.
  std::function<void()> done = {};
  /// All steps of a tile may have this. The back end then keeps the chains where it likes, and `c`
  /// gives only their shape.
  std::optional<Update> update = {};

  bool first() const { return depth.begin == 0; }
  bool last() const { return depth.end == k; }
  ConstView a_in(Range part) const { return a.column_block(part.shifted(-a_depth.begin)); }
};

/// The size of a kernel's launch on a GPU.
struct KernelGrid {
  Index blocks = 0;
  Index threads_per_block = 0;
};

/// How some of the work in fp64-emulated was done.
struct Route {
  Index moduli = 0;  ///< 0 for native fp64
  std::string reason;
  double flops = 0;

  static void fields(auto& self, auto&& visit) {
    visit("moduli", self.moduli, "1");
    visit("reason", self.reason);
    visit("flops", self.flops, "FLOP");
  }
};

/// Adds a route to a list, merging it with one that has the same moduli and reason.
inline void add_route(std::vector<Route>& routes, const Route& route) {
  for (Route& known : routes) {
    if (known.moduli != route.moduli || known.reason != route.reason) continue;
    known.flops += route.flops;
    return;
  }
  routes.push_back(route);
}

/// What a back end has done. On a GPU the three times overlap.
struct Work {
  double compute_seconds = 0;
  double upload_seconds = 0;
  double download_seconds = 0;
  KernelGrid grid = {};  ///< of the latest kernel
  std::vector<Route> routes = {};
};

}  // namespace rowgemm
