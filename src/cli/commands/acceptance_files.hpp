#pragma once

// Reads and writes the files of an acceptance run. No MPI is called, so the watchdog may use this.

#include "cli/options/options.hpp"
#include "model/acceptance/evidence.hpp"

namespace rowgemm::cli {

/// Throws unless -o and each of the side outputs could be written.
void require_writable(const Options& options);

/// Writes the outputs that were asked for, and replaces any files that have their names. It tries
/// all of them before it throws for those that failed.
void write_outputs(const Options& options, const Results& results);

/// Reads any stored result. An acceptance run that was killed is rebuilt from its journals.
Results read_run(const std::string& name);

/// Reads a run of accept, and throws unless it can serve as a baseline.
std::shared_ptr<const Evidence> read_baseline(const std::string& name);

}  // namespace rowgemm::cli
