#include "accept/links/rails.hpp"

#include <map>
#include <set>
#include <tuple>

namespace rowgemm::accept {

std::vector<std::vector<Index>> rails_of(const std::vector<RailEnd>& ends) {
  std::map<std::string, Index> users;                  // of each address
  std::map<std::string, std::set<std::string>> hosts;  // on each network
  std::set<std::string> with_several;                  // networks on which a node has several ports
  for (const RailEnd& end : ends) {
    ++users[end.address];
    if (!hosts[end.network].insert(end.host).second) with_several.insert(end.network);
  }
  std::map<std::tuple<std::string, std::string, std::string>, std::vector<Index>> by_key;
  for (const RailEnd& end : ends) {
    // An address that several nodes have is private to each, and would not lead to the partner.
    if (!end.address.empty() && users[end.address] > 1) continue;
    // Where each node has a subnet of its own, routers join the ports of the same name.
    const bool routed = hosts[end.network].size() == 1;
    const bool by_name = routed || with_several.contains(end.network);
    by_key[{end.provider, routed ? "" : end.network, by_name ? end.name : ""}].push_back(
        end.device);
  }
  std::vector<std::vector<Index>> rails;
  for (const auto& [key, devices] : by_key) {
    if (devices.size() > 1) rails.push_back(devices);
  }
  return rails;
}

}  // namespace rowgemm::accept
