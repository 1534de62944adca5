#pragma once

#include "io/input/input.hpp"

namespace rowgemm::io {

/// What rounding `entries` to their precision will do to them. Nothing unless it is narrow.
InputCounts narrowing_counts(ConstView entries);

}  // namespace rowgemm::io
