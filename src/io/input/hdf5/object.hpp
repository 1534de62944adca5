#pragma once

#include <string>
#include <vector>

#include "io/hdf5.hpp"
#include "io/input/refusal.hpp"

namespace rowgemm::io::hdf5 {

/// A group or dataset of an input file.
struct Object {
  Handle handle;
  std::string file;  ///< the path that the user gave
  std::string path;  ///< within it, from "/"

  std::string name() const { return file + ":" + path; }
  std::string failure() const { return name() + ": cannot read it"; }

  bool is_dataset() const { return H5Iget_type(handle) == H5I_DATASET; }
  Handle type() const { return {H5Dget_type(handle), failure()}; }
  /// A dataset's dimensions, slowest first.
  Extents extents() const;

  /// The file that holds it: not `file` if an external link leads here.
  std::string home() const;
  /// Equal for two paths that lead to the same object.
  std::string identity() const;

  /// Whether it has the attribute. With `of`, whether the object at that path in its home has.
  bool has(const char* attribute, const std::string& of = ".") const;
  /// An attribute that is one string, or else nothing.
  std::string text(const char* attribute) const;
  /// A numeric attribute, or nothing if it is absent. Refuses one of another type.
  std::vector<long double> numbers(const char* attribute) const;
};

/// The string from a function of HDF5 that takes a buffer and its size, and returns the length.
template <class Get>
std::string fetched_name(const Get& get, std::string_view failure) {
  std::string name(check(get(nullptr, 0), failure), '\0');
  check(get(name.data(), name.size() + 1), failure);
  return name;
}

}  // namespace rowgemm::io::hdf5
