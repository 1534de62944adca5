// An all-reduce through NCCL. That library is loaded at run time, and its header is not needed.

#include <array>
#include <future>
#include <thread>

#include "cuda/runtime.hpp"
#include "cuda/system.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "platform/activity.hpp"
#include "platform/clock.hpp"
#include "platform/shared_library.hpp"

namespace rowgemm::cuda {
namespace {

// These come from nccl.h. Its handles are pointers, and its enumerations are ints.
using NcclComm = void*;
struct NcclId {
  std::array<char, 128> bytes;
};
constexpr int nccl_sum = 0;
constexpr int nccl_float32 = 7;

/// NCCL would wait for ever for a GPU that has dropped out.
constexpr double nccl_patience_seconds = 60;

[[noreturn]] void nccl_fails(Verdict verdict, const std::string& message) {
  throw Error(verdict, message, AllReduce::check);
}

/// The library is never unloaded, because its threads outlive its communicators.
const SharedLibrary& load_nccl(const std::vector<std::string>& names) {
  const activity::Scope scope(activity::State::working);
  static const auto* const library = new std::optional(SharedLibrary::open(names));
  if (!*library)
    nccl_fails(Verdict::invalid, "libnccl.so.2 cannot be loaded: add NCCL to LD_LIBRARY_PATH");
  return **library;
}

/// Calls one of NCCL's functions. The types of the arguments make its signature.
template <class... Arguments>
void call_nccl(const SharedLibrary& nccl, const char* name, Arguments... arguments) {
  const int status = nccl.get<int(Arguments...)>(name)(arguments...);
  if (status == 0) return;
  nccl_fails(Verdict::invalid, formatted("{} reports \"{}\"", name,
                                         nccl.get<const char*(int)>("ncclGetErrorString")(status)));
}

class NcclAllReduce final : public AllReduce {
 public:
  NcclAllReduce(const SharedLibrary& nccl, const GpuInfo& gpu, const NcclId& id, int place,
                int gpus)
      : nccl_(nccl), gpu_(gpu) {
    // Joining cannot be interrupted, so it gets a thread that can be left behind.
    std::packaged_task<NcclComm()> join([&nccl, gpu, id, place, gpus] {
      select(gpu);
      NcclComm joined = nullptr;
      call_nccl(nccl, "ncclCommInitRank", &joined, gpus, id, place);
      return joined;
    });
    std::future<NcclComm> joined = join.get_future();
    std::thread(std::move(join)).detach();
    if (!comes_true([&] {
          return joined.wait_for(std::chrono::milliseconds(10)) == std::future_status::ready;
        }))
      nccl_fails(Verdict::invalid,
                 "NCCL did not start within " + seconds_text(nccl_patience_seconds));
    comm_ = joined.get();
  }
  NcclAllReduce(const NcclAllReduce&) = delete;
  NcclAllReduce& operator=(const NcclAllReduce&) = delete;

  ~NcclAllReduce() override {
    const activity::Scope scope(activity::State::on_device, nccl_patience_seconds);
    succeeded(cudaSetDevice(static_cast<int>(gpu_.ordinal)));
    if (const auto end = nccl_.find<int(NcclComm)>(busy_ ? "ncclCommAbort" : "ncclCommDestroy"))
      end(comm_);
  }

  void add(ConstView terms, View sums) override {
    const activity::Scope scope(activity::State::on_device, nccl_patience_seconds);
    select(gpu_);
    busy_ = true;
    call_nccl(nccl_, "ncclAllReduce", static_cast<const void*>(terms.data),
              static_cast<void*>(sums.data), static_cast<std::size_t>(terms.rows * terms.columns),
              nccl_float32, nccl_sum, comm_, static_cast<cudaStream_t>(stream_));
    if (!comes_true([&] { return stream_.idle(); }))
      nccl_fails(Verdict::failed,
                 "NCCL's all-reduce did not end within " + seconds_text(nccl_patience_seconds));
    busy_ = false;
  }

 private:
  /// Waiting for the other GPUs is no hang of this one, so it counts as a sign of life.
  static bool comes_true(const auto& condition) {
    for (const double end = now() + nccl_patience_seconds; now() < end; activity::tick()) {
      if (condition()) return true;
      std::this_thread::yield();
    }
    return false;
  }

  const SharedLibrary& nccl_;
  GpuInfo gpu_;
  Stream stream_;
  NcclComm comm_ = nullptr;
  bool busy_ = false;  ///< an all-reduce was begun and has not ended
};

}  // namespace

std::vector<std::string> System::nccl_libraries() const {
  return {"libnccl.so.2", ROWGEMM_CUDA_LIBRARY_DIR "/libnccl.so.2"};
}

std::string System::invite_to_all_reduce() const {
  NcclId id{};
  call_nccl(load_nccl(nccl_libraries()), "ncclGetUniqueId", &id);
  return {id.bytes.begin(), id.bytes.end()};
}

std::unique_ptr<AllReduce> System::all_reduce(const GpuInfo& gpu, const std::string& ticket,
                                              Index place, Index gpus) const {
  NcclId id{};
  ticket.copy(id.bytes.data(), id.bytes.size());
  select(gpu);
  return std::make_unique<NcclAllReduce>(load_nccl(nccl_libraries()), gpu, id,
                                         static_cast<int>(place), static_cast<int>(gpus));
}

}  // namespace rowgemm::cuda
