#pragma once

#include <string>
#include <vector>

#include "model/shape.hpp"

namespace rowgemm::accept {

/// A port that is up, and that libfabric can drive.
struct RailEnd {
  Index device = 0;
  std::string host;
  std::string name;
  std::string provider;
  std::string network;
  std::string address = {};

  static void fields(auto& self, auto&& visit) {
    visit("device", self.device, "1");
    visit("host", self.host);
    visit("name", self.name);
    visit("provider", self.provider);
    visit("network", self.network);
    visit("address", self.address);
  }
};

/// Sorts ports into rails, and gives the devices of each. A rail has two or more ports that should
/// reach each other, all on different nodes. A port that fits no rail is left out.
std::vector<std::vector<Index>> rails_of(const std::vector<RailEnd>& ends);

}  // namespace rowgemm::accept
