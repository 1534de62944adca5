#include "platform/edac.hpp"

#include <filesystem>
#include <fstream>
#include <map>

#include "model/acceptance/state.hpp"

namespace rowgemm::platform {
namespace {

namespace fs = std::filesystem;

/// Gives -1 if there is no such file.
Index errors_in(const fs::path& path) {
  Index count = 0;
  return std::ifstream(path) >> count ? count : -1;
}

/// The label is the one on the board if the firmware or the site has set it.
std::string name_of_module(const fs::path& module) {
  std::string label;
  std::getline(std::ifstream(module / "dimm_label"), label);
  return !label.empty() ? label : (module.parent_path().filename() / module.filename()).string();
}

}  // namespace

std::vector<Reading> memory_errors(const std::string& root) {
  std::vector<Reading> readings;
  for (const auto& [key, file] : {std::pair(state::edac_corrected, "ce_count"),
                                  std::pair(state::edac_uncorrected, "ue_count")}) {
    std::map<std::string, Index> counts;
    std::error_code absent;
    for (const fs::path& controller :
         fs::directory_iterator(root + "/sys/devices/system/edac/mc", absent)) {
      const Index total = errors_in(controller / file);
      if (total < 0) continue;
      counts[""] += total;
      // Drivers call these folders dimmN or rankN.
      for (const fs::path& module : fs::directory_iterator(controller, absent)) {
        if (const Index count = errors_in(module / (std::string("dimm_") + file)); count > 0)
          counts[name_of_module(module)] += count;
      }
    }
    for (const auto& [module, count] : counts) readings.push_back({0, key, count, module});
  }
  return readings;
}

}  // namespace rowgemm::platform
