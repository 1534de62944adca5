#include "io/output/matrix_writer.hpp"

#include <cerrno>
#include <cstring>

#include "io/input/dense/tiling.hpp"
#include "io/output/staged_file.hpp"
#include "model/complex.hpp"
#include "model/text.hpp"
#include "platform/descriptor.hpp"
#include "platform/host_memory.hpp"

namespace rowgemm::io {
namespace {

/// A tile is transposed in pieces of at most this many rows and columns of numbers.
constexpr TileShape piece_shape{4096, 512};

}  // namespace

MatrixWriter::MatrixWriter(const comm::Communicator& world, MatrixPlace place)
    : world_(world), place_(std::move(place)) {
  world_.together([&] {
    if (Descriptor(place_.path, O_WRONLY) >= 0) return;
    cannot_write(place_.name, formatted("{}. It must be on a file system that all nodes share",
                                        std::strerror(errno)));
  });
}

void MatrixWriter::write(const Box& box, ConstView tile) {
  const int turns = place_.dataset.empty() ? 1 : world_.size();
  for (int turn = 0; turn < turns; ++turn) {
    world_.together([&] {
      if (!box.empty() && world_.rank() % turns == turn) write_own(box, tile);
    });
  }
}

void MatrixWriter::write_own(const Box& box, ConstView tile) const {
  const auto put = place_.dataset.empty() ? write_contiguous : write_compressed;
  if (!place_.transposed) return put(place_, box, tile);
  const HostMatrix scratch(std::min(piece_shape.columns, tile.columns),
                           std::min(piece_shape.rows, tile.rows), tile.precision);
  // Pieces end on multiples of their size, where the file's chunks end too.
  const Tiling pieces(box, piece_shape, piece_shape);
  for (Index index = 0; index < pieces.size(); ++index) {
    const Box piece = pieces[index];
    const Box stored = in_numbers(mirrored(in_entries(piece, place_.complex)), place_.complex);
    const View turned = scratch.reshaped(stored.rows.size(), stored.columns.size());
    transpose(tile.block(within(box, piece)), turned, place_.complex);
    put(place_, stored, turned);
  }
}

}  // namespace rowgemm::io
