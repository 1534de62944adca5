#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <string>
#include <utility>

namespace rowgemm::io {

/// Owns a file descriptor, which is negative, with errno set, if opening failed.
class Descriptor {
 public:
  Descriptor(const std::string& path, int flags)
      : descriptor_(open(path.c_str(), flags | O_CLOEXEC, 0666)) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { close(); }

  operator int() const { return descriptor_; }

  /// False on failure, which is how a network file system reports a write that did not arrive.
  bool close() { return descriptor_ < 0 || ::close(std::exchange(descriptor_, -1)) == 0; }

 private:
  int descriptor_;
};

}  // namespace rowgemm::io
