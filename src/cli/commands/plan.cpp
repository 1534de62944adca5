#include "cli/commands/commands.hpp"
#include "cli/commands/operand_files.hpp"
#include "cli/views/forecast_text.hpp"
#include "cli/views/json.hpp"
#include "cpu/backends.hpp"
#include "cpu/instruction_sets.hpp"
#include "model/text.hpp"
#include "multiply/balance.hpp"
#include "plan/forecast.hpp"
#include "platform/limits.hpp"

namespace rowgemm::cli {
namespace {

constexpr Index unlimited_bytes = Index{1} << 60;

/// The machine that a plan is for.
struct Machine {
  Rates rates;
  Index device_bytes = 0;  ///< 0 for CPU ranks
  std::string origin = "as given";
};

/// Times one of this node's GPUs, or all of its cores, for a quarter of a second.
void measure_here(const Options& options, Shape shape, Precision precision, Machine& machine) {
  const PlacementOptions asked = placement_options(options, options.backends.front());
  const VisibleGpus visible = asked.backend == "openmp" ? VisibleGpus{} : gpu_system().find();
  if (asked.backend == "cuda" && visible.gpus.empty()) {
    throw Error(Verdict::invalid,
                formatted("there is no GPU to measure ({}): give --device-rate", visible.absence));
  }
  const bool on_gpu = !visible.gpus.empty();
  const Index cores = std::min(std::ssize(platform::cores_in_mask()), platform::thread_limit());
  const auto backend =
      on_gpu ? gpu_system().backend(visible.gpus.front(), asked.gpu_kernel, false)
             : cpu::make_openmp_backend(cpu::instruction_set("auto"), static_cast<int>(cores));
  SpeedTrial trial(*backend, shape, precision, on_gpu ? 0 : cores, gib);
  const Index ranks = options.ranks.front();
  Rates& rates = machine.rates;
  rates.device_gflops = trial.flops_per_second() / 1e9;
  if (rates.ranks_per_node == 0) {
    rates.ranks_per_node = on_gpu ? std::ssize(visible.gpus) : ranks <= cores ? ranks : 1;
  }
  if (on_gpu) {
    const GpuInfo& gpu = visible.gpus.front();
    machine.device_bytes = backend->free_bytes();
    machine.origin = "measured on this " + gpu.name;
    if (rates.fp32_gflops == 0 && gpu.peak_fp64_gflops > 0) {
      rates.fp32_gflops = rates.device_gflops * gpu.peak_fp32_gflops / gpu.peak_fp64_gflops;
    }
  } else {
    rates.device_gflops /= static_cast<double>(std::min(ranks, rates.ranks_per_node));
    machine.device_bytes = 0;
    machine.origin = formatted("its share of what this node's {} gave", counted(cores, "core"));
  }
}

PlanRequest requested_product(const Options& options, Index ranks) {
  PlanRequest request;
  request.grid = options.grid;
  request.panel_depth = options.panel_depth;
  if (options.files.empty()) {
    const std::vector<Shape> shapes = requested_shapes(options, ranks);
    if (shapes.size() > 1) throw Error(Verdict::invalid, "plan takes one size");
    request.shape = shapes.front();
    if (!options.precisions.empty()) {
      request.precision = precision_of_parts(options.precisions.front());
      request.complex = names_complex(options.precisions.front());
    }
  } else if (!options.sizes.empty() || options.sides != Shape{} || options.rows_per_rank > 0) {
    throw Error(Verdict::invalid, "plan takes two files or a size, not both");
  } else {
    const OperandFiles files(options);
    request.shape = files.shape();
    request.precision = files.precision();
    request.complex = files.complex();
  }
  request.shape = in_numbers(request.shape, request.complex);
  return request;
}

Forecast forecast_for(const Options& options, const Machine& machine, Index ranks) {
  PlanRequest request = requested_product(options, ranks);
  request.rates = machine.rates;
  std::vector<double> weights = parse_balance(options.balance, ranks);
  weights.resize(ranks, 1);
  const Index cap = options.placement.host_bytes;
  for (Index rank = 0; rank < ranks; ++rank) {
    request.ranks.push_back({weights[rank], cap > 0 ? cap : unlimited_bytes, machine.device_bytes,
                             static_cast<int>(rank / machine.rates.ranks_per_node)});
  }
  return forecast(request);
}

}  // namespace

void plan(const Options& options, Console& console) {
  Machine machine{options.rates, options.backends.front() == "openmp" ? 0 : unlimited_bytes};
  if (machine.rates.device_gflops == 0) {
    const PlanRequest first = requested_product(options, options.ranks.front());
    measure_here(options, first.shape, first.precision, machine);
  }
  machine.rates.ranks_per_node = std::max<Index>(1, machine.rates.ranks_per_node);
  const Index cap = options.placement.device_bytes;
  if (machine.device_bytes > 0 && cap > 0) machine.device_bytes = cap;

  Forecast predicted = forecast_for(options, machine, options.ranks.front());
  for (std::size_t i = 1; i < options.ranks.size(); ++i) {
    const Forecast other = forecast_for(options, machine, options.ranks[i]);
    predicted.scaling.push_back(other.scaling.front());
    for (const std::string& note : other.notes) {
      predicted.notes.push_back(formatted("on {}, {}", counted(options.ranks[i], "rank"), note));
    }
  }
  console.text(forecast_text(predicted, machine.rates, machine.origin));
  if (console.json()) console.document(to_json(predicted));
}

}  // namespace rowgemm::cli
