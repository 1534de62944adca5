// The functions of the CUDA runtime that src/cuda calls. One that is missing here fails the link.

#include "simulated/runtime.hpp"

#include <cuda.h>

#include <climits>
#include <cstring>
#include <utility>

#include "simulated/misuse.hpp"
#include "simulated/peers.hpp"

namespace rowgemm::simulated {
namespace {

thread_local cudaError_t last_error = cudaSuccess;

struct ErrorText {
  cudaError_t error;
  const char* name;
  const char* text;
};

const ErrorText& text_of(cudaError_t error) {
  static constexpr std::array<ErrorText, 9> texts{{
      {cudaSuccess, "cudaSuccess", "no error"},
      {cudaErrorNotReady, "cudaErrorNotReady", "device not ready"},
      {cudaErrorMemoryAllocation, "cudaErrorMemoryAllocation", "out of memory"},
      {cudaErrorInsufficientDriver, "cudaErrorInsufficientDriver", "the driver is too old"},
      {cudaErrorNoDevice, "cudaErrorNoDevice", "no CUDA-capable device is detected"},
      {cudaErrorInvalidDevice, "cudaErrorInvalidDevice", "invalid device ordinal"},
      {cudaErrorHostMemoryAlreadyRegistered, "cudaErrorHostMemoryAlreadyRegistered",
       "the memory is pinned already"},
      {cudaErrorSystemNotReady, "cudaErrorSystemNotReady", "system not yet initialized"},
      {cudaErrorUnknown, "cudaErrorUnknown", "unknown error"},
  }};
  for (const ErrorText& each : texts) {
    if (each.error == error) return each;
  }
  misuse("error {} is one that the simulator never gives", static_cast<int>(error));
}

/// Every call on a GPU that has fallen off the bus fails.
cudaError_t status_of(const Gpu& gpu) {
  return gpu.lost() ? fail(cudaErrorUnknown) : cudaSuccess;
}

/// Does something on the current device.
template <class Action>
cudaError_t on_current(const char* user, Action action) {
  Gpu& gpu = current_gpu(user);
  action(gpu);
  return status_of(gpu);
}

template <class Handle>
cudaError_t query(const char* user, Handle handle) {
  bool done = false;
  const cudaError_t status = on_current(user, [&](Gpu& gpu) { done = gpu.streams.query(handle); });
  return status == cudaSuccess && !done ? cudaErrorNotReady : status;
}

cudaError_t release(const char* user, MemoryKind kind, const void* address) {
  return on_current(user, [&](Gpu& gpu) { node().memory.release(user, kind, gpu.index, address); });
}

Index free_bytes(const Gpu& gpu) {
  const bool half_taken = gpu.has(FaultKind::busy) || gpu.has(FaultKind::cached);
  return gpu.memory_bytes / (half_taken ? 2 : 1) - node().memory.device_bytes_in_use(gpu.index);
}

void require_simulated(bool simulated, const char* user) {
  if (!simulated) misuse("{} is called with arguments that are not simulated", user);
}

/// Both sides are touched only when the copy runs, even if they are pageable.
cudaError_t enqueue_copy(Region from, Region to, cudaMemcpyKind kind, cudaStream_t stream) {
  constexpr const char* name = "a copy";
  require_simulated(kind == cudaMemcpyDefault, name);
  const Access source = access_to(name, from, Use::read);
  const Access target = access_to(name, to, Use::write);
  if (from.overlaps(to)) misuse("a copy overwrites its own source");
  const Gpu& gpu = current_gpu(name);
  const Gpu* peer = source.on_device() && source.allocation->home != gpu.index
                        ? &node().gpus.at(source.allocation->home)
                        : nullptr;
  const double seconds_per_byte = peer != nullptr ? 1 / bytes_per_second_between(gpu, *peer)
                                  : source.on_device() && target.on_device()
                                      ? 2 / model::memory_bytes_per_second
                                      : (runs_far_from(gpu) ? 2 : 1) / model::link_bytes_per_second;
  const auto run = [&gpu, peer, from, to, in = source.bytes, out = target.bytes] {
    for (Index i = 0; i < from.rows; ++i) {
      std::memcpy(out + i * to.pitch, in + i * from.pitch, from.row_bytes);
    }
    if (peer != nullptr) damage_between(gpu, *peer, out, to.row_bytes);
  };
  const auto bytes = static_cast<double>(from.rows * from.row_bytes);
  return enqueue(stream, {name, {source, target}, bytes * seconds_per_byte, run});
}

Region rows_at(const void* data, std::size_t rows, std::size_t row_bytes, std::size_t pitch) {
  if (pitch > INT_MAX) misuse("a copy has a pitch of {} bytes, which CUDA refuses", pitch);
  return {static_cast<const std::byte*>(data), static_cast<Index>(rows),
          static_cast<Index>(row_bytes), static_cast<Index>(pitch)};
}

CUresult driver_device(CUdevice* device, int ordinal) {
  *device = static_cast<CUdevice>(gpu_at(ordinal).index);
  return CUDA_SUCCESS;
}

CUresult driver_uuid(CUuuid* uuid, CUdevice device) {
  std::memcpy(uuid->bytes, node().gpus.at(device).uuid_bytes.data(), sizeof(uuid->bytes));
  return CUDA_SUCCESS;
}

void* driver_symbol(std::string_view name) {
  if (name == "cuDeviceGet") return reinterpret_cast<void*>(driver_device);
  if (name == "cuDeviceGetUuid") return reinterpret_cast<void*>(driver_uuid);
  misuse("the driver's {} is not simulated", name);
}

}  // namespace

cudaError_t fail(cudaError_t error) {
  return last_error = error;
}

Gpu& gpu_at(int ordinal) {
  const std::optional<std::vector<Gpu*>>& visible = node().visible;
  if (!visible || ordinal < 0 || ordinal >= std::ssize(*visible)) {
    misuse("there is no device with the ordinal {}", ordinal);
  }
  return *(*visible)[ordinal];
}

cudaError_t enqueue(cudaStream_t stream, Work work) {
  work.seconds += model::launch_seconds;
  return on_current(work.name, [&](Gpu& gpu) { gpu.streams.enqueue(stream, std::move(work)); });
}

Access access_to(const char* user, Region region, Use use) {
  return node().memory.access(user, current_gpu(user).index, region, use);
}

// Functions with C linkage are the same in every namespace, so these define the header's.
// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" {

cudaError_t cudaGetLastError() {
  return std::exchange(last_error, cudaSuccess);
}

const char* cudaGetErrorName(cudaError_t error) {
  return text_of(error).name;
}

const char* cudaGetErrorString(cudaError_t error) {
  return text_of(error).text;
}

cudaError_t cudaDriverGetVersion(int* version) {
  *version = node().has_driver() ? CUDART_VERSION : 0;
  return cudaSuccess;
}

cudaError_t cudaRuntimeGetVersion(int* version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}

#if CUDART_VERSION >= 12050
cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned,
                                             unsigned long long, cudaDriverEntryPointQueryResult*) {
#else
cudaError_t cudaGetDriverEntryPoint(const char* name, void** function, unsigned long long,
                                    cudaDriverEntryPointQueryResult*) {
#endif
  *function = driver_symbol(name);
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  const std::optional<std::vector<Gpu*>>& visible = node().visible;
  if (!node().has_driver()) return fail(cudaErrorInsufficientDriver);
  if (!visible) return fail(cudaErrorInvalidDevice);
  if (visible->empty()) return fail(cudaErrorNoDevice);
  if (node().has(FaultKind::no_fabric_manager)) return fail(cudaErrorSystemNotReady);
  *count = static_cast<int>(visible->size());
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int ordinal) {
  const Gpu& gpu = gpu_at(ordinal);
  *properties = {};
  const Settings& settings = node().settings;
  formatted("Simulated {}{}", settings.model.name, settings.mig ? " MIG 7g.80gb" : "")
      .copy(properties->name, sizeof(properties->name) - 1);
  properties->pciDomainID = gpu.pci_domain;
  properties->pciBusID = gpu.pci_bus;
  properties->major = 9;
  properties->multiProcessorCount = model::multiprocessors;
  properties->warpSize = 32;
  properties->maxThreadsPerBlock = 1024;
  properties->maxThreadsPerMultiProcessor = 2048;
  properties->sharedMemPerBlockOptin = 227 * kib;
  properties->sharedMemPerMultiprocessor = 228 * kib;
  properties->totalGlobalMem = gpu.memory_bytes;
  properties->memoryBusWidth = 5120;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int ordinal) {
  gpu_at(ordinal);
  const bool of_memory = attribute == cudaDevAttrMemoryClockRate;
  require_simulated(of_memory || attribute == cudaDevAttrClockRate, __func__);
  *value = 1000 * (of_memory ? model::memory_clock_mhz : model::clock_mhz);
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int ordinal) {
  make_current(gpu_at(ordinal));
  return status_of(gpu_at(ordinal));
}

cudaError_t cudaDeviceSynchronize() {
  return on_current(__func__, [](Gpu& gpu) { gpu.streams.synchronize_all(); });
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  return on_current(__func__, [&](Gpu& gpu) {
    *free = free_bytes(gpu);
    *total = gpu.memory_bytes;
  });
}

cudaError_t cudaMalloc(void** address, std::size_t size) {
  const Gpu& gpu = current_gpu(__func__);
  const auto bytes = static_cast<Index>(size);
  require_simulated(bytes > 0, __func__);
  if (gpu.lost()) return status_of(gpu);
  if (bytes > free_bytes(gpu)) return fail(cudaErrorMemoryAllocation);
  *address = node().memory.allocate(MemoryKind::device, gpu.index, bytes);
  return cudaSuccess;
}

cudaError_t cudaMallocHost(void** address, std::size_t size) {
  const Gpu& gpu = current_gpu(__func__);
  require_simulated(size > 0, __func__);
  if (gpu.lost()) return status_of(gpu);
  *address = node().memory.allocate(MemoryKind::pinned, gpu.index, static_cast<Index>(size));
  return cudaSuccess;
}

cudaError_t cudaHostRegister(void* address, std::size_t size, unsigned flags) {
  const Gpu& gpu = current_gpu(__func__);
  require_simulated(size > 0 && flags == cudaHostRegisterDefault, __func__);
  if (gpu.lost()) return status_of(gpu);
  return node().memory.add_registered(gpu.index, contiguous(address, static_cast<Index>(size)))
             ? cudaSuccess
             : fail(cudaErrorHostMemoryAlreadyRegistered);
}

cudaError_t cudaFree(void* address) {
  return release(__func__, MemoryKind::device, address);
}

cudaError_t cudaFreeHost(void* address) {
  return release(__func__, MemoryKind::pinned, address);
}

cudaError_t cudaHostUnregister(void* address) {
  return release(__func__, MemoryKind::registered, address);
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* address) {
  if (!node().visible) return fail(cudaErrorInsufficientDriver);
  const std::shared_ptr<const Allocation> allocation = node().memory.find(address);
  *attributes = {};
  if (!allocation) return cudaSuccess;
  attributes->type =
      allocation->kind == MemoryKind::device ? cudaMemoryTypeDevice : cudaMemoryTypeHost;
  while (gpu_at(attributes->device).index != allocation->gpu) ++attributes->device;
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t size, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  const auto bytes = static_cast<Index>(size);
  return enqueue_copy(contiguous(from, bytes), contiguous(to, bytes), kind, stream);
}

cudaError_t cudaMemcpy2DAsync(void* to, std::size_t to_pitch, const void* from,
                              std::size_t from_pitch, std::size_t row_bytes, std::size_t rows,
                              cudaMemcpyKind kind, cudaStream_t stream) {
  return enqueue_copy(rows_at(from, rows, row_bytes, from_pitch),
                      rows_at(to, rows, row_bytes, to_pitch), kind, stream);
}

cudaError_t cudaMemsetAsync(void* address, int value, std::size_t size, cudaStream_t stream) {
  constexpr const char* name = "a memset";
  const Access target = access_to(name, contiguous(address, static_cast<Index>(size)), Use::write);
  if (!target.on_device()) misuse("a memset is given host memory");
  const auto run = [value, size, out = target.bytes] { std::memset(out, value, size); };
  return enqueue(stream,
                 {name, {target}, static_cast<double>(size) / model::memory_bytes_per_second, run});
}

/// Despite its name, this too returns before device memory is set.
cudaError_t cudaMemset(void* address, int value, std::size_t size) {
  return cudaMemsetAsync(address, value, size, nullptr);
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  require_simulated(flags == cudaStreamNonBlocking, __func__);
  return on_current(__func__, [&](Gpu& gpu) { *stream = gpu.streams.create_stream(); });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  require_simulated(stream != nullptr, __func__);
  return on_current(__func__, [&](Gpu& gpu) { gpu.streams.destroy(stream); });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  require_simulated(flags == cudaEventWaitDefault, __func__);
  return on_current(__func__, [&](Gpu& gpu) { gpu.streams.wait(stream, event); });
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return query(__func__, stream);
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return on_current(__func__, [&](Gpu& gpu) { gpu.streams.synchronize(stream); });
}

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  return on_current(__func__, [&](Gpu& gpu) { *event = gpu.streams.create_event(); });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return on_current(__func__, [&](Gpu& gpu) { gpu.streams.destroy(event); });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return on_current(__func__, [&](Gpu& gpu) { gpu.streams.record(event, stream); });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return query(__func__, event);
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return on_current(__func__, [&](Gpu& gpu) {
    if (gpu.lost()) return;
    *milliseconds = static_cast<float>(1e3 * gpu.streams.seconds_between(start, end));
  });
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

}  // namespace rowgemm::simulated
