#include "io/input/matlab5.hpp"

#include "io/input/refusal.hpp"
#include "model/text.hpp"

#ifdef ROWGEMM_MATIO
#include <matio.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>

#include "io/input/byte_stream.hpp"
#include "io/input/dense/dense.hpp"
#include "platform/shared_library.hpp"
#include "platform/stop.hpp"
#endif

namespace rowgemm::io {
namespace {

[[noreturn]] void refuse_without_matio(const std::string& path) {
  refuse(path, "is a MATLAB v5 file (-v6 or -v7), but without the matio library only v7.3 is read",
         formatted("s = load({}); save({}, '-struct', 's', '-v7.3') % in MATLAB",
                   matlab_string(path), matlab_string(path + ".v73.mat")));
}

#ifdef ROWGEMM_MATIO

/// matio loads the small members of a cell array or a structure just to pass over it, and they then
/// take several times their size.
constexpr Index largest_container_bytes = 64 * mib;

/// Each read inflates its variable from the start, so a variable is read in only this many pieces.
constexpr Index pieces_per_variable = 8;

/// Where a variable lies in the file. matio does not notice that one is cut short or damaged, and
/// would give zeros for it, so that is checked here.
struct StoredVariable {
  Range bytes;
  bool compressed = false;
  Index inflated_bytes = 0;
  bool container = false;
};

std::vector<StoredVariable> stored_variables(const File& file) {
  constexpr Index header_bytes = 128;
  constexpr Index tag_bytes = 8;
  const bool big_endian = file.text(header_bytes - 2, 2) == "MI";
  const auto word = [&](const std::string& bytes, std::size_t at) -> Index {
    std::uint32_t value = 0;
    if (at + 4 <= bytes.size()) std::memcpy(&value, &bytes[at], 4);
    return big_endian ? __builtin_bswap32(value) : value;
  };
  std::vector<StoredVariable> stored;
  for (Index offset = header_bytes; offset != file.size();) {
    std::string start = file.text(offset, 32);
    StoredVariable place{{offset + tag_bytes, offset + tag_bytes + word(start, 4)},
                         word(start, 0) == MAT_T_COMPRESSED};
    if (place.bytes.end > file.size() || (!place.compressed && word(start, 0) != MAT_T_MATRIX)) {
      refuse(file.path(), formatted("is truncated or damaged: its {} bytes hold no whole variable "
                                    "at offset {}. Copy or write it again",
                                    file.size(), offset));
    }
    if (place.compressed) ByteStream(file, place.bytes).append_to(start.erase(), 32);
    place.inflated_bytes = tag_bytes + word(start, 4);
    const Index kind = word(start, 16) & 0xff;
    place.container = kind < MAT_C_CHAR || kind > MAT_C_UINT64;
    stored.push_back(place);
    offset = place.bytes.end;
  }
  return stored;
}

/// Inflates a compressed variable once, so that zlib compares it with its checksum.
void require_intact(const File& file, const StoredVariable& place, const DenseArray& array) {
  Index inflated = place.compressed ? 0 : place.inflated_bytes;
  if (place.compressed) {
    ByteStream stream(file, place.bytes);
    for (std::string piece; stream.append_to(piece.erase(), mib) > 0;)
      inflated += std::ssize(piece);
  }
  const TileShape shape = array.stored_shape();
  if (inflated < place.inflated_bytes || inflated < shape.rows * shape.columns) {
    refuse(array.name, "is damaged: it stores too few entries for its shape");
  }
}

/// An open file, with the library that reads it.
class MatFile {
 public:
  using Variable = std::shared_ptr<matvar_t>;

  MatFile(SharedLibrary matio, const std::string& path) : matio_(std::move(matio)) {
    matio_.get<decltype(Mat_LogInitFunc)>("Mat_LogInitFunc")(
        "rowgemm", [](int level, char* message) {
          if (level <= MATIO_LOG_LEVEL_CRITICAL) complaint() = message;
        });
    mat_t* opened = matio_.get<decltype(Mat_Open)>("Mat_Open")(path.c_str(), MAT_ACC_RDONLY);
    if (opened == nullptr)
      refuse(path, "is truncated or damaged: its MATLAB header cannot be read");
    file_.reset(opened, matio_.get<decltype(Mat_Close)>("Mat_Close"));
  }

  /// Describes the next variable without reading its entries. It is null if matio cannot.
  Variable next() const {
    return {matio_.get<decltype(Mat_VarReadNextInfo)>("Mat_VarReadNextInfo")(file_.get()),
            matio_.get<decltype(Mat_VarFree)>("Mat_VarFree")};
  }

  /// Each of MATLAB's columns is a row of `box`. Returns what went wrong, or nothing.
  std::string read(matvar_t& variable, const Box& box, void* to) const {
    const auto pair = [](Index row, Index column) {
      return std::array{static_cast<int>(column), static_cast<int>(row)};
    };
    complaint().clear();
    const int status = matio_.get<decltype(Mat_VarReadData)>("Mat_VarReadData")(
        file_.get(), &variable, to, pair(box.rows.begin, box.columns.begin).data(),
        pair(1, 1).data(), pair(box.rows.size(), box.columns.size()).data());
    return status != 0 && complaint().empty() ? formatted("matio's error {}", status) : complaint();
  }

 private:
  static std::string& complaint() {
    static std::string latest;
    return latest;
  }

  SharedLibrary matio_;
  std::shared_ptr<mat_t> file_;
};

class VariableStorage final : public Storage {
 public:
  VariableStorage(MatFile file, MatFile::Variable variable, const DenseArray& array)
      : file_(std::move(file)),
        variable_(std::move(variable)),
        name_(array.name),
        element_(array.encoding.element) {
    const TileShape shape = array.stored_shape();
    const bool compressed = variable_->compression != MAT_COMPRESSION_NONE;
    const Index entries =
        std::max(mib, compressed ? divide_up(shape.rows * shape.columns, pieces_per_variable) : 0);
    piece_.columns = std::min(shape.columns, entries);
    piece_.rows = std::min(shape.rows, entries / piece_.columns);
  }

  std::optional<TileShape> chunk() const override { return piece_; }

  /// Chunked storage is always read into rows that follow each other without a gap.
  void read(const Box& box, std::byte* to, Index /*stride*/) const override {
    if (!element_.complex) return read_into(box, to);
    // MATLAB stores all real parts, and then all imaginary ones.
    const Index entries = box.rows.size() * box.columns.size();
    const Index bytes = element_.bytes;
    std::vector<std::byte> parts(2 * entries * bytes);
    mat_complex_split_t split{parts.data(), &parts[entries * bytes]};
    read_into(box, &split);
    for (Index i = 0; i < 2 * entries; ++i)
      std::memcpy(to + i * bytes, &parts[(i % 2 * entries + i / 2) * bytes], bytes);
  }

  Index scratch_bytes() const override {
    return element_.complex
               ? std::max(16 * mib, piece_.rows * piece_.columns * element_.entry_bytes())
               : 0;
  }

 private:
  void read_into(const Box& box, void* to) const {
    throw_if_stopped();
    const std::string failure = file_.read(*variable_, box, to);
    if (!failure.empty()) refuse(name_, "is damaged: " + failure);
  }

  MatFile file_;
  MatFile::Variable variable_;
  std::string name_;
  Element element_;
  TileShape piece_;
};

bool is_numeric(const matvar_t& variable) {
  return variable.class_type >= MAT_C_DOUBLE && variable.class_type <= MAT_C_UINT64;
}

Extents extents_of(const matvar_t& variable) {
  return {variable.dims, variable.dims + (variable.dims == nullptr ? 0 : variable.rank)};
}

/// Refuses a variable that is not a full array of numbers. It gives the type of one number.
Element variable_element(const matvar_t& variable, const std::string& path,
                         const std::string& name) {
  if (variable.class_type == MAT_C_SPARSE)
    refuse(name, matlab_sparse_cause, matlab_full_command(path, variable.name));
  if (variable.class_type == MAT_C_CHAR)
    refuse(name, "holds text, not numbers: name a numeric variable");
  if (!is_numeric(variable)) {
    refuse(name,
           "is a MATLAB cell array, structure or object, not a numeric matrix: save the matrix in "
           "it as a variable of its own");
  }

  if (variable.class_type == MAT_C_DOUBLE) return {NumberKind::real, 8};
  if (variable.class_type == MAT_C_SINGLE) return {NumberKind::real, 4};
  if (variable.isLogical != 0 && variable.class_type == MAT_C_UINT8)
    return {NumberKind::boolean, 1};
  // The integer classes come in pairs of growing width, the signed one first.
  const int integer = variable.class_type - MAT_C_INT8;
  return {integer % 2 == 0 ? NumberKind::signed_integer : NumberKind::unsigned_integer,
          Index{1} << (integer / 2)};
}

struct Found {
  MatFile::Variable variable;
  StoredVariable place;
};

/// Finds the variable that `path` names, or else the file's only matrix.
Found find_variable(const File& file, const MatFile& opened, const std::string& path) {
  constexpr std::size_t longest_list = 20;
  Found found;
  Index matrices = 0;
  Index variables = 0;
  std::vector<std::string> listed;
  for (const StoredVariable& place : stored_variables(file)) {
    if (place.container && place.inflated_bytes > largest_container_bytes) {
      refuse(file.path(),
             formatted("holds a cell array, structure or object of {}, and the limit for those is "
                       "{}: save the matrix in a file of its own, or with -v7.3",
                       bytes_text(place.inflated_bytes), bytes_text(largest_container_bytes)));
    }
    const MatFile::Variable variable = opened.next();
    // MATLAB keeps the contents of its objects in a variable without a name.
    if (!variable || variable->name == nullptr || *variable->name == '\0') continue;
    const std::string name = std::string("/") + variable->name;
    if (name == path) return {variable, place};
    const bool numbers = is_numeric(*variable) || variable->class_type == MAT_C_SPARSE;
    const bool matrix = numbers && variable->rank == 2;
    if (matrix || matrices == 0) found = {variable, place};
    matrices += matrix ? 1 : 0;
    ++variables;
    if (listed.size() < longest_list)
      listed.push_back(formatted("{} ({})", name,
                                 numbers ? extents_text(extents_of(*variable)) : "not numbers"));
  }
  if (variables > std::ssize(listed))
    listed.push_back(formatted("and {} more", variables - std::ssize(listed)));
  const std::string contents =
      listed.empty() ? "no variable that can be read" : joined(listed, ", ");
  if (!path.empty())
    refuse(file.path(), formatted("has no variable {}. It holds {}", path, contents));
  if (matrices > 1) {
    refuse(file.path(), formatted("holds several matrices: {}. Name one, as in {}", contents,
                                  shell_word(file.path() + ":/" + found.variable->name)));
  }
  if (matrices == 0 && variables != 1) refuse(file.path(), "has no matrix. It holds " + contents);
  return found;
}

#endif

}  // namespace

std::unique_ptr<Input> open_matlab5(const File& file, [[maybe_unused]] const std::string& path,
                                    [[maybe_unused]] const InputOptions& options) {
#ifdef ROWGEMM_MATIO
  // It is loaded only now, so that the program also starts on nodes that lack it.
  if (const auto matio =
          SharedLibrary::open({ROWGEMM_MATIO, std::filesystem::path(ROWGEMM_MATIO).filename()})) {
    MatFile opened(*matio, file.path());
    auto [variable, place] = find_variable(file, opened, path);
    const std::string name = file.path() + ":/" + variable->name;
    Element element = variable_element(*variable, file.path(), name);
    element.complex = variable->isComplex != 0;
    const DenseArray array{name, "MATLAB v5", {element, {}}, extents_of(*variable), true};
    require_matrix(name, array.extents,
                   numpy_command("scipy.io", "scipy.io.loadmat(f)[d]" + as_matrix(array.extents),
                                 file.path(), variable->name));
    require_intact(file, place, array);
    return dense_input(
        array, std::make_unique<VariableStorage>(std::move(opened), std::move(variable), array),
        options);
  }
#endif
  refuse_without_matio(file.path());
}

}  // namespace rowgemm::io
