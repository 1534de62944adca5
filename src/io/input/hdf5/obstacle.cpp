#include "io/input/hdf5/obstacle.hpp"

#include "io/input/hdf5/dialect.hpp"
#include "io/input/hdf5/element_type.hpp"
#include "model/text.hpp"

namespace rowgemm::io::hdf5 {
namespace {

Obstacle text_obstacle() {
  return {"text", "holds text, not numbers: name a numeric dataset", ""};
}

std::optional<Obstacle> matlab_obstacle(const Object& object) {
  if (object.has("MATLAB_sparse")) {
    return Obstacle{"sparse", std::string(matlab_sparse_cause),
                    matlab_full_command(object.file, object.path.substr(1))};
  }
  const std::string kind = object.text("MATLAB_class");
  if (kind == "char" || kind == "string") return text_obstacle();
  // The entries of an empty array's dataset are its dimensions.
  if (object.has("MATLAB_empty")) {
    return Obstacle{"empty", "is empty, but a matrix needs at least one entry", ""};
  }
  if (object.is_dataset() && (kind == "cell" || object.has("MATLAB_object_decode"))) {
    return Obstacle{"MATLAB object",
                    formatted("is a MATLAB {}, not a numeric matrix: save the matrix in it as a "
                              "variable of its own",
                              excerpt(kind)),
                    ""};
  }
  return std::nullopt;
}

Obstacle record_obstacle(const Object& dataset) {
  const std::string listed = joined(field_names(dataset.type(), dataset.failure()), ", ");
  if (listed == "m, n, colptr, rowval, nzval") {
    return {"sparse", "is a Julia sparse matrix, but only dense ones are read",
            formatted("julia -e 'using JLD2, SparseArrays; f, d = ARGS; "
                      "jldsave(f * \".dense.jld2\"; A = Matrix(load(f, d)))' {} {}",
                      shell_word(dataset.file), shell_word(dataset.path.substr(1)))};
  }
  return {"records",
          formatted("is a table of records with the fields {}, not a matrix: save its numeric "
                    "columns as one array",
                    excerpt(listed)),
          ""};
}

}  // namespace

std::optional<Obstacle> obstacle_of(const Object& object) {
  if (std::optional<Obstacle> obstacle = matlab_obstacle(object)) return obstacle;
  if (object.has("pandas_type")) {
    return Obstacle{
        "pandas table",
        "is a pandas table, not a matrix. The command keeps only its numeric columns",
        numpy_command("pandas",
                      "pandas.DataFrame(pandas.read_hdf(f, d)).select_dtypes(\"number\")"
                      ".to_numpy(float)",
                      object.file, object.path)};
  }
  if (H5Iget_type(object.handle) == H5I_GROUP) return std::nullopt;
  if (!object.is_dataset()) return Obstacle{"type", "is a named type, not a dataset", ""};
  if (object.text("NAME").starts_with("This is a netCDF dimension but not")) {
    return Obstacle{"dimension", "is a netCDF dimension, which has no values: name a variable", ""};
  }
  const Handle type = object.type();
  if (H5Tget_class(type) == H5T_STRING) return text_obstacle();
  if (element_type(type, object.failure())) return std::nullopt;
  if (H5Tget_class(type) == H5T_COMPOUND) return record_obstacle(object);
  return Obstacle{
      "not numbers",
      "holds neither floating-point numbers of up to 128 bits nor integers of up to 64: "
      "save it as float64",
      ""};
}

}  // namespace rowgemm::io::hdf5
