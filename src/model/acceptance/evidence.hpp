#pragma once

// What an acceptance run was asked, found and measured, as flat tables. Rows name a device by its
// place in `devices`, and times are seconds since the run began.

#include <string>
#include <vector>

#include "model/acceptance/judgement.hpp"

namespace rowgemm {

/// A rate is judged on this many measurements in a row.
constexpr Index least_windows = 3;

/// What the run was asked to do, and how far it got.
struct Terms {
  std::string run;  ///< tells its journals from those of other runs
  std::string started;
  double started_seconds = 0;  ///< since 1970, to order runs that start within one second
  std::vector<std::string> checks;
  bool checks_named = false;  ///< --only chose the checks, so each of them must run
  std::vector<std::string> precisions;
  std::string backend = "auto";
  Index seed = 0;
  double duration_seconds = 10;
  double tolerance = 0.12;
  Index expect_gpus = 0;
  Index node_gpus = -1;      ///< that NVML must count; -1 not to ask it
  std::string expect_hosts;  ///< as Slurm writes them
  bool whole_machine = false;
  bool finished = false;  ///< every check ran to its end
  bool closed = false;    ///< the journals hold nothing more
  std::string contract;   ///< the file that a sign-off was held to

  static void fields(auto& self, auto&& visit) {
    visit("run", self.run);
    visit("started", self.started);
    visit("started_seconds", self.started_seconds, "s");
    visit("checks", self.checks);
    visit("checks_named", self.checks_named);
    visit("precisions", self.precisions);
    visit("backend", self.backend);
    visit("seed", self.seed, "1");
    visit("duration_seconds", self.duration_seconds, "s");
    visit("tolerance", self.tolerance, "1");
    visit("expect_gpus", self.expect_gpus, "1");
    visit("node_gpus", self.node_gpus, "1");
    visit("expect_hosts", self.expect_hosts);
    visit("whole_machine", self.whole_machine);
    visit("finished", self.finished);
    visit("closed", self.closed);
    visit("contract", self.contract);
  }
};

/// A kind of node, as it was bought. Zero or empty asks for nothing.
struct NodeClass {
  std::string name;
  std::string hosts;  ///< as Slurm writes them; empty for all that no other class lists
  Index gpus = 0;
  std::string model;  ///< part of the GPUs' name
  std::string cpu_model;
  Index cores = 0;
  Index memory_bytes = 0;
  Index nvlinks = 0;  ///< that must be up on each GPU
  Index adapters = 0;
  std::string adapter_names = {};  ///< written like a list of hosts
  double adapter_gbs = 0;          ///< the rate at which their links must be up

  bool expects_adapters() const {
    return adapters > 0 || !adapter_names.empty() || adapter_gbs > 0;
  }

  static void fields(auto& self, auto&& visit) {
    visit("name", self.name);
    visit("hosts", self.hosts);
    visit("gpus", self.gpus, "1");
    visit("model", self.model);
    visit("cpu_model", self.cpu_model);
    visit("cores", self.cores, "1");
    visit("memory_bytes", self.memory_bytes, "B");
    visit("nvlinks", self.nvlinks, "1");
    visit("adapters", self.adapters, "1");
    visit("adapter_names", self.adapter_names);
    visit("adapter_gbs", self.adapter_gbs, "GB/s");
  }
};

/// A rate to hold devices to: a class's floor, or a baseline's figure.
struct Reference {
  std::string owner;  ///< a class's name, a device's id, or a group of like devices
  std::string quantity;
  double value = 0;

  static void fields(auto& self, auto&& visit) {
    visit("owner", self.owner);
    visit("quantity", self.quantity);
    visit("value", self.value, "as the quantity's name says");
  }
};

struct NodeFacts {
  std::string host;
  Index rank = 0;  ///< its first
  std::string node_class;
  std::string cpu_model;
  Index cores = 0;
  Index memory_bytes = 0;
  std::string absence;        ///< why it shows no GPU, or which of its GPUs are lost
  bool driver_fault = false;  ///< it has a driver, which nothing hides, and yet no GPU
  std::string os_release;
  std::string build;
  Index nvml_gpus = -1;   ///< all that are not lost, whoever uses them; -1 if they were not counted
  Index denied_gpus = 0;  ///< those that the run has no permission for
  Index cuda_error = 0;   ///< CUDA's code, if it cannot start for a cause that no job could avoid
  bool ports_listed = false;  ///< its network ports are among the devices

  static void fields(auto& self, auto&& visit) {
    visit("host", self.host);
    visit("rank", self.rank, "1");
    visit("class", self.node_class);
    visit("cpu_model", self.cpu_model);
    visit("cores", self.cores, "1");
    visit("memory_bytes", self.memory_bytes, "B");
    visit("absence", self.absence);
    visit("driver_fault", self.driver_fault);
    visit("os_release", self.os_release);
    visit("build", self.build);
    visit("nvml_gpus", self.nvml_gpus, "1");
    visit("denied_gpus", self.denied_gpus, "1");
    visit("cuda_error", self.cuda_error, "1");
    visit("ports_listed", self.ports_listed);
  }
};

struct DeviceFacts {
  std::string id;  ///< a GPU's UUID, HOST/cpuN for the cores of a node's Nth rank, or HOST/ADAPTER
  std::string host;
  Index rank = -1;  ///< -1 for a GPU that no rank drives
  bool gpu = false;
  std::string model;
  std::string group;  ///< devices of one group should be equally fast
  std::string pci_address;
  std::string serial;
  std::string vbios;
  std::string driver;
  std::string cpus;  ///< the cores that its threads run on
  Index threads = 0;
  Index size = 0;               ///< the side of its square product
  std::string crowding;         ///< why its speed says nothing of the hardware
  std::string note;             ///< on how its kernels were chosen
  std::string kernel;           ///< as --gpu-kernel or --cpu-kernel names it, or cublas
  std::string replaced_by;      ///< in a sign-off, the GPU that took its place
  bool far_from_cores = false;  ///< its rank has no core on this GPU's NUMA node
  std::string confinement;      ///< why its cores may be fewer than a floor was set for
  Index nvlinks = -1;           ///< how many were up at the census, or -1 if that is unknown
  bool nvswitch = false;  ///< its NVLinks lead to switches, so all other GPUs are equally near
  std::string adapter;    ///< the name of a network port, such as "mlx5_3"; empty for other devices

  bool is_cores() const { return !gpu && adapter.empty(); }

  static void fields(auto& self, auto&& visit) {
    visit("id", self.id);
    visit("host", self.host);
    visit("rank", self.rank, "1");
    visit("gpu", self.gpu);
    visit("model", self.model);
    visit("group", self.group);
    visit("pci_address", self.pci_address);
    visit("serial", self.serial);
    visit("vbios", self.vbios);
    visit("driver", self.driver);
    visit("cpus", self.cpus);
    visit("threads", self.threads, "1");
    visit("size", self.size, "1");
    visit("crowding", self.crowding);
    visit("note", self.note);
    visit("kernel", self.kernel);
    visit("replaced_by", self.replaced_by);
    visit("far_from_cores", self.far_from_cores);
    visit("confinement", self.confinement);
    visit("nvlinks", self.nvlinks, "1");
    visit("nvswitch", self.nvswitch);
    visit("adapter", self.adapter);
  }
};

/// A rate over one window of time.
struct Measurement {
  Index device = 0;
  std::string check;
  std::string quantity;  ///< ends in its units, as "gpu-fp64-gflops" does
  double value = 0;
  double time = 0;
  Index partner = -1;  ///< the device at the other end of a transfer

  static void fields(auto& self, auto&& visit) {
    visit("device", self.device, "1");
    visit("check", self.check);
    visit("quantity", self.quantity);
    visit("value", self.value, "as the quantity's name says");
    visit("time", self.time, "s");
    visit("partner", self.partner, "1");
  }
};

/// Work that was done and checked.
struct Tally {
  Index device = 0;
  std::string check;
  Index repeats = 0;
  Index bytes = 0;  ///< of memory covered, or moved in each repeat

  static void fields(auto& self, auto&& visit) {
    visit("device", self.device, "1");
    visit("check", self.check);
    visit("repeats", self.repeats, "1");
    visit("bytes", self.bytes, "B");
  }
};

/// Something that went wrong. The members from `precision` on describe wrong bits.
struct Incident {
  Index device = -1;
  std::string check = {};
  Verdict verdict = Verdict::wrong;
  std::string message = {};
  double time = 0;
  Index partner = -1;
  std::string precision = {};
  Index entries = 0;
  Index row = -1;
  Index column = -1;
  std::string found = {};
  std::string expected = {};
  Index sm = -1;

  static void fields(auto& self, auto&& visit) {
    visit("device", self.device, "1");
    visit("check", self.check);
    visit("verdict", self.verdict);
    visit("message", self.message);
    visit("time", self.time, "s");
    visit("partner", self.partner, "1");
    visit("precision", self.precision);
    visit("entries", self.entries, "1");
    visit("row", self.row, "1");
    visit("column", self.column, "1");
    visit("found", self.found);
    visit("expected", self.expected);
    visit("sm", self.sm, "1");
  }
};

/// A GPU's sensors at one time. -1 where it does not say.
struct Sample {
  // These are NVML's reasons for a lowered clock that speak of a fault. The power cap is not one.
  static constexpr Index hardware_slowdown = 0x08;
  static constexpr Index thermal_slowdown = 0x20 | 0x40;
  static constexpr Index power_brake = 0x80;

  Index device = 0;
  double time = 0;
  Index clock_mhz = -1;
  double power_watts = -1;
  Index temperature_celsius = -1;
  Index throttle_reasons = 0;  ///< NVML's bits, from the readings since the last sample
  Index pcie_generation = -1;
  Index pcie_best_generation = -1;
  Index pcie_width = -1;
  Index pcie_best_width = -1;
  Index ecc_corrected = -1;
  Index ecc_uncorrected = -1;
  Index rows_corrected = -1;
  Index rows_uncorrected = -1;
  Index remap_pending = -1;
  Index remap_failed = -1;
  Index xid = -1;  ///< an event since the last sample, or 0

  static void fields(auto& self, auto&& visit) {
    visit("device", self.device, "1");
    visit("time", self.time, "s");
    visit("clock_mhz", self.clock_mhz, "MHz");
    visit("power_watts", self.power_watts, "W");
    visit("temperature_celsius", self.temperature_celsius, "degC");
    visit("throttle_reasons", self.throttle_reasons, "1");
    visit("pcie_generation", self.pcie_generation, "1");
    visit("pcie_best_generation", self.pcie_best_generation, "1");
    visit("pcie_width", self.pcie_width, "1");
    visit("pcie_best_width", self.pcie_best_width, "1");
    visit("ecc_corrected", self.ecc_corrected, "1");
    visit("ecc_uncorrected", self.ecc_uncorrected, "1");
    visit("rows_corrected", self.rows_corrected, "1");
    visit("rows_uncorrected", self.rows_uncorrected, "1");
    visit("remap_pending", self.remap_pending, "1");
    visit("remap_failed", self.remap_failed, "1");
    visit("xid", self.xid, "1");
  }
};

/// A counter or a setting of the hardware, read before or after the load.
struct Reading {
  Index device = 0;  ///< a GPU, or the first device of the node that it tells of
  std::string key = {};
  Index value = 0;
  std::string part = {};  ///< such as one link or one memory module; empty for the whole
  bool after = false;
  double time = 0;

  static void fields(auto& self, auto&& visit) {
    visit("device", self.device, "1");
    visit("key", self.key);
    visit("value", self.value, "as the key says");
    visit("part", self.part);
    visit("after", self.after);
    visit("time", self.time, "s");
  }
};

/// Something that a check found it could not test on a device's node.
struct Omission {
  Index device = 0;
  std::string check = {};
  std::string reason = {};  ///< names what was left out, and why
  /// If there is one, only a run that measures it can make up for the omission.
  std::string quantity = {};

  static void fields(auto& self, auto&& visit) {
    visit("device", self.device, "1");
    visit("check", self.check);
    visit("reason", self.reason);
    visit("quantity", self.quantity);
  }
};

/// What Linux says of a network port at one time. A number is -1 where it does not say.
struct PortState {
  Index device = 0;
  double time = 0;
  bool up = false;
  double gbs = -1;  ///< the rate that its link has agreed on
  double pcie_gts = -1;
  Index pcie_width = -1;
  Index pcie_best_width = -1;
  Index sent_bytes = -1;
  Index received_bytes = -1;
  Index link_downs = -1;
  Index errors = -1;  ///< damaged symbols and packets

  static void fields(auto& self, auto&& visit) {
    visit("device", self.device, "1");
    visit("time", self.time, "s");
    visit("up", self.up);
    visit("gbs", self.gbs, "GB/s");
    visit("pcie_gts", self.pcie_gts, "GT/s");
    visit("pcie_width", self.pcie_width, "1");
    visit("pcie_best_width", self.pcie_best_width, "1");
    visit("sent_bytes", self.sent_bytes, "B");
    visit("received_bytes", self.received_bytes, "B");
    visit("link_downs", self.link_downs, "1");
    visit("errors", self.errors, "1");
  }
};

/// What is gathered as the checks run. Journals hold these rows byte for byte, so a change to one
/// of their types needs a new layout in accept/journal.cpp, which must still read the older ones.
struct Observations {
  std::vector<Measurement> measurements;
  std::vector<Tally> tallies;
  std::vector<Incident> incidents;
  std::vector<Sample> telemetry;
  std::vector<Reading> readings;
  std::vector<Omission> omissions;
  std::vector<PortState> ports;

  void append(const Observations& more) {
    const auto add = [](auto& rows, const auto& added) {
      rows.insert(rows.end(), added.begin(), added.end());
    };
    add(measurements, more.measurements);
    add(tallies, more.tallies);
    add(incidents, more.incidents);
    add(telemetry, more.telemetry);
    add(readings, more.readings);
    add(omissions, more.omissions);
    add(ports, more.ports);
  }

  static void fields(auto& self, auto&& visit) {
    visit("measurements", self.measurements);
    visit("tallies", self.tallies);
    visit("incidents", self.incidents);
    visit("telemetry", self.telemetry);
    visit("readings", self.readings);
    visit("omissions", self.omissions);
    visit("ports", self.ports);
  }
};

struct Evidence : Observations {
  Terms terms;
  std::vector<CheckFacts> checks;  ///< all that the program has, whether or not they ran
  std::vector<Quantity> quantities;
  std::vector<NodeClass> classes;
  std::vector<Reference> floors;
  std::vector<Reference> baseline;
  std::vector<NodeFacts> nodes;
  std::vector<DeviceFacts> devices;

  // The judge adds the rest.
  std::vector<Ruling> rulings;
  std::vector<Rate> rates;
  std::vector<Gap> gaps;
  std::vector<std::string> untested;      ///< the gaps as sentences
  std::vector<Standing> standings;        ///< only in a sign-off
  std::vector<Requirement> requirements;  ///< only in a sign-off against a contract

  /// An empty row for what has none, such as the census or the watchdog.
  const CheckFacts& check(const std::string& name) const {
    static const CheckFacts none;
    const auto found = std::ranges::find(checks, name, &CheckFacts::name);
    return found == checks.end() ? none : *found;
  }

  /// A key that is not in the table gets a row that is not judged.
  Quantity quantity(const std::string& key) const {
    const auto found = std::ranges::find(quantities, key, &Quantity::key);
    return found == quantities.end() ? Quantity{key, key, "", false} : *found;
  }

  static void fields(auto& self, auto&& visit) {
    visit("terms", self.terms);
    visit("checks", self.checks);
    visit("quantities", self.quantities);
    visit("classes", self.classes);
    visit("floors", self.floors);
    visit("baseline", self.baseline);
    visit("nodes", self.nodes);
    visit("devices", self.devices);
    Observations::fields(self, visit);
    visit("rulings", self.rulings);
    visit("rates", self.rates);
    visit("gaps", self.gaps);
    visit("untested", self.untested);
    visit("standings", self.standings);
    visit("requirements", self.requirements);
  }
};

}  // namespace rowgemm
