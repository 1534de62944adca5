#pragma once

// Gives each GPU of a node gigabytes of known data, of which the host makes only a few megabytes.
// The data is a stack of blocks, and each block of each GPU starts a little further into one strip.

#include <optional>

#include "model/acceptance/evidence.hpp"
#include "model/backend.hpp"
#include "platform/host_memory.hpp"

namespace rowgemm::accept {

struct PeerShape {
  Index columns = 0;
  Index blocks = 0;  ///< of one row of tiles each
  Index gpus = 0;

  Index rows() const { return blocks * checked_tile; }
  Index bytes() const { return rows() * columns * element_bytes(Precision::fp32); }
  View matrix_at(std::byte* memory) const {
    return {memory, rows(), columns, columns, Precision::fp32};
  }
};

class PeerData {
 public:
  enum class Kind {
    random,  ///< every bit of an entry varies
    terms,   ///< entries are so short that their sum over all GPUs is exact in any order
    sums,    ///< the sum of those, which is the same for every GPU
  };

  PeerData(Backend& backend, const PeerShape& shape, Kind kind, std::uint64_t seed);

  /// Fills a matrix on the device with the data of the node's GPU number `owner`.
  void fill(View matrix, Index owner) const;
  /// Does the same, and returns the matrix's sums.
  std::vector<TileSum> expect(View matrix, Index owner) const;
  /// Describes the first difference, unless the matrix has the `expected` sums of `owner`'s data.
  std::optional<Incident> damage_in(ConstView matrix, Index owner,
                                    const std::vector<TileSum>& expected) const;

 private:
  ConstView block_of(const std::byte* strip, Index owner, Index block) const;

  Backend& backend_;
  PeerShape shape_;
  Kind kind_;
  HostMatrix strip_;
  std::shared_ptr<std::byte> on_device_;
};

}  // namespace rowgemm::accept
