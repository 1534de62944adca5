#pragma once

#include <optional>

#include "multiply/driver.hpp"
#include "multiply/worker.hpp"
#include "plan/request.hpp"

namespace rowgemm {

inline const std::vector<std::string> verify_modes{"fast", "full", "off"};

/// The same on every rank.
struct ProductOptions {
  Shape shape;
  Precision precision = Precision::fp64;
  bool complex = false;  ///< `shape` is that of the real product behind a complex one
  std::string verify = "fast";
  std::uint64_t seed = 0;  ///< chooses the samples and the random vector
  Index repeats = 1;
  std::vector<double> weights;  ///< none to measure them
  std::optional<Grid> grid;     ///< none to choose one
  double network_gbs = 0;       ///< into a node, or 0 if unknown
  Index panel_depth = 0;
  bool one_pass = false;
  bool pin = false;  ///< pin the blocks beforehand, outside the timing
  bool resident = false;
  double sustain_seconds = 3;
  std::optional<Fault> fault;
  std::optional<Layout> layout;  ///< of blocks that are multiplied in place
};

/// How a back end adds up, as the verification must know.
Summation summation_of(const Backend& backend, bool vendors, Precision precision);

/// Collective. Balances the ranks and cuts the product, allocating nothing of its size.
Plan plan_product(const Worker& worker, const ProductOptions& options);

struct Outcome {
  Run run;  ///< the verdict, checksum and seconds on every rank; the rest on the root
  std::vector<Finding> findings;
  std::vector<std::string> notes;
};

/// Collective. Computes, times and verifies the product.
Outcome run_product(const Worker& worker, const Plan& plan, const Operands& operands,
                    const ProductOptions& options, const Progress& progress);
Outcome run_product(const Worker& worker, const Plan& plan, const InPlace& blocks,
                    const ProductOptions& options);

}  // namespace rowgemm
