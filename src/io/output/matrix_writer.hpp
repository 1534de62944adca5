#pragma once

#include <string>

#include "comm/communicator.hpp"
#include "core/source.hpp"

namespace rowgemm::io {

/// Where a row-major matrix lies in a file that has its full size already.
struct MatrixPlace {
  std::string path;
  Index offset = 0;
  Index columns = 0;

  static void fields(auto& self, auto&& visit) {
    visit("path", self.path);
    visit("offset", self.offset, "B");
    visit("columns", self.columns, "1");
  }
};

/// Every rank writes its own tiles straight to their bytes, all at once. That needs neither a
/// parallel HDF5 nor MPI-IO.
class MatrixWriter final : public Sink {
 public:
  /// Collective. Throws if a rank cannot open the file, which messages call `name`.
  MatrixWriter(const comm::Communicator& world, std::string name, MatrixPlace place);

  void write(const Box& box, ConstView tile) override;

 private:
  void write_own(const Box& box, ConstView tile) const;

  const comm::Communicator& world_;
  std::string name_;
  MatrixPlace place_;
};

}  // namespace rowgemm::io
