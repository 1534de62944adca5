#pragma once

// --config FILE.toml: long options as keys, and [[class]] tables that describe kinds of node.

#include <string>
#include <vector>

#include "model/acceptance/evidence.hpp"

namespace rowgemm::cli {

/// An option that the command takes, without its dashes.
struct ConfigKey {
  std::string name;
  bool is_flag = false;
};

struct Setting {
  std::string key;
  std::string value;  ///< as it would be typed after the option, or true or false for a flag
  std::string place;  ///< "FILE:LINE"
};

struct Config {
  std::vector<Setting> settings;
  std::vector<NodeClass> classes;
  std::vector<Reference> floors;
};

/// Throws, naming the line, at whatever is malformed or unknown. No watchdog runs yet, so it also
/// throws if the file is a pipe that has not ended after `wait_seconds`.
Config read_config(const std::string& path, const std::vector<ConfigKey>& keys,
                   double wait_seconds);

}  // namespace rowgemm::cli
