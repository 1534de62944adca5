#include "io/hdf5.hpp"

#include "model/error.hpp"
#include "model/text.hpp"

namespace rowgemm::io::hdf5 {
namespace {

/// HDF5 crashes in its shutdown if closing a file has failed, as happens on a full disk. Starting
/// it like this, before MPI, keeps both exit and MPI_Finalize from running that shutdown. Nothing
/// is lost, because every file is closed by its Handle.
[[maybe_unused]] const bool started = H5dont_atexit() >= 0 && H5open() >= 0;

/// The innermost entry of the error stack, or just the system's message if it quotes one.
std::string innermost_cause() {
  std::string cause;
  const auto keep_first = [](unsigned depth, const H5E_error2_t* entry, void* out) -> herr_t {
    if (depth == 0 && entry->desc != nullptr) *static_cast<std::string*>(out) = entry->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first, &cause);
  H5Eclear2(H5E_DEFAULT);
  constexpr std::string_view quote = "error message = '";
  if (const std::size_t at = cause.find(quote); at != std::string::npos) {
    const std::size_t begin = at + quote.size();
    return cause.substr(begin, cause.find('\'', begin) - begin);
  }
  return cause.empty() ? "HDF5 gives no cause" : cause;
}

}  // namespace

Handle::Handle(hid_t id, std::string_view failure) : id_(check(id, failure)) {}

Handle::~Handle() {
  if (id_ >= 0) H5Idec_ref(id_);
}

void Handle::close(std::string_view failure) {
  if (id_ >= 0) check(H5Idec_ref(std::exchange(id_, H5I_INVALID_HID)), failure);
}

void fail(std::string_view failure) {
  throw Error(Verdict::invalid, formatted("{}: {}", failure, innermost_cause()));
}

Handle file_access() {
  constexpr std::string_view failure = "cannot start HDF5";
  check(H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr), failure);
  Handle access(H5Pcreate(H5P_FILE_ACCESS), failure);
#if H5_VERSION_GE(1, 12, 1) || (H5_VERSION_GE(1, 10, 7) && !H5_VERSION_GE(1, 11, 0))
  check(H5Pset_file_locking(access, false, true), failure);
#endif
  return access;
}

hid_t native_type(Precision precision) {
  return stored_as(precision) == Precision::fp64 ? H5T_NATIVE_DOUBLE : H5T_NATIVE_FLOAT;
}

Handle pair_type(hid_t part, const char* first, const char* second, std::string_view failure) {
  const std::size_t bytes = H5Tget_size(part);
  Handle type(H5Tcreate(H5T_COMPOUND, 2 * bytes), failure);
  check(H5Tinsert(type, first, 0, part), failure);
  check(H5Tinsert(type, second, bytes, part), failure);
  return type;
}

Handle selection(Handle space, const Box& box, std::string_view failure) {
  const int skipped = 2 - check(H5Sget_simple_extent_ndims(space), failure);
  const auto start = pair(box.rows.begin, box.columns.begin);
  const auto count = pair(box.rows.size(), box.columns.size());
  check(H5Sselect_hyperslab(space, H5S_SELECT_SET, &start[skipped], nullptr, &count[skipped],
                            nullptr),
        failure);
  return space;
}

std::vector<std::string> links_below(hid_t group, std::string_view failure) {
  std::vector<std::string> paths;
  const auto keep = [](hid_t, const char* name, const H5L_info_t*, void* out) noexcept -> herr_t {
    static_cast<std::vector<std::string>*>(out)->emplace_back(name);
    return 0;
  };
  check(H5Lvisit(group, H5_INDEX_NAME, H5_ITER_INC, keep, &paths), failure);
  return paths;
}

}  // namespace rowgemm::io::hdf5
