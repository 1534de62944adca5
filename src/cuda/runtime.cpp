#include "cuda/runtime.hpp"

#include <utility>

#include "model/device_layout.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "platform/activity.hpp"

namespace rowgemm::cuda {
namespace {

Verdict verdict_of(cudaError_t status) {
  switch (status) {
    // These come from how the machine or the job was set up, and blame no hardware.
    case cudaErrorMemoryAllocation:
    case cudaErrorInsufficientDriver:
    case cudaErrorCallRequiresNewerDriver:
    case cudaErrorSystemDriverMismatch:
    case cudaErrorCompatNotSupportedOnDevice:
    case cudaErrorDeviceNotLicensed:
    case cudaErrorNotPermitted:
    case cudaErrorOperatingSystem:
    case cudaErrorDevicesUnavailable:
    case cudaErrorMpsConnectionFailed:
    case cudaErrorMpsRpcFailure:
    case cudaErrorMpsServerNotReady:
    case cudaErrorMpsMaxClientsReached:
    case cudaErrorMpsMaxConnectionsReached:
    case cudaErrorMpsClientTerminated:
    case cudaErrorJitCompilerNotFound:
    case cudaErrorJitCompilationDisabled:
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorUnsupportedPtxVersion:
    case cudaErrorLaunchTimeout:
      return Verdict::invalid;
    // These are misuses of CUDA, and so faults of rowgemm's own.
    case cudaErrorInvalidValue:
    case cudaErrorInvalidConfiguration:
    case cudaErrorInvalidPitchValue:
    case cudaErrorInvalidResourceHandle:
      return Verdict::error;
    default:
      return Verdict::failed;
  }
}

bool finished(cudaError_t status) {
  if (status == cudaErrorNotReady) return false;
  check(status, "waiting for the GPU");
  return true;
}

}  // namespace

bool succeeded(cudaError_t status) {
  if (status != cudaSuccess) static_cast<void>(cudaGetLastError());
  return status == cudaSuccess;
}

void check(cudaError_t status, std::string_view doing) {
  if (succeeded(status)) return;
  throw Error(verdict_of(status),
              formatted("CUDA reports \"{}\" ({}) while {}", cudaGetErrorString(status),
                        cudaGetErrorName(status), doing),
              "device");
}

void select(const GpuInfo& gpu) {
  check(cudaSetDevice(static_cast<int>(gpu.ordinal)), "starting " + gpu.uuid);
}

void settle(const GpuInfo& gpu) {
  if (succeeded(cudaSetDevice(static_cast<int>(gpu.ordinal)))) succeeded(cudaDeviceSynchronize());
}

Index free_device_memory() {
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "asking for the GPU's free memory");
  return static_cast<Index>(free);
}

void enqueue_copy(ConstView from, View to, cudaStream_t stream) {
  const bool contiguous =
      from.rows == 1 || (from.stride == from.columns && to.stride == to.columns);
  check(contiguous ? cudaMemcpyAsync(to.data, from.data, from.rows * from.row_bytes(),
                                     cudaMemcpyDefault, stream)
                   : cudaMemcpy2DAsync(to.data, to.stride_bytes(), from.data, from.stride_bytes(),
                                       from.row_bytes(), from.rows, cudaMemcpyDefault, stream),
        "copying a matrix");
}

void* driver_function(const char* name) {
  void* function = nullptr;
#if CUDART_VERSION >= 12050
  const cudaError_t status =
      cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault, nullptr);
#else
  const cudaError_t status = cudaGetDriverEntryPoint(name, &function, cudaEnableDefault, nullptr);
#endif
  if (status != cudaSuccess || function == nullptr) {
    throw Error(Verdict::invalid, formatted("the NVIDIA driver lacks {}: update it", name));
  }
  return function;
}

Event::Event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreate(&event), "creating an event");
  event_.reset(event);
}

void Event::record(cudaStream_t stream) {
  check(cudaEventRecord(*this, stream), "recording an event");
}

bool Event::done() const {
  return finished(cudaEventQuery(*this));
}

double Event::seconds_since(const Event& start) const {
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, start, *this), "reading a timer");
  return milliseconds * 1e-3;
}

Stream::Stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
  stream_.reset(stream);
}

void Stream::wait_for(const Event& event) const {
  check(cudaStreamWaitEvent(*this, event), "ordering streams");
}

bool Stream::idle() const {
  return finished(cudaStreamQuery(*this));
}

double StreamTimer::take() {
  collect();
  return std::exchange(seconds_, 0);
}

void StreamTimer::start(cudaStream_t stream) {
  if (open_) return;
  activity::tick();  // There are few slots, so new work means that old work has ended.
  if (spares_.empty()) collect();
  if (spares_.empty()) spares_.emplace_back();
  open_ = std::move(spares_.back());
  spares_.pop_back();
  open_->start.record(stream);
}

void StreamTimer::stop(cudaStream_t stream) {
  if (!open_) return;
  open_->end.record(stream);
  running_.push_back(*std::exchange(open_, std::nullopt));
}

void StreamTimer::collect() {
  for (; !running_.empty() && running_.front().end.done(); running_.pop_front()) {
    seconds_ += running_.front().end.seconds_since(running_.front().start);
    spares_.push_back(std::move(running_.front()));
  }
}

DeviceBuffer::DeviceBuffer(Index bytes) {
  if (bytes == 0) return;
  void* memory = nullptr;
  check(cudaMalloc(&memory, bytes), formatted("allocating {} on the GPU", bytes_text(bytes)));
  memory_.reset(static_cast<std::byte*>(memory));
}

int* Signals::on(cudaStream_t stream) {
  if (buffer_.data() == nullptr) {
    buffer_ = DeviceBuffer(bytes_);
    check(cudaMemsetAsync(buffer_.data(), 0, bytes_, stream), "filling GPU memory");
  }
  return reinterpret_cast<int*>(buffer_.data());
}

DeviceMatrix::DeviceMatrix(Index rows, Index columns, Precision precision)
    : buffer_(device_bytes(rows, columns, precision)),
      view_{buffer_.data(), rows, columns, device_stride(columns, precision), precision} {
  if (view_.empty()) return;
  // Kernels read the padding, although it does not affect their results.
  check(cudaMemset(view_.data, 0, rows * view_.stride_bytes()), "clearing GPU memory");
  check(cudaStreamSynchronize(nullptr), "clearing GPU memory");
}

PinnedBuffer::PinnedBuffer(Index bytes) {
  void* memory = nullptr;
  check(cudaMallocHost(&memory, bytes), formatted("pinning {} of host memory", bytes_text(bytes)));
  memory_.reset(static_cast<std::byte*>(memory));
}

}  // namespace rowgemm::cuda
