#include "cuda/gpus.hpp"
#include "cuda/kernel.hpp"
#include "cuda/link.hpp"
#include "cuda/runtime.hpp"

namespace rowgemm::cuda {
namespace {

class GpuDevice final : public Device {
 public:
  GpuDevice(const GpuInfo& gpu, KernelChoice kernel)
      : gpu_(gpu), kernel_(make_kernel(kernel, gpu)) {}

  bool exact(Precision precision) const override { return kernel_->exact(precision); }

  std::string note() const override { return kernel_->note(); }

  Index free_bytes() override {
    select(gpu_);
    return free_device_memory();
  }

  std::byte* reserve(Index bytes) override {
    select(gpu_);
    memory_ = {};
    memory_ = DeviceBuffer(bytes);
    return memory_.data();
  }

  std::unique_ptr<Pinned> pin(const std::byte* memory, Index bytes) override {
    select(gpu_);
    return cuda::pin(memory, bytes);
  }

  void copy(ConstView from, View to) override {
    select(gpu_);
    enqueue_copy(from, to, stream_);
    check(cudaStreamSynchronize(stream_), "copying a matrix");
  }

  void poison(View matrix) override {
    select(gpu_);
    check(cudaMemsetAsync(matrix.data, 0xff, matrix.rows * matrix.stride_bytes(), stream_),
          "filling GPU memory");
  }

  void prepare(View operand) override {
    select(gpu_);
    cuda::prepare(operand, stream_);
  }

  void multiply(ConstView a, ConstView b, View c, Index turn) override {
    select(gpu_);
    const Index tiles = make_room(c);
    // Kernels that do not say which multiprocessor took a tile leave this -1.
    check(cudaMemsetAsync(owners(), 0xff, tiles * sizeof(int), stream_), "filling GPU memory");
    kernel_->enqueue(
        {a, b, c, false, stream_, static_cast<int>(gpu_.multiprocessors), turn, owners()});
    product_ = c.data;
  }

  std::vector<TileSum> tile_sums(ConstView matrix) override {
    select(gpu_);
    constexpr std::string_view doing = "multiplying or summing tiles";
    const Index tiles = make_room(matrix);
    auto* sums = reinterpret_cast<TileSum*>(sums_.data());
    launch_tile_sums(matrix, matrix.data == product_ ? owners() : nullptr, sums, stream_);
    check(cudaGetLastError(), doing);
    std::vector<TileSum> found(tiles);
    check(cudaMemcpyAsync(found.data(), sums, tiles * sizeof(TileSum), cudaMemcpyDefault, stream_),
          doing);
    check(cudaStreamSynchronize(stream_), doing);
    return found;
  }

 private:
  int* owners() const { return reinterpret_cast<int*>(owners_.data()); }

  /// For a record of each tile. Returns their number.
  Index make_room(ConstView matrix) {
    const Index tiles = tile_count(matrix.rows, matrix.columns);
    if (tiles > room_) {
      sums_ = DeviceBuffer(tiles * Index{sizeof(TileSum)});
      owners_ = DeviceBuffer(tiles * Index{sizeof(int)});
      product_ = nullptr;
      room_ = tiles;
    }
    return tiles;
  }

  GpuInfo gpu_;
  std::unique_ptr<Kernel> kernel_;
  Stream stream_;
  DeviceBuffer memory_;
  DeviceBuffer sums_;
  DeviceBuffer owners_;
  Index room_ = 0;
  const std::byte* product_ = nullptr;  ///< the matrix that `owners_` describes
};

}  // namespace

std::unique_ptr<Device> make_device(const GpuInfo& gpu, KernelChoice kernel) {
  select(gpu);
  return std::make_unique<GpuDevice>(gpu, kernel);
}

}  // namespace rowgemm::cuda
