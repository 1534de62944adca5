#include "cli/commands.hpp"
#include "cli/devices_text.hpp"

namespace rowgemm::cli {

void devices(const Job& job) {
  job.take(cluster::place(job.world, placement_options(job.options, job.options.backends.front())));
  job.console.text(devices_text(job.results));
}

}  // namespace rowgemm::cli
