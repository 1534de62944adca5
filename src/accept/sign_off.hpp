#pragma once

#include <string>
#include <vector>

#include "core/results.hpp"

namespace rowgemm::accept {

/// A judged acceptance run, and the name of its file.
using StoredRun = std::pair<std::string, Results>;

/// Where each node, or `host` alone, stands after all of these runs. A pure function.
///
/// A failure stays open until a later run, at least as long and in at least the same precisions,
/// passes that check on that device or its replacement. Injected runs count for nothing.
Results sign_off(std::vector<StoredRun> runs, const std::string& host = {});

}  // namespace rowgemm::accept
