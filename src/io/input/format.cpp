#include "io/input/format.hpp"

#include "io/input/byte_stream.hpp"
#include "io/input/matrix_market/header.hpp"
#include "io/input/npy.hpp"
#include "io/input/unsupported.hpp"

namespace rowgemm::io {
namespace {

/// HDF5 begins at offset 0, or after a user block of 512 bytes times a power of two.
bool is_hdf5(const File& file) {
  for (Index offset = 0; offset < file.size(); offset = std::max<Index>(512, 2 * offset)) {
    if (file.text(offset, 8) == "\x89HDF\r\n\x1a\n") return true;
  }
  return false;
}

}  // namespace

Format format_of(const File& file) {
  std::string start;
  ByteStream(file).append_to(start, 4 * kib);
  if (matrix_market::has_banner(start)) return Format::matrix_market;
  if (!is_gzip(file) && start.starts_with(npy_signature)) return Format::npy;
  if (!is_tar(start) && is_hdf5(file)) return Format::hdf5;
  refuse_unsupported(file, start);
}

}  // namespace rowgemm::io
