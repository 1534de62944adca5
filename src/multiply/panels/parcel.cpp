#include "multiply/panels/parcel.hpp"

#include <cstring>

#include "model/bits/hash.hpp"
#include "model/bits/vectorised.hpp"

namespace rowgemm {
namespace {

/// Copies a row and hashes it in one go. The product's checksum multiplies 64-bit numbers, which
/// would take several times as long as the copy, so this one multiplies only their halves.
template <bool copies>
ROWGEMM_VECTORISED std::uint64_t copy_row(const std::byte* __restrict from,
                                          std::byte* __restrict to, Index bytes,
                                          std::uint64_t key) {
  std::uint64_t plain = 0;  // changes with any one word
  std::uint64_t mixed = 0;  // also changes if words swap places, or their errors cancel
  Index done = 0;
  for (; done + 8 <= bytes; done += 8, key += golden_step) {
    std::uint64_t word = 0;
    std::memcpy(&word, from + done, 8);
    if constexpr (copies) std::memcpy(to + done, &word, 8);
    plain += word;
    mixed += ((word ^ key) & 0xffffffff) * ((word ^ key) >> 32);
  }
  std::uint32_t last = 0;  // An odd number of floats leaves one.
  if (done < bytes) {
    std::memcpy(&last, from + done, 4);
    if constexpr (copies) std::memcpy(to + done, &last, 4);
  }
  return mix(plain + last + mix(mixed ^ key));
}

/// Copies `box` of a matrix. The sum depends on every bit, and on where in the matrix it belongs.
/// Entries that are in place already are only summed.
std::uint64_t copy_and_sum(const Box& box, ConstView from, View to) {
  const auto row_sum = from.data == to.data ? copy_row<false> : copy_row<true>;
  std::uint64_t sum = 0;
#pragma omp parallel for reduction(+ : sum) if (to.rows * to.columns > parallel_entries)
  for (Index i = 0; i < to.rows; ++i) {
    sum += row_sum(from.data + i * from.stride_bytes(), to.data + i * to.stride_bytes(),
                   to.row_bytes(), draw(box.columns.begin, box.rows.begin + i));
  }
  return sum;
}

}  // namespace

void pack_parcel(const Box& box, const ConstPatch& source, std::byte* message) {
  const std::uint64_t sum =
      copy_and_sum(box, source.at(box), parcel_entries(box, message, source.view.precision));
  std::memcpy(message, &sum, sizeof(sum));
}

ParcelSums unpack_parcel(const Box& box, std::byte* message, const Patch& target) {
  ParcelSums sums{
      0, copy_and_sum(box, parcel_entries(box, message, target.view.precision), target.at(box))};
  std::memcpy(&sums.sent, message, sizeof(sums.sent));
  return sums;
}

void seal_parcel(const Box& box, std::byte* message, Precision precision) {
  pack_parcel(box, {box, parcel_entries(box, message, precision)}, message);
}

ParcelSums parcel_sums(const Box& box, std::byte* message, Precision precision) {
  return unpack_parcel(box, message, {box, parcel_entries(box, message, precision)});
}

}  // namespace rowgemm
