#include "io/output/result_file.hpp"

namespace rowgemm::io {

ResultFile::ResultFile(const comm::Communicator& world, std::string name, bool force)
    : world_(world), name_(std::move(name)), replace_(force) {
  world_.on_root([&] { staged(); });
}

NamedFile ResultFile::staged() {
  if (!staged_) {
    staged_.emplace(name_, replace_).require_space(64 * kib);
    create_result_file({staged_->temporary(), name_});
  }
  return {staged_->temporary(), name_};
}

Sink& ResultFile::add_matrix(const std::string& dataset, Index rows, Index columns,
                             Precision precision) {
  MatrixPlace place;
  world_.on_root([&] {
    const NamedFile file = staged();
    staged_->require_space(rows * columns * element_bytes(precision) + 64 * kib);
    place = {file.path, allocate_matrix(file, dataset, rows, columns, precision), columns};
    staged_->reserve();
  });
  return writers_.emplace_back(world_, name_, world_.broadcast(place));
}

void ResultFile::drop_matrices() {
  staged_.reset();
}

void ResultFile::save(const Results& results) {
  world_.even_if_stopped([&] {
    if (!world_.is_root()) return;
    write_results(staged(), results);
    staged_->publish();
    staged_.reset();
    replace_ = true;
  });
}

}  // namespace rowgemm::io
