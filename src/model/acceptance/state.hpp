#pragma once

// The keys of the readings that are taken before and after the load. What the hardware does not
// tell has no reading. A counter has one for the whole, and one for each part where it is not 0.

namespace rowgemm::state {

constexpr const char* remap_pending = "remap-pending";
constexpr const char* sram_uncorrected = "sram-uncorrected";  ///< since the driver was loaded
constexpr const char* sram_worn_out = "sram-threshold-exceeded";
constexpr const char* pcie_replays = "pcie-replays";
constexpr const char* power_limit = "power-limit-watts";
constexpr const char* default_power_limit = "default-power-limit-watts";
/// It is 1 once the fabric manager has taken the GPU into the NVLink fabric, and 0 until then.
constexpr const char* in_fabric = "in-fabric";

// These two have a bit for each NVLink.
constexpr const char* nvlinks_up = "nvlinks-up";
constexpr const char* nvlinks_down = "nvlinks-down";
constexpr const char* nvlink_replays = "nvlink-replays";
constexpr const char* nvlink_recoveries = "nvlink-recoveries";
constexpr const char* nvlink_crc_errors = "nvlink-crc-errors";

// These two count errors of the host's memory since it was started.
constexpr const char* edac_corrected = "edac-corrected";
constexpr const char* edac_uncorrected = "edac-uncorrected";

}  // namespace rowgemm::state
