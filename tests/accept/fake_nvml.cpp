// Two GPUs that differ, behind a few of NVML's functions. The rest are absent, as in an old driver.

#include <array>
#include <cstdio>
#include <cstring>

namespace {

struct Gpu {
  const char* uuid;
  unsigned milliwatts;
  unsigned long long uncorrected;
};

std::array<Gpu, 2> gpus{{{"GPU-first", 100'000, 0}, {"GPU-second", 650'500, 7}}};
constexpr int not_found = 6;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int nvmlInit_v2() {
  return 0;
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
