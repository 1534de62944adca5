#include <climits>

#include "cuda/pipeline.hpp"
#include "cuda/system.hpp"
#include "model/device_layout.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "platform/activity.hpp"

namespace rowgemm::cuda {
namespace {

/// Wraps a deleter, since it may run on any thread, and after an error has left work queued.
auto once_settled(const GpuInfo& gpu, auto release) {
  return [gpu, release](auto* resource) {
    settle(gpu);
    release(resource);
  };
}

/// Any thread may drive it, and a process may have one for each GPU, so every call first makes its
/// GPU the thread's current device.
class GpuBackend final : public Backend {
 public:
  GpuBackend(const GpuInfo& gpu, KernelChoice kernel, bool always_emulate)
      : gpu_(gpu),
        engines_{make_kernel(kernel, gpu), nullptr, static_cast<int>(gpu.multiprocessors)} {
    if (kernel == KernelChoice::cublas) return;
    engines_.emulator =
        std::make_unique<Emulator>(*engines_.kernel, gpu, runs_sm90(kernel, gpu), always_emulate);
  }
  ~GpuBackend() override { settle(gpu_); }

  Traits traits(Precision precision) const override {
    select(gpu_);
    Traits traits = engines_.kernel->traits(precision);
    traits.host_bytes = Link::host_bytes;
    if (const Emulator* emulator = engines_.emulator_for(precision))
      traits.kernel = emulator->name();
    return traits;
  }

  Index free_bytes() const override {
    select(gpu_);
    return free_device_memory();
  }

  Lease pin(const std::byte* memory, Index bytes) override {
    select(gpu_);
    void* address = const_cast<std::byte*>(memory);
    if (bytes == 0 || !succeeded(cudaHostRegister(address, bytes, cudaHostRegisterDefault)))
      return {};
    return {address, once_settled(gpu_, Release<cudaHostUnregister>{})};
  }

  Lease reserve(const Workload& workload) override {
    select(gpu_);
    const auto [m, n, k] = workload.tile;
    engines_.expanded_b = workload.expanded_b;
    // While an earlier lease lives, its workspace serves again.
    Lease lease = lease_.lock();
    if (!lease) {
      lease_ = lease = Lease(this, [](GpuBackend* self) { self->release(); });
    }
    if (!workload.resident) {
      slab_seconds_ =
          slab_slots * longest_seconds({m, n, std::min(k, deepest_slab(workload.precision))});
      if (const auto larger = pipeline_ ? pipeline_->outgrown_by(workload) : workload) {
        if (pipeline_) release();
        pipeline_.emplace(engines_, *larger);
      }
      return lease;
    }
    // Kernels count rows and columns in 32 bits, and a row's pitch must fit them too.
    if (constexpr Index longest_side = INT_MAX / 16; std::max({m, n, k}) > longest_side) {
      throw Error(
          Verdict::invalid,
          formatted("a resident product on a GPU has no side longer than {}", longest_side));
    }
    if (Emulator* emulator = engines_.emulator_for(workload.precision)) {
      emulator->reserve(workload.tile,
                        workload.device_bytes - resident_bytes(workload.tile, workload.precision));
    }
    return lease;
  }

  void submit(const Step& step, const Poll& poll) override {
    const activity::Scope scope(activity::State::on_device, slab_seconds_);
    select(gpu_);
    steady_b_ = nullptr;
    pipeline_.value().submit(step, poll);
  }

  Work finish(const Poll& poll) override {
    const activity::Scope scope(activity::State::on_device,
                                pipeline_ ? slab_seconds_ : std::exchange(queued_seconds_, 0));
    select(gpu_);
    if (pipeline_) pipeline_->restart();
    return engines_.finish(poll);
  }

  std::shared_ptr<std::byte> allocate(Index bytes) override {
    select(gpu_);
    const std::shared_ptr<DeviceBuffer> buffer(
        new DeviceBuffer(bytes), once_settled(gpu_, std::default_delete<DeviceBuffer>{}));
    return {buffer, buffer->data()};
  }

  void copy(ConstView from, View to) override {
    select(gpu_);
    steady_b_ = nullptr;
    enqueue_copy(from, to, engines_.compute);
    check(cudaStreamSynchronize(engines_.compute), "copying a matrix");
  }

  void prepare(View operand) override {
    select(gpu_);
    steady_b_ = nullptr;
    cuda::prepare(operand, engines_.compute);
  }

  void poison(View matrix) override {
    select(gpu_);
    set_all_bits(matrix.data, matrix.rows * matrix.stride_bytes());
  }

  void multiply(ConstView a, ConstView b, View c, std::optional<Index> turn,
                const Poll& poll) override {
    queued_seconds_ += longest_seconds({c.rows, c.columns, a.columns});
    const activity::Scope scope(activity::State::on_device, queued_seconds_);
    select(gpu_);
    Launch launch = engines_.launch(a, b, c, false);
    launch.same_b = std::exchange(steady_b_, b.data) == b.data;
    if (turn) {
      const Index tiles = make_room(c);
      // Kernels that do not say which multiprocessor took a tile leave this at -1.
      set_all_bits(owners_.data(), tiles * Index{sizeof(int)});
      launch.turn = *turn;
      launch.owners = reinterpret_cast<int*>(owners_.data());
      product_ = c.data;
    }
    engines_.compute_timer.start(engines_.compute);
    engines_.multiply(launch, poll);
  }

  std::vector<TileSum> tile_sums(ConstView matrix) override {
    constexpr std::string_view doing = "multiplying or summing tiles";
    select(gpu_);
    std::vector<TileSum> found(make_room(matrix));
    auto* sums = reinterpret_cast<TileSum*>(sums_.data());
    auto* owners = matrix.data == product_ ? reinterpret_cast<int*>(owners_.data()) : nullptr;
    launch_tile_sums(matrix, owners, sums, engines_.compute);
    check(cudaGetLastError(), doing);
    check(cudaMemcpyAsync(found.data(), sums, found.size() * sizeof(TileSum), cudaMemcpyDefault,
                          engines_.compute),
          doing);
    check(cudaStreamSynchronize(engines_.compute), doing);
    queued_seconds_ = 0;
    return found;
  }

 private:
  void release() {
    settle(gpu_);
    engines_.link.abandon_downloads();
    pipeline_.reset();
    if (engines_.emulator) engines_.emulator->release();
  }

  /// Even the textbook kernel takes less than this, so a product that takes longer has hung.
  double longest_seconds(Shape shape) const {
    return shape.flops() / 1e9 /
           std::max(gpu_.peak_fp64_gflops / 50, 0.1 * static_cast<double>(gpu_.multiprocessors));
  }

  void set_all_bits(std::byte* memory, Index bytes) const {
    check(cudaMemsetAsync(memory, 0xff, bytes, engines_.compute), "filling GPU memory");
  }

  /// Makes room for a record of each of the matrix's tiles, and returns their number.
  Index make_room(ConstView matrix) {
    const Index tiles = tile_count(matrix.rows, matrix.columns);
    if (tiles > room_) {
      settle(gpu_);  // A queued multiply may still write to the old records.
      sums_ = DeviceBuffer(tiles * Index{sizeof(TileSum)});
      owners_ = DeviceBuffer(tiles * Index{sizeof(int)});
      product_ = nullptr;
      room_ = tiles;
    }
    return tiles;
  }

  GpuInfo gpu_;
  Engines engines_;
  std::optional<Pipeline> pipeline_;
  std::weak_ptr<void> lease_;
  double slab_seconds_ = 0;    ///< the longest that the pipeline's slabs in flight can take
  double queued_seconds_ = 0;  ///< the longest that the multiplies not yet waited for can take
  DeviceBuffer sums_;
  DeviceBuffer owners_;
  Index room_ = 0;
  const std::byte* product_ = nullptr;  ///< the matrix that `owners_` describes
  const std::byte* steady_b_ =
      nullptr;  ///< of the latest multiply, unless anything was copied since
};

}  // namespace

Index System::await_holder(const void* address) const {
  cudaPointerAttributes attributes{};
  if (!succeeded(cudaPointerGetAttributes(&attributes, address)) ||
      attributes.type != cudaMemoryTypeDevice) {
    return -1;
  }
  check(cudaSetDevice(attributes.device), "selecting the GPU that holds a matrix");
  check(cudaDeviceSynchronize(), "waiting for the caller's work on the GPU");
  return attributes.device;
}

std::unique_ptr<Backend> System::backend(const GpuInfo& gpu, KernelChoice kernel,
                                         bool always_emulate) const {
  const activity::Scope scope(activity::State::on_device);
  select(gpu);
  return std::make_unique<GpuBackend>(gpu, kernel, always_emulate);
}

}  // namespace rowgemm::cuda
