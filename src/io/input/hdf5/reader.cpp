#include "io/input/hdf5/reader.hpp"

#include "io/input/dense.hpp"
#include "io/input/hdf5/dataset_storage.hpp"

namespace rowgemm::io::hdf5 {

std::unique_ptr<Input> open_matrix(const std::string& file, const std::string& path,
                                   const InputOptions& options) {
  if (path.empty()) refuse(file, "name a dataset, as in FILE:/dataset");
  const Handle root(H5Fopen(file.c_str(), H5F_ACC_RDONLY, file_access()),
                    file + ": cannot open it as HDF5");
  Object dataset{Handle(H5Dopen2(root, path.c_str(), H5P_DEFAULT), file + ": no dataset " + path),
                 file, path};
  std::optional<ElementType> type = element_type(dataset.type(), dataset.failure());
  if (!type) refuse(dataset.name(), "does not hold real numbers");
  const DenseArray array{dataset.name(), "HDF5", {type->element, {}}, dataset.extents()};
  require_matrix(array.name, array.extents);
  return dense_input(
      array, dataset_storage(std::move(dataset), std::move(*type), array.stored_shape()), options);
}

}  // namespace rowgemm::io::hdf5
