#include <algorithm>

#include "api/arguments.hpp"
#include "api/calls.hpp"
#include "comm/copies.hpp"

namespace rowgemm {
namespace {

Summary compute(const comm::Communicator& world, const api::Arguments& arguments) {
  const api::CallersThreads threads;
  const ProductOptions& product = arguments.product;
  const Worker worker(world, place(world, arguments.placement, product.shape.flops()));
  const Outcome outcome =
      run_product(worker, plan_product(worker, product), arguments.blocks, product);
  if (!outcome.findings.empty())
    throw Error(*std::ranges::max_element(outcome.findings, {}, &Finding::verdict));

  std::vector<std::string> notes = worker.placement.notes;
  notes.insert(notes.end(), outcome.notes.begin(), outcome.notes.end());
  notes = world.broadcast(notes);
  world.together(comm::throw_if_damaged);
  return {outcome.run.seconds, outcome.run.gflops, outcome.run.checksum,
          worker.placement.self.backend, notes};
}

template <class T>
auto view_of(RowBlock<T> block) {
  using Byte = std::conditional_t<std::is_const_v<T>, const std::byte, std::byte>;
  return BasicView<Byte>{reinterpret_cast<Byte*>(block.data), block.rows, block.columns,
                         block.stride == 0 ? block.columns : block.stride,
                         sizeof(T) == sizeof(double) ? Precision::fp64 : Precision::fp32};
}

Summary multiply_views(MPI_Comm communicator, const InPlace& blocks, const Settings& settings) {
  try {
    api::require_usable(communicator);
    const comm::Communicator world(communicator);
    return compute(world, api::checked_arguments(world, blocks, settings));
  } catch (...) {
    throw api::current_failure();
  }
}

}  // namespace

Summary multiply(MPI_Comm communicator, RowBlock<const double> a, RowBlock<const double> b,
                 RowBlock<double> c, const Settings& settings) {
  return multiply_views(communicator, {view_of(a), view_of(b), view_of(c)}, settings);
}

Summary multiply(MPI_Comm communicator, RowBlock<const float> a, RowBlock<const float> b,
                 RowBlock<float> c, const Settings& settings) {
  return multiply_views(communicator, {view_of(a), view_of(b), view_of(c)}, settings);
}

}  // namespace rowgemm
