// The functions of NVML that src/cuda calls. The program exports them, and loads itself in place of
// the library. As in the real one, CUDA_VISIBLE_DEVICES hides nothing.

#include "simulated/nvml.hpp"

#include <algorithm>
#include <cstring>
#include <span>

#include "simulated/misuse.hpp"
#include "simulated/node.hpp"

namespace rowgemm::simulated {
namespace {

using Wide = unsigned long long;
constexpr Wide xid_events = 0x8;
constexpr Wide held_by_power_cap = 0x4;
constexpr Wide hardware_slowdown = 0x8;
constexpr Wide hardware_thermal_slowdown = 0x40;

struct EventData {
  Gpu* device;
  Wide type;
  Wide data;
  unsigned gpu_instance;
  unsigned compute_instance;
};

struct FieldValue {
  unsigned field;
  unsigned scope;
  std::array<long long, 2> times;
  int type;
  NvmlStatus status;
  Wide value;
};

struct FabricInfo {
  std::array<unsigned char, 16> cluster;
  int status;
  unsigned clique;
  unsigned char state;
};

constexpr unsigned faulty_nvlink = 3;

/// For each GPU that is registered, how many of its Xids are old or have been delivered.
using EventSet = std::map<Gpu*, std::size_t>;

std::atomic<int> initialisations = 0;

Node& started_node() {
  if (initialisations <= 0) misuse("NVML is used before nvmlInit or after nvmlShutdown");
  return node();
}

NvmlStatus reach(const Gpu* gpu) {
  started_node();
  if (gpu == nullptr) misuse("NVML is given a null device");
  if (gpu != &node().gpus[gpu->index]) return NvmlStatus::not_supported;  // It is a MIG instance.
  if (gpu->has(FaultKind::no_permission)) return NvmlStatus::no_permission;
  return gpu->lost() ? NvmlStatus::gpu_is_lost : NvmlStatus::success;
}

template <class Value>
NvmlStatus answer(const Gpu* gpu, Value* out, std::type_identity_t<Value> value) {
  const NvmlStatus status = reach(gpu);
  if (status == NvmlStatus::success) *out = value;
  return status;
}

NvmlStatus answer_text(const std::string& text, char* out, unsigned room) {
  if (text.size() >= room) return NvmlStatus::insufficient_size;
  std::memcpy(out, text.c_str(), text.size() + 1);
  return NvmlStatus::success;
}

NvmlStatus answer_text(const Gpu* gpu, const std::string& text, char* out, unsigned room) {
  const NvmlStatus status = reach(gpu);
  return status == NvmlStatus::success ? answer_text(text, out, room) : status;
}

std::vector<Gpu*> listed_gpus() {
  std::vector<Gpu*> listed;
  for (Gpu& gpu : started_node().gpus) {
    if (!gpu.has(FaultKind::hidden)) listed.push_back(&gpu);
  }
  return listed;
}

NvmlStatus reach_nvlink(const Gpu* gpu, unsigned link) {
  return static_cast<int>(link) < node().settings.model.nvlinks ? reach(gpu)
                                                                : NvmlStatus::not_supported;
}

/// Gives a counter that a fault raises as soon as the GPU has done any work.
unsigned counted_under_load(const Gpu& gpu, FaultKind kind, unsigned count) {
  return gpu.has(kind) && gpu.streams.seconds() > 0 ? count : 0;
}

/// The GPUs differ a little, so that a reading from the wrong one shows.
unsigned milliwatts_of(const Gpu& gpu) {
  return 650'000 + 500 * static_cast<unsigned>(gpu.index);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

NvmlStatus nvmlInit_v2() {
  if (node().has(FaultKind::no_driver)) return NvmlStatus::driver_not_loaded;
  if (node().has(FaultKind::no_permission)) return NvmlStatus::no_permission;
  ++initialisations;
  return NvmlStatus::success;
}

NvmlStatus nvmlShutdown() {
  started_node();
  --initialisations;
  return NvmlStatus::success;
}

NvmlStatus nvmlSystemGetDriverVersion(char* version, unsigned room) {
  started_node();
  return answer_text("simulated", version, room);
}

/// It also counts the GPUs that are lost or may not be used.
NvmlStatus nvmlDeviceGetCount_v2(unsigned* count) {
  *count = listed_gpus().size();
  return NvmlStatus::success;
}

NvmlStatus nvmlDeviceGetHandleByIndex_v2(unsigned index, Gpu** device) {
  const std::vector<Gpu*> listed = listed_gpus();
  if (index >= listed.size()) return NvmlStatus::invalid_argument;
  return answer(listed[index], device, listed[index]);
}

NvmlStatus nvmlDeviceGetHandleByUUID(const char* uuid, Gpu** device) {
  for (Gpu* gpu : listed_gpus()) {
    if (gpu->uuid == uuid && !gpu->has(FaultKind::no_permission))
      return answer(gpu, device, node().settings.mig ? &node().instances[gpu->index] : gpu);
  }
  return NvmlStatus::not_found;
}

NvmlStatus nvmlDeviceGetDeviceHandleFromMigDeviceHandle(Gpu* instance, Gpu** device) {
  Gpu* gpu = &started_node().gpus[instance->index];
  return gpu == instance ? NvmlStatus::invalid_argument : answer(gpu, device, gpu);
}

NvmlStatus nvmlDeviceGetComputeRunningProcesses_v3(Gpu* gpu, unsigned* count, void* list) {
  if (*count != 0 || list != nullptr) misuse("NVML's list of processes is not simulated");
  const NvmlStatus status = answer(gpu, count, gpu->has(FaultKind::busy) ? 2 : 1);
  return status == NvmlStatus::success ? NvmlStatus::insufficient_size : status;
}

NvmlStatus nvmlDeviceGetSerial(Gpu* gpu, char* serial, unsigned room) {
  return answer_text(gpu, formatted("{:013}", gpu->serial), serial, room);
}

NvmlStatus nvmlDeviceGetVbiosVersion(Gpu* gpu, char* version, unsigned room) {
  return answer_text(gpu, "simulated", version, room);
}

NvmlStatus nvmlDeviceGetClockInfo(Gpu* gpu, int clock, unsigned* megahertz) {
  constexpr int of_memory = 2;
  return answer(gpu, megahertz, clock == of_memory ? model::memory_clock_mhz : model::clock_mhz);
}

/// This is the older of its two names. The newer is absent, as it is in an older driver.
NvmlStatus nvmlDeviceGetCurrentClocksThrottleReasons(Gpu* gpu, Wide* reasons) {
  Wide bits = held_by_power_cap;
  if (gpu->has(FaultKind::hot)) bits |= hardware_slowdown | hardware_thermal_slowdown;
  if (gpu->has(FaultKind::blips) && gpu->clock_readings++ % 3 == 0) bits |= hardware_slowdown;
  return answer(gpu, reasons, bits);
}

NvmlStatus nvmlDeviceGetPowerUsage(Gpu* gpu, unsigned* milliwatts) {
  return answer(gpu, milliwatts, milliwatts_of(*gpu));
}

NvmlStatus nvmlDeviceGetTotalEnergyConsumption(Gpu* gpu, Wide* millijoules) {
  return answer(gpu, millijoules, static_cast<Wide>(gpu->streams.seconds() * milliwatts_of(*gpu)));
}

NvmlStatus nvmlDeviceGetTemperature(Gpu* gpu, int /*sensor*/, unsigned* celsius) {
  return answer(gpu, celsius, gpu->has(FaultKind::hot) ? 92 : 60);
}

NvmlStatus nvmlDeviceGetMaxPcieLinkGeneration(Gpu* gpu, unsigned* generation) {
  return answer(gpu, generation, node().settings.model.pcie_generation);
}

NvmlStatus nvmlDeviceGetCurrPcieLinkGeneration(Gpu* gpu, unsigned* generation) {
  return nvmlDeviceGetMaxPcieLinkGeneration(gpu, generation);
}

NvmlStatus nvmlDeviceGetMaxPcieLinkWidth(Gpu* gpu, unsigned* lanes) {
  return answer(gpu, lanes, 16);
}

NvmlStatus nvmlDeviceGetCurrPcieLinkWidth(Gpu* gpu, unsigned* lanes) {
  const unsigned usual = node().settings.model.pcie_width;
  return answer(gpu, lanes, gpu->has(FaultKind::narrow_link) ? std::max(usual / 2, 1U) : usual);
}

NvmlStatus nvmlDeviceGetTotalEccErrors(Gpu* gpu, int kind, int /*since*/, Wide* count) {
  constexpr int uncorrected = 1;
  return answer(gpu, count, kind == uncorrected ? gpu->uncorrected_errors() : 0);
}

NvmlStatus nvmlDeviceGetRemappedRows(Gpu* gpu, unsigned* corrected, unsigned* uncorrected,
                                     unsigned* pending, unsigned* failed) {
  for (unsigned* count : {corrected, uncorrected, pending, failed}) answer(gpu, count, 0);
  return answer(gpu, pending, gpu->has(FaultKind::remap_pending) ? 1 : 0);
}

NvmlStatus nvmlDeviceGetMemoryErrorCounter(Gpu* gpu, int kind, int since, int location,
                                           Wide* count) {
  if (kind != 1 || since != 0 || location != 7)
    misuse("only the SRAM's uncorrected errors are simulated");
  return answer(gpu, count, gpu->has(FaultKind::sram) ? 2 : 0);
}

/// Only root may ask this.
NvmlStatus nvmlDeviceGetSramEccErrorStatus(Gpu* /*gpu*/, const unsigned* version) {
  if (*version != 0x1000068) misuse("NVML is given a wrong version of the SRAM's status");
  return NvmlStatus::no_permission;
}

/// Healthy GPUs have counted some replays and some CRC errors since they were started.
NvmlStatus nvmlDeviceGetPcieReplayCounter(Gpu* gpu, unsigned* count) {
  return answer(gpu, count, 120 + counted_under_load(*gpu, FaultKind::pcie_replays, 5000));
}

NvmlStatus nvmlDeviceGetPowerManagementDefaultLimit(Gpu* gpu, unsigned* milliwatts) {
  return answer(gpu, milliwatts, 700'000);
}

NvmlStatus nvmlDeviceGetEnforcedPowerLimit(Gpu* gpu, unsigned* milliwatts) {
  return answer(gpu, milliwatts, gpu->has(FaultKind::power_limit) ? 400'000 : 700'000);
}

NvmlStatus nvmlDeviceGetGpuFabricInfo(Gpu* gpu, FabricInfo* info) {
  const unsigned char state = node().settings.model.nvlinks == 0   ? 0
                              : gpu->has(FaultKind::not_in_fabric) ? 2
                                                                   : 3;
  return answer(gpu, info, {{}, 0, 0, state});
}

NvmlStatus nvmlDeviceGetNvLinkState(Gpu* gpu, unsigned link, unsigned* active) {
  *active = gpu->has(FaultKind::nvlink_down) && link == faulty_nvlink ? 0 : 1;
  return reach_nvlink(gpu, link);
}

NvmlStatus nvmlDeviceGetNvLinkRemoteDeviceType(Gpu* gpu, unsigned link, unsigned* type) {
  *type = 2;
  return reach_nvlink(gpu, link);
}

NvmlStatus nvmlDeviceGetFieldValues(Gpu* gpu, int count, FieldValue* values) {
  constexpr unsigned recoveries = 162;
  constexpr unsigned crc_errors = 163;
  for (FieldValue& each : std::span(values, count)) {
    const bool faulty = each.field == recoveries && each.scope == faulty_nvlink;
    each.value = faulty ? counted_under_load(*gpu, FaultKind::nvlink_errors, 4)
                 : each.field == crc_errors && each.scope == 0 ? 7
                                                               : 0;
    each.status = reach_nvlink(gpu, each.scope);
  }
  return reach(gpu);
}

NvmlStatus nvmlEventSetCreate(EventSet** set) {
  started_node();
  *set = new EventSet;
  return NvmlStatus::success;
}

NvmlStatus nvmlEventSetFree(EventSet* set) {
  started_node();
  delete set;
  return NvmlStatus::success;
}

NvmlStatus nvmlDeviceRegisterEvents(Gpu* gpu, Wide types, EventSet* set) {
  if (types != xid_events) misuse("NVML's events other than Xids are not simulated");
  const NvmlStatus status = reach(gpu);
  if (status == NvmlStatus::success) set->emplace(gpu, gpu->xids().size());
  return status;
}

NvmlStatus nvmlEventSetWait_v2(EventSet* set, EventData* event, unsigned timeout_milliseconds) {
  started_node();
  if (timeout_milliseconds != 0) misuse("waiting for one of NVML's events is not simulated");
  for (auto& [gpu, delivered] : *set) {
    const std::vector<Index> xids = gpu->xids();
    if (delivered == xids.size()) continue;
    *event = {gpu, xid_events, static_cast<Wide>(xids[delivered++]), ~0U, ~0U};
    return NvmlStatus::success;
  }
  return NvmlStatus::timeout;
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace rowgemm::simulated
