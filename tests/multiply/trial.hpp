#pragma once

// Runs distributed products on matrices that every rank holds whole. A failed expectation never
// returns early, since the other ranks would wait.

#include <cstdlib>

#include "multiply/product.hpp"
#include "support/products.hpp"

namespace rowgemm::test {

class MemorySource final : public Source {
 public:
  explicit MemorySource(ConstView matrix) : matrix_(matrix) {}

  void read(const Box& box, View out) override {
    copy(matrix_.block(box), out);
    boxes.push_back(box);
  }

  std::vector<Box> boxes;

 private:
  ConstView matrix_;
};

class MemorySink final : public Sink {
 public:
  explicit MemorySink(View matrix) : matrix_(matrix) {}

  void write(const Box& box, ConstView tile) override {
    if (box.empty()) return;
    copy(tile, matrix_.block(box));
    boxes.push_back(box);
  }

  std::vector<Box> boxes;

 private:
  View matrix_;
};

/// Calls `test` on communicators of every size from 1 to the launch's, on all ranks at once.
template <class Test>
void on_every_size(Test test) {
  const comm::Communicator world(MPI_COMM_WORLD);
  for (int cut = 0; cut <= world.size() / 2; ++cut) test(world.split(world.rank() < cut ? 0 : 1));
}

/// While it lives, the ranks take themselves to be on nodes of `ranks_per_node`.
class PretendNodes {
 public:
  PretendNodes(const comm::Communicator& world, int ranks_per_node)
      : PretendNodes(world.rank() / ranks_per_node) {}
  explicit PretendNodes(int own_node) {
    setenv("SLURMD_NODENAME", formatted("node{}", own_node).c_str(), 1);
  }
  PretendNodes(const PretendNodes&) = delete;
  PretendNodes& operator=(const PretendNodes&) = delete;
  ~PretendNodes() { unsetenv("SLURMD_NODENAME"); }
};

inline Worker worker_for(const comm::Communicator& world, const PlacementOptions& options,
                         const std::optional<Fault>& fault = {}) {
  return {world, place(world, options), false, fault};
}

/// On this rank alone.
inline VerifierTally verify(ConstView a, ConstView b, ConstView c, Summation summation,
                            std::uint64_t seed = 0,
                            std::optional<TensorArithmetic> tensor_core = {}) {
  const comm::Communicator alone(MPI_COMM_SELF);
  Plan plan;
  plan.shape = {c.rows, c.columns, a.columns};
  plan.precision = c.precision;
  const Wire wire(alone);
  Verifier verifier(wire, plan, seed, summation, tensor_core);
  verifier.verify({}, a, b, c);
  return verifier.tally();
}

/// Collective. Whether all ranks' boxes together hold each entry of a matrix exactly once.
inline bool cover_once(const comm::Communicator& world, const std::vector<Box>& own, Index rows,
                       Index columns) {
  std::vector<Box> all;
  for (const auto& each : world.all_gather(own)) all.insert(all.end(), each.begin(), each.end());
  Index entries = 0;
  for (auto box = all.begin(); box != all.end(); ++box) {
    entries += box->rows.size() * box->columns.size();
    if (std::any_of(all.begin(), box,
                    [&](const Box& old) { return !overlap(old, *box).empty(); })) {
      return false;
    }
  }
  return entries == rows * columns;
}

struct Trial {
  Plan plan;
  Outcome outcome;
  HostMatrix c;  ///< what this rank wrote, and NaN elsewhere
  std::vector<Box> a_reads;
  std::vector<Box> b_reads;
  std::vector<Box> c_writes = {};
};

inline Trial multiply(const Worker& worker, ConstView a, ConstView b, ProductOptions options = {}) {
  options.shape = {a.rows, b.columns, a.columns};
  options.precision = a.precision;
  if (options.weights.empty()) options.weights.assign(worker.world.size(), 1);
  Trial trial{plan_product(worker, options), {}, poisoned(a.rows, b.columns, a.precision), {}, {}};
  MemorySource a_source(a);
  MemorySource b_source(b);
  MemorySink sink(trial.c.view());
  trial.outcome =
      run_product(worker, trial.plan, {a_source, b_source, &sink}, options, [](double) {});
  trial.a_reads = a_source.boxes;
  trial.b_reads = b_source.boxes;
  trial.c_writes = sink.boxes;
  return trial;
}

/// Multiplies, and expects the FMA loop's bits in each entry of C, its checksum, and no finding.
inline Trial expect_fma_loop(const Worker& worker, ConstView a, ConstView b,
                             const ProductOptions& options = {}) {
  SCOPED_TRACE(formatted("{} on {} ranks with {}",
                         label({a.rows, b.columns, a.columns}, a.precision), worker.world.size(),
                         worker.backend->traits(a.precision).kernel));
  Trial trial = multiply(worker, a, b, options);
  std::uint64_t sum = 0;
  for (const Box& box : trial.c_writes) {
    const HostMatrix expected = fma_loop(a.row_block(box.rows), b.column_block(box.columns));
    EXPECT_TRUE(same_bits(trial.c.view().block(box), expected.view())) << trial.outcome.run.grid;
    sum += checksum(box, expected.view());
  }
  EXPECT_TRUE(cover_once(worker.world, trial.c_writes, a.rows, b.columns));
  EXPECT_EQ(trial.outcome.run.checksum, checksum_text(worker.world.sum(sum)));
  for (const Finding& finding : trial.outcome.findings) ADD_FAILURE() << finding.message;
  return trial;
}

inline Trial expect_fma_loop(const Worker& worker, Shape shape, Precision precision,
                             const ProductOptions& options = {}) {
  return expect_fma_loop(worker, generated(shape.m, shape.k, precision, Operand::a).view(),
                         generated(shape.k, shape.n, precision, Operand::b).view(), options);
}

/// The table of shapes with panels of several depths, then operands that underflow and overflow.
inline void expect_fma_loop_on_table(const Worker& worker, int random_shapes) {
  constexpr std::array<Index, 3> depths{0, 7, 64};
  std::size_t turn = 0;
  for (const Precision precision : precisions) {
    for (const Shape shape : shape_table(random_shapes)) {
      ProductOptions options;
      options.panel_depth = depths[turn++ % depths.size()];
      expect_fma_loop(worker, shape, precision, options);
    }
    const HostMatrix a = generated(130, 70, precision, Operand::a);
    const HostMatrix b = generated(70, 140, precision, Operand::b);
    make_extreme(a.view(), b.view());
    expect_fma_loop(worker, a.view(), b.view());
  }
}

}  // namespace rowgemm::test
