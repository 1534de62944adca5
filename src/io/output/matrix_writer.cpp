#include "io/output/matrix_writer.hpp"

#include <cerrno>
#include <cstring>

#include "core/stop.hpp"
#include "core/text.hpp"
#include "io/output/descriptor.hpp"

namespace rowgemm::io {
namespace {

/// Small enough that a signal is seen promptly.
constexpr Index piece_bytes = 64 * mib;

bool write_fully(int file, const std::byte* data, Index bytes, Index offset) {
  for (Index done = 0; done < bytes;) {
    throw_if_stopped();
    const ssize_t written =
        pwrite(file, data + done, std::min(bytes - done, piece_bytes), offset + done);
    if (written < 0 && errno != EINTR) return false;
    done += std::max<ssize_t>(written, 0);
  }
  return true;
}

}  // namespace

MatrixWriter::MatrixWriter(const comm::Communicator& world, std::string name, MatrixPlace place)
    : world_(world), name_(std::move(name)), place_(std::move(place)) {
  world_.together([&] {
    if (Descriptor(place_.path, O_WRONLY) >= 0) return;
    throw Error(Verdict::invalid,
                formatted("cannot write {}: {}. It must be on a file system that all nodes share",
                          name_, std::strerror(errno)),
                "output");
  });
}

void MatrixWriter::write(const Box& box, ConstView tile) {
  world_.together([&] {
    if (!box.empty()) write_own(box, tile);
  });
}

void MatrixWriter::write_own(const Box& box, ConstView tile) const {
  // Write-only: an NFS client that may read fetches whole pages, and would write a neighbour's
  // bytes back stale.
  Descriptor file(place_.path, O_WRONLY);
  const Index element = element_bytes(tile.precision);
  const bool contiguous = tile.columns == place_.columns && tile.stride == tile.columns;
  const Index rows_at_once = contiguous ? tile.rows : 1;
  bool written = file >= 0;
  for (Index i = 0; written && i < tile.rows; i += rows_at_once) {
    const Index entry = (box.rows.begin + i) * place_.columns + box.columns.begin;
    written = write_fully(file, tile.data + i * tile.stride_bytes(),
                          rows_at_once * tile.row_bytes(), place_.offset + entry * element);
  }
  if (written && file.close()) return;
  throw Error(Verdict::invalid, formatted("cannot write {}: {}", name_, std::strerror(errno)),
              "output");
}

}  // namespace rowgemm::io
