// A GPU's sensors, through NVML. That library comes with the driver and is loaded at run time, so
// this file needs no CUDA Toolkit.

#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>

#include "cuda/system.hpp"
#include "model/acceptance/state.hpp"
#include "platform/shared_library.hpp"

namespace rowgemm::cuda {
namespace {

// These come from the NVML API Reference. Its handles are pointers, and its enumerations are ints.
using Handle = void*;
using Wide = unsigned long long;
constexpr int success = 0;
constexpr int not_supported = 3;
constexpr int no_permission = 4;
constexpr int insufficient_size = 7;
constexpr int function_not_found = 13;
constexpr int sm_clock = 1;
constexpr int die_temperature = 0;
constexpr int corrected = 0;
constexpr int uncorrected = 1;
constexpr int since_driver_load = 0;
constexpr int in_sram = 7;
constexpr unsigned most_nvlinks = 18;
constexpr int switch_at_far_end = 2;
constexpr Wide xid_events = 0x8;

struct EventData {
  Handle device;
  Wide type;
  Wide data;
  unsigned gpu_instance;
  unsigned compute_instance;
};

struct FieldValue {
  unsigned field = 0;
  unsigned scope = 0;
  std::array<long long, 2> times{};
  int type = 0;
  int status = not_supported;
  Wide value = 0;
};

struct SramStatus {
  unsigned version = sizeof(SramStatus) | 1U << 24;
  std::array<Wide, 11> counts{};
  unsigned threshold_exceeded = 0;
};

struct FabricInfo {
  static constexpr unsigned char completed = 3;

  std::array<unsigned char, 16> cluster{};
  int status = success;
  unsigned clique = 0;
  unsigned char state = 0;  ///< 0 where there is no fabric
};

/// NVML has two ways to ask for an NVLink's errors, and which of them works depends on the GPU.
struct NvlinkCounter {
  const char* key;
  unsigned field;
  int counter;
};
constexpr std::array<NvlinkCounter, 3> nvlink_counters{{{state::nvlink_replays, 161, 0},
                                                        {state::nvlink_recoveries, 162, 1},
                                                        {state::nvlink_crc_errors, 163, 2}}};

/// The library, while it is started. It reads the sensors of the one GPU that `choose` names.
class Nvml final : public Sensors {
 public:
  explicit Nvml(const std::string& name) : library_(SharedLibrary::open({name})) {}
  Nvml(const Nvml&) = delete;
  Nvml& operator=(const Nvml&) = delete;
  ~Nvml() override {
    if (events_ != nullptr) call("nvmlEventSetFree", events_);
    if (started_ == success) call("nvmlShutdown");
  }

  /// For each GPU that is listed, this gives what NVML answers when asked for its handle. A GPU
  /// that has fallen off the bus stays listed. It gives nothing if NVML cannot be asked.
  std::optional<std::vector<int>> answers() const {
    unsigned listed = 0;
    if (started_ == no_permission || started_ == function_not_found) return {};
    if (started_ == success && !call("nvmlDeviceGetCount_v2", &listed)) return {};
    std::vector<int> found;
    Handle device = nullptr;
    for (unsigned index = 0; index < listed; ++index)
      found.push_back(status("nvmlDeviceGetHandleByIndex_v2", index, &device));
    return found;
  }

  /// Chooses the GPU whose sensors are read, and returns false if NVML does not know it.
  bool choose(const std::string& uuid) {
    if (started_ != success || !call("nvmlDeviceGetHandleByUUID", uuid.c_str(), &device_))
      return false;
    // A MIG instance has no sensors of its own. Those of its GPU tell of all of its instances.
    is_instance_ = uuid.starts_with("MIG-");
    if (is_instance_) call("nvmlDeviceGetDeviceHandleFromMigDeviceHandle", device_, &device_);
    hears_xids_ = call("nvmlEventSetCreate", &events_) &&
                  call("nvmlDeviceRegisterEvents", device_, xid_events, events_);
    return true;
  }

  void describe(DeviceFacts& device) const override {
    device.serial = text("nvmlDeviceGetSerial", device_);
    device.vbios = text("nvmlDeviceGetVbiosVersion", device_);
    if (device.driver.empty()) device.driver = text("nvmlSystemGetDriverVersion");
    const auto [up, down] = nvlinks();
    if ((up | down) != 0) device.nvlinks = std::popcount(up);
    device.nvswitch =
        up != 0 && number("nvmlDeviceGetNvLinkRemoteDeviceType",
                          static_cast<unsigned>(std::countr_zero(up))) == switch_at_far_end;
  }

  std::vector<Reading> state() const override {
    std::vector<Reading> readings;
    const auto add = [&](const char* key, Index value) {
      if (value >= 0) readings.push_back({0, key, value});
    };
    const auto watts = [&](const char* name) {
      const Index milliwatts = number(name);
      return milliwatts < 0 ? -1 : milliwatts / 1000;
    };
    if (std::array<unsigned, 4> rows{};
        call("nvmlDeviceGetRemappedRows", device_, &rows[0], &rows[1], &rows[2], &rows[3]))
      add(state::remap_pending, rows[2]);
    add(state::sram_uncorrected,
        number<Wide>("nvmlDeviceGetMemoryErrorCounter", uncorrected, since_driver_load, in_sram));
    if (SramStatus sram; call("nvmlDeviceGetSramEccErrorStatus", device_, &sram))
      add(state::sram_worn_out, sram.threshold_exceeded);
    add(state::pcie_replays, number("nvmlDeviceGetPcieReplayCounter"));
    add(state::power_limit, watts("nvmlDeviceGetEnforcedPowerLimit"));
    add(state::default_power_limit, watts("nvmlDeviceGetPowerManagementDefaultLimit"));
    if (FabricInfo fabric; call("nvmlDeviceGetGpuFabricInfo", device_, &fabric) &&
                           fabric.state != 0 && fabric.status != not_supported)
      add(state::in_fabric,
          fabric.state == FabricInfo::completed && fabric.status == success ? 1 : 0);
    if (const auto [up, down] = nvlinks(); (up | down) != 0) {
      add(state::nvlinks_up, up);
      add(state::nvlinks_down, down);
      for (const NvlinkCounter& counter : nvlink_counters)
        add_nvlink_errors(counter, up | down, readings);
    }
    return readings;
  }

  Index throttle_reasons() const override {
    Index reasons = number<Wide>("nvmlDeviceGetCurrentClocksEventReasons");
    if (reasons < 0) reasons = number<Wide>("nvmlDeviceGetCurrentClocksThrottleReasons");
    return std::max<Index>(reasons, 0);
  }

  double joules() const override {
    return static_cast<double>(number<Wide>("nvmlDeviceGetTotalEnergyConsumption")) / 1e3;
  }

  Index processes() const override {
    // Given no room for the list, NVML says how much it would need.
    unsigned count = 0;
    const int answer = status("nvmlDeviceGetComputeRunningProcesses_v3", device_, &count, Handle{});
    return answer == success || answer == insufficient_size ? Index{count} : -1;
  }

  std::optional<Draw> draw() const override {
    const Index megahertz = number("nvmlDeviceGetClockInfo", sm_clock);
    const Index milliwatts = number("nvmlDeviceGetPowerUsage");
    if (megahertz < 0 || milliwatts < 0) return {};
    return Draw{static_cast<double>(megahertz), static_cast<double>(milliwatts) / 1e3};
  }

  Sample read() const override {
    Sample sample;
    sample.clock_mhz = number("nvmlDeviceGetClockInfo", sm_clock);
    if (const Index milliwatts = number("nvmlDeviceGetPowerUsage"); milliwatts >= 0) {
      sample.power_watts = static_cast<double>(milliwatts) / 1e3;
    }
    sample.temperature_celsius = number("nvmlDeviceGetTemperature", die_temperature);
    sample.throttle_reasons = throttle_reasons();
    sample.pcie_generation = number("nvmlDeviceGetCurrPcieLinkGeneration");
    sample.pcie_best_generation = number("nvmlDeviceGetMaxPcieLinkGeneration");
    sample.pcie_width = number("nvmlDeviceGetCurrPcieLinkWidth");
    sample.pcie_best_width = number("nvmlDeviceGetMaxPcieLinkWidth");
    constexpr const char* ecc = "nvmlDeviceGetTotalEccErrors";
    sample.ecc_corrected = number<Wide>(ecc, corrected, since_driver_load);
    sample.ecc_uncorrected = number<Wide>(ecc, uncorrected, since_driver_load);
    if (std::array<unsigned, 4> rows{};
        call("nvmlDeviceGetRemappedRows", device_, &rows[0], &rows[1], &rows[2], &rows[3])) {
      sample.rows_corrected = rows[0];
      sample.rows_uncorrected = rows[1];
      sample.remap_pending = rows[2];
      sample.remap_failed = rows[3];
    }
    if (EventData event{}; hears_xids_) {
      const bool came = call("nvmlEventSetWait_v2", events_, &event, 0U);
      sample.xid = came ? static_cast<Index>(event.data) : 0;
    }
    return sample;
  }

 private:
  /// Gives a bit for each link that is up, and for each that is down. MIG turns the links off.
  std::pair<unsigned, unsigned> nvlinks() const {
    std::pair<unsigned, unsigned> masks;
    for (unsigned link = 0; link < most_nvlinks && !is_instance_; ++link) {
      const Index active = number("nvmlDeviceGetNvLinkState", link);
      if (active >= 0) (active == 0 ? masks.second : masks.first) |= 1U << link;
    }
    return masks;
  }

  void add_nvlink_errors(const NvlinkCounter& counter, unsigned links,
                         std::vector<Reading>& readings) const {
    std::vector<FieldValue> values;
    for (unsigned link = 0; link < most_nvlinks; ++link) {
      if ((links >> link & 1) != 0) values.push_back({counter.field, link});
    }
    const bool answered =
        call("nvmlDeviceGetFieldValues", device_, static_cast<int>(values.size()), values.data());
    Index total = -1;
    for (const FieldValue& each : values) {
      // A value of 32 bits leaves the other half as it was, which is zero.
      const Index count =
          answered && each.status == success
              ? static_cast<Index>(each.value)
              : number<Wide>("nvmlDeviceGetNvLinkErrorCounter", each.scope, counter.counter);
      if (count >= 0) total = std::max<Index>(total, 0) + count;
      if (count > 0)
        readings.push_back({0, counter.key, count, "NVLink " + std::to_string(each.scope)});
    }
    if (total >= 0) readings.push_back({0, counter.key, total});
  }

  /// Calls one of NVML's functions. The types of the arguments make its signature.
  template <class... Arguments>
  int status(const char* name, Arguments... arguments) const {
    const auto function = library_ ? library_->find<int(Arguments...)>(name) : nullptr;
    return function == nullptr ? function_not_found : function(arguments...);
  }

  bool call(const char* name, auto... arguments) const {
    return status(name, arguments...) == success;
  }

  template <class Value = unsigned, class... Selectors>
  Index number(const char* name, Selectors... selectors) const {
    Value value = 0;
    return call(name, device_, selectors..., &value) ? static_cast<Index>(value) : -1;
  }

  template <class... Owner>
  std::string text(const char* name, Owner... owner) const {
    std::array<char, 97> buffer{};
    return call(name, owner..., buffer.data(), unsigned{buffer.size() - 1}) ? buffer.data() : "";
  }

  std::optional<SharedLibrary> library_;
  int started_ = status("nvmlInit_v2");
  Handle device_ = nullptr;
  Handle events_ = nullptr;
  bool is_instance_ = false;
  bool hears_xids_ = false;
};

}  // namespace

Index System::count_all() const {
  const auto answers = Nvml(nvml_library()).answers();
  return answers ? std::ranges::count(*answers, success) + count_denied() : -1;
}

Index System::count_denied() const {
  // NVML may refuse the GPUs of other jobs, or leave them out of its list.
  const auto answers = Nvml(nvml_library()).answers();
  return std::max<Index>(answers ? std::ranges::count(*answers, no_permission) : 0,
                         denied_by_cgroup());
}

Index System::denied_by_cgroup() const {
  constexpr int most_gpus = 64;
  Index denied = 0;
  for (int minor = 0; minor < most_gpus; ++minor) {
    const std::string file = "/dev/nvidia" + std::to_string(minor);
    if (access(file.c_str(), R_OK) != 0 && errno == EPERM) ++denied;
  }
  return denied;
}

std::vector<Index> System::lost() const {
  const auto answers = Nvml(nvml_library()).answers();
  std::vector<Index> found;
  for (Index index = 0; answers && index < std::ssize(*answers); ++index) {
    if ((*answers)[index] != success && (*answers)[index] != no_permission) found.push_back(index);
  }
  return found;
}

std::unique_ptr<Sensors> System::sensors(const std::string& uuid) const {
  auto nvml = std::make_unique<Nvml>(nvml_library());
  return nvml->choose(uuid) ? std::move(nvml) : nullptr;
}

}  // namespace rowgemm::cuda
