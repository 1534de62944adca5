#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "io/input/file.hpp"
#include "model/source.hpp"

namespace rowgemm::io {

struct InputOptions {
  bool transpose = false;
  /// A one-dimensional array is a row unless this is set. `transpose` applies afterwards.
  bool vector_is_column = false;
  /// Stands in for entries that the file marks as missing.
  std::optional<double> missing;
};

/// What a file's header says of its matrix.
struct InputInfo {
  std::string name;     ///< "FILE:/dataset", or "FILE" where the format has one matrix
  std::string format;   ///< "HDF5", "NumPy", ...
  std::string element;  ///< "float32", "int16", ...
  Index rows = 0;       ///< as the file's author sees it, after any transposition
  Index columns = 0;
  bool complex = false;
  bool fits_fp32 = false;         ///< fp32 holds every value of the element type
  bool may_hold_missing = false;  ///< the file has a way to mark entries as missing
  bool from_r = false;  ///< R wrote it, and so it is probably the transpose of what its author sees
};

/// Entries of note among those read. The two parts of a complex entry count separately.
struct InputCounts {
  Index not_finite = 0;   ///< NaN or infinite in the file
  Index lost_range = 0;   ///< finite and not zero in the file, but infinite or zero once converted
  Index lost_digits = 0;  ///< integers that the conversion rounded
  Index missing = 0;      ///< marked as missing: read as InputOptions::missing, or else as 0
  // Only of reads in a narrow precision, whose rounding is still to come.
  Index nonzero = 0;  ///< and finite
  Index overflowing = 0;
  Index fading = 0;  ///< of `nonzero`, those that become subnormal or zero

  InputCounts& operator+=(const InputCounts& other) {
    not_finite += other.not_finite;
    lost_range += other.lost_range;
    lost_digits += other.lost_digits;
    missing += other.missing;
    nonzero += other.nonzero;
    overflowing += other.overflowing;
    fading += other.fading;
    return *this;
  }
};

/// A matrix in a file. A complex one is read as twice as many columns, in whole entries.
class Input : public Source {
 public:
  const InputInfo& info() const { return info_; }

  /// Refuses the operand if one of its files has changed since it was opened.
  void read(const Box& box, View out) final;

  /// Every file that the matrix comes from, as it was on opening.
  const std::vector<FileStamp>& files() const { return files_; }
  void add_file(FileStamp file) { files_.push_back(std::move(file)); }

  /// The most memory that a read takes besides its box and a little for each thread.
  virtual Index scratch_bytes() const { return 0; }

  /// The counts over all reads since the last call.
  InputCounts take_counts() { return std::exchange(counts_, {}); }

 protected:
  explicit Input(InputInfo info) : info_(std::move(info)) {}

 private:
  /// Each format implements this. `box` is not empty, and lies within the matrix.
  virtual InputCounts read_entries(const Box& box, View out) = 0;

  void require_unchanged() const;

  InputInfo info_;
  InputCounts counts_;
  std::vector<FileStamp> files_;
};

/// Reads the whole matrix in pieces, and returns its checksum in `precision`.
std::uint64_t checksum_of(Input& input, Precision precision);

struct OperandPath {
  std::string file;
  std::string dataset;  ///< starts with "/", or is empty if the operand names none
};

/// Splits `FILE` or `FILE:/dataset`. Either part may hold colons, so the file is the longest start
/// of the operand that exists.
OperandPath split_operand(const std::string& operand);

/// Opens an operand, `FILE` or `FILE:/dataset`, and reads its header. Anything that cannot be read
/// as a matrix of at least one entry throws an `invalid` Error that names the file.
std::unique_ptr<Input> open_input(const std::string& operand, const InputOptions& options);

}  // namespace rowgemm::io
