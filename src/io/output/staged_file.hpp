#pragma once

#include <filesystem>
#include <string>

#include "model/shape.hpp"

namespace rowgemm::io {

/// Throws the `invalid` Error "cannot write NAME: CAUSE".
[[noreturn]] void cannot_write(std::string_view name, std::string_view cause);

/// An unused name for a file beside `name`: STEM.TAG.EXTENSION, with a number if that is taken.
std::string name_beside(const std::string& name, const std::string& tag);

/// Gives the file `name` the second name STEM.older.EXTENSION, and returns that. It is empty if
/// there is no such file, or its file system has no hard links.
std::string keep_older(const std::string& name);

/// A file that is written under a temporary name beside its own, and so appears under its own name
/// complete or not at all. It never replaces a file that another program wrote during this run.
class StagedFile {
 public:
  /// Throws if the folder cannot be written. The first time that a process stages a name, it also
  /// throws if the name is taken, unless `replace` is set. Later files of that name replace its
  /// own.
  StagedFile(const std::string& name, bool replace);
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;
  /// Removes the temporary file, unless it was published.
  ~StagedFile();

  /// Absolute, so that other ranks find it from any folder.
  std::string temporary() const { return temporary_.string(); }

  /// Throws unless the file system has this much free.
  void require_space(Index bytes) const;
  /// Takes the disk space for the file's present size, where the file system can.
  void reserve() const;

  /// Changes the name under which the file will be published to an unused one in the same folder.
  void redirect(const std::string& name);

  /// If the file will replace another, waits until it has reached the disk. `publish` does this
  /// too.
  void make_durable() const;
  void publish();

 private:
  [[noreturn]] void fail(int error) const;

  std::string name_;
  std::filesystem::path target_;
  std::filesystem::path temporary_;
  bool keep_ = false;
};

}  // namespace rowgemm::io
