#include <set>

#include "model/device_layout.hpp"
#include "model/error.hpp"
#include "support/products.hpp"

namespace rowgemm::test {
namespace {

TEST(Pieces, CoverALengthAndOnlyTheLastIsShort) {
  using Ranges = std::vector<Range>;
  EXPECT_EQ(pieces_of(7, 3), (Ranges{{0, 3}, {3, 6}, {6, 7}}));
  EXPECT_EQ(pieces_of(6, 3), (Ranges{{0, 3}, {3, 6}}));
  EXPECT_EQ(pieces_of(2, 3), (Ranges{{0, 2}}));
  EXPECT_TRUE(pieces_of(0, 3).empty());
}

TEST(Generator, AnEntryDoesNotDependOnTheBoxItIsReadIn) {
  for (const Precision precision : precisions) {
    const HostMatrix whole = generated(50, 70, precision, Operand::a);
    const Box box{{13, 41}, {5, 66}};
    const HostMatrix part(box.rows.size(), box.columns.size(), precision);
    Generator(7, Operand::a).read(box, part.view());
    EXPECT_TRUE(same_bits(part.view(), whole.view().block(box)));
  }
}

TEST(Generator, SeedsAndOperandsGiveDifferentMatrices) {
  std::set<std::uint64_t> sums;
  const Box box{{0, 4}, {0, 4}};
  const HostMatrix matrix(4, 4, Precision::fp64);
  for (const std::uint64_t seed : {0, 1, 2}) {
    for (const Operand operand : {Operand::a, Operand::b}) {
      Generator(seed, operand).read(box, matrix.view());
      sums.insert(checksum(box, matrix.view()));
    }
  }
  EXPECT_EQ(sums.size(), 6);
}

TEST(Generator, ValuesAreUniformWithFullMantissasEvenWhenSmall) {
  for (const Precision precision : precisions) {
    const HostMatrix matrix = generated(1, 400'000, precision, Operand::b);
    std::array<int, 20> bins{};
    int small = 0;
    int small_and_odd = 0;
    with_element(precision, [&]<class T>(T) {
      for (Index j = 0; j < 400'000; ++j) {
        const T value = matrix.view().row<T>(0)[j];
        ASSERT_LT(std::abs(value), 1);
        ++bins.at(static_cast<std::size_t>((static_cast<double>(value) + 1) * 10));
        small += std::abs(value) < 0.01;
        small_and_odd += std::abs(value) < 0.01 && canonical_bits(value) % 2 == 1;
      }
    });
    for (const int count : bins) EXPECT_NEAR(count, 20'000, 600);
    EXPECT_NEAR(small_and_odd, small / 2.0, 150);
  }
}

TEST(Checksum, TilesAddUpToTheWhole) {
  const HostMatrix matrix = generated(37, 53, Precision::fp32, Operand::a);
  std::uint64_t sum = 0;
  for (Index tile = 0; tile < 12; ++tile) {
    const Box box{part_of({0, 37}, 3, tile / 4), part_of({0, 53}, 4, tile % 4)};
    sum += checksum(box, matrix.view().block(box));
  }
  EXPECT_EQ(sum, checksum({{0, 37}, {0, 53}}, matrix.view()));
}

TEST(Checksum, EveryFlippedBitAndEveryMovedEntryChangesIt) {
  for (const Precision precision : precisions) {
    const Box box{{0, 3}, {0, 3}};
    const HostMatrix matrix = generated(3, 3, precision, Operand::a);
    const View view = matrix.view();
    std::set<std::uint64_t> sums{checksum(box, view), checksum({{1, 4}, {0, 3}}, view),
                                 checksum({{0, 3}, {1, 4}}, view)};
    const Index bits = 9 * 8 * element_bytes(precision);
    for (Index bit = 0; bit < bits; ++bit) {
      view.data[bit / 8] ^= std::byte(1 << bit % 8);
      sums.insert(checksum(box, view));
      view.data[bit / 8] ^= std::byte(1 << bit % 8);
    }
    EXPECT_EQ(std::ssize(sums), bits + 3);
  }
}

TEST(Checksum, IgnoresOnlyTheSignOfZeroAndThePayloadOfNan) {
  EXPECT_EQ(canonical_bits(-0.0), 0);
  EXPECT_EQ(canonical_bits(-std::nanf("5")), 0x7fc00000);
  EXPECT_EQ(canonical_bits(-std::numeric_limits<float>::infinity()), 0xff800000);
  EXPECT_EQ(canonical_bits(-std::numeric_limits<float>::denorm_min()), 0x80000001);
}

TEST(Text, ReadsSizesAndDurations) {
  EXPECT_EQ(parse_bytes("4GiB"), 4 * gib);
  EXPECT_EQ(parse_bytes("1.5 GB"), 1'500'000'000);
  EXPECT_EQ(parse_bytes("512m"), 512 * mib);
  EXPECT_EQ(parse_seconds("500ms"), 0.5);
  EXPECT_EQ(parse_seconds("2h"), 7200);
  for (const char* bad : {"", "GiB", "-1", "0", "4 apples", "nan", "1e30"}) {
    EXPECT_THROW(parse_bytes(bad), Error) << bad;
  }
  EXPECT_THROW(parse_seconds("3 days"), Error);
}

TEST(Text, WritesFiguresForPeople) {
  EXPECT_EQ(bytes_text(3 * gib / 2), "1.50 GiB");
  EXPECT_EQ(seconds_text(0.01234), "12.3 ms");
  EXPECT_EQ(rate_text(54'210), "54.2 TFLOP/s");
  EXPECT_EQ(ranges_text({0, 1, 2, 3, 7, 9, 10}), "0-3,7,9-10");
}

TEST(Slabs, CoverKInOrderAndFitTheirSlots) {
  for (const Index k : {1, 31, 32, 33, 511, 1000, 8191, 16384, 100'001}) {
    for (const Index deepest : {32, 96, 1024, 6144}) {
      for (const bool ramp : {false, true}) {
        Index end = 0;
        for (const Range slab : cut_slabs(k, deepest, ramp, Precision::fp64)) {
          ASSERT_EQ(slab.begin, end);
          ASSERT_EQ(slab.begin % slab_grain(Precision::fp64), 0);
          ASSERT_GT(slab.size(), 0);
          ASSERT_LE(slab.size(), deepest);
          end = slab.end;
        }
        ASSERT_EQ(end, k);
      }
    }
  }
}

TEST(Slabs, StartShallowAndEndDeep) {
  const std::vector<Range> slabs = cut_slabs(16384, 6144, true, Precision::fp64);
  EXPECT_LT(slabs.front().size(), 512);
  EXPECT_EQ(slabs.back().size(), 6144);
}

}  // namespace
}  // namespace rowgemm::test
