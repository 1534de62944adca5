#pragma once

#include <hdf5.h>

#include <array>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/precision.hpp"

namespace rowgemm::io::hdf5 {

/// Owns an HDF5 identifier of any kind.
class Handle {
 public:
  Handle() = default;
  /// Throws as `check` does if `id` reports a failure.
  Handle(hid_t id, std::string_view failure);
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Handle();

  operator hid_t() const { return id_; }

  /// Releases it now and reports a failure: closing a file is when its last bytes are written.
  void close(std::string_view failure);

 private:
  hid_t id_ = H5I_INVALID_HID;
};

/// Throws an `invalid` Error of the form "FAILURE: the cause that HDF5 gives".
[[noreturn]] void fail(std::string_view failure);

template <class Status>
Status check(Status status, std::string_view failure) {
  if (status < 0) fail(failure);
  return status;
}

/// Access properties for every file: no locks, which Lustre and NFS often lack. Also keeps HDF5
/// from printing its error stack.
Handle file_access();

hid_t native_type(Precision precision);

/// A record of two `part`s with these names, as complex numbers are stored.
Handle pair_type(hid_t part, const char* first, const char* second, std::string_view failure);

/// A row and a column, or a height and a width, as HDF5 takes them.
inline std::array<hsize_t, 2> pair(Index row, Index column) {
  return {static_cast<hsize_t>(row), static_cast<hsize_t>(column)};
}

/// Returns `space` with `box` selected in it. A space of one dimension counts as one row.
Handle selection(Handle space, const Box& box, std::string_view failure);

/// The paths of all links below `group`, each group before its members. Soft and external links to
/// groups are not entered.
std::vector<std::string> links_below(hid_t group, std::string_view failure);

}  // namespace rowgemm::io::hdf5
