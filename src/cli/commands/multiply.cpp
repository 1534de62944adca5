#include <filesystem>

#include "cli/commands/commands.hpp"
#include "cli/commands/operand_files.hpp"
#include "cli/views/progress.hpp"
#include "cli/views/results_text.hpp"
#include "io/output/result_file.hpp"
#include "model/text.hpp"
#include "multiply/complex_operands.hpp"
#include "platform/activity.hpp"

namespace rowgemm::cli {
namespace {

bool replaces(const std::string& output, const io::Input& operand) {
  std::error_code absent;
  return std::filesystem::equivalent(io::split_operand(operand.info().name).file, output, absent);
}

}  // namespace

void multiply(const Job& job) {
  const comm::Communicator& world = job.world;
  const Options& options = job.options;

  std::optional<OperandFiles> files;
  ProductOptions product;
  bool in_place = false;
  world.together([&] {
    product = product_options(options, world.size());
    const activity::Phase phase("read");
    files.emplace(options);
    product.complex = files->complex();
    product.shape = in_numbers(files->shape(), product.complex);
    product.precision = files->precision();
    in_place = replaces(*options.output, files->a()) || replaces(*options.output, files->b());
  });
  files->require_same_everywhere(world);
  io::ResultFile output(world, options.output.value(), options.force);
  if (world.max(in_place ? 1 : 0) != 0 && product.verify == "off") {
    product.verify = "fast";
    job.results.note("C replaces an operand, so it was verified in spite of --verify off");
  }

  PlacementOptions placement = placement_options(options, options.backends.front());
  // A reader's scratch space may stay with the process while the writer takes its own.
  placement.file_bytes = std::max(files->a().scratch_bytes(), files->b().scratch_bytes()) +
                         output.scratch_bytes(options.compress);
  const Worker worker(world, place(world, placement, product.shape.flops()), false, product.fault);
  job.take(worker.placement);
  const Plan plan = plan_product(worker, product);
  const bool complex = product.complex;
  RealOperand a(files->a(), {.widen = complex && !files->a().info().complex});
  RealOperand b(files->b(), {.widen = complex && !files->b().info().complex, .expand = complex});
  Operands operands{a, b,
                    &output.add_matrix({"C", files->shape().m, files->shape().n, product.precision,
                                        options.compress, complex})};
  // Nothing is printed until the operands have been read, since reading can still refuse them.
  bool announced = false;
  operands.after_read = [&](const Pass& pass) {
    files->tally(world, pass);
    if (!std::exchange(announced, true)) job.console.text(ranks_text(job.results.ranks));
  };

  Outcome outcome;
  try {
    ProgressBar bar(job.console.speaks(), "multiplying");
    outcome = run_product(worker, plan, operands, product, std::ref(bar));
  } catch (const comm::SharedError& error) {
    if (error.finding().check != "transfer") throw;
    // C is unfinished, but the damage is evidence against the machine.
    job.results.add(error.finding());
    output.drop_matrices();
    return output.save(job.results);
  }
  outcome.run.a = files->a().info().name;
  outcome.run.b = files->b().info().name;
  job.take(outcome);
  for (const std::string& note : files->notes()) job.results.note(note);
  // An earlier result can be computed again, but any other operand may be the only copy.
  if (world.is_root() && in_place && job.results.verdict == Verdict::pass) {
    const activity::Phase phase("write");
    const std::string older =
        io::stored_verdict(*options.output) ? "" : io::keep_older(*options.output);
    if (!older.empty()) job.results.note("the operand that C replaces is kept as " + older);
  }
  output.save(job.results);
  const std::string& name = output.name();
  const std::string written =
      io::holds_only_c(name) ? formatted("{}, with the timings in {}", name, io::results_name(name))
                             : name + ":/C";
  job.console.text(run_text(outcome.run) + formatted("  written   {}\n", printable(written)));
}

}  // namespace rowgemm::cli
