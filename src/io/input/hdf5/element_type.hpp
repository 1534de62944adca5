#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/hdf5.hpp"
#include "io/input/dense/element.hpp"

namespace rowgemm::io::hdf5 {

/// How to get a dataset's entries out of HDF5 without any rounding.
struct ElementType {
  Element element;
  Handle memory_type;  ///< lays entries out as `element` says
  bool verbatim;       ///< the file lays them out in the same way
};

/// The names of a compound type's members.
std::vector<std::string> field_names(hid_t type, std::string_view failure);

/// Nothing if `type` is not a real or complex number that some Element holds exactly.
std::optional<ElementType> element_type(hid_t type, std::string_view failure);

}  // namespace rowgemm::io::hdf5
