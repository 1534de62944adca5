#include <array>
#include <cerrno>
#include <cstring>
#include <filesystem>

#include "io/output/hdf5_values.hpp"
#include "io/output/stored_results.hpp"
#include "model/acceptance/evidence.hpp"
#include "model/text.hpp"
#include "platform/descriptor.hpp"

namespace rowgemm::io {
namespace {

using hdf5::check;
using hdf5::Handle;

/// Reads the members of records from one group. One that is absent keeps its default, so a file
/// still opens after the model has gained members.
class GroupReader {
 public:
  GroupReader(hid_t group, std::string failure, Index file_bytes)
      : group_(group), failure_(std::move(failure)), file_bytes_(file_bytes) {}

  template <Record T>
  void members(T& record) const {
    T::fields(record, [&](auto&&... field) { member(field...); });
  }

  template <class T>
  void attribute(const char* name, T& value) const {
    if (check(H5Aexists(group_, name), failure_) == 0) return;
    const Handle opened(H5Aopen(group_, name, H5P_DEFAULT), failure_);
    const Handle space(H5Aget_space(opened), failure_);
    const auto values =
        read<Stored<T>>(space, [&](hid_t type, void* to) { return H5Aread(opened, type, to); });
    if (values.size() != 1) damaged(name);
    value = from_stored<T>(values.front());
  }

 private:
  [[noreturn]] void damaged(std::string_view what) const {
    throw Error(Verdict::invalid, formatted("{}: '{}' has the wrong shape", failure_, what));
  }

  bool has(const char* name) const {
    return check(H5Lexists(group_, name, H5P_DEFAULT), failure_) > 0;
  }

  template <class T>
  void member(const char* name, T& value) const {
    if constexpr (Record<T>) {
      in_group(name, [&](const GroupReader& inner) { inner.members(value); });
    } else {
      attribute(name, value);
    }
  }

  template <class T>
  void member(const char* name, T& quantity, const char* /*units*/) const {
    if (!has(name)) return;
    const std::vector<T> values = dataset<T>(name);
    if (values.size() != 1) damaged(name);
    quantity = values.front();
  }

  template <class T>
  void member(const char* name, std::optional<T>& value) const {
    if (has(name)) member(name, value.emplace());
  }

  void member(const char* name, std::shared_ptr<Evidence>& evidence) const {
    if (has(name)) member(name, *(evidence = std::make_shared<Evidence>()));
  }

  void member(const char* name, std::vector<std::string>& lines) const {
    if (has(name)) lines = dataset<std::string>(name);
  }

  template <Record T>
  void member(const char* name, std::vector<T>& rows) const {
    in_group(name, [&](const GroupReader& table) {
      const T model{};
      T::fields(model, [&]<class Member>(const char* column, const Member&, auto...) {
        if (!table.has(column)) return;
        std::vector<Stored<Member>> values;
        if constexpr (Record<Member>) {
          table.member(column, values);
        } else {
          values = table.dataset<Stored<Member>>(column);
        }
        if (!rows.empty() && rows.size() != values.size()) damaged(column);
        rows.resize(values.size());
        for (std::size_t i = 0; i < rows.size(); ++i)
          set(rows[i], column, from_stored<Member>(values[i]));
      });
    });
  }

  void member(const char* name, std::vector<Run>& runs) const {
    in_group(name, [&](const GroupReader& list) {
      for (std::string next = "0"; list.has(next.c_str()); next = std::to_string(runs.size())) {
        list.member(next.c_str(), runs.emplace_back());
      }
    });
  }

  void member(const char* name, Timings& timings) const {
    in_group(name, [&](const GroupReader& phases) {
      for (const std::string& phase : hdf5::links_below(phases.group_, failure_)) {
        std::array<hsize_t, H5S_MAX_RANK> extents{};
        const std::vector<double> flat = phases.dataset<double>(phase.c_str(), extents.data());
        if (flat.size() != extents[0] * extents[1]) damaged(phase);
        PhaseTimes& times = timings.emplace_back(PhaseTimes{phase, {}});
        const auto ranks = static_cast<Index>(extents[1]);
        for (auto repeat = flat.begin(); repeat != flat.end(); repeat += ranks) {
          times.seconds.emplace_back(repeat, repeat + ranks);
        }
      }
    });
  }

  template <class T, class Member>
  static void set(T& row, std::string_view column, const Member& value) {
    T::fields(row, [&]<class Each>(const char* each, Each& member, auto...) {
      if constexpr (std::is_same_v<Each, Member>) {
        if (each == column) member = value;
      }
    });
  }

  template <class Read>
  void in_group(const char* name, Read read_members) const {
    if (!has(name)) return;
    const Handle group(H5Gopen2(group_, name, H5P_DEFAULT), failure_);
    read_members(GroupReader(group, failure_, file_bytes_));
  }

  template <class T>
  std::vector<T> dataset(const char* name, hsize_t* extents = nullptr) const {
    const Handle opened(H5Dopen2(group_, name, H5P_DEFAULT), failure_);
    const Handle space(H5Dget_space(opened), failure_);
    check(H5Sget_simple_extent_dims(space, extents, nullptr), failure_);
    return read<T>(space, [&](hid_t type, void* to) {
      return H5Dread(opened, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, to);
    });
  }

  template <class T, class Fetch>
  std::vector<T> read(hid_t space, Fetch fetch) const {
    const Index count = check(H5Sget_simple_extent_npoints(space), failure_);
    if (count > file_bytes_) damaged("a dataset larger than its file");
    std::vector<T> values(count);
    if (count == 0) return values;
    const Handle type = stored_type<T>(failure_);
    if constexpr (is_text<T>) {
      std::vector<char*> texts(count);
      check(fetch(type, texts.data()), failure_);
      for (Index i = 0; i < count; ++i) {
        if (texts[i] != nullptr) values[i] = texts[i];
        H5free_memory(texts[i]);
      }
    } else {
      check(fetch(type, values.data()), failure_);
    }
    return values;
  }

  hid_t group_;
  std::string failure_;
  Index file_bytes_;
};

/// The first release stored no grid, since it knew only row blocks.
void migrate(Run& run) {
  if (!run.grid.empty()) return;
  run.grid = formatted("{}x1x1", run.ranks.size());
  for (Share& share : run.ranks) {
    if (share.rows > 0) share.block = {share.first_row, share.rows, 0, run.n, 0, run.k};
  }
}

/// Returns `read(root)` of a file that this release can read as a result.
template <class Read>
auto from_result(const std::string& path, Read read) {
  const std::string failure = formatted("cannot read {}", path);
  if (Descriptor(path, O_RDONLY | O_NONBLOCK) < 0) {
    throw Error(Verdict::invalid, formatted("{}: {}", failure, std::strerror(errno)));
  }
  const auto refuse = [&] {
    throw Error(Verdict::invalid,
                formatted("{} is not a result: give a file that rowgemm wrote with -o", path));
  };
  const Handle access = hdf5::file_access();
  if (!std::filesystem::is_regular_file(path)) refuse();
  const Handle file(H5Fopen(path.c_str(), H5F_ACC_RDONLY, access), failure + " as HDF5");
  const GroupReader root(file, failure, static_cast<Index>(std::filesystem::file_size(path)));

  Index version = 0;
  root.attribute("format_version", version);
  if (version < 1 || H5Aexists(file, "verdict") <= 0) refuse();
  if (version > format_version) {
    throw Error(
        Verdict::invalid,
        formatted("{} has format version {}, and this rowgemm reads up to {}: use a newer one",
                  path, version, format_version));
  }
  return read(root);
}

}  // namespace

Results read_results(const std::string& path) {
  return from_result(path, [](const GroupReader& root) {
    Results results;
    root.members(results);
    for (Run& run : results.runs) migrate(run);
    return results;
  });
}

Verdict read_verdict(const std::string& path) {
  return from_result(path, [](const GroupReader& root) {
    Verdict verdict{};
    root.attribute("verdict", verdict);
    return verdict;
  });
}

bool has_dataset(const std::string& path, const std::string& name) {
  const std::string failure = formatted("cannot read {}", path);
  const Handle file(H5Fopen(path.c_str(), H5F_ACC_RDONLY, hdf5::file_access()), failure);
  return check(H5Lexists(file, name.c_str(), H5P_DEFAULT), failure) > 0;
}

}  // namespace rowgemm::io
