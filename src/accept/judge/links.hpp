#pragma once

// The judge of links. A transfer is as slow as the slower of its ends or the path between them, and
// noise only ever slows it. So an end is judged by the best that it did again and again with any
// partner, and a pair by its very best.

#include <map>

#include "accept/judge/findings.hpp"

namespace rowgemm::accept {

/// A pair of sound ends is slow only if it was so in this many windows, which are three meetings.
constexpr Index proving_windows = 3 * least_windows;

struct LinkPair {
  bool slow = false;  ///< even its best window missed the limit, at both of its ends
  Index windows = 0;
  double best = 0;
  const Rate* rate = nullptr;  ///< this end's, in the quantity that `best` is of
};

struct LinkEnd {
  bool slow = false;                ///< it missed a limit with all of its partners
  std::map<Index, LinkPair> pairs;  ///< by the partner's device
  std::vector<const Rate*> rates;   ///< none if the run ended before this end recorded any

  bool in_trouble() const;
  /// Whether it is slow with at least half of its partners, as an end behind a bad uplink tends to
  /// be.
  bool mostly_slow() const;
  /// Whether it is sound, and has itself reached the limit that another end's `rate` is held to.
  bool is_witness(const Rate& rate, const Quantity& quantity) const;
};

/// The ends of one check, by their devices. They point into the rates that they were made from.
using Links = std::map<Index, LinkEnd>;

Links links_of(const Evidence& evidence, const std::vector<Rate>& judged, const std::string& check);

/// A ruling on a rate of a link that is too slow, before it is known who is to blame.
struct SlowEnd {
  const Rate* rate;
  Ruling ruling;
};

/// Blames the slow ends that sound partners bear witness against. It names the others, slow pairs
/// and groups of nodes that are slow only towards the rest, and blames no node for those.
void judge_links(Findings& findings, const std::vector<Rate>& judged,
                 const std::vector<SlowEnd>& slow);

}  // namespace rowgemm::accept
