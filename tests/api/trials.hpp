#pragma once

// Random general products, checked against a plain loop on every rank.

#include <functional>
#include <memory>
#include <rowgemm/rowgemm.hpp>

namespace rowgemm::trials {

/// Moves a rank's array to a GPU. The array gets the entries back when the result is released.
using ToDevice = std::function<std::shared_ptr<void>(void* array, std::size_t bytes)>;

struct Series {
  Settings settings;
  unsigned seed = 0;
  int count = 0;
  int ranks_per_node = 0;   ///< pretended, or 0 for the real nodes
  bool long_sides = false;  ///< whether a side is now and then long enough for several tiles
  ToDevice to_device = {};  ///< if set, about half of the matrices are in device memory
};

/// Collective. Multiplies in all four types on one context, and expects the loop's bits in the
/// submatrix of C, and no change anywhere else. Returns this rank's latest back end.
std::string run(MPI_Comm communicator, const Series& series);

inline int rank_of(MPI_Comm communicator = MPI_COMM_WORLD) {
  int rank = 0;
  MPI_Comm_rank(communicator, &rank);
  return rank;
}

}  // namespace rowgemm::trials
