#include <deque>

#include "cli/commands/commands.hpp"
#include "cli/views/progress.hpp"
#include "cli/views/results_text.hpp"
#include "cli/views/speedups.hpp"
#include "io/output/result_file.hpp"
#include "model/bits/generator.hpp"
#include "model/complex.hpp"
#include "model/text.hpp"
#include "multiply/complex_operands.hpp"
#include "platform/clock.hpp"

namespace rowgemm::cli {
namespace {

struct Case {
  const Worker& worker;
  std::string backend;  ///< as asked for
  ProductOptions product;
  Plan plan;

  /// The shape and the precision as the user gave them.
  Shape shape() const { return in_entries(product.shape, product.complex); }
  std::string precision() const { return name_of(product.precision, product.complex); }
};

class Bench {
 public:
  /// Checks and plans every case, so that a bad one is refused before any has run.
  explicit Bench(const Job& job) : job_(job), options_(job.options) {
    std::vector<ProductOptions> products;
    job.world.together([&] { products = requested_products(); });
    if (options_.output) output_.emplace(job.world, *options_.output, options_.force);

    // A comparison of kernels is about the GPU, however small the product.
    std::optional<double> flops;
    for (const ProductOptions& product : products) {
      if (options_.resident || options_.compare) break;
      flops = flops.value_or(0) + product.shape.flops() * static_cast<double>(product.repeats);
    }
    for (const std::string& backend : options_.backends) {
      const Worker& worker = workers_.emplace_back(
          job.world, place(job.world, placement_options(options_, backend), flops),
          options_.compare, products.front().fault);
      // The table of ranks shows the first back end that uses a GPU, or else the last.
      if (job.results.gpus.empty()) job.take(worker.placement);
      for (const ProductOptions& product : products) {
        cases_.push_back({worker, backend, product, plan_product(worker, product)});
      }
    }
  }

  void run() {
    const bool detailed = cases_.size() <= most_detailed_runs;
    job_.console.text(ranks_text(job_.results.ranks) + (detailed ? "" : run_heading()));
    try {
      for (const Case& next : cases_) {
        if (is_too_slow(next)) continue;
        if (latest_ != nullptr) save_before(next);
        const double start = now();
        job_.take(measure(next));
        latest_seconds_ = now() - start;
        unsaved_seconds_ += latest_seconds_;
        latest_ = &next;
        const Run& run = job_.results.runs.back();
        job_.console.text(detailed ? run_text(run) : run_line(run));
      }
    } catch (const comm::SharedError& error) {
      job_.results.add(error.finding());
      if (output_) output_->drop_matrices();
      // An older file stays if this run has no results and found no fault in the hardware.
      if (job_.results.runs.empty() && error.verdict() < Verdict::slow) return;
    }
    job_.results.break_even = find_break_even(job_.results.runs);
    if (output_) output_->save(job_.results);
  }

 private:
  std::vector<ProductOptions> requested_products() const {
    ProductOptions product = product_options(options_, job_.world.size());
    product.repeats = options_.repeats;
    product.one_pass = true;
    product.pin = !options_.pageable;
    product.resident = options_.resident;
    product.sustain_seconds = options_.sustain_seconds;
    std::vector<ProductOptions> products;
    for (const std::string& precision :
         options_.precisions.empty() ? std::vector<std::string>{"fp64"} : options_.precisions) {
      product.precision = precision_of_parts(precision);
      product.complex = names_complex(precision);
      for (const Shape shape : requested_shapes(options_, job_.world.size())) {
        product.shape = in_numbers(shape, product.complex);
        products.push_back(product);
      }
    }
    if (options_.save_matrices && products.size() * options_.backends.size() > 1) {
      throw Error(Verdict::invalid,
                  "--save-matrices stores one product: give one size, precision and back end");
    }
    if (options_.output && io::holds_only_c(*options_.output)) {
      throw Error(
          Verdict::invalid,
          formatted("bench writes HDF5, so its output cannot be called {}", *options_.output));
    }
    return products;
  }

  /// Whether to skip a case because this back end's last product predicts that it would exceed
  /// --time-limit. A lone back end is never skipped.
  bool is_too_slow(const Case& next) const {
    if (options_.backends.size() == 1 || latest_ == nullptr || &latest_->worker != &next.worker ||
        latest_->precision() != next.precision()) {
      return false;
    }
    // A product of a few milliseconds is mostly overhead, and predicts nothing.
    const double seconds = job_.results.runs.back().seconds;
    const double predicted = seconds * next.product.shape.flops() / latest_->product.shape.flops();
    if (seconds < std::min(0.02, options_.time_limit_seconds) ||
        predicted <= options_.time_limit_seconds) {
      return false;
    }
    job_.results.note(
        formatted("{} was dropped in {} after {}: larger products would take more than {} "
                  "(--time-limit)",
                  next.backend, next.precision(), shape_text(latest_->shape()),
                  seconds_text(options_.time_limit_seconds)));
    return true;
  }

  Outcome measure(const Case& next) {
    const auto [m, n, k] = next.shape();
    const bool complex = next.product.complex;
    Generator a(options_.seed, Operand::a);
    Generator entries_of_b(options_.seed, Operand::b);
    RealOperand b(entries_of_b, {.expand = complex});
    Operands operands{a, b};
    std::optional<UnexpandingSink> unexpanded;
    if (options_.save_matrices) {
      const auto add = [&](const char* name, Index rows, Index columns) {
        return &output_->add_matrix(
            {name, rows, columns, next.product.precision, options_.compress, complex});
      };
      operands.a_copy = add("A", m, k);
      operands.b_copy = add("B", k, n);
      operands.c = add("C", m, n);
      if (complex) operands.b_copy = &unexpanded.emplace(*operands.b_copy);
    }
    ProgressBar bar(job_.console.speaks(), formatted("{}×{}×{} {}", m, n, k, next.precision()));
    Outcome outcome = run_product(next.worker, next.plan, operands, next.product, std::ref(bar));
    outcome.run.a = outcome.run.b = formatted("generated with seed {}", options_.seed);
    return outcome;
  }

  /// Saves the runs that have finished, since a launcher may kill the job right after its signal. A
  /// save rewrites all of them, so it waits until much more time is at stake than it will take.
  void save_before(const Case& next) {
    constexpr double work_per_save = 10;
    if (!output_) return;
    const double next_seconds =
        latest_seconds_ * next.product.shape.flops() / latest_->product.shape.flops();
    const bool due = &next.worker != &latest_->worker ||
                     unsaved_seconds_ + next_seconds >= work_per_save * save_seconds_;
    if (job_.world.max(job_.world.is_root() && due ? 1 : 0) == 0) return;
    unsaved_seconds_ = save_seconds_ = 0;
    const ScopedTimer timer(save_seconds_);
    Results so_far = job_.results;
    so_far.break_even = find_break_even(so_far.runs);
    so_far.add({Verdict::incomplete,
                "signal",
                -1,
                {},
                formatted("ended after {} of {} runs", so_far.runs.size(), cases_.size())});
    output_->save(so_far);
  }

  const Job& job_;
  const Options& options_;
  std::optional<io::ResultFile> output_;
  std::deque<Worker> workers_;
  std::vector<Case> cases_;
  const Case* latest_ = nullptr;
  double latest_seconds_ = 0;
  double unsaved_seconds_ = 0;
  double save_seconds_ = 0;  ///< how long the last save took
};

}  // namespace

void bench(const Job& job) {
  Bench(job).run();
}

}  // namespace rowgemm::cli
