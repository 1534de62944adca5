#include "accept/products/reference.hpp"

#include <omp.h>

#include <cstring>
#include <future>
#include <set>

#include "cpu/backends.hpp"
#include "emulation/tensor_cores.hpp"
#include "model/bits/checksum.hpp"
#include "model/bits/narrowing.hpp"
#include "model/text.hpp"
#include "platform/activity.hpp"
#include "platform/host.hpp"

namespace rowgemm::accept {
namespace {

constexpr Index samples_a_side = 4;
/// The host spends at most this many FMAs on recomputing suspect tiles.
constexpr Index most_work = Index{1} << 33;

/// Narrow operands are rounded in place first, so that it is done once.
HostMatrix host_product(View a, View b, const Traits& device) {
  for (View* operand : {&a, &b}) {
    if (is_narrow(operand->precision)) narrow(*operand, *operand);
    operand->precision = stored_as(operand->precision);
  }
  HostMatrix c(a.rows, b.columns, a.precision);
  if (device.tensor_core) {
    emulation::add_product(*device.tensor_core, a, b, c.view());
    return c;
  }
  const std::unique_ptr<cpu::HostBackend> serial = cpu::make_serial_backend();
#pragma omp parallel for if (b.rows * b.columns > parallel_entries)
  for (Index i = 0; i < a.rows; ++i) {
    serial->compute(a.row_block({i, i + 1}), b, c.view().row_block({i, i + 1}), false, keep_going);
  }
  return c;
}

/// Computes a tile twice, on different cores if the rank has several, and throws if the two differ.
HostMatrix agreed_tile(const Problem& problem, const Box& box, const Traits& device) {
  const auto compute = [&](bool first) {
    const platform::Cores cores = platform::cores_in_mask();
    omp_set_num_threads(1);
    platform::confine_to({first ? cores.front() : cores.back()});
    const Range depth{0, problem.shape.k};
    const HostMatrix a(box.rows.size(), depth.size(), problem.precision);
    const HostMatrix b(depth.size(), box.columns.size(), problem.precision);
    problem.read(Operand::a, {box.rows, depth}, a.view());
    problem.read(Operand::b, {depth, box.columns}, b.view());
    return host_product(a.view(), b.view(), device);
  };
  auto one = std::async(std::launch::async, compute, true);
  auto other = std::async(std::launch::async, compute, false);
  HostMatrix tile = one.get();
  if (checksum(box, tile.view()) != checksum(box, other.get().view())) {
    throw Error(Verdict::wrong,
                formatted("two of the host's cores disagree on the tile at C[{}][{}]: suspect the "
                          "host's CPU or memory, not the device under test",
                          box.rows.begin, box.columns.begin));
  }
  return tile;
}

/// Picks a few rows or columns at random from each tile along a side.
std::vector<Range> pick(Index side, std::uint64_t key) {
  std::vector<Range> picked;
  constexpr Index stretch = checked_tile / samples_a_side;
  for (Index begin = 0; begin < side; begin += stretch) {
    const Index at = begin + static_cast<Index>(draw(key, begin) % std::min(stretch, side - begin));
    picked.push_back({at, at + 1});
  }
  return picked;
}

}  // namespace

std::vector<Index> suspect_tiles(const std::vector<TileSum>& sums,
                                 const std::vector<TileSum>& others) {
  std::vector<Index> tiles;
  for (Index tile = 0; tile < std::ssize(sums); ++tile) {
    if (sums[tile].checksum != others[tile].checksum || sums[tile].not_finite != 0)
      tiles.push_back(tile);
  }
  return tiles;
}

std::vector<Index> sample_tiles(const Problem& problem, Backend& backend, ConstView c,
                                std::uint64_t draw_key) {
  const std::vector<Range> rows = pick(c.rows, draw(draw_key, 0));
  const std::vector<Range> columns = pick(c.columns, draw(draw_key, 1));
  const Range depth{0, problem.shape.k};
  const HostMatrix a(std::ssize(rows), depth.size(), c.precision);
  const HostMatrix b(depth.size(), std::ssize(columns), c.precision);
  for (Index i = 0; i < std::ssize(rows); ++i) {
    problem.read(Operand::a, {rows[i], depth}, a.view().row_block({i, i + 1}));
  }
  // B is read in stretches of k, so that the rows that a thread writes stay in its cache.
  constexpr Index stretch = 64;
#pragma omp parallel for if (depth.size() * b.view().columns > parallel_entries)
  for (Index p = 0; p < depth.end; p += stretch) {
    const Range part = overlap(depth, {p, p + stretch});
    for (Index j = 0; j < b.view().columns; ++j) {
      problem.read(Operand::b, {part, columns[j]}, b.view().block({part, {j, j + 1}}));
    }
  }
  const HostMatrix expected = host_product(a.view(), b.view(), backend.traits(problem.precision));

  std::set<Index> tiles;
  const HostMatrix row(1, c.columns, c.precision);
  for (Index i = 0; i < std::ssize(rows); ++i) {
    backend.copy(c.row_block(rows[i]), row.view());
    for (Index j = 0; j < std::ssize(columns); ++j) {
      Incident differing;
      compare_bits(row.view().column_block(columns[j]),
                   expected.view().block({{i, i + 1}, {j, j + 1}}), {}, differing);
      if (differing.entries == 0) continue;
      tiles.insert(i / samples_a_side * divide_up(c.columns, checked_tile) + j / samples_a_side);
    }
  }
  return {tiles.begin(), tiles.end()};
}

void compare_bits(ConstView found, ConstView expected, const Box& box, Incident& incident) {
  with_element(found.precision, [&]<class T>(T) {
    const auto text = [](const T& value) {
      std::uint64_t bits = 0;
      std::memcpy(&bits, &value, sizeof(T));
      return formatted("0x{:0{}x}", bits, 2 * sizeof(T));
    };
    for (Index i = 0; i < found.rows; ++i) {
      const T* is = found.row<T>(i);
      const T* should = expected.row<T>(i);
      for (Index j = 0; j < found.columns; ++j) {
        if (canonical_bits(is[j]) == canonical_bits(should[j]) || incident.entries++ > 0) continue;
        incident.precision = name_of(found.precision);
        incident.row = box.rows.begin + i;
        incident.column = box.columns.begin + j;
        incident.found = text(is[j]);
        incident.expected = text(should[j]);
      }
    }
  });
}

HostMatrix fetch(Backend& backend, ConstView matrix) {
  HostMatrix fetched(matrix.rows, matrix.columns, matrix.precision);
  backend.copy(matrix, fetched.view());
  return fetched;
}

std::optional<Incident> recompute(const Problem& problem, Backend& backend, ConstView c,
                                  const std::vector<TileSum>& sums,
                                  const std::vector<Index>& tiles) {
  const Traits device = backend.traits(problem.precision);
  const Index affordable = most_work / (checked_tile * checked_tile * problem.shape.k);
  const Index recomputed = std::min(std::ssize(tiles), std::max<Index>(1, affordable));
  Incident incident;
  Index wrong_tiles = 0;
  for (Index i = 0; i < recomputed; ++i) {
    const Box box = tile_box(c.rows, c.columns, tiles[i]);
    const HostMatrix truth = agreed_tile(problem, box, device);
    const Index before = incident.entries;
    compare_bits(fetch(backend, c.block(box)).view(), truth.view(), box, incident);
    if (before == 0 && incident.entries > 0) incident.sm = sums[tiles[i]].sm;
    if (incident.entries > before || sums[tiles[i]].checksum != checksum(box, truth.view()))
      ++wrong_tiles;
    activity::tick();
  }
  if (wrong_tiles == 0) return {};
  incident.message =
      incident.entries == 0
          ? formatted("the device's checksum of {} was wrong, though the entries read back right",
                      counted(wrong_tiles, "tile"))
          : formatted("{} in {}, by the host's {}",
                      counted(incident.entries, "wrong entry", "wrong entries"),
                      counted(wrong_tiles, "tile"),
                      device.tensor_core ? "model of the tensor cores" : "FMA chain");
  if (recomputed < std::ssize(tiles)) {
    incident.message += formatted(", and {} more tiles differ", std::ssize(tiles) - recomputed);
  }
  return incident;
}

}  // namespace rowgemm::accept
