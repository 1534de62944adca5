#include "accept/journal.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>

#include "comm/pack.hpp"
#include "model/bits/hash.hpp"
#include "model/text.hpp"
#include "platform/activity.hpp"
#include "platform/stop.hpp"
#include "watchdog/watchdog.hpp"

namespace rowgemm::accept {
namespace {

namespace fs = std::filesystem;

// A journal starts with one frame that is rewritten in place, and goes on with appended ones.
constexpr Index head_bytes = 128;
constexpr double mark_seconds = 0.2;
constexpr double sync_seconds = 10;
/// This number goes into each frame's hash. Change it whenever a record changes, so that no frame
/// is ever read in the wrong layout.
constexpr std::uint64_t layout = 2;

/// The head ends with the time of the last SIGCONT.
constexpr Index warning_offset = head_bytes - sizeof(double);
std::atomic<int> warned_file = -1;
std::atomic<double> warned_journal_start = 0;

/// The launcher may kill this rank within a millisecond, so the handler itself writes the time.
void record_warning(int /*signal*/) {
  const int saved = errno;
  const double time = now() - warned_journal_start;
  [[maybe_unused]] const ssize_t written = pwrite(warned_file, &time, sizeof(time), warning_offset);
  errno = saved;
}

/// In this layout the rows follow unused bytes. The last three tables are empty in an older frame,
/// which has zeros in their place.
struct Frame {
  std::array<char, 135> before{};
  Observations rows;

  static void fields(auto& self, auto&& visit) {
    visit("before", self.before);
    visit("rows", self.rows);
  }
};

struct FrameHeader {
  std::uint64_t size;
  std::uint64_t hash;
};

std::uint64_t hash_of(const std::string& run, std::string_view bytes) {
  std::uint64_t hash = layout;
  for (const std::string_view part : {std::string_view(run), bytes}) {
    for (const char byte : part) hash = draw(hash, static_cast<unsigned char>(byte));
  }
  return hash;
}

template <class T>
std::string framed(const std::string& run, const T& value) {
  std::string body;
  comm::pack(value, body);
  std::string frame;
  comm::pack(FrameHeader{body.size(), hash_of(run, body)}, frame);
  return frame + body;
}

/// Returns false for a frame that is cut short, is damaged, or belongs to another run.
template <class T>
bool take_frame(const std::string& run, std::string_view& rest, T& value) {
  FrameHeader header{};
  if (rest.size() < sizeof(header)) return false;
  comm::unpack(header, rest);
  if (header.size > rest.size() || header.hash != hash_of(run, rest.substr(0, header.size))) {
    return false;
  }
  // Members that a record has gained at its end read as zero from an older frame.
  const std::string padded = std::string(rest.substr(0, header.size)) + std::string(sizeof(T), 0);
  std::string_view body = padded;
  comm::unpack(value, body);
  rest.remove_prefix(header.size);
  return true;
}

std::set<fs::path> files_in(const std::string& output) {
  std::set<fs::path> files;
  std::error_code absent;
  for (const fs::path& file : fs::directory_iterator(journal_folder(output), absent)) {
    if (file.extension() == ".journal" || file.extension() == ".scratch") files.insert(file);
  }
  return files;
}

}  // namespace

std::string journal_folder(const std::string& output) {
  return output + ".evidence";
}

Journal::~Journal() {
  if (file_) warned_file = -1;
}

void Journal::open(const std::string& output, const std::string& run, Index rank) {
  std::error_code shown_by_open;
  fs::create_directory(journal_folder(output), shown_by_open);
  const std::string path = formatted("{}/{}.journal", journal_folder(output), rank);
  if (file_.emplace(path, O_WRONLY | O_CREAT | O_TRUNC) < 0) {
    throw Error(Verdict::invalid, formatted("cannot write {}: {}", path, std::strerror(errno)),
                "output");
  }
  run_ = run;
  end_ = head_bytes;
  mark_alive();
  warned_journal_start = start_;
  warned_file = *file_;
  marker_.emplace(mark_seconds, [this] {
    receive_sigcont(record_warning);
    mark_alive();
  });
  syncer_.emplace(sync_seconds, [this] { fdatasync(*file_); });
}

// A write that fails loses only the copy on disk: the rows still reach the root.
void Journal::keep(const Observations& part) {
  const activity::Scope on_disk(activity::State::waiting);  // a slow disk is not a hung device
  const std::lock_guard lock(mutex_);
  pending_.append(part);
  if (!file_) return;
  const std::string frame = framed(run_, Frame{.rows = part});
  if (pwrite(*file_, frame.data(), frame.size(), end_) == std::ssize(frame))
    end_ += std::ssize(frame);
}

void Journal::mark_alive() {
  const double start = time();
  const std::string frame = framed(run_, LastSeen{0, start, activity::phase(), stop_requested(),
                                                  slowest_mark_, Watchdog::longest_silence()});
  if (file_->write(frame.data(), std::ssize(frame), 0))
    slowest_mark_ = std::max(slowest_mark_, time() - start);
}

Observations Journal::take() {
  const std::lock_guard lock(mutex_);
  return std::exchange(pending_, {});
}

std::vector<LastSeen> read_journals(const std::string& output, Evidence& evidence) {
  std::vector<LastSeen> ranks;
  for (const fs::path& path : files_in(output)) {
    if (path.extension() != ".journal") continue;
    std::ostringstream content;
    content << std::ifstream(path, std::ios::binary).rdbuf();
    const std::string bytes = content.str();
    std::string_view rest = bytes;
    if (LastSeen seen; take_frame(evidence.terms.run, rest, seen)) {
      seen.rank = std::strtol(path.stem().c_str(), nullptr, 10);
      double warning = 0;
      if (std::ssize(bytes) >= head_bytes)
        std::memcpy(&warning, &bytes[warning_offset], sizeof(warning));
      seen.warned = warning > 0 && warning > seen.time - 2 * mark_seconds;
      ranks.push_back(seen);
    }
    rest = std::string_view(bytes).substr(std::min<std::size_t>(head_bytes, bytes.size()));
    for (Frame frame; take_frame(evidence.terms.run, rest, frame);) evidence.append(frame.rows);
  }
  return ranks;
}

void remove_journals(const std::string& output) {
  std::error_code left_behind;
  for (const fs::path& path : files_in(output)) fs::remove(path, left_behind);
  rmdir(journal_folder(output).c_str());
}

}  // namespace rowgemm::accept
