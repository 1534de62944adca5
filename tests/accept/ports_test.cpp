// Four nodes whose /sys is laid out as on a server with ConnectX-7 adapters.

#include <gmock/gmock.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "accept/link_fleet.hpp"
#include "accept/links/ports.hpp"
#include "accept/signoff/sign_off.hpp"

namespace rowgemm::accept {
namespace {

namespace fs = std::filesystem;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Ports : public testing::Test {
 protected:
  static constexpr Index nodes = 4;
  static constexpr const char* second_port = "class/infiniband/mlx5_1/ports/1/";

  Ports() {
    bought.name = "a";
    for (Index node = 0; node < nodes; ++node) {
      for (Index number = 0; number < 3; ++number) add_infiniband(node, number);
      put(node, "class/infiniband/mlx5_2/ports/1/state", "1: DOWN");  // No node has a cable here.
      add_interface(node, "devices/pci0000:00/0000:00:1c.0/0000:02:00.0", "eno1", 1);
      add_interface(node, "devices/virtual", "veth0", 1);
      add_interface(node, "devices/virtual", "docker0", 1);
      put(node, "class/net/docker0/bridge/stp_state", "0");
      add_interface(node, "devices/virtual", "lo", 772);
    }
  }
  ~Ports() override {
    std::error_code left_behind;
    fs::remove_all(folder, left_behind);
  }

  fs::path sys(Index node) const { return folder / std::to_string(node) / "sys"; }
  std::string root(Index node) const { return sys(node).parent_path(); }

  void put(Index node, const std::string& name, const std::string& text) const {
    fs::create_directories((sys(node) / name).parent_path());
    std::ofstream(sys(node) / name) << text << "\n";
  }

  void link(Index node, const std::string& name, const std::string& target) const {
    fs::create_directories((sys(node) / name).parent_path());
    fs::create_directories(sys(node) / target);
    fs::create_directory_symlink(sys(node) / target, sys(node) / name);
  }

  void add_interface(Index node, const std::string& device, const std::string& name,
                     int type) const {
    const std::string at = formatted("{}/net/{}/", device, name);
    link(node, "class/net/" + name, at);
    if (device != "devices/virtual") link(node, at + "device", device);
    put(node, at + "type", std::to_string(type));
    put(node, at + "carrier", "1");
    put(node, at + "speed", "1000");
    for (const char* counter : {"carrier_down_count", "statistics/tx_bytes", "statistics/rx_bytes",
                                "statistics/rx_crc_errors"})
      put(node, at + counter, "2");
  }

  /// Each adapter shares a PCIe switch with one GPU.
  void add_infiniband(Index node, Index number) const {
    const std::string upstream =
        formatted("devices/pci0000:{0}0/0000:{0}0:01.0/0000:{0}1:00.0", number + 1);
    const std::string device = formatted("{0}/0000:{1}2:00.0/0000:{1}3:00.0", upstream, number + 1);
    link(node, formatted("bus/pci/devices/0000:{}4:00.0", number + 1),
         formatted("{0}/0000:{1}2:01.0/0000:{1}4:00.0", upstream, number + 1));
    const std::string adapter = formatted("{}/infiniband/mlx5_{}", device, number);
    link(node, formatted("class/infiniband/mlx5_{}", number), adapter);
    link(node, adapter + "/device", device);
    add_interface(node, device, formatted("ib{}", number), 32);
    put(node, device + "/vendor", "0x15b3");
    put(node, device + "/device", "0x1021");
    put(node, device + "/current_link_speed", "32.0 GT/s PCIe");
    for (const char* width : {"/current_link_width", "/max_link_width"})
      put(node, device + width, "16");
    put(node, adapter + "/ports/1/state", "4: ACTIVE");
    put(node, adapter + "/ports/1/link_layer", "InfiniBand");
    put(node, adapter + "/ports/1/rate", "400 Gb/sec (4X NDR)");
    // Old errors say nothing of this run.
    for (const char* counter : {"port_xmit_data", "port_rcv_data", "symbol_error", "link_downed"})
      put(node, adapter + "/ports/1/counters/" + counter, "100");
  }

  /// Reads the ports of the first `count` nodes before and after `load`.
  Evidence run(
      const std::function<void()>& load = [] {}, Index count = nodes) const {
    Evidence evidence = fleet(count);
    evidence.classes = {bought};
    std::vector<platform::Port> ports;
    for (Index node = 0; node < count; ++node) {
      evidence.nodes[node].ports_listed = true;
      evidence.nodes[node].node_class = bought.name;
      for (const platform::Port& port : platform::find_ports(root(node))) {
        ports.push_back(port);
        evidence.devices.push_back(describe_port(port, evidence.devices[node]));
      }
    }
    const auto read = [&] {
      for (Index i = 0; i < std::ssize(ports); ++i)
        evidence.ports.emplace_back(platform::read_port(ports[i])).device = count + i;
    };
    read();
    load();
    read();
    return evidence;
  }

  fs::path folder = testing::TempDir() + "rowgemm-ports-" + std::to_string(getpid());
  NodeClass bought;
};

TEST_F(Ports, EachIsListedOnceWithItsStateAndItsNearestGpu) {
  const std::vector<platform::Port> ports = platform::find_ports(root(0));
  std::vector<std::string> names(ports.size());
  std::ranges::transform(ports, names.begin(), &platform::Port::name);
  ASSERT_THAT(names, ElementsAre("eno1", "mlx5_0", "mlx5_1", "mlx5_2", "veth0"));
  EXPECT_EQ(ports[2].model, "InfiniBand 0x15b3:0x1021");
  const PortState state = platform::read_port(ports[2]);
  EXPECT_EQ(std::tuple(state.up, state.gbs, state.pcie_gts, state.pcie_width, state.sent_bytes),
            std::tuple(true, 50, 32, 16, 400));
  EXPECT_EQ(platform::read_port(ports[4]).gbs, 0.125);
  EXPECT_EQ(platform::shared_bridges(ports[2], "0000:24:00.0", root(0)), 2);
  for (const char* other : {"0000:14:00.0", ""})
    EXPECT_EQ(platform::shared_bridges(ports[2], other, root(0)), 0);
  EXPECT_THAT(named_parts(run()), IsEmpty());
}

TEST_F(Ports, ARoceAdaptersInterfaceIsNoSecondPort) {
  put(0, "class/infiniband/mlx5_0/ports/1/link_layer", "Ethernet");
  put(0, "class/net/ib0/type", "1");
  EXPECT_EQ(platform::find_ports(root(0)).size(), 5);
}

TEST_F(Ports, OneThatDiffersFromItsPeersIsNamedAlone) {
  const std::string port = second_port;
  const std::string device = "class/infiniband/mlx5_1/device/";
  for (const auto& [file, text, named] : std::vector<std::array<std::string, 3>>{
           {port + "state", "2: INIT", "missing n2 mlx5_1"},
           {port + "rate", "200 Gb/sec (2X NDR)", "slow n2 mlx5_1"},
           {device + "current_link_width", "8", "slow n2 mlx5_1"},
           {device + "current_link_speed", "16.0 GT/s PCIe", "slow n2 mlx5_1"},
           {"class/net/eno1/speed", "100", "slow n2 eno1"},
           {"class/net/veth0/carrier", "0", "missing n2 veth0"}}) {
    std::string sound;
    std::getline(std::ifstream(sys(2) / file), sound);
    put(2, file, text);
    EXPECT_THAT(named_parts(run()), ElementsAre(named));
    put(2, file, sound);
  }
}

TEST_F(Ports, OneThatHasLeftTheBusIsMissedButNotOneUnderAnotherName) {
  fs::rename(sys(1) / "class/net/eno1", sys(1) / "class/net/enp2s0");
  EXPECT_THAT(named_parts(run()), IsEmpty());
  fs::remove(sys(2) / "class/infiniband/mlx5_1");
  Evidence evidence = run();
  EXPECT_THAT(named_parts(evidence), ElementsAre("missing n2 mlx5_1"));
  EXPECT_THAT(judge(evidence).rulings.front().message,
              testing::AllOf(HasSubstr("no port at 0000:23:00.0"), HasSubstr("--only census")));
  evidence.nodes[2].cpu_model = "that of another kind of node";
  EXPECT_THAT(named_parts(evidence), IsEmpty());
}

TEST_F(Ports, AContainersPortMayEndInTheRun) {
  add_interface(1, "devices/virtual", "veth3f2a", 1);
  EXPECT_THAT(named_parts(run([&] { fs::remove(sys(1) / "class/net/veth3f2a"); })), IsEmpty());
  EXPECT_THAT(named_parts(run([&] { fs::remove(sys(1) / "class/net/veth0"); })),
              ElementsAre("failed n1 veth0"));
}

TEST_F(Ports, ALostLinkExplainsTheTransferThatBroke) {
  Evidence evidence = run([&] { put(1, std::string(second_port) + "state", "1: DOWN"); });
  const auto port_of = [&](const char* host) {
    return std::ranges::find(evidence.devices, formatted("{}/mlx5_1", host), &DeviceFacts::id) -
           evidence.devices.begin();
  };
  const auto break_between = [&](const char* one, const char* other) {
    evidence.incidents = {{port_of(one), "adapters", Verdict::failed, "nothing got through"}};
    evidence.incidents.back().partner = port_of(other);
    return named_parts(evidence);
  };
  EXPECT_THAT(break_between("n0", "n1"), ElementsAre("failed n1 mlx5_1"));
  EXPECT_THAT(break_between("n0", "n2"), ElementsAre("failed  ", "failed n1 mlx5_1"));
  EXPECT_THAT(judge(evidence).rulings.at(1).message, HasSubstr("mlx5_1 on n2 to mlx5_1 on n0"));
}

TEST_F(Ports, ARetestWithoutPeersClearsOnlyAPortThatWasMended) {
  const std::string port = second_port;
  for (const auto& [file, bad, sound] : std::vector<std::array<std::string, 3>>{
           {port + "state", "1: DOWN", "4: ACTIVE"},
           {port + "rate", "200 Gb/sec (2X NDR)", "400 Gb/sec (4X NDR)"}}) {
    put(0, file, bad);
    const StoredRun failed = stored(run(), "1", 10);
    const auto after_retest = [&] {
      return sign_off({failed, stored(run([] {}, 1), "2", 10)}, "").verdict;
    };
    EXPECT_EQ(after_retest(), failed.second.verdict);
    EXPECT_NE(after_retest(), Verdict::pass);
    put(0, file, sound);
    EXPECT_EQ(after_retest(), Verdict::pass);
  }
}

TEST_F(Ports, CountersFailAPortOnlyByWhatTheyGainInTheRun) {
  const std::string counters = std::string(second_port) + "counters/";
  const auto after = [&](const std::string& file, const char* text) {
    return named_parts(run([&] { put(1, file, text); }));
  };
  EXPECT_THAT(after(counters + "link_downed", "101"), ElementsAre("failed n1 mlx5_1"));
  EXPECT_THAT(after(counters + "symbol_error", "102"), IsEmpty());
  EXPECT_THAT(after(counters + "symbol_error", "150"), ElementsAre("failed n1 mlx5_1"));
  EXPECT_THAT(after("class/net/eno1/statistics/rx_crc_errors", "40"),
              ElementsAre("failed n1 eno1"));
  // A RoCE port's errors show only on its Ethernet interface.
  put(1, "class/net/ib0/type", "1");
  EXPECT_THAT(after("class/net/ib0/statistics/rx_crc_errors", "40"),
              ElementsAre("failed n1 mlx5_0"));
  EXPECT_THAT(after("class/net/ib0/carrier_down_count", "3"), ElementsAre("failed n1 mlx5_0"));
  EXPECT_THAT(after(counters + "port_rcv_errors", "65535"), ElementsAre("failed n1 mlx5_1"));
  EXPECT_THAT(judge(run()).untested,
              Contains(HasSubstr("mlx5_1's errors, since a counter is full")));
  put(1, counters + "port_rcv_errors", "0");
  // Fifty errors in 10¹⁵ bits are within what a sound link may have.
  const Evidence soak = run([&] {
    put(1, counters + "symbol_error", "200");
    put(1, counters + "port_rcv_data", "31250000000000");
  });
  EXPECT_THAT(named_parts(soak), IsEmpty());
  EXPECT_THAT(judge(soak).notes, Contains(HasSubstr("mlx5_1 counted a few errors (n1)")));
}

TEST_F(Ports, AClassHoldsALoneNodeToItsNamesCountAndRate) {
  const auto under = [&](Index count, const char* names, double gbs) {
    bought.adapters = count;
    bought.adapter_names = names;
    bought.adapter_gbs = gbs;
    return named_parts(run([] {}, 1));
  };
  EXPECT_THAT(under(2, "mlx5_[0-1]", 50), IsEmpty());
  EXPECT_THAT(under(2, "", 50), IsEmpty());
  EXPECT_THAT(under(3, "", 50), ElementsAre("missing n0 "));
  EXPECT_THAT(under(3, "mlx5_[0-2]", 50), ElementsAre("missing n0 mlx5_2"));
  EXPECT_THAT(under(0, "mlx5_[0,7]", 0), ElementsAre("missing n0 mlx5_7"));
  EXPECT_THAT(under(1, "mlx5_0", 100), ElementsAre("slow n0 mlx5_0"));
}

TEST_F(Ports, AnAdapterThatWasBoughtAndNotMeasuredWithTheOthersIsIncomplete) {
  constexpr Index management = 1;
  constexpr Index first_adapter = 2;
  const auto with_only = [&](Index device, const std::vector<Reference>& floors = {}) {
    Evidence evidence = run([] {}, 1);
    evidence.floors = floors;
    evidence.tallies.push_back({device, "adapters", 1});
    evidence.measurements.push_back({device, "adapters", "adapter-send-gbs", 48});
    return named_parts(evidence);
  };
  const std::string check = "incomplete n0 mlx5_";
  EXPECT_THAT(with_only(management), IsEmpty());
  EXPECT_THAT(with_only(management, {{"a", "adapter-send-gbs", 40}}), Contains(check + "0"));
  bought.adapters = 2;
  EXPECT_THAT(with_only(management), ElementsAre(check + "0", check + "1"));
  bought.adapters = 1;
  EXPECT_THAT(with_only(first_adapter), IsEmpty());
  bought.adapter_names = "mlx5_[0-1]";
  EXPECT_THAT(with_only(first_adapter), ElementsAre(check + "1"));
}

}  // namespace
}  // namespace rowgemm::accept
