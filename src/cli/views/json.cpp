#include "cli/views/json.hpp"

#include <nlohmann/json.hpp>

#include "model/acceptance/evidence.hpp"

namespace rowgemm::cli {
namespace {

using Json = nlohmann::ordered_json;

template <class T>
Json encode(const T& value) {
  if constexpr (std::is_same_v<T, Verdict>) {
    return std::string(name_of(value));
  } else if constexpr (std::is_same_v<T, Timings>) {
    Json phases = Json::object();
    for (const PhaseTimes& times : value) phases[times.phase] = times.seconds;
    return phases;
  } else if constexpr (Record<T>) {
    Json object = Json::object();
    T::fields(value, [&](const char* name, const auto& member, auto...) {
      if constexpr (requires { *member; }) {
        if (member) object[name] = encode(*member);
      } else {
        object[name] = encode(member);
      }
    });
    if constexpr (std::is_same_v<T, Finding>) {
      if (value.rank < 0) object["rank"] = nullptr;
      if (value.host.empty()) object["host"] = nullptr;
    }
    return object;
  } else if constexpr (requires { T().emplace_back(); }) {
    Json list = Json::array();
    for (const auto& item : value) list.push_back(encode(item));
    return list;
  } else {
    return value;
  }
}

/// A path need not be UTF-8, but JSON must.
std::string dump(const Json& document) {
  return document.dump(2, ' ', false, Json::error_handler_t::replace);
}

}  // namespace

std::string to_json(const Results& results) {
  return dump(encode(results));
}

std::string to_json(const Forecast& forecast) {
  return dump(encode(forecast));
}

std::string to_json(const std::vector<std::pair<std::string, Results>>& files) {
  Verdict verdict = Verdict::pass;
  Json joined{{"verdict", nullptr}};
  for (const auto& [name, results] : files) {
    verdict = std::max(verdict, results.verdict);
    Json document = encode(results);
    for (const char* list : {"ranks", "gpus", "runs", "findings"}) {
      if (!joined.contains(list)) joined[list] = Json::array();
      for (Json& entry : document[list]) {
        entry["file"] = name;
        joined[list].push_back(std::move(entry));
      }
      document.erase(list);
    }
    document["file"] = name;
    joined["files"].push_back(std::move(document));
  }
  joined["verdict"] = encode(verdict);
  return dump(joined);
}

}  // namespace rowgemm::cli
