#pragma once

// A journal collects evidence until the root gathers it. If there is an output, each rank also
// appends its evidence to a file of its own in the folder OUT.h5.evidence, which outlives a killed
// job.

#include <mutex>
#include <optional>
#include <string>

#include "model/acceptance/evidence.hpp"
#include "platform/clock.hpp"
#include "platform/descriptor.hpp"
#include "platform/ticker.hpp"

namespace rowgemm::accept {

std::string journal_folder(const std::string& output);

/// Each rank has one journal, and any of its threads may add to it.
class Journal {
 public:
  Journal() = default;
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;
  ~Journal();

  /// From now on rows also reach the disk. So do the time and the phase, a few times a second.
  void open(const std::string& output, const std::string& run, Index rank);

  /// Gives the seconds since the journal was made. All ranks make theirs at the same time.
  double time() const { return now() - start_; }

  template <class Row>
  void add(Row row) {
    if constexpr (requires { row.time; }) row.time = time();
    Observations part;
    Observations::fields(part, [&]<class Table>(const char*, Table& table) {
      if constexpr (std::is_same_v<Table, std::vector<Row>>) table.push_back(row);
    });
    keep(part);
  }

  /// Returns what has been added since the last call.
  Observations take();

 private:
  void keep(const Observations& part);
  void mark_alive();

  double start_ = now();
  std::mutex mutex_;
  Observations pending_;
  std::string run_;
  std::optional<Descriptor> file_;
  Index end_ = 0;
  double slowest_mark_ = 0;
  std::optional<Ticker> marker_;
  std::optional<Ticker> syncer_;  ///< has its own thread, so that a slow disk delays no mark
};

/// The last that a journal says of its rank.
struct LastSeen {
  Index rank = 0;
  double time = 0;
  std::string phase;
  bool signalled = false;
  // Journals of the first release end here.
  double slowest_mark_seconds =
      0;  ///< the longest that the file system has taken to store one of these
  std::optional<double> unheard_seconds = {};  ///< how long its watchdog has missed any other rank
  /// A launcher sent it SIGCONT at its end, as launchers do before they end a job. The journal
  /// keeps
  /// this apart from the other members.
  bool warned = false;

  static void fields(auto& self, auto&& visit) {
    visit("rank", self.rank, "1");
    visit("time", self.time, "s");
    visit("phase", self.phase);
    visit("signalled", self.signalled);
    visit("slowest_mark_seconds", self.slowest_mark_seconds, "s");
    visit("unheard_seconds", self.unheard_seconds, "s");
  }
};

/// Adds every whole row of a run's journals to `evidence`, which must hold that run's census.
std::vector<LastSeen> read_journals(const std::string& output, Evidence& evidence);

/// Removes the journals, and their folder unless it holds anything else.
void remove_journals(const std::string& output);

}  // namespace rowgemm::accept
