#pragma once

#include <string_view>
#include <vector>

#include "cpu/kernels/micro_kernel.hpp"

namespace rowgemm::cpu {

/// Those that this CPU can run, the fastest first.
std::vector<const InstructionSet*> instruction_sets();

/// The one of that name, or the fastest for "auto". Throws if this CPU cannot run it.
const InstructionSet& instruction_set(std::string_view name);

}  // namespace rowgemm::cpu
