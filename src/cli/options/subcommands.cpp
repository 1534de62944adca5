#include "accept/checks/table.hpp"
#include "accept/host_list.hpp"
#include "cli/options/declarer.hpp"

namespace rowgemm::cli {
namespace {

/// Reads "12%" or "12".
double parse_percent(std::string_view text) {
  double percent = 0;
  const char* end = text.data() + text.size() - (text.ends_with('%') ? 1 : 0);
  const auto [rest, status] = std::from_chars(text.data(), end, percent);
  if (status != std::errc{} || rest != end || !(percent > 0 && percent <= 90) ||
      (percent < 1 && !text.ends_with('%'))) {
    throw Error(Verdict::invalid,
                formatted("'{}' is not a share: write it as 12%, up to 90%", text));
  }
  return percent / 100;
}

void declare_multiply(CLI::App& app, Options& options) {
  Declarer multiply(
      app, options, "multiply", "Multiply two files",
      "  rowgemm multiply a.h5 b.h5 -o c.h5\n"
      "  mpirun -np 4 rowgemm multiply data.h5:/left data.h5:/right -o c.h5 --verify full");
  multiply.command()
      .add_option("operands", options.files, "Each is FILE or FILE:/dataset")
      ->type_name("A B");
  multiply
      .output(
          "Where C and the timings go. C.npy and C.mat hold C, with the timings in C.npy.h5 or "
          "C.mat.h5")
      ->required();
  multiply.command().add_flag("--compress", options.compress, "Store C chunked and deflated");
  multiply.operands();
  multiply.cutting(false,
                   "fp32 if both inputs are fp32 or narrower and k is at most 1048576, else fp64");
  multiply.placement(false);
  multiply.checking();
}

void declare_bench(CLI::App& app, Options& options) {
  Declarer bench(app, options, "bench", "Time products of generated matrices",
                 "  mpirun -np 4 rowgemm bench --size 8192 -o bench.h5\n"
                 "  rowgemm bench --size 4096,8192 --precision fp64,fp32 --resident --compare\n"
                 "  rowgemm bench --size 64,256,1024,4096 --backend serial,openmp,cuda");
  CLI::App& command = bench.command();
  bench.shape();
  bench.seed();
  bench.count("--repeat", options.repeats, 1'000'000,
              "Timed repeats, of which the median counts (default: 3)");
  command.add_flag("--compare", options.compare,
                   "Also time cuBLAS or BLAS, in turns, on the same data");
  CLI::Option* resident = command.add_flag(
      "--resident", options.resident, "Time the kernel alone, with the operands on the device");
  bench
      .quantity("--sustain", "TIME", options.sustain_seconds, parse_seconds,
                "Length of a resident repeat; its first third is not counted (default: 3s)")
      ->needs(resident);
  command.add_flag("--pageable", options.pageable, "Do not pin the host's matrices beforehand")
      ->excludes(resident);
  bench.quantity("--time-limit", "TIME", options.time_limit_seconds, parse_seconds,
                 "Drop one of several back ends once a product would take longer (default: 5s)");
  CLI::Option* output = bench.output("Where the results go");
  CLI::Option* save =
      command.add_flag("--save-matrices", options.save_matrices, "Also store A, B and C")
          ->needs(output);
  command.add_flag("--compress", options.compress, "Store them chunked and deflated")->needs(save);
  bench.cutting(true, "fp64");
  bench.placement(true);
  bench.checking();
}

void declare_accept(CLI::App& app, Options& options) {
  Declarer test(
      app, options, "accept", "Test a node or a cluster, and name what is bad",
      "  rowgemm accept --config configs/quick.toml\n"
      "  srun --kill-on-bad-exit=0 rowgemm accept --duration 8h -o soak.h5 --bad-hosts bad");
  accept::Request& request = options.acceptance;
  Terms& terms = request.terms;
  test.quantity("--duration", "TIME", terms.duration_seconds, parse_seconds,
                "How long to load the machine (default: 10s)");
  std::vector<std::string> checks = accept::check_names();
  checks.insert(checks.begin(), "census");
  test.choices("--only", terms.checks, checks, true, "Checks to run (default: all)");
  test.hardware_precisions("Default: fp64,fp32");
  const auto gpus = [&](const char* name, Index& value, const char* help) {
    test.custom(name, "N", help, [name, &value](const std::string& text) {
      value = parse_number<Index>(name, text, 0, 1024);
    });
  };
  gpus("--expect-gpus", terms.expect_gpus, "GPUs that every node must show");
  gpus("--node-gpus", terms.node_gpus,
       "GPUs that NVML must count, hidden ones too; 0: the class's");
  test.custom("--expect-hosts", "LIST", "Hosts that are missing if the run lacks them",
              [&terms](const std::string& text) {
                terms.expect_hosts = accept::fold_hosts(accept::expand_hosts(text));
              });
  test.command().add_flag("--whole-machine", terms.whole_machine,
                          "Report hosts that a class lists and the run lacks as missing");
  test.quantity("--tolerance", "PERCENT", terms.tolerance, parse_percent,
                "How far under its peers or baseline a rate may stay (default: 12%)");
  test.choice(
      "--host-cores", request.host_cores, {"after", "together", "off"},
      "When a GPU rank's cores are loaded: after its GPUs (the default), with them, or never");
  test.quantity("--host-share", "PERCENT", request.host_share, parse_percent,
                "How much of the host's free memory to test (default: 2%)");
  test.quantity("--host-memory", "SIZE", options.placement.host_bytes, parse_bytes,
                "The most host memory to test, per rank");
  test.quantity("--device-memory", "SIZE", options.placement.device_bytes, parse_bytes,
                "The most memory to test, per GPU (default: 90% of what is free)");
  test.count("--size", request.size, 32768, "The side of each device's product (default: chosen)");
  test.seed();
  test.output("Where the evidence goes, as it is gathered");
  test.judging();
  test.placement(false);
  test.faults("2m", "slow, slow-link, slow-uplink, slow-adapter, corrupt-adapter, ");
  test.command().add_flag("--simulated-clock", request.simulated_clock,
                          "Count work in place of time, to show the slow faults on a busy machine");
}

void declare_plan(CLI::App& app, Options& options) {
  Declarer plan(
      app, options, "plan", "Predict the grid, memory, disk and time, without running",
      "  rowgemm plan a.h5 b.h5 --host-memory 8GiB\n"
      "  rowgemm plan --size 200000 --ranks 8,64,512 --ranks-per-node 4 --device-rate 54TFLOP/s");
  plan.command()
      .add_option("operands", options.files, "Two files, in place of a size")
      ->type_name("A B");
  plan.shape();
  plan.counts("--ranks", options.ranks, 1'000'000, "One count, or a list to compare (default: 1)");
  plan.count("--ranks-per-node", options.rates.ranks_per_node, 1'000'000,
             "Default: what this node would hold if the rate is measured, else 1");
  plan.choices("--backend", options.backends, {"auto", "cuda", "openmp"}, false,
               "The kind of rank. auto is this node's, or cuda if the rate is given");
  plan.quantity("--device-rate", "RATE", options.rates.device_gflops, parse_gflops,
                "One rank's kernel, such as 54TFLOP/s (default: measured here)");
  plan.quantity("--fp32-rate", "RATE", options.rates.fp32_gflops, parse_gflops,
                "The same in fp32, to hear what that would save");
  plan.quantity("--link-rate", "RATE", options.rates.link_gbs, parse_gbs,
                "Host to GPU (default: 54GB/s)");

  plan.operands();
  plan.cutting(false, "as multiply's for files, else fp64");
  plan.command()
      .get_option("--host-memory")
      ->description("Per rank, for matrices (default: no limit)");
}

void declare_report(CLI::App& app, Options& options) {
  Declarer report(app, options, "report", "Show stored runs again",
                  "  rowgemm report c.h5 --check\n  rowgemm report *.h5 --json\n"
                  "  rowgemm report soak.h5 retest.h5 --contract site.toml\n"
                  "  rowgemm report soak.h5 retest.h5 --host gpu017 -o gpu017.h5");
  CLI::App& command = report.command();
  command.add_option("files", options.files, "Files that multiply, bench or accept wrote")
      ->type_name("OUT.h5")
      ->required();
  command.add_flag("--check", options.check, "Read C back and compare it with its stored checksum");
  command.add_option("--host", options.host, "Show only this node's acceptance")->type_name("HOST");
  command.add_flag("--sign-off", options.sign_off, "Say where each node stands, even for one file");
  report.custom("--contract", "SITE.toml", "Hold the runs to this configuration of accept",
                [&options](const std::string& text) { options.contract = text; });
  command.add_option("--waive", options.waivers, "Accept this host in spite of its wrong bits")
      ->type_name("HOST=REASON")
      ->allow_extra_args(false);
  report.judging();
  report.output("Store the acceptance that is shown");
}

}  // namespace

void declare_subcommands(CLI::App& app, Options& options) {
  declare_multiply(app, options);
  declare_bench(app, options);
  declare_accept(app, options);
  Declarer(app, options, "devices", "Show what each rank finds and would use",
           "  rowgemm devices\n  srun --nodes=2 --ntasks-per-node=4 rowgemm devices --json")
      .placement(false);
  declare_plan(app, options);
  declare_report(app, options);
}

}  // namespace rowgemm::cli
