#pragma once

// Owners for the CUDA runtime's handles. They act on the calling thread's current device.

#include <cuda_runtime_api.h>

#include <deque>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "model/results.hpp"
#include "model/view.hpp"

namespace rowgemm::cuda {

/// Whether a call succeeded. A failure is cleared, or the thread's next launch would report it
/// again, perhaps for another GPU.
bool succeeded(cudaError_t status);

/// Throws unless `status` is success. `doing` completes "while ...".
void check(cudaError_t status, std::string_view doing);

/// Makes `gpu` the calling thread's current device.
void select(const GpuInfo& gpu);

/// Makes `gpu` current and waits for all its work, so that what belongs to it may be released. It
/// is for destructors, and reports no error.
void settle(const GpuInfo& gpu);

Index free_device_memory();

/// Either side may be the host's memory or the device's.
void enqueue_copy(ConstView from, View to, cudaStream_t stream);

/// Looks up a function of the driver through the runtime, so that the program starts without a
/// driver.
void* driver_function(const char* name);

/// After a device error every release fails, but that error has been seen already.
template <auto release>
struct Release {
  void operator()(auto* handle) const { succeeded(release(handle)); }
};

class Event {
 public:
  Event();

  operator cudaEvent_t() const { return event_.get(); }
  void record(cudaStream_t stream);
  /// Also true if it was never recorded.
  bool done() const;
  double seconds_since(const Event& start) const;

 private:
  std::unique_ptr<CUevent_st, Release<cudaEventDestroy>> event_;
};

class Stream {
 public:
  Stream();

  operator cudaStream_t() const { return stream_.get(); }
  /// Later work in this stream starts after the event's latest recording.
  void wait_for(const Event& event) const;
  bool idle() const;

 private:
  std::unique_ptr<CUstream_st, Release<cudaStreamDestroy>> stream_;
};

/// Adds up how long a stream spends on chosen pieces of work.
class StreamTimer {
 public:
  /// Begins a piece of work, unless one has been begun already.
  void start(cudaStream_t stream);
  /// Ends the piece, if there is one.
  void stop(cudaStream_t stream);

  /// The seconds of the work that has finished since the last call.
  double take();

 private:
  struct Span {
    Event start;
    Event end;
  };
  void collect();

  std::optional<Span> open_;
  std::deque<Span> running_;
  std::vector<Span> spares_;
  double seconds_ = 0;
};

class DeviceBuffer {
 public:
  DeviceBuffer() = default;
  explicit DeviceBuffer(Index bytes);

  std::byte* data() const { return memory_.get(); }

 private:
  std::unique_ptr<std::byte, Release<cudaFree>> memory_;
};

/// Zeros in device memory, for kernels that signal through them and leave them zero.
class Signals {
 public:
  explicit Signals(Index count) : bytes_(count * Index{sizeof(int)}) {}

  /// The first call makes them, so all their users must be on one stream.
  int* on(cudaStream_t stream);

 private:
  Index bytes_;
  DeviceBuffer buffer_;
};

/// A matrix in device memory, its rows padded as the kernels need.
class DeviceMatrix {
 public:
  DeviceMatrix() = default;
  DeviceMatrix(Index rows, Index columns, Precision precision);

  View view() const { return view_; }
  /// Its top left corner.
  View corner(Index rows, Index columns) const { return view_.block({{0, rows}, {0, columns}}); }

 private:
  DeviceBuffer buffer_;
  View view_;
};

/// Page-locked host memory.
class PinnedBuffer {
 public:
  PinnedBuffer() = default;
  explicit PinnedBuffer(Index bytes);

  std::byte* data() const { return memory_.get(); }

 private:
  std::unique_ptr<std::byte, Release<cudaFreeHost>> memory_;
};

}  // namespace rowgemm::cuda
