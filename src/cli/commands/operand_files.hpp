#pragma once

#include <array>
#include <memory>

#include "cli/options/options.hpp"
#include "io/input/input.hpp"
#include "model/complex.hpp"

namespace rowgemm::cli {

/// The two files of a product.
class OperandFiles {
 public:
  /// Reads their headers, and throws if they cannot be multiplied.
  explicit OperandFiles(const Options& options);

  io::Input& a() const { return *inputs_[0]; }
  io::Input& b() const { return *inputs_[1]; }
  /// It counts entries, whether they are real or complex.
  Shape shape() const { return {a().info().rows, b().info().columns, a().info().columns}; }
  Precision precision() const { return precision_; }
  bool complex() const { return complex_; }

  /// Collective. Throws unless all ranks have opened the same two matrices.
  void require_same_everywhere(const comm::Communicator& world);

  /// Collective. Counts what reading `pass` came across, and refuses missing entries that nothing
  /// stands in for.
  void tally(const comm::Communicator& world, const Pass& pass);

  /// What a user should know about the operands and their precision.
  std::vector<std::string> notes() const;

 private:
  /// Advice on each operand that is probably the transpose of its author's matrix.
  std::vector<std::string> transposes() const;

  const Options& options_;
  std::array<std::unique_ptr<io::Input>, 2> inputs_;
  std::array<io::InputCounts, 2> counts_;
  Precision precision_;
  bool complex_;
  bool tallied_all_ = false;
};

}  // namespace rowgemm::cli
