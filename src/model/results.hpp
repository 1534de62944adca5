#pragma once

// Everything that a command measures. Text, JSON and HDF5 are views of this one model.
//
// A record lists its members once, in `fields`: visit(name, member) for text, flags and nested
// records, and visit(name, member, units) for quantities. Messages between ranks, JSON and HDF5 are
// all written and read through that list.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/error.hpp"
#include "model/shape.hpp"

namespace rowgemm {

template <class T>
concept Record = requires(T& record) {
  T::fields(record, [](auto&&...) {});
};

struct GpuInfo {
  std::string host;
  Index ordinal = 0;  ///< as the first rank that sees it counts
  std::string name;
  std::string uuid;
  std::string pci_address;
  std::string compute_capability;
  Index multiprocessors = 0;
  Index cuda_cores = 0;  ///< 0, like the tensor cores and the peaks, for an unknown architecture
  Index tensor_cores = 0;
  Index threads_per_block = 0;
  Index threads_per_sm = 0;
  Index warps_per_sm = 0;
  Index shared_bytes_per_block = 0;
  Index shared_bytes_per_sm = 0;
  Index memory_bytes = 0;
  double clock_mhz = 0;
  double memory_clock_mhz = 0;
  Index bus_width_bits = 0;
  double bandwidth_gbs = 0;
  double peak_fp64_gflops = 0;
  double peak_fp32_gflops = 0;
  std::string driver_version;
  std::string driver_cuda_version;
  std::string runtime_version;

  static void fields(auto& self, auto&& visit) {
    visit("host", self.host);
    visit("ordinal", self.ordinal, "1");
    visit("name", self.name);
    visit("uuid", self.uuid);
    visit("pci_address", self.pci_address);
    visit("compute_capability", self.compute_capability);
    visit("multiprocessors", self.multiprocessors, "1");
    visit("cuda_cores", self.cuda_cores, "1");
    visit("tensor_cores", self.tensor_cores, "1");
    visit("threads_per_block", self.threads_per_block, "1");
    visit("threads_per_sm", self.threads_per_sm, "1");
    visit("warps_per_sm", self.warps_per_sm, "1");
    visit("shared_bytes_per_block", self.shared_bytes_per_block, "B");
    visit("shared_bytes_per_sm", self.shared_bytes_per_sm, "B");
    visit("memory_bytes", self.memory_bytes, "B");
    visit("clock_mhz", self.clock_mhz, "MHz");
    visit("memory_clock_mhz", self.memory_clock_mhz, "MHz");
    visit("bus_width_bits", self.bus_width_bits, "bit");
    visit("bandwidth_gbs", self.bandwidth_gbs, "GB/s");
    visit("peak_fp64_gflops", self.peak_fp64_gflops, "GFLOP/s");
    visit("peak_fp32_gflops", self.peak_fp32_gflops, "GFLOP/s");
    visit("driver_version", self.driver_version);
    visit("driver_cuda_version", self.driver_cuda_version);
    visit("runtime_version", self.runtime_version);
  }
};

struct RankInfo {
  Index rank = 0;
  std::string host;
  std::string backend;
  std::string device;  ///< the GPU's name, or the CPU's model
  Index threads = 0;
  std::string reason;  ///< why it fell back to the CPU
  std::string gpu_uuid;
  std::string cpu_model;
  std::string instruction_set;
  Index cores = 0;         ///< in its affinity mask
  Index memory_bytes = 0;  ///< its share of what the node and the cgroups leave free

  static void fields(auto& self, auto&& visit) {
    visit("rank", self.rank, "1");
    visit("host", self.host);
    visit("backend", self.backend);
    visit("device", self.device);
    visit("threads", self.threads, "1");
    visit("reason", self.reason);
    visit("gpu_uuid", self.gpu_uuid);
    visit("cpu_model", self.cpu_model);
    visit("instruction_set", self.instruction_set);
    visit("cores", self.cores, "1");
    visit("memory_bytes", self.memory_bytes, "B");
  }
};

/// What one rank computed: these steps of k, for these entries of C.
struct Block {
  Index first_row = 0;
  Index rows = 0;
  Index first_column = 0;
  Index columns = 0;
  Index first_depth = 0;
  Index depth = 0;

  Shape shape() const { return {rows, columns, depth}; }

  static void fields(auto& self, auto&& visit) {
    visit("first_row", self.first_row, "1");
    visit("rows", self.rows, "1");
    visit("first_column", self.first_column, "1");
    visit("columns", self.columns, "1");
    visit("first_depth", self.first_depth, "1");
    visit("depth", self.depth, "1");
  }
};

/// One rank's part in a run.
struct Share {
  Index rank = 0;
  std::string backend;
  std::string kernel;
  Index first_row = 0;
  Index rows = 0;         ///< its share of its row group, so that all add up to m
  Index grid_blocks = 0;  ///< of the last kernel on a GPU
  Index block_threads = 0;
  Index peak_memory_bytes = 0;  ///< the process's peak resident memory so far
  Block block = {};

  static void fields(auto& self, auto&& visit) {
    visit("rank", self.rank, "1");
    visit("backend", self.backend);
    visit("kernel", self.kernel);
    visit("first_row", self.first_row, "1");
    visit("rows", self.rows, "1");
    visit("grid_blocks", self.grid_blocks, "1");
    visit("block_threads", self.block_threads, "1");
    visit("peak_memory_bytes", self.peak_memory_bytes, "B");
    visit("block", self.block);
  }
};

/// What was checked.
struct Verification {
  std::string mode = "off";
  bool exact = true;  ///< samples were compared bit for bit, not within a bound
  Index samples = 0;
  Index rows_unchecked = 0;  ///< too large or not finite, so the residual says nothing of them
  double could_escape = 0;   ///< a lone error outside the samples is sure to be found above this
  Index products = 0;        ///< how often C was computed and its checksum compared

  static void fields(auto& self, auto&& visit) {
    visit("mode", self.mode);
    visit("exact", self.exact);
    visit("samples", self.samples, "1");
    visit("rows_unchecked", self.rows_unchecked, "1");
    visit("could_escape", self.could_escape, "1");
    visit("products", self.products, "1");
  }
};

/// A GPU's state while it sustained a rate, as the mean of its readings.
struct Draw {
  double clock_mhz = 0;
  double power_watts = 0;

  static void fields(auto& self, auto&& visit) {
    visit("clock_mhz", self.clock_mhz, "MHz");
    visit("power_watts", self.power_watts, "W");
  }
};

/// The vendor's library on the same data.
struct Peer {
  std::string name;
  double seconds = 0;
  double gflops = 0;
  double ratio = 0;  ///< our rate over theirs
  std::optional<Draw> draw = {};

  static void fields(auto& self, auto&& visit) {
    visit("name", self.name);
    visit("seconds", self.seconds, "s");
    visit("gflops", self.gflops, "GFLOP/s");
    visit("ratio", self.ratio, "1");
    visit("draw", self.draw);
  }
};

/// One way in which a run in fp64-emulated did its work, over all ranks.
struct RouteShare {
  Index moduli = 0;  ///< 0: native fp64
  std::string reason;
  double share = 0;  ///< of the flops

  static void fields(auto& self, auto&& visit) {
    visit("moduli", self.moduli, "1");
    visit("reason", self.reason);
    visit("share", self.share, "1");
  }
};

/// What `plan` says of a run, given the rate that its kernels had.
struct Expected {
  double seconds = 0;
  double device_gflops = 0;  ///< measured in the run
  double network_gbs = 0;    ///< assumed
  std::string bottleneck;

  static void fields(auto& self, auto&& visit) {
    visit("seconds", self.seconds, "s");
    visit("device_gflops", self.device_gflops, "GFLOP/s");
    visit("network_gbs", self.network_gbs, "GB/s");
    visit("bottleneck", self.bottleneck);
  }
};

struct PhaseTimes {
  std::string phase;
  std::vector<std::vector<double>> seconds;  ///< by repeat, then by rank
};
using Timings = std::vector<PhaseTimes>;

/// One product, perhaps repeated.
struct Run {
  Index m = 0;
  Index n = 0;
  Index k = 0;
  std::string precision;
  std::string backend;  ///< "cuda+openmp" where the ranks with rows differ
  std::string timed;    ///< "host-to-host", "host-to-host, pinned" or "resident"
  double seconds = 0;   ///< the slowest rank's, as the median over the repeats
  double gflops = 0;
  bool emulated = false;  ///< the rate is that of fp64-emulated, and not of FP64 hardware
  std::string checksum;
  Verdict verdict = Verdict::pass;
  std::string a;  ///< where the operands came from
  std::string b;
  std::string grid;  ///< as in "4x4x1"
  Index passes = 1;
  double startup_seconds = 0;  ///< the longest that a rank took to start its GPU; not in `seconds`
  Verification verification;
  std::optional<Draw> draw;  ///< of resident runs, over all GPUs
  std::optional<Peer> peer;
  std::optional<Expected> forecast;
  std::vector<RouteShare> routes;  ///< the largest first
  std::vector<Share> ranks;
  Timings timings;

  static void fields(auto& self, auto&& visit) {
    visit("m", self.m, "1");
    visit("n", self.n, "1");
    visit("k", self.k, "1");
    visit("precision", self.precision);
    visit("backend", self.backend);
    visit("timed", self.timed);
    visit("seconds", self.seconds, "s");
    visit("gflops", self.gflops, "GFLOP/s");
    visit("emulated", self.emulated);
    visit("checksum", self.checksum);
    visit("verdict", self.verdict);
    visit("a", self.a);
    visit("b", self.b);
    visit("grid", self.grid);
    visit("passes", self.passes, "1");
    visit("startup_seconds", self.startup_seconds, "s");
    visit("verification", self.verification);
    visit("draw", self.draw);
    visit("peer", self.peer);
    visit("forecast", self.forecast);
    visit("routes", self.routes);
    visit("ranks", self.ranks);
    visit("timings", self.timings);
  }
};

/// The least measured sizes from which a GPU back end stays ahead of the best CPU one, or 0.
struct BreakEven {
  std::string precision;
  std::string backend;
  Index kernel = 0;
  Index with_copies = 0;
  Index with_startup = 0;

  static void fields(auto& self, auto&& visit) {
    visit("precision", self.precision);
    visit("backend", self.backend);
    visit("kernel", self.kernel, "1");
    visit("with_copies", self.with_copies, "1");
    visit("with_startup", self.with_startup, "1");
  }
};

struct Evidence;

struct Results {
  Verdict verdict = Verdict::pass;
  std::string command;
  std::string version;
  std::string build;
  std::string time;  ///< when it started, in ISO 8601 and UTC
  std::string slurm_job;
  std::string injected;  ///< the faults put in on purpose
  std::vector<RankInfo> ranks;
  std::vector<GpuInfo> gpus;
  std::vector<Run> runs;
  std::vector<BreakEven> break_even;
  std::vector<Finding> findings;
  std::vector<std::string> notes;        ///< advice and warnings that leave the verdict alone
  std::shared_ptr<Evidence> acceptance;  ///< of accept alone; see model/acceptance/evidence.hpp

  /// Records it, and raises the verdict to its own.
  void add(const Finding& finding);
  /// Records it unless it is there already.
  void note(const std::string& text);

  static void fields(auto& self, auto&& visit) {
    visit("verdict", self.verdict);
    visit("command", self.command);
    visit("version", self.version);
    visit("build", self.build);
    visit("time", self.time);
    visit("slurm_job", self.slurm_job);
    visit("injected", self.injected);
    visit("ranks", self.ranks);
    visit("gpus", self.gpus);
    visit("runs", self.runs);
    visit("break_even", self.break_even);
    visit("findings", self.findings);
    visit("notes", self.notes);
    visit("acceptance", self.acceptance);
  }
};

/// A rank's seconds in a phase, as the median over the repeats. 0 if the run has none.
double phase_seconds(const Run& run, std::string_view phase, Index rank);

/// 0 for no values.
double median(std::vector<double> values);

}  // namespace rowgemm
