#include "io/output/hdf5_values.hpp"
#include "io/output/stored_results.hpp"
#include "model/acceptance/evidence.hpp"
#include "model/text.hpp"

namespace rowgemm::io {
namespace {

using hdf5::check;
using hdf5::Handle;

/// Writes the members of records into one group.
class GroupWriter {
 public:
  GroupWriter(hid_t group, std::string failure) : group_(group), failure_(std::move(failure)) {}

  template <Record T>
  void members(const T& record) const {
    T::fields(record, [&](auto&&... field) { member(field...); });
  }

  template <class T>
  void attribute(hid_t owner, const char* name, const T& value) const {
    const Handle type = stored_type<T>(failure_);
    const Handle space(H5Screate(H5S_SCALAR), failure_);
    const Handle created(H5Acreate2(owner, name, type, space, H5P_DEFAULT, H5P_DEFAULT), failure_);
    const Stored<T> stored = to_stored(value);
    if constexpr (is_text<T>) {
      const char* text = stored.c_str();
      check(H5Awrite(created, type, &text), failure_);
    } else {
      check(H5Awrite(created, type, &stored), failure_);
    }
  }

 private:
  template <class T>
  void member(const char* name, const T& value) const {
    if constexpr (Record<T>) {
      in_group(name, [&](const GroupWriter& inner) { inner.members(value); });
    } else {
      attribute(group_, name, value);
    }
  }

  template <class T>
  void member(const char* name, const T& quantity, const char* units) const {
    dataset(name, std::vector<T>{quantity}, {}, units);
  }

  template <class T>
  void member(const char* name, const std::optional<T>& value) const {
    if (value) member(name, *value);
  }

  void member(const char* name, const std::shared_ptr<Evidence>& evidence) const {
    if (evidence) member(name, *evidence);
  }

  void member(const char* name, const std::vector<std::string>& lines) const {
    dataset(name, lines, {lines.size()});
  }

  /// A table, as one dataset per column.
  template <Record T>
  void member(const char* name, const std::vector<T>& rows) const {
    in_group(name, [&](const GroupWriter& table) {
      const T model{};
      T::fields(model, [&]<class Member>(const char* column, const Member&, auto... units) {
        if constexpr (Record<Member>) {
          table.member(column, column_of<Member>(rows, column));
        } else {
          table.dataset(column, column_of<Member>(rows, column), {rows.size()}, units...);
        }
      });
    });
  }

  void member(const char* name, const std::vector<Run>& runs) const {
    in_group(name, [&](const GroupWriter& list) {
      for (std::size_t i = 0; i < runs.size(); ++i) list.member(std::to_string(i).c_str(), runs[i]);
    });
  }

  void member(const char* name, const Timings& timings) const {
    in_group(name, [&](const GroupWriter& phases) {
      for (const PhaseTimes& times : timings) {
        std::vector<double> flat;
        for (const auto& repeat : times.seconds)
          flat.insert(flat.end(), repeat.begin(), repeat.end());
        const hsize_t repeats = times.seconds.size();
        phases.dataset(times.phase.c_str(), flat,
                       {repeats, repeats == 0 ? 0 : flat.size() / repeats}, "s");
      }
    });
  }

  template <class Member, class T>
  static std::vector<Stored<Member>> column_of(const std::vector<T>& rows,
                                               std::string_view column) {
    std::vector<Stored<Member>> values;
    for (const T& row : rows) {
      T::fields(row, [&]<class Each>(const char* each, const Each& value, auto...) {
        if constexpr (std::is_same_v<Each, Member>) {
          if (each == column) values.push_back(to_stored(value));
        }
      });
    }
    return values;
  }

  template <class Fill>
  void in_group(const char* name, Fill fill) const {
    const Handle group(H5Gcreate2(group_, name, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT), failure_);
    fill(GroupWriter(group, failure_));
  }

  /// No extents make a scalar.
  template <class T>
  void dataset(const char* name, const std::vector<T>& values, const std::vector<hsize_t>& extents,
               const char* units = nullptr) const {
    const Handle type = stored_type<T>(failure_);
    const Handle space(H5Screate_simple(static_cast<int>(extents.size()), extents.data(), nullptr),
                       failure_);
    const Handle created(
        H5Dcreate2(group_, name, type, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT), failure_);
    if (units != nullptr) attribute(created, "units", std::string(units));
    std::vector<const char*> texts;
    const void* data = values.data();
    if constexpr (is_text<T>) {
      for (const std::string& text : values) texts.push_back(text.c_str());
      data = texts.data();
    }
    if (!values.empty())
      check(H5Dwrite(created, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, data), failure_);
  }

  hid_t group_;
  std::string failure_;
};

}  // namespace

void create_result_file(const NamedFile& file) {
  const std::string failure = file.failure();
  Handle(H5Fcreate(file.path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, hdf5::file_access()), failure)
      .close(failure);
}

void write_results(const NamedFile& file, const Results& results) {
  Handle opened(H5Fopen(file.path.c_str(), H5F_ACC_RDWR, hdf5::file_access()), file.failure());
  const GroupWriter root(opened, file.failure());
  root.attribute(opened, "format_version", format_version);
  root.members(results);
  opened.close(file.failure());
}

}  // namespace rowgemm::io
