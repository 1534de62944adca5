#pragma once

#include "io/input/hdf5/object.hpp"

namespace rowgemm::io::hdf5 {

/// Refuses a dataset that needs a filter, a raw file or a virtual source that is not there. HDF5
/// would report the first only once reading has begun, and read the others as fill values.
void require_dependencies(const Object& dataset, hid_t creation);

}  // namespace rowgemm::io::hdf5
