// Two GPUs that differ, behind a few of NVML's functions. The rest are absent, as in an old driver.
// FAKE_NVML_LOST makes the second fall off the bus, and FAKE_NVML_INIT is the status of starting.

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

struct Gpu {
  const char* uuid;
  unsigned milliwatts;
  unsigned long long uncorrected;
};

std::array<Gpu, 2> gpus{{{"GPU-first", 100'000, 0}, {"GPU-second", 650'500, 7}}};
constexpr int not_found = 6;
constexpr int gpu_is_lost = 15;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int nvmlInit_v2() {
  const char* status = std::getenv("FAKE_NVML_INIT");
  return status == nullptr ? 0 : static_cast<int>(std::strtol(status, nullptr, 10));
}

int nvmlDeviceGetCount_v2(unsigned* count) {
  *count = gpus.size();
  return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, void** device) {
  *device = &gpus.at(index);
  return index == 1 && std::getenv("FAKE_NVML_LOST") != nullptr ? gpu_is_lost : 0;
}

int nvmlDeviceGetHandleByUUID(const char* uuid, void** device) {
  for (Gpu& gpu : gpus) {
    *device = &gpu;
    if (std::strcmp(uuid, gpu.uuid) == 0) return 0;
  }
  return not_found;
}

int nvmlDeviceGetSerial(void* device, char* serial, unsigned length) {
  std::snprintf(serial, length, "serial of %s", static_cast<Gpu*>(device)->uuid);
  return 0;
}

int nvmlDeviceGetPowerUsage(void* device, unsigned* milliwatts) {
  *milliwatts = static_cast<Gpu*>(device)->milliwatts;
  return 0;
}

int nvmlDeviceGetTotalEccErrors(void* device, int kind, int /*counter*/,
                                unsigned long long* count) {
  *count = kind == 1 ? static_cast<Gpu*>(device)->uncorrected : 0;
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
