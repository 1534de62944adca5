#include "io/output/result_file.hpp"

#include <strings.h>

#include <cstdio>
#include <mutex>

#include "comm/copies.hpp"
#include "model/text.hpp"
#include "platform/activity.hpp"

namespace rowgemm::io {
namespace {

/// The results of most runs take less disk space than this.
constexpr Index records_bytes = 64 * kib;

std::mutex unfinished_mutex;
std::vector<std::string> unfinished_files;

void set_unfinished(std::vector<std::string> files) {
  const std::lock_guard lock(unfinished_mutex);
  unfinished_files = std::move(files);
}

bool has_extension(const std::string& name, const char* extension) {
  return strcasecmp(std::filesystem::path(name).extension().c_str(), extension) == 0;
}

/// Any file is, but for the record of a run that ended before it had computed anything.
bool is_worth_keeping(const std::string& name) {
  if (std::error_code ignored; !std::filesystem::exists(name, ignored)) return false;
  try {
    const Results older = read_results(name);
    return !older.runs.empty() || older.acceptance || older.verdict == Verdict::wrong;
  } catch (const Error&) {
    return true;
  }
}

}  // namespace

bool holds_only_c(const std::string& name) {
  return has_extension(name, ".npy") || has_extension(name, ".mat");
}

std::string results_name(const std::string& name) {
  return holds_only_c(name) ? name + ".h5" : name;
}

std::optional<Verdict> stored_verdict(const std::string& name) {
  try {
    return read_verdict(results_name(name));
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::string name_for(const std::string& name, Results& results) {
  if (results.verdict == Verdict::pass) return name;
  const bool wrong = results.verdict == Verdict::wrong;
  const bool older = is_worth_keeping(name) || is_worth_keeping(results_name(name));
  if (!older && !(wrong && holds_only_c(name))) return name;
  std::string other = name_beside(name, wrong ? "wrong" : "unfinished");
  if (older)
    results.note(formatted("the older {} is unchanged, and this run is stored in {}", name,
                           results_name(other)));
  return other;
}

void discard_unfinished_outputs() {
  const std::lock_guard lock(unfinished_mutex);
  for (const std::string& file : unfinished_files) std::remove(file.c_str());
}

ResultFile::ResultFile(const comm::Communicator& world, std::string name, bool force)
    : world_(world), name_(std::move(name)), replace_(force) {
  const activity::Phase phase("write");
  world_.on_root([&] {
    for (const char* extension : {".mtx", ".gz", ".npz", ".nc", ".jld2", ".csv", ".txt"}) {
      if (has_extension(name_, extension))
        cannot_write(name_, "the outputs are HDF5, .npy and .mat");
    }
    if (holds_only_c(name_)) only_c_.emplace(name_, replace_);
    staged();
  });
  share_unfinished();
}

void ResultFile::share_unfinished() const {
  std::vector<std::string> files;
  if (results_) files.push_back(results_->temporary());
  if (only_c_) files.push_back(only_c_->temporary());
  set_unfinished(world_.broadcast(files));
}

NamedFile ResultFile::staged() {
  if (!results_) {
    results_.emplace(results_name(name_), replace_).require_space(records_bytes);
    create_result_file({results_->temporary(), results_name(name_)});
  }
  return {results_->temporary(), results_name(name_)};
}

MatrixPlace ResultFile::prepare(const MatrixSpec& matrix) {
  const bool npy = has_extension(name_, ".npy");
  if (npy && matrix.compress) {
    throw Error(Verdict::invalid,
                "a .npy file cannot be compressed: leave out --compress, or write .h5 or .mat");
  }
  const NamedFile file = only_c_ ? NamedFile{only_c_->temporary(), name_} : staged();
  const StagedFile& holder = only_c_ ? *only_c_ : *results_;
  // How far a matrix will shrink is not known until it has been computed.
  if (!matrix.compress) holder.require_space(matrix.bytes() + records_bytes);
  MatrixPlace place = npy       ? create_npy(file, matrix)
                      : only_c_ ? create_mat(file, matrix)
                                : add_dataset(file, matrix);
  holder.reserve();
  return place;
}

Sink& ResultFile::add_matrix(const MatrixSpec& matrix) {
  const activity::Phase phase("write");
  MatrixPlace place;
  world_.on_root([&] { place = prepare(matrix); });
  share_unfinished();
  return writers_.emplace_back(world_, world_.broadcast(place));
}

Index ResultFile::scratch_bytes(bool compress) const {
  // A batch of chunks before and after deflating, and a transposed piece.
  return (compress ? 18 * mib : 0) + (has_extension(name_, ".mat") ? 16 * mib : 0);
}

void ResultFile::drop_matrices() {
  results_.reset();
  only_c_.reset();
}

void ResultFile::save(Results& results) {
  const activity::Phase phase("write");
  if (const std::optional<Finding> damage = comm::damage_among(world_)) results.add(*damage);
  set_unfinished({});
  world_.even_if_stopped([&] {
    if (!world_.is_root()) return;
    const NamedFile file = staged();
    const std::string name = saved_as_ == name_ ? name_ : name_for(name_, results);
    if (name != name_) {
      results_->redirect(results_name(name));
      if (only_c_) only_c_->redirect(name);
    }
    write_results(file, results);
    if (only_c_) {
      results_->make_durable();  // so that the two renames follow each other at once
      only_c_->publish();
    }
    results_->publish();
    drop_matrices();
    if (!saved_as_.empty() && saved_as_ != name) std::remove(saved_as_.c_str());
    saved_as_ = name;
  });
}

}  // namespace rowgemm::io
