#include "harness.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <vector>

#include "io/input/dense/tiling.hpp"
#include "model/bits/checksum.hpp"
#include "model/complex.hpp"
#include "model/error.hpp"

namespace rowgemm::io {
namespace {

constexpr Index corner_side = 24;

void require(bool holds) {
  if (!holds) std::abort();
}

File file_holding(std::span<const std::uint8_t> bytes) {
  static const int descriptor = memfd_create("input", 0);
  require(ftruncate(descriptor, 0) == 0);
  require(pwrite(descriptor, bytes.data(), bytes.size(), 0) == std::ssize(bytes));
  return File("/proc/self/fd/" + std::to_string(descriptor));
}

/// On the heap, where AddressSanitizer guards both ends.
template <class T>
std::vector<T> entries_of(Input& input, const Box& wanted, Index parts) {
  const Box box = in_numbers(wanted, input.info().complex);
  std::vector<T> entries(box.rows.size() * box.columns.size());
  const View view{reinterpret_cast<std::byte*>(entries.data()), box.rows.size(), box.columns.size(),
                  box.columns.size(), sizeof(T) == 8 ? Precision::fp64 : Precision::fp32};
  for (Index index = 0; index < parts; ++index) {
    const Box part{box.rows, part_of(box.columns, parts, index, parts_of(input.info().complex))};
    input.read(part, view.block(within(box, part)));
  }
  return entries;
}

template <class T>
void compare_with_transpose(Opener open, std::span<const std::uint8_t> bytes) {
  std::vector<T> plain;
  Box corner;
  try {
    const auto input = open(file_holding(bytes), {});
    const InputInfo& info = input->info();
    require(info.rows > 0 && info.columns > 0);
    corner = {{std::max<Index>(0, info.rows - corner_side), info.rows},
              {std::max<Index>(0, info.columns - corner_side), info.columns}};
    plain = entries_of<T>(*input, corner, 1);
  } catch (const Error& error) {
    require(error.verdict() == Verdict::invalid);
    return;
  }
  const auto input = open(file_holding(bytes), {.transpose = true, .missing = {}});
  const std::vector<T> transposed = entries_of<T>(*input, mirrored(corner), 2);
  const Index parts = parts_of(input->info().complex);
  for (Index i = 0; i < corner.rows.size(); ++i) {
    for (Index j = 0; j < parts * corner.columns.size(); ++j) {
      require(canonical_bits(plain[parts * i * corner.columns.size() + j]) ==
              canonical_bits(transposed[(j / parts * corner.rows.size() + i) * parts + j % parts]));
    }
  }
}

}  // namespace

void exercise(Opener open, std::span<const std::uint8_t> bytes) {
  compare_with_transpose<double>(open, bytes);
  compare_with_transpose<float>(open, bytes);
}

}  // namespace rowgemm::io
