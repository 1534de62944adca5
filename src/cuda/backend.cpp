#include <climits>
#include <optional>

#include "core/error.hpp"
#include "core/text.hpp"
#include "cuda/gpus.hpp"
#include "cuda/pipeline.hpp"

namespace rowgemm::cuda {
namespace {

class GpuBackend final : public Backend {
 public:
  GpuBackend(const GpuInfo& gpu, KernelChoice kernel)
      : engines_{make_kernel(kernel, gpu), static_cast<int>(gpu.multiprocessors), {}, {}, {}, {}} {}

  std::string kernel_name(Precision precision) const override {
    return engines_.kernel->name(precision);
  }
  bool exact() const override { return engines_.kernel->exact(); }
  Index host_workspace_bytes() const override { return Link::host_bytes; }
  Grid grid() const override { return engines_.grid; }

  Index free_device_bytes() const override {
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "asking for the GPU's free memory");
    return static_cast<Index>(free);
  }

  void reserve(const Workload& workload) override { pipeline_.emplace(engines_, workload); }
  void release() override { pipeline_.reset(); }
  std::unique_ptr<Pinned> pin(const std::byte* memory, Index bytes) override {
    return cuda::pin(memory, bytes);
  }

  void submit(const Step& step, const Poll& poll) override { pipeline_.value().submit(step, poll); }
  BusySeconds finish(const Poll& poll) override {
    return pipeline_ ? pipeline_->finish(poll) : BusySeconds{};
  }

  std::unique_ptr<Resident> resident(Shape shape, Precision precision) override;

  Engines& engines() { return engines_; }

 private:
  Engines engines_;
  std::optional<Pipeline> pipeline_;
};

class GpuResident final : public Resident {
 public:
  GpuResident(Engines& engines, Shape shape, Precision precision)
      : engines_(&engines),
        a_(shape.m, shape.k, precision),
        b_(shape.k, shape.n, precision),
        c_(shape.m, shape.n, precision) {}

  void load_a(ConstView a) override { load(a, a_.view()); }
  void load_b(Range depth, ConstView panel) override { load(panel, b_.view().row_block(depth)); }

  void poison() override {
    const View c = c_.view();
    check(cudaMemsetAsync(c.data, 0xff, c.rows * c.stride_bytes(), engines_->compute),
          "filling GPU memory");
  }

  double run(Index count, const Poll& poll) override {
    engines_->compute_timer.time(engines_->compute, [&] {
      for (Index i = 0; i < count; ++i) engines_->enqueue(a_.view(), b_.view(), c_.view(), false);
    });
    engines_->link.await([&] { return engines_->compute.idle(); }, poll);
    return engines_->compute_timer.take();
  }

  void fetch(View c) override {
    engines_->link.download(c_.view(), c, engines_->compute);
    engines_->link.drain(keep_going);
    engines_->link.take_download_seconds();
  }

  void use(Backend& backend) override {
    check(cudaStreamSynchronize(engines_->compute), "changing kernels");
    engines_ = &dynamic_cast<GpuBackend&>(backend).engines();
  }

 private:
  void load(ConstView host, View device) {
    engines_->link.upload(host, device, keep_going);
    engines_->link.drain(keep_going);
    engines_->link.take_upload_seconds();
  }

  Engines* engines_;
  DeviceMatrix a_;
  DeviceMatrix b_;
  DeviceMatrix c_;
};

std::unique_ptr<Resident> GpuBackend::resident(Shape shape, Precision precision) {
  // Kernels count rows and columns in 32 bits, and a row's pitch must fit them too.
  constexpr Index longest_side = INT_MAX / 16;
  if (std::max({shape.m, shape.n, shape.k}) > longest_side) {
    throw Error(Verdict::invalid,
                formatted("a resident product on a GPU has no side longer than {}", longest_side));
  }
  return std::make_unique<GpuResident>(engines_, shape, precision);
}

}  // namespace

std::unique_ptr<Backend> make_backend(const GpuInfo& gpu, KernelChoice kernel) {
  check(cudaSetDevice(static_cast<int>(gpu.ordinal)), "starting " + gpu.uuid);
  return std::make_unique<GpuBackend>(gpu, kernel);
}

}  // namespace rowgemm::cuda
