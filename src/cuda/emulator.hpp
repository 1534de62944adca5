#pragma once

#include <optional>
#include <vector>

#include "cuda/kernels/emulation/launch.hpp"
#include "cuda/libraries/cublas.hpp"
#include "cuda/runtime.hpp"
#include "cuda/strips.hpp"
#include "emulation/cost.hpp"
#include "emulation/guard.hpp"
#include "emulation/layout.hpp"

namespace rowgemm::cuda {

/// Multiplies in fp64-emulated: surveys each part of a product, asks the guard about each of its
/// strips, and runs them on residues or natively.
class Emulator {
 public:
  /// Returns once the launch's stream is idle.
  using Await = std::function<void()>;

  /// Unless `fused`, cuBLAS multiplies the residues. With `always`, it emulates even where native
  /// fp64 would be faster.
  Emulator(Kernel& native, const GpuInfo& gpu, bool fused, bool always);

  std::string name() const { return rates_.fused ? "sm90-int8" : "cuBLAS-int8"; }

  /// Takes a workspace of at most `available` bytes, for products no larger than `largest`.
  void reserve(Shape largest, Index available);
  void release();

  /// Waits for the survey of the operands, and enqueues the rest of the work without waiting.
  KernelGrid multiply(const Launch& launch, const Await& await, const Finished& finished);

  std::vector<Route> take_routes() { return std::exchange(routes_, {}); }

 private:
  class Part;

  emulation::Allowance allowance(Shape part, Index panels) const;
  void record(const emulation::Choice& choice, Shape shape);

  Kernel& native_;
  emulation::Rates rates_;
  bool always_;
  std::optional<Cublas> cublas_;
  std::optional<emulation::Layout> layout_;
  DeviceBuffer workspace_;
  Signals arrivals_{1};
  PinnedBuffer reports_;
  std::vector<Route> routes_;
};

}  // namespace rowgemm::cuda
