#pragma once

// A parcel as it travels: the checksum of its entries, and then their rows without gaps.

#include <cstdint>

#include "model/view.hpp"
#include "plan/schedule.hpp"

namespace rowgemm {

/// The checksum takes a whole cache line, so that the entries are aligned.
constexpr Index parcel_header_bytes = 64;

/// This is 0 for a parcel that stays on its node, and so needs no message.
constexpr Index message_bytes(const Parcel& parcel, Precision precision) {
  if (parcel.from < 0 && parcel.to < 0) return 0;
  return parcel_header_bytes +
         parcel.box.rows.size() * parcel.box.columns.size() * element_bytes(precision);
}

inline View parcel_entries(const Box& box, std::byte* message, Precision precision) {
  return {message + parcel_header_bytes, box.rows.size(), box.columns.size(), box.columns.size(),
          precision};
}

void pack_parcel(const Box& box, const ConstPatch& source, std::byte* message);

/// The checksums that a parcel's sender and its receiver have found.
struct ParcelSums {
  std::uint64_t sent = 0;
  std::uint64_t found = 0;
};

ParcelSums unpack_parcel(const Box& box, std::byte* message, const Patch& target);

/// These two serve a parcel whose entries are written and read where they lie in the message.
void seal_parcel(const Box& box, std::byte* message, Precision precision);
ParcelSums parcel_sums(const Box& box, std::byte* message, Precision precision);

}  // namespace rowgemm
