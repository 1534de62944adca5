#pragma once

// The results model as an HDF5 file. docs/results.md gives the layout.

#include <string>

#include "core/precision.hpp"
#include "core/results.hpp"

namespace rowgemm::io {

constexpr Index format_version = 1;

/// An HDF5 file on disk, and what messages call it.
struct NamedFile {
  std::string path;
  std::string name;
};

void create_result_file(const NamedFile& file);

/// Adds a contiguous dataset, writes none of its entries, and returns where they start.
Index allocate_matrix(const NamedFile& file, const std::string& dataset, Index rows, Index columns,
                      Precision precision);

void write_results(const NamedFile& file, const Results& results);

Results read_results(const std::string& path);

}  // namespace rowgemm::io
