#pragma once

#include <functional>

#include "accept/links/schedule.hpp"
#include "accept/session.hpp"

namespace rowgemm::accept {

/// Holds this rank's meeting of a round, for about `seconds`. `partner` is a place among the ends,
/// or -1 if the rank has none.
using Meet = std::function<void(Index partner, double seconds)>;

/// All ranks call this together, to hold the rounds of a Schedule. `ends` are places among the
/// devices, and the rank acts for the end at the place `own`, which may be past the last.
void hold_rounds(Session& session, const std::vector<Index>& ends, Index own, Index most_shifted,
                 double seconds, const Meet& meet);

}  // namespace rowgemm::accept
