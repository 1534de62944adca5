#include <zlib.h>

#include <array>
#include <vector>

#include "io/hdf5.hpp"
#include "io/input/dense/tiling.hpp"
#include "io/output/tile_writer.hpp"
#include "model/complex.hpp"
#include "model/text.hpp"
#include "platform/stop.hpp"

namespace rowgemm::io {
namespace {

using hdf5::check;
using hdf5::Handle;
using hdf5::pair;

/// Whole chunks that are compressed at once.
constexpr std::size_t batch_chunks = 32;

struct Chunk {
  Box box;  ///< in entries
  ConstView entries;
  std::vector<Bytef> shuffled;
  std::vector<Bytef> deflated;
  uLongf deflated_bytes = 0;
};

/// What HDF5's shuffle and deflate filters would make of it: all first bytes, then all second ones.
bool filter(Chunk& chunk) {
  const ConstView entries = chunk.entries;
  const Index columns = chunk.box.columns.size();
  const Index element = entries.row_bytes() / columns;
  Bytef* out = chunk.shuffled.data();
  for (Index byte = 0; byte < element; ++byte) {
    for (Index i = 0; i < entries.rows; ++i) {
      const std::byte* row = entries.data + i * entries.stride_bytes() + byte;
      for (Index j = 0; j < columns; ++j) *out++ = static_cast<Bytef>(row[j * element]);
    }
  }
  chunk.deflated_bytes = chunk.deflated.size();
  return compress2(chunk.deflated.data(), &chunk.deflated_bytes, chunk.shuffled.data(),
                   chunk.shuffled.size(), deflate_level) == Z_OK;
}

class ChunkWriter {
 public:
  explicit ChunkWriter(const MatrixPlace& place)
      : complex_(place.complex),
        failure_(formatted("cannot write {}", place.name)),
        file_(H5Fopen(place.path.c_str(), H5F_ACC_RDWR, hdf5::file_access()), failure_),
        dataset_(H5Dopen2(file_, place.dataset.c_str(), H5P_DEFAULT), failure_) {}

  void write(const Box& box, ConstView tile) {
    std::array<hsize_t, 2> extents{};
    check(H5Pget_chunk(Handle(H5Dget_create_plist(dataset_), failure_), 2, extents.data()),
          failure_);
    const TileShape chunk{static_cast<Index>(extents[0]), static_cast<Index>(extents[1])};
    const Tiling parts(in_entries(box, complex_), chunk, chunk);
    for (Index index = 0; index < parts.size(); ++index) {
      throw_if_stopped();
      const ConstView entries = tile.block(within(box, in_numbers(parts[index], complex_)));
      if (entries.rows == chunk.rows && parts[index].columns.size() == chunk.columns) {
        add_whole(parts[index], entries);
      } else {
        write_part(parts[index], entries);
      }
    }
    flush();
    dataset_.close(failure_);
    file_.close(failure_);
  }

 private:
  void add_whole(const Box& box, ConstView entries) {
    const auto bytes = static_cast<uLong>(entries.rows * entries.row_bytes());
    batch_.push_back(
        {box, entries, std::vector<Bytef>(bytes), std::vector<Bytef>(compressBound(bytes))});
    if (batch_.size() == batch_chunks) flush();
  }

  void flush() {
    bool filtered = true;
#pragma omp parallel for schedule(dynamic) reduction(&& : filtered)
    for (Chunk& chunk : batch_) filtered = filter(chunk) && filtered;
    if (!filtered) throw std::bad_alloc();
    for (const Chunk& chunk : batch_) {
      check(H5Dwrite_chunk(dataset_, H5P_DEFAULT, 0,
                           pair(chunk.box.rows.begin, chunk.box.columns.begin).data(),
                           chunk.deflated_bytes, chunk.deflated.data()),
            failure_);
    }
    batch_.clear();
  }

  /// HDF5 merges these entries with what another rank or pass has put into their chunk.
  void write_part(const Box& box, ConstView entries) const {
    const Handle in_file = selection(Handle(H5Dget_space(dataset_), failure_), box, failure_);
    Handle rows(H5Screate_simple(2, pair(entries.rows, entries.stride / parts_of(complex_)).data(),
                                 nullptr),
                failure_);
    const Handle in_memory = selection(std::move(rows), within(box, box), failure_);
    check(H5Dwrite(dataset_, Handle(H5Dget_type(dataset_), failure_), in_memory, in_file,
                   H5P_DEFAULT, entries.data),
          failure_);
  }

  bool complex_;
  std::string failure_;
  Handle file_;
  Handle dataset_;
  std::vector<Chunk> batch_;
};

}  // namespace

void write_compressed(const MatrixPlace& place, const Box& box, ConstView tile) {
  ChunkWriter(place).write(box, tile);
}

}  // namespace rowgemm::io
