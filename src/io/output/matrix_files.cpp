#include "io/output/matrix_files.hpp"

#include <array>
#include <bit>
#include <cerrno>
#include <cstring>

#include "io/hdf5.hpp"
#include "io/output/staged_file.hpp"
#include "model/text.hpp"
#include "platform/descriptor.hpp"

namespace rowgemm::io {
namespace {

using hdf5::check;
using hdf5::Handle;

static_assert(std::endian::native == std::endian::little, "the headers below say so");

void write_header(const NamedFile& file, const std::string& header, Index file_bytes = 0) {
  Descriptor opened(file.path, O_WRONLY);
  if (opened < 0 || !opened.write(header.data(), std::ssize(header), 0) ||
      (file_bytes > 0 && ftruncate(opened, file_bytes) != 0) || !opened.close()) {
    cannot_write(file.name, std::strerror(errno));
  }
}

/// MATLAB reads only strings of fixed length.
void label(hid_t dataset, const char* name, const std::string& text, bool fixed,
           const std::string& failure) {
  const Handle type(H5Tcopy(H5T_C_S1), failure);
  check(H5Tset_size(type, fixed ? text.size() : H5T_VARIABLE), failure);
  const Handle space(H5Screate(H5S_SCALAR), failure);
  const Handle attribute(H5Acreate2(dataset, name, type, space, H5P_DEFAULT, H5P_DEFAULT), failure);
  const char* letters = text.c_str();
  check(H5Awrite(attribute, type, fixed ? static_cast<const void*>(letters) : &letters), failure);
}

MatrixPlace create_dataset(Handle opened, const NamedFile& file, const MatrixSpec& matrix,
                           bool for_matlab) {
  const std::string failure = file.failure();
  const auto rows = static_cast<hsize_t>(for_matlab ? matrix.columns : matrix.rows);
  const auto columns = static_cast<hsize_t>(for_matlab ? matrix.rows : matrix.columns);
  const Handle creation(H5Pcreate(H5P_DATASET_CREATE), failure);
  if (matrix.compress) {
    // A chunk has 32768 numbers. It has few rows, so that few chunks are shared by two ranks,
    // unless the matrix is too narrow for that.
    const hsize_t entries = 32768 / parts_of(matrix.complex);
    const hsize_t width = std::min<hsize_t>(columns, entries / std::min<hsize_t>(rows, 64));
    const std::array<hsize_t, 2> chunk{std::min(rows, entries / width), width};
    check(H5Pset_chunk(creation, 2, chunk.data()), failure);
    check(H5Pset_shuffle(creation), failure);
    check(H5Pset_deflate(creation, deflate_level), failure);
  } else {
    check(H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY), failure);
    check(H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER), failure);
  }
  const Handle space(H5Screate_simple(2, std::array{rows, columns}.data(), nullptr), failure);
  const hid_t number = hdf5::native_type(matrix.precision);
  const Handle type = !matrix.complex ? Handle(H5Tcopy(number), failure)
                      : for_matlab    ? hdf5::pair_type(number, "real", "imag", failure)
                                      : hdf5::pair_type(number, "r", "i", failure);
  Handle dataset(
      H5Dcreate2(opened, matrix.name.c_str(), type, space, H5P_DEFAULT, creation, H5P_DEFAULT),
      failure);
  if (for_matlab) {
    label(dataset, "MATLAB_class",
          stored_as(matrix.precision) == Precision::fp64 ? "double" : "single", true, failure);
  } else {
    label(dataset, "units", "1", false, failure);
  }
  const haddr_t offset = matrix.compress ? 0 : H5Dget_offset(dataset);
  if (offset == HADDR_UNDEF) hdf5::fail(failure);
  dataset.close(failure);
  opened.close(failure);
  return {file.path,
          file.name,
          matrix.compress ? matrix.name : "",
          static_cast<Index>(offset),
          static_cast<Index>(columns) * parts_of(matrix.complex),
          for_matlab,
          matrix.complex};
}

Handle aligned_access(const std::string& failure) {
  Handle access = hdf5::file_access();
  // Matrices start on a page, so that no page holds both entries and HDF5's own records.
  check(H5Pset_alignment(access, 64 * kib, 4 * kib), failure);
  return access;
}

}  // namespace

MatrixPlace add_dataset(const NamedFile& file, const MatrixSpec& matrix) {
  const std::string failure = file.failure();
  return create_dataset(
      {H5Fopen(file.path.c_str(), H5F_ACC_RDWR, aligned_access(failure)), failure}, file, matrix,
      false);
}

MatrixPlace create_npy(const NamedFile& file, const MatrixSpec& matrix) {
  // Magic, version 1.0, the length of the rest in two bytes, and a dictionary padded with spaces.
  constexpr Index header_bytes = 128;
  constexpr Index rest_bytes = header_bytes - 10;
  const std::string dictionary = formatted(
      "{{'descr': '<{}{}', 'fortran_order': False, 'shape': ({}, {}), }}",
      matrix.complex ? 'c' : 'f', parts_of(matrix.complex) * element_bytes(matrix.precision),
      matrix.rows, matrix.columns);
  write_header(file,
               formatted("\x93NUMPY{:c}{:c}{:c}{:c}{:<{}}\n", 1, 0, rest_bytes, 0, dictionary,
                         rest_bytes - 1),
               header_bytes + matrix.bytes());
  return {file.path, file.name,     "", header_bytes, matrix.columns * parts_of(matrix.complex),
          false,     matrix.complex};
}

MatrixPlace create_mat(const NamedFile& file, const MatrixSpec& matrix) {
  const std::string failure = file.failure();
  const Handle access = aligned_access(failure);
  const Handle creation(H5Pcreate(H5P_FILE_CREATE), failure);
  check(H5Pset_userblock(creation, 512), failure);
  // HDF5 wants a user block no smaller than the alignment, and MATLAB's is 512 bytes.
  check(H5Pset_alignment(access, 64 * kib, 512), failure);
  MatrixPlace place = create_dataset(
      {H5Fcreate(file.path.c_str(), H5F_ACC_TRUNC, creation, access), failure}, file, matrix, true);
  // 116 bytes of text, 8 that are unused, then version 0x0200 and the mark of the byte order.
  write_header(
      file, formatted("{:<116}", "MATLAB 7.3 MAT-file, Created by: rowgemm, HDF5 schema 1.00 .") +
                std::string(9, '\0') + "\x02IM");
  return place;
}

}  // namespace rowgemm::io
