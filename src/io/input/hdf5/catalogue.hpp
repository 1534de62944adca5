#pragma once

#include <string>

#include "io/input/hdf5/object.hpp"

namespace rowgemm::io::hdf5 {

/// The dataset of real numbers that `path` stands for. A group, "/" included, stands for the only
/// matrix in it, and an earlier result for its product. A refusal lists what there is to choose.
Object find_dataset(const std::string& file, const std::string& path);

}  // namespace rowgemm::io::hdf5
