#pragma once

// A device computes the same product again and again. The host samples the first product, and it is
// compared with the first products of other devices. Every later product must equal it.

#include "accept/products/reference.hpp"
#include "accept/tested_device.hpp"

namespace rowgemm::accept {

class ComputeCheck {
 public:
  /// Loads the operands, and computes and checks the first product.
  ComputeCheck(TestedDevice& device, const Problem& problem, bool by_vendor = false);

  /// Devices of one kind must give the same bits.
  std::string kind() const;
  const std::vector<TileSum>& first_sums() const { return first_sums_; }

  bool faulty() const { return faulty_; }

  /// Settles a difference from another device's first product. Without the host's bits to appeal
  /// to, this device is wrong if the other result has a `lead` in votes, and a tie blames neither.
  void compare(const std::vector<TileSum>& other, Index lead);

  /// Computes and checks one more product. Returns the seconds taken, or 0 after a fault.
  double repeat();

  /// Repeats the product for so long, and records the rates.
  void run(double seconds);

 private:
  bool has_truth() const { return traits_.exact || problem_.entries != Entries::random; }
  std::vector<TileSum> multiply(View c);
  void examine(ConstView c, const std::vector<TileSum>& sums, const std::vector<Index>& tiles);
  void record(Incident incident);

  TestedDevice& device_;
  Backend& backend_;
  Traits traits_;
  bool by_vendor_;
  Problem problem_;
  DeviceMatrices memory_;
  View a_;
  View b_;
  View first_;
  View latest_;
  std::vector<TileSum> first_sums_;
  Index products_ = 0;
  bool faulty_ = false;
};

/// Chooses the side of a square product that keeps a device busy for tens of milliseconds.
Index compute_size(bool gpu, Index threads, double peak_gflops, Index free_bytes);

}  // namespace rowgemm::accept
