#pragma once

#include <deque>
#include <optional>

#include "io/output/matrix_files.hpp"
#include "io/output/matrix_writer.hpp"
#include "io/output/staged_file.hpp"
#include "model/results.hpp"

namespace rowgemm::io {

/// Whether `name` ends in .npy or .mat. Such a file holds C alone.
bool holds_only_c(const std::string& name);

/// The HDF5 file with the results of the output `name`: itself, or else NAME.h5 beside it.
std::string results_name(const std::string& name);

/// The verdict stored in or beside the file `name`, if rowgemm wrote it.
std::optional<Verdict> stored_verdict(const std::string& name);

/// The name for a result with this verdict. That is `name`, unless a run that did not pass would
/// replace an older file, or put a wrong C into a format that cannot hold a verdict. It then is
/// STEM.wrong.EXTENSION or STEM.unfinished.EXTENSION, and `results` get a note that says so.
std::string name_for(const std::string& name, Results& results);

/// Removes the files that were begun and not saved. It is for a rank that ends the whole
/// job, which leaves the root no time to do so. Any thread may call it.
void discard_unfinished_outputs();

/// A command's output. Creating it, adding to it and saving it are collective.
class ResultFile {
 public:
  /// Throws, before any work is done, if the file could not be written.
  ResultFile(const comm::Communicator& world, std::string name, bool force);

  /// Makes room for a matrix. The sink lives as long as this object.
  Sink& add_matrix(const MatrixSpec& matrix);

  /// The host memory that writing a matrix takes on each rank.
  Index scratch_bytes(bool compress) const;

  /// Drops the matrices, which a failed run has left unfinished.
  void drop_matrices();

  /// The name under which it was last saved. Only the root knows it.
  const std::string& name() const { return saved_as_; }

  /// Stores the root's `results` under the name that `name_for` gives. A later call replaces that
  /// file with one of the newer results alone.
  void save(Results& results);

 private:
  NamedFile staged();
  void share_unfinished() const;
  MatrixPlace prepare(const MatrixSpec& matrix);

  const comm::Communicator& world_;
  std::string name_;
  std::string saved_as_;
  bool replace_;
  std::optional<StagedFile> results_;  ///< on the root
  std::optional<StagedFile> only_c_;   ///< on the root, for .npy and .mat
  std::deque<MatrixWriter> writers_;
};

}  // namespace rowgemm::io
