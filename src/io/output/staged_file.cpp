#include "io/output/staged_file.hpp"

#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <map>
#include <random>

#include "model/error.hpp"
#include "model/text.hpp"
#include "platform/descriptor.hpp"

namespace rowgemm::io {
namespace {

namespace fs = std::filesystem;

/// A link is written through, as other programs do, and not replaced.
fs::path resolved(fs::path path) {
  std::error_code ignored;
  for (int links = 0; links < 40 && fs::is_symlink(path, ignored); ++links) {
    path = path.parent_path() / fs::read_symlink(path, ignored);
  }
  return fs::absolute(path, ignored);
}

/// For each output of this process, the only file that it may replace: the one that it published
/// last, or else the one that had the name when it first looked. Holding that file open keeps its
/// inode's number from going to another file.
std::map<fs::path, Descriptor> replaceable;

bool may_replace(const fs::path& target) {
  const auto known = replaceable.find(target);
  struct stat held {};
  struct stat present {};
  return known != replaceable.end() && fstat(known->second, &held) == 0 &&
         fstat(Descriptor(target, O_PATH), &present) == 0 && held.st_ino == present.st_ino;
}

/// Renames, but fails with EEXIST where that would replace a file.
bool rename_if_free(const fs::path& from, const fs::path& to) {
  if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return true;
  // NFS and Lustre lack that flag, and some other file systems also lack hard links.
  if (errno != EEXIST && link(from.c_str(), to.c_str()) == 0) return unlink(from.c_str()) == 0;
  if (access(to.c_str(), F_OK) != 0) return std::rename(from.c_str(), to.c_str()) == 0;
  errno = EEXIST;
  return false;
}

}  // namespace

void cannot_write(std::string_view name, std::string_view cause) {
  throw Error(Verdict::invalid, formatted("cannot write {}: {}", name, cause), "output");
}

std::string name_beside(const std::string& name, const std::string& tag) {
  std::error_code ignored;
  const fs::path given = name;
  // A link's file is written in the folder that the link leads to.
  const fs::path folder = (fs::is_symlink(given, ignored) ? resolved(given) : given).parent_path();
  for (int number = 1;; ++number) {
    const fs::path free =
        folder / formatted("{}.{}{}{}", given.stem().string().substr(0, 220), tag,
                           number == 1 ? "" : formatted("-{}", number), given.extension().string());
    if (!fs::exists(free, ignored) && !fs::exists(free.string() + ".h5", ignored)) return free;
  }
}

std::string keep_older(const std::string& name) {
  const std::string older = name_beside(name, "older");
  return linkat(AT_FDCWD, name.c_str(), AT_FDCWD, older.c_str(), AT_SYMLINK_FOLLOW) == 0 ? older
                                                                                         : "";
}

StagedFile::StagedFile(const std::string& name, bool replace)
    : name_(name), target_(resolved(name)) {
  if (name.empty()) throw Error(Verdict::invalid, "the output's name is empty", "output");
  std::error_code error;
  const fs::file_status status = fs::status(target_, error);
  if (status.type() == fs::file_type::none) fail(error.value());
  if (fs::exists(status) && !fs::is_regular_file(status)) {
    cannot_write(name, formatted("it is {}. Give the name of a file",
                                 fs::is_directory(status) ? "a folder" : "a device or a pipe"));
  }
  if (!replaceable.contains(target_)) {
    Descriptor older(target_, O_PATH);
    if (older >= 0 && !replace) {
      throw Error(Verdict::invalid,
                  formatted("{} exists: choose another name, or replace it with --force", name),
                  "output");
    }
    replaceable.emplace(target_, std::move(older));
  }
  if (fs::exists(status) && access(target_.c_str(), W_OK) != 0) fail(errno);

  // A name has at most 255 bytes.
  temporary_ = target_.parent_path() / formatted("{}.partial-{:08x}",
                                                 target_.filename().string().substr(0, 230),
                                                 std::random_device()());
  if (Descriptor(temporary_, O_WRONLY | O_CREAT | O_EXCL) < 0) fail(errno);
  if (fs::exists(status)) fs::permissions(temporary_, status.permissions(), error);
}

StagedFile::~StagedFile() {
  if (!keep_) unlink(temporary_.c_str());
}

void StagedFile::fail(int error) const {
  cannot_write(name_, error == ENOENT ? "its folder does not exist" : std::strerror(error));
}

void StagedFile::require_space(Index bytes) const {
  std::error_code error;
  const fs::space_info space = fs::space(temporary_, error);
  if (error || space.capacity == 0 || space.available >= static_cast<std::uintmax_t>(bytes)) return;
  cannot_write(name_, formatted("it needs {}, and its file system has {} free", bytes_text(bytes),
                                bytes_text(static_cast<Index>(space.available))));
}

void StagedFile::reserve() const {
  const Descriptor file(temporary_, O_WRONLY);
  if (file < 0) fail(errno);
  // Not posix_fallocate, which would write every block where the call is not supported.
  if (fallocate(file, 0, 0, lseek(file, 0, SEEK_END)) != 0 &&
      (errno == ENOSPC || errno == EDQUOT || errno == EFBIG)) {
    fail(errno);
  }
}

void StagedFile::redirect(const std::string& name) {
  target_ = resolved(name);
  name_ = name;
}

void StagedFile::make_durable() const {
  if (!may_replace(target_)) return;
  const Descriptor file(temporary_, O_WRONLY);
  if (file < 0 || (fsync(file) != 0 && errno != EINVAL)) fail(errno);
}

void StagedFile::publish() {
  make_durable();
  keep_ = true;
  Descriptor own(temporary_, O_PATH);
  if (may_replace(target_) ? std::rename(temporary_.c_str(), target_.c_str()) == 0
                           : rename_if_free(temporary_, target_)) {
    replaceable.erase(target_);
    replaceable.emplace(target_, std::move(own));
    return;
  }
  const char* cause =
      errno == EEXIST ? "another program has written that file meanwhile" : std::strerror(errno);
  throw Error(Verdict::invalid,
              formatted("cannot name the result {}: {}. It is complete, and kept as {}", name_,
                        cause, temporary()),
              "output");
}

}  // namespace rowgemm::io
