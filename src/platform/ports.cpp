// The files are those of Linux's Documentation/ABI: sysfs-class-infiniband, sysfs-class-net and
// sysfs-bus-pci.

#include "platform/ports.hpp"

#include <algorithm>
#include <fstream>
#include <initializer_list>

#include "model/text.hpp"

namespace rowgemm::platform {
namespace {

namespace fs = std::filesystem;

/// Reads the file's first word. Many files of a port that is down cannot be read.
template <class T>
T first_word(const fs::path& file, T absent) {
  T word{};
  return std::ifstream(file) >> word ? word : absent;
}

Index count_in(const fs::path& file) {
  return first_word<Index>(file, -1);
}

/// A counter's file, and the count at which it stops, if it does.
struct Counter {
  const char* name;
  Index most = -1;
};

/// Either may be -1 for a counter that does not exist.
Index sum_of(Index one, Index other) {
  return std::min(one, other) < 0 ? std::max(one, other) : std::min(one + other, full_counter);
}

Index total_in(const fs::path& folder, std::initializer_list<Counter> counters) {
  Index total = -1;
  for (const auto& [name, most] : counters) {
    const Index count = count_in(folder / name);
    total = sum_of(total, count >= 0 && count == most ? full_counter : count);
  }
  return total;
}

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::error_code absent;
  return {fs::directory_iterator(folder, absent), fs::directory_iterator()};
}

/// Follows links, and gives an empty path for what does not exist.
fs::path resolved(const fs::path& link) {
  std::error_code absent;
  return fs::canonical(link, absent);
}

std::string model_of(const std::string& kind, const fs::path& device) {
  const std::string vendor = device.empty() ? "" : first_word<std::string>(device / "vendor", "");
  if (vendor.empty()) return kind;
  return formatted("{} {}:{}", kind, vendor, first_word<std::string>(device / "device", ""));
}

PortState read_ethernet(const fs::path& port) {
  const double megabits = first_word(port / "speed", -1.0);
  return {.up = count_in(port / "carrier") == 1,
          .gbs = megabits > 0 ? megabits / 8000 : -1,
          .sent_bytes = count_in(port / "statistics/tx_bytes"),
          .received_bytes = count_in(port / "statistics/rx_bytes"),
          .link_downs = count_in(port / "carrier_down_count"),
          .errors = total_in(port / "statistics", {{"rx_crc_errors"}, {"rx_frame_errors"}})};
}

constexpr Index ethernet = 1;

PortState read_rdma(const fs::path& port) {
  constexpr Index active = 4;
  // InfiniBand counts words of four bytes. Amazon's EFA has only counters of its own.
  const auto bytes = [&](const char* words, const char* own) {
    const Index count = count_in(port / "counters" / words);
    return count >= 0 ? 4 * count : count_in(port / "hw_counters" / own);
  };
  PortState state{.up = count_in(port / "state") == active,
                  .gbs = first_word(port / "rate", -8.0) / 8,
                  .sent_bytes = bytes("port_xmit_data", "tx_bytes"),
                  .received_bytes = bytes("port_rcv_data", "rx_bytes"),
                  .link_downs = total_in(port / "counters", {{"link_downed", 255}}),
                  .errors = total_in(port / "counters", {{"symbol_error", 65535},
                                                         {"port_rcv_errors", 65535},
                                                         {"link_error_recovery", 255},
                                                         {"local_link_integrity_errors", 15},
                                                         {"excessive_buffer_overrun_errors", 15}})};
  // Under RoCE, the port's Ethernet interface counts what happens on the wire.
  for (const fs::path& interface : entries_of(port / "../../device/net")) {
    if (count_in(interface / "type") != ethernet ||
        std::to_string(1 + first_word<Index>(interface / "dev_port", 0)) != port.filename())
      continue;
    const PortState wire = read_ethernet(interface);
    state.link_downs = sum_of(state.link_downs, wire.link_downs);
    state.errors = sum_of(state.errors, wire.errors);
  }
  return state;
}

}  // namespace

std::vector<Port> find_ports(const std::string& root) {
  std::vector<Port> ports;
  for (const fs::path& adapter : entries_of(root + "/sys/class/infiniband")) {
    const fs::path device = resolved(adapter / "device");
    for (const fs::path& port : entries_of(adapter / "ports")) {
      const std::string number = port.filename();
      const auto layer = first_word<std::string>(port / "link_layer", "");
      const std::string kind = layer == "Ethernet"     ? "RoCE"
                               : layer == "InfiniBand" ? layer
                                                       : "RDMA";
      ports.push_back({adapter.filename().string() + (number == "1" ? "" : ":" + number),
                       model_of(kind, device), true, port, device});
    }
  }
  for (const fs::path& port : entries_of(root + "/sys/class/net")) {
    if (count_in(port / "type") != ethernet || !resolved(port / "bridge").empty() ||
        !entries_of(port / "device/infiniband").empty())
      continue;
    const fs::path device = resolved(port / "device");
    ports.push_back({port.filename(), model_of("Ethernet", device), false, port, device});
  }
  std::ranges::sort(ports, {}, &Port::name);
  return ports;
}

PortState read_port(const Port& port) {
  PortState state = port.rdma ? read_rdma(port.folder) : read_ethernet(port.folder);
  // A virtual function has no link of its own, and gives a width of 0.
  if (port.device.empty() || count_in(port.device / "current_link_width") <= 0) return state;
  state.pcie_gts = first_word(port.device / "current_link_speed", -1.0);
  state.pcie_width = count_in(port.device / "current_link_width");
  state.pcie_best_width = count_in(port.device / "max_link_width");
  return state;
}

Index shared_bridges(const Port& port, const std::string& pci_address, const std::string& root) {
  const fs::path other = resolved(root + "/sys/bus/pci/devices/" + pci_address);
  const auto parting = std::ranges::mismatch(port.device, other).in1;
  // A bridge is named by its address, as in "0000:17:01.0", and nothing else above a device is.
  return std::count_if(port.device.begin(), parting, [](const fs::path& step) {
    return std::ranges::count(step.native(), ':') == 2;
  });
}

std::string network_namespace() {
  std::error_code absent;
  return first_word<std::string>("/proc/sys/kernel/random/boot_id", "") +
         fs::read_symlink("/proc/self/ns/net", absent).string();
}

}  // namespace rowgemm::platform
