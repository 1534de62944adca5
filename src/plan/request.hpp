#pragma once

// What a plan is made from.

#include <optional>
#include <vector>

#include "plan/plan.hpp"

namespace rowgemm {

/// What a rank brings.
struct Capacity {
  double weight = 1;       ///< its share of the rows, relative to the others'
  Index host_bytes = 0;    ///< for matrices and panels
  Index device_bytes = 0;  ///< 0 on the CPU
  int node = 0;            ///< any number that only its node's ranks have
};

struct Rates {
  double device_gflops = 0;  ///< of a rank of the greatest weight
  double fp32_gflops = 0;    ///< of the same device in fp32, or 0 if unknown
  double link_gbs = 54;      ///< between host and GPU, each way
  double network_gbs = 0;    ///< into a node, or 0 if unknown
  Index ranks_per_node = 1;

  /// A forecast needs some figure, even where the choice of a grid did without.
  double assumed_network_gbs() const { return network_gbs > 0 ? network_gbs : 25; }
};

struct PlanRequest {
  Shape shape;
  Precision precision = Precision::fp64;
  std::vector<Capacity> ranks;
  Rates rates = {};
  std::optional<Grid> grid = {};      ///< none to choose one by its forecast
  Index panel_depth = 0;              ///< 0 to choose
  bool one_pass = false;              ///< everything must fit in host memory at once
  bool resident = false;              ///< and each rank's whole task on its device
  std::optional<Layout> layout = {};  ///< to keep, in one pass, whatever the weights
  bool complex = false;               ///< `shape` is that of the real product behind a complex one
};

}  // namespace rowgemm
