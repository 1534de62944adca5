#include "io/input/hdf5/dataset_storage.hpp"

#include <array>

#include "model/text.hpp"
#include "platform/stop.hpp"

namespace rowgemm::io::hdf5 {
namespace {

class LibraryStorage final : public Storage {
 public:
  LibraryStorage(Object dataset, ElementType type, TileShape chunk)
      : dataset_(std::move(dataset)),
        type_(std::move(type)),
        chunk_(chunk),
        rank_(static_cast<int>(dataset_.extents().size())) {}

  std::optional<TileShape> chunk() const override { return chunk_; }

  /// HDF5 holds a chunk both before and after it is inflated.
  Index scratch_bytes() const override {
    return 2 * chunk_.rows * chunk_.columns * type_.element.entry_bytes();
  }

  void read(const Box& box, std::byte* to, Index stride) const override {
    const std::string failure = formatted("{}: cannot read stored rows {} to {}", dataset_.name(),
                                          box.rows.begin, box.rows.end - 1);
    throw_if_stopped();
    // A thread-safe HDF5 keeps this setting per thread, and another one may have opened the file.
    check(H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr), failure);
    const Handle in_file = selection(Handle(H5Dget_space(dataset_.handle), failure), box, failure);
    const auto extents = pair(box.rows.size(), stride / type_.element.entry_bytes());
    const Handle in_memory =
        selection(Handle(H5Screate_simple(rank_, &extents[2 - rank_], nullptr), failure),
                  within(box, box), failure);
    // HDF5 leaves the buffer alone where a chunk was never written and there is no fill value.
    for (Index i = 0; i < box.rows.size(); ++i) {
      std::fill_n(to + i * stride, box.columns.size() * type_.element.entry_bytes(), std::byte{0});
    }
    check(H5Dread(dataset_.handle, type_.memory_type, in_memory, in_file, H5P_DEFAULT, to),
          failure);
  }

 private:
  Object dataset_;
  ElementType type_;
  TileShape chunk_;
  int rank_;
};

TileShape chunk_of(const Object& dataset, hid_t creation, TileShape shape) {
  if (H5Pget_layout(creation) != H5D_CHUNKED) {
    constexpr Index entries = 1 << 16;
    const Index columns = std::min(shape.columns, entries);
    return {entries / columns, columns};
  }
  std::array<hsize_t, 2> lengths{1, 1};
  const int rank = check(H5Pget_chunk(creation, 2, lengths.data()), dataset.failure());
  if (rank == 1) std::swap(lengths[0], lengths[1]);
  return {static_cast<Index>(std::clamp<hsize_t>(lengths[0], 1, shape.rows)),
          static_cast<Index>(std::clamp<hsize_t>(lengths[1], 1, shape.columns))};
}

}  // namespace

std::unique_ptr<Storage> dataset_storage(Object dataset, ElementType type, TileShape shape) {
  const Handle creation(H5Dget_create_plist(dataset.handle), dataset.failure());
  const bool contiguous =
      H5Pget_layout(creation) == H5D_CONTIGUOUS && H5Pget_external_count(creation) == 0;
  // A dataset that was never written stores nothing, yet after a user block it reports an offset.
  if (const hsize_t stored = contiguous ? H5Dget_storage_size(dataset.handle) : 0; stored > 0) {
    const haddr_t offset = H5Dget_offset(dataset.handle);
    const hsize_t needed = H5Tget_size(dataset.type()) * shape.rows * shape.columns;
    if (stored < needed) {
      refuse(dataset.name(), formatted("is damaged: its shape needs {} bytes, but {} are stored at "
                                       "offset {}",
                                       needed, stored, offset));
    }
    if (offset != HADDR_UNDEF && type.verbatim) {
      return contiguous_storage(File(dataset.home()), static_cast<Index>(offset), shape,
                                type.element.entry_bytes());
    }
  }
  const TileShape chunk = chunk_of(dataset, creation, shape);
  return std::make_unique<LibraryStorage>(std::move(dataset), std::move(type), chunk);
}

}  // namespace rowgemm::io::hdf5
