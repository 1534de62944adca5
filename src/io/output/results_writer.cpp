#include <array>

#include "core/text.hpp"
#include "io/output/hdf5_values.hpp"
#include "io/output/stored_results.hpp"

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

  void member(const char* name, const std::vector<std::string>& lines) const {
    dataset(name, lines, {lines.size()});
  }

  /// A table, as one dataset per column.
  template <Record T>
  void member(const char* name, const std::vector<T>& rows) const {
    in_group(name, [&](const GroupWriter& table) {
      const T model{};
      T::fields(model, [&]<class Member>(const char* column, const Member&, auto... units) {
        table.dataset(column, column_of<Member>(rows, column), {rows.size()}, units...);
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

std::string failure_of(const NamedFile& file) {
  return formatted("cannot write {}", file.name);
}

Handle access_for_writing(const std::string& failure) {
  Handle access = hdf5::file_access();
  // Matrices start on a page, so that no page holds both entries and HDF5's own records.
  check(H5Pset_alignment(access, 64 * kib, 4 * kib), failure);
  return access;
}

Handle open_for_writing(const NamedFile& file) {
  return {H5Fopen(file.path.c_str(), H5F_ACC_RDWR, access_for_writing(failure_of(file))),
          failure_of(file)};
}

}  // namespace

void create_result_file(const NamedFile& file) {
  const std::string failure = failure_of(file);
  Handle(H5Fcreate(file.path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access_for_writing(failure)),
         failure)
      .close(failure);
}

Index allocate_matrix(const NamedFile& file, const std::string& dataset, Index rows, Index columns,
                      Precision precision) {
  const std::string failure = failure_of(file);
  Handle opened = open_for_writing(file);
  const Handle creation(H5Pcreate(H5P_DATASET_CREATE), failure);
  check(H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY), failure);
  check(H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER), failure);
  const std::array<hsize_t, 2> extents{static_cast<hsize_t>(rows), static_cast<hsize_t>(columns)};
  const Handle space(H5Screate_simple(2, extents.data(), nullptr), failure);
  Handle matrix(H5Dcreate2(opened, dataset.c_str(), hdf5::native_type(precision), space,
                           H5P_DEFAULT, creation, H5P_DEFAULT),
                failure);
  GroupWriter(opened, failure).attribute(matrix, "units", std::string("1"));
  const haddr_t offset = H5Dget_offset(matrix);
  if (offset == HADDR_UNDEF) hdf5::fail(failure);
  matrix.close(failure);
  opened.close(failure);
  return static_cast<Index>(offset);
}

void write_results(const NamedFile& file, const Results& results) {
  Handle opened = open_for_writing(file);
  const GroupWriter root(opened, failure_of(file));
  root.attribute(opened, "format_version", format_version);
  root.members(results);
  opened.close(failure_of(file));
}

}  // namespace rowgemm::io
