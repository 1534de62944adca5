#include "io/input/input.hpp"

#include "io/input/file.hpp"
#include "io/input/hdf5/reader.hpp"
#include "io/input/operand.hpp"

namespace rowgemm::io {

std::unique_ptr<Input> open_input(const std::string& operand, const InputOptions& options) {
  const OperandPath path = split_operand(operand);
  const File file(path.file);
  return hdf5::open_matrix(file.path(), path.dataset, options);
}

}  // namespace rowgemm::io
