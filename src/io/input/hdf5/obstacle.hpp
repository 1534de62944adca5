#pragma once

#include <optional>
#include <string>

#include "io/input/hdf5/object.hpp"

namespace rowgemm::io::hdf5 {

/// Why an object is not an array of real numbers.
struct Obstacle {
  std::string kind;     ///< for a list of contents: "sparse", "text", ...
  std::string cause;    ///< for a refusal
  std::string command;  ///< converts it; empty unless it is a matrix of sorts
};

/// Nothing for a dataset of real numbers in any shape, and for an ordinary group.
std::optional<Obstacle> obstacle_of(const Object& object);

}  // namespace rowgemm::io::hdf5
