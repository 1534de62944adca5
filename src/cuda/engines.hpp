#pragma once

#include "cuda/emulator.hpp"
#include "cuda/link.hpp"

namespace rowgemm::cuda {

/// A GPU uploads, computes and downloads at the same time. These are the streams for the three, and
/// the kernels.
struct Engines {
  std::unique_ptr<Kernel> kernel;
  std::unique_ptr<Emulator> emulator;  ///< null for cuBLAS, whose fp64 is always native
  int multiprocessors;
  Link link = {};
  Stream compute = {};
  StreamTimer compute_timer = {};
  KernelGrid grid = {};
  bool expanded_b = false;  ///< as the latest workload says

  Emulator* emulator_for(Precision precision) const {
    return precision == Precision::fp64_emulated ? emulator.get() : nullptr;
  }

  /// `first_step` is where in k these columns of A and rows of B begin.
  Launch launch(ConstView a, ConstView b, View c, bool accumulate, Index first_step = 0) const {
    Launch made{a, b, c, accumulate, compute, multiprocessors};
    made.expanded_b = expanded_b && first_step % 2 == 0 && b.rows % 2 == 0;
    return made;
  }

  void multiply(const Launch& product, const Poll& poll, const Finished& finished = {}) {
    Emulator* const emulating = emulator_for(product.c.precision);
    const auto await = [&] { link.await([&] { return compute.idle(); }, poll); };
    grid = emulating != nullptr ? emulating->multiply(product, await, finished)
                                : multiply_in_strips(*kernel, product, finished);
  }

  /// Waits until all three are idle.
  Work finish(const Poll& poll) {
    compute_timer.stop(compute);
    link.drain(poll);
    link.await([&] { return compute.idle(); }, poll);
    return {compute_timer.take(), link.take_upload_seconds(), link.take_download_seconds(), grid,
            emulator ? emulator->take_routes() : std::vector<Route>{}};
  }
};

}  // namespace rowgemm::cuda
