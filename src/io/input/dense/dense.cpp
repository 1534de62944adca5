#include "io/input/dense/dense.hpp"

#include <vector>

#include "platform/first_failure.hpp"

namespace rowgemm::io {
namespace {

/// A piece is still in the second-level cache when it is counted or decoded.
constexpr Index piece_bytes = 256 * kib;
/// Pieces that are read straight into place are larger, since fewer system calls gain more than the
/// cache would.
constexpr Index direct_piece_bytes = mib;
/// A piece that is transposed has this many stored rows, so that it fills whole cache lines.
constexpr Index transposed_rows = 32;
/// What one thread fetches from chunked storage for all threads to decode.
constexpr Index batch_bytes = 16 * mib;
/// HDF5 spends a few KiB on every chunk that one call touches.
constexpr Index batch_chunks = 1024;

/// Stored entries in memory.
struct StoredRows {
  std::byte* data;
  Index stride;  ///< bytes
};

/// Memory that is kept from one piece to the next.
class Scratch {
 public:
  StoredRows rows(const Box& box, Index entry_bytes) {
    const Index stride = box.columns.size() * entry_bytes;
    if (box.rows.size() * stride > std::ssize(bytes_)) bytes_.resize(box.rows.size() * stride);
    return {bytes_.data(), stride};
  }

 private:
  std::vector<std::byte> bytes_;
};

/// Cuts a box into batches of whole chunks, of about `batch_bytes` each. A larger chunk is a batch
/// of its own, and is only cut if one call could not move it.
Tiling batches_of(const Box& box, TileShape chunk, Index entry_bytes) {
  const Index largest = largest_transfer_bytes / entry_bytes;
  chunk.columns = std::min(chunk.columns, largest);
  chunk.rows = std::min(chunk.rows, largest / chunk.columns);
  const Index chunks =
      std::clamp<Index>(batch_bytes / (chunk.rows * chunk.columns * entry_bytes), 1, batch_chunks);
  const Index spanned =
      divide_up(box.columns.end, chunk.columns) - box.columns.begin / chunk.columns;
  const Index across = std::min(chunks, spanned);
  return {box, {chunks / across * chunk.rows, across * chunk.columns}, chunk};
}

class DenseInput final : public Input {
 public:
  DenseInput(InputInfo info, Encoding encoding, std::unique_ptr<Storage> storage, bool transposed)
      : Input(std::move(info)),
        encoding_(std::move(encoding)),
        storage_(std::move(storage)),
        transposed_(transposed) {}

  Index scratch_bytes() const override {
    const std::optional<TileShape> chunk = storage_->chunk();
    if (!chunk) return 0;
    const Index chunk_bytes = chunk->rows * chunk->columns * encoding_.element.entry_bytes();
    return std::max(batch_bytes, chunk_bytes) + storage_->scratch_bytes();
  }

 private:
  /// Turns a box of the matrix into one of the storage, and back.
  Box turned(const Box& box) const { return transposed_ ? mirrored(box) : box; }

  /// Whether the stored bytes can go straight to `out`.
  bool is_direct(View out) const { return !transposed_ && encoding_.is(out.precision); }

  /// Boxes count entries here, while views count numbers.
  View block_of(View out, const Box& entries) const {
    return out.block(in_numbers(entries, info().complex));
  }

  InputCounts read_entries(const Box& numbers, View out) override {
    const Box box = in_entries(numbers, info().complex);
    const std::optional<TileShape> chunk = storage_->chunk();
    if (!chunk) {
      return in_pieces(out, [&](const Box& piece, Scratch& fetched, Scratch& decoded) {
        const Box stored =
            turned({piece.rows.shifted(box.rows.begin), piece.columns.shifted(box.columns.begin)});
        return read_piece(stored, block_of(out, piece), fetched, decoded);
      });
    }
    InputCounts counts;
    Scratch fetched;
    const Index entry_bytes = encoding_.element.entry_bytes();
    const Tiling batches = batches_of(turned(box), *chunk, entry_bytes);
    for (Index index = 0; index < batches.size(); ++index) {
      const Box batch = batches[index];
      const StoredRows rows = fetched.rows(batch, entry_bytes);
      storage_->read(batch, rows.data, rows.stride);
      const View part = block_of(out, within(box, turned(batch)));
      counts += in_pieces(part, [&](const Box& piece, Scratch&, Scratch& decoded) {
        const Box stored = turned(piece);
        const Index offset = stored.rows.begin * rows.stride + stored.columns.begin * entry_bytes;
        return place({rows.data + offset, rows.stride}, block_of(part, piece), decoded);
      });
    }
    return counts;
  }

  /// Sums `work(piece of out, scratch, scratch)`. Each thread takes a band of rows, so that no two
  /// of them wait for the same new page.
  template <class Work>
  InputCounts in_pieces(View out, const Work& work) const {
    const Index parts = parts_of(info().complex);
    const Index width = out.columns / parts;
    const Index entries = (is_direct(out) ? direct_piece_bytes : piece_bytes) / parts /
                          std::max(encoding_.element.bytes, element_bytes(out.precision));
    const Index columns =
        std::min(width, transposed_ ? std::max(transposed_rows, entries / out.rows) : entries);
    const Tiling pieces({{0, out.rows}, {0, width}}, {entries / columns, columns});
    InputCounts total;
    FirstFailure failure;
#pragma omp parallel if (pieces.size() > 1)
    {
      Scratch fetched;
      Scratch decoded;
      InputCounts counts;
#pragma omp for schedule(static) nowait
      for (Index index = 0; index < pieces.size(); ++index) {
        failure.attempt([&] { counts += work(pieces[index], fetched, decoded); });
      }
#pragma omp critical(rowgemm_input_counts)
      total += counts;
    }
    failure.rethrow();
    return total;
  }

  InputCounts read_piece(const Box& stored, View out, Scratch& fetched, Scratch& decoded) const {
    if (is_direct(out)) {
      storage_->read(stored, out.data, out.stride_bytes());
      return inspect(out);
    }
    const StoredRows rows = fetched.rows(stored, encoding_.element.entry_bytes());
    storage_->read(stored, rows.data, rows.stride);
    return place(rows, out, decoded);
  }

  InputCounts place(StoredRows rows, View out, Scratch& decoded) const {
    if (!transposed_) return decode(encoding_, rows.data, rows.stride, out);
    const Index bytes = element_bytes(out.precision);
    const bool ready = encoding_.is(out.precision);
    const Index parts = parts_of(info().complex);
    const Box stored{{0, out.columns / parts}, {0, out.rows * parts}};
    const StoredRows plain = ready ? rows : decoded.rows(stored, bytes);
    const View entries{plain.data, stored.rows.end, stored.columns.end, plain.stride / bytes,
                       out.precision};
    const InputCounts counts =
        ready ? inspect(entries) : decode(encoding_, rows.data, rows.stride, entries);
    transpose(entries, out, info().complex);
    return counts;
  }

  Encoding encoding_;
  std::unique_ptr<Storage> storage_;
  bool transposed_;
};

}  // namespace

std::unique_ptr<Input> dense_input(const DenseArray& array, std::unique_ptr<Storage> storage,
                                   const InputOptions& options) {
  const bool transposed = (array.extents.size() == 1 ? options.vector_is_column
                                                     : array.column_major) != options.transpose;
  const TileShape stored = array.stored_shape();
  const std::optional<Packing>& packing = array.encoding.packing;
  const bool scales = packing && packing->scales();
  InputInfo info{
      .name = array.name,
      .format = array.format,
      .element = (scales ? "packed " : "") + array.encoding.element.name(),
      .rows = transposed ? stored.columns : stored.rows,
      .columns = transposed ? stored.rows : stored.columns,
      .complex = array.encoding.element.complex,
      .fits_fp32 = array.encoding.element.fits_fp32() && !scales,
      .may_hold_missing = packing.has_value(),
      .from_r = array.from_r && array.extents.size() == 2,
  };
  return std::make_unique<DenseInput>(std::move(info), array.encoding, std::move(storage),
                                      transposed);
}

}  // namespace rowgemm::io
