#include "cli/options/config.hpp"

#include <poll.h>
#include <toml++/toml.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <map>
#include <numeric>

#include "accept/checks/table.hpp"
#include "accept/host_list.hpp"
#include "model/text.hpp"
#include "platform/clock.hpp"
#include "platform/descriptor.hpp"

namespace rowgemm::cli {
namespace {

const std::vector<std::string> class_keys{"name",      "hosts",         "gpus",         "model",
                                          "cpu-model", "cores",         "memory",       "nvlinks",
                                          "adapters",  "adapter-names", "adapter-rate", "floors"};

std::vector<std::string> floor_keys() {
  std::vector<std::string> keys;
  for (const Quantity& quantity : accept::all_quantities()) {
    if (quantity.judged) keys.push_back(quantity.key);
  }
  return keys;
}

/// The edit distance: how many letters must be inserted, deleted or changed.
std::size_t distance(std::string_view one, std::string_view other) {
  std::vector<std::size_t> row(other.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : one) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      diagonal = std::exchange(row[j], std::min({row[j] + 1, row[j - 1] + 1,
                                                 diagonal + (letter == other[j - 1] ? 0 : 1)}));
    }
  }
  return row.back();
}

std::string whole_file(const std::string& path, double wait_seconds) {
  constexpr Index largest_bytes = 16 * mib;
  const auto refusal = [&](std::string_view cause) {
    return Error(Verdict::invalid, formatted("cannot read {}: {}", path, cause));
  };
  const Descriptor file(path, O_RDONLY | O_NONBLOCK);
  if (file < 0) throw refusal(std::strerror(errno));
  std::string content;
  std::array<char, 65536> piece{};
  for (const double end = now() + wait_seconds; std::ssize(content) <= largest_bytes;) {
    if (pollfd waiting{file, POLLIN, 0}; poll(&waiting, 1, 100) > 0) {
      const ssize_t bytes = read(file, piece.data(), piece.size());
      if (bytes == 0) return content;
      if (bytes < 0 && errno != EAGAIN) throw refusal(std::strerror(errno));
      content.append(piece.data(), std::max<ssize_t>(bytes, 0));
    } else if (now() > end) {
      throw refusal(formatted("it is a pipe or a terminal, and did not end within {}",
                              seconds_text(wait_seconds)));
    }
  }
  throw refusal("a configuration has at most " + bytes_text(largest_bytes));
}

class Reader {
 public:
  explicit Reader(std::string path) : path_(std::move(path)) {}

  Config read(std::string content, const std::vector<ConfigKey>& keys) {
    const toml::table root = parse(std::move(content));
    std::vector<std::string> names{"class"};
    for (const ConfigKey& key : keys) names.push_back(key.name);
    if (root.empty()) throw Error(Verdict::invalid, formatted("{} sets nothing", path_));
    require_known(root, names);
    for (const ConfigKey& key : keys) {
      const toml::node* value = root.get(key.name);
      if (value == nullptr) continue;
      if (key.is_flag != value->is_boolean()) {
        refuse(*value,
               formatted("{} must {}be true or false", key.name, key.is_flag ? "" : "not "));
      }
      config_.settings.push_back({key.name, text_of(key.name, *value), place(value->source())});
    }
    if (const toml::node* classes = root.get("class")) {
      if (!classes->is_array_of_tables()) refuse(*classes, "start each class with [[class]]");
      for (const toml::node& table : *classes->as_array()) add_class(*table.as_table());
    }
    return config_;
  }

 private:
  std::string place(const toml::source_region& region) const {
    return formatted("{}:{}", path_, region.begin.line);
  }

  [[noreturn]] void refuse(const auto& where, std::string_view complaint) const {
    throw Error(Verdict::invalid, formatted("{}: {}", place(where.source()), complaint));
  }

  toml::table parse(std::string content) const {
    if (content.find('\0') != std::string::npos) {
      throw Error(Verdict::invalid,
                  formatted("{} is not TOML text: save it as UTF-8, not UTF-16", path_));
    }
    // Text pasted from an order or a web page has spaces that do not break, and match no model.
    for (std::size_t at = 0; (at = content.find("\u00a0", at)) != std::string::npos;)
      content.replace(at, 2, " ");
    try {
      return toml::parse(content);
    } catch (const toml::parse_error& error) {
      refuse(error, formatted("{}. Text and quantities go in quotes, as in duration = \"30s\"",
                              error.description()));
    }
  }

  void require_known(const toml::table& table, const std::vector<std::string>& names) const {
    for (const auto& entry : table) {
      const std::string_view key = entry.first.str();
      const std::string& nearest =
          *std::min_element(names.begin(), names.end(), [&](const auto& one, const auto& other) {
            return distance(key, one) < distance(key, other);
          });
      if (nearest == key) continue;
      refuse(entry.first,
             formatted("unknown key '{}': the nearest valid one{} is '{}'", key,
                       names.front() == "class" ? "" : " inside a [[class]]", nearest));
    }
  }

  std::string text_of(std::string_view key, const toml::node& value) const {
    if (const auto* text = value.as_string()) return text->get();
    if (const auto* flag = value.as_boolean()) return flag->get() ? "true" : "false";
    if (const auto* whole = value.as_integer()) return std::to_string(whole->get());
    if (const auto* real = value.as_floating_point()) return formatted("{}", real->get());
    if (!value.is_array())
      refuse(value, formatted("{}: give text, a number or a list of them", key));
    std::vector<std::string> items;
    for (const toml::node& item : *value.as_array()) items.push_back(text_of(key, item));
    return joined(items, ",");
  }

  /// Calls `use` with the key's text, if it is there, and adds the line to what it throws.
  void with(const toml::table& table, std::string_view key, const auto& use) const {
    const toml::node* value = table.get(key);
    if (value == nullptr) return;
    const std::string text = text_of(key, *value);
    try {
      use(text);
    } catch (const Error& error) {
      refuse(*value, error.what());
    }
  }

  Index count(const toml::table& table, std::string_view key) const {
    const toml::node* value = table.get(key);
    if (value == nullptr) return 0;
    if (!value->is_integer() || value->as_integer()->get() < 0)
      refuse(*value, formatted("{} must be a whole number, without quotes", key));
    return value->as_integer()->get();
  }

  void add_class(const toml::table& table) {
    require_known(table, class_keys);
    NodeClass bought;
    with(table, "name", [&](const std::string& text) { bought.name = text; });
    if (bought.name.empty() ||
        std::ranges::count(config_.classes, bought.name, &NodeClass::name) > 0) {
      refuse(table, "each class needs a name of its own");
    }
    with(table, "hosts", [&](const std::string& text) {
      bought.hosts = text;
      for (const std::string& host : accept::expand_hosts(text)) claim(host, bought.name);
    });
    if (accept::expand_hosts(bought.hosts).empty() && !owners_.emplace("", bought.name).second) {
      refuse(table, "only one class may leave out its hosts");
    }
    with(table, "model", [&](const std::string& text) { bought.model = text; });
    with(table, "cpu-model", [&](const std::string& text) { bought.cpu_model = text; });
    with(table, "memory",
         [&](const std::string& text) { bought.memory_bytes = parse_bytes(text); });
    bought.gpus = count(table, "gpus");
    bought.cores = count(table, "cores");
    bought.nvlinks = count(table, "nvlinks");
    bought.adapters = count(table, "adapters");
    with(table, "adapter-names", [&](const std::string& text) {
      if (!accept::expand_hosts(text).empty()) bought.adapter_names = text;
    });
    with(table, "adapter-rate", [&](const std::string& text) {
      // Links are sold in Gbit/s, and floors are in GB/s, so a bare number could mean either.
      if (!text.ends_with("/s"))
        throw Error(Verdict::invalid, "adapter-rate needs its unit, as in \"400Gbit/s\"");
      bought.adapter_gbs = parse_gbs(text);
    });
    if (const toml::node* floors = table.get("floors")) add_floors(*floors, bought.name);
    config_.classes.push_back(bought);
  }

  void claim(const std::string& host, const std::string& name) {
    if (owners_.emplace(host, name).second) return;
    throw Error(Verdict::invalid, formatted("{} is in class {} already", host, owners_[host]));
  }

  void add_floors(const toml::node& floors, const std::string& name) {
    if (!floors.is_table()) refuse(floors, "start the floors with [class.floors]");
    require_known(*floors.as_table(), floor_keys());
    for (const auto& [key, value] : *floors.as_table()) {
      const double rate = value.is_number() ? value.value_or(0.0) : 0;
      if (!std::isfinite(rate) || rate <= 0)
        refuse(value, "a floor is a positive number, in the units of its key");
      config_.floors.push_back({name, std::string(key.str()), rate});
    }
  }

  std::string path_;
  Config config_;
  std::map<std::string, std::string> owners_;  ///< each host's class
};

}  // namespace

Config read_config(const std::string& path, const std::vector<ConfigKey>& keys,
                   double wait_seconds) {
  return Reader(path).read(whole_file(path, wait_seconds), keys);
}

}  // namespace rowgemm::cli
