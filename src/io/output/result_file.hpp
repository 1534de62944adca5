#pragma once

#include <deque>
#include <optional>

#include "core/results.hpp"
#include "io/output/matrix_writer.hpp"
#include "io/output/staged_file.hpp"
#include "io/output/stored_results.hpp"

namespace rowgemm::io {

/// A command's output. Every function is collective.
class ResultFile {
 public:
  /// Throws, before any work is done, if the file could not be written.
  ResultFile(const comm::Communicator& world, std::string name, bool force);

  /// Makes room for a matrix. The sink lives as long as this object.
  Sink& add_matrix(const std::string& dataset, Index rows, Index columns, Precision precision);

  /// Drops the matrices, which a failed run has left unfinished.
  void drop_matrices();

  /// Puts the file under its name, with the root's `results`. A later call replaces it with a file
  /// of the newer results alone.
  void save(const Results& results);

 private:
  NamedFile staged();

  const comm::Communicator& world_;
  std::string name_;
  bool replace_;
  std::optional<StagedFile> staged_;  ///< on the root
  std::deque<MatrixWriter> writers_;
};

}  // namespace rowgemm::io
