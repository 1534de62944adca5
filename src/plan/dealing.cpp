#include "plan/dealing.hpp"

#include <algorithm>
#include <utility>

namespace rowgemm {

Dealing::Dealing(Turns turns, Range part, Index rank_step)
    : turns_(turns), part_(part), rank_step_(rank_step) {}

Dealing::Dealing(std::vector<Index> ends, Range part, Index rank_step)
    : turns_{std::ssize(ends)}, ends_(std::move(ends)), part_(part), rank_step_(rank_step) {}

Index Dealing::held_below(Index group, Index end) const {
  if (undivided()) return end;
  if (!ends_.empty())
    return overlap(Range{group == 0 ? 0 : ends_[group - 1], ends_[group]}, {0, end}).size();
  const Index first = std::min(end, turns_.first_block);
  const Index round = turns_.block * groups();
  const Index rest = (end - first) % round - turn_of(group) * turns_.block;
  return (group == turns_.first_group ? first : 0) + (end - first) / round * turns_.block +
         std::clamp<Index>(rest, 0, turns_.block);
}

Range Dealing::local(Index group, Range indices) const {
  return {held_below(group, part_.begin + indices.begin),
          held_below(group, part_.begin + indices.end)};
}

std::pair<Index, Index> Dealing::block_at(Index index) const {
  if (undivided()) return {0, part_.end};
  if (!ends_.empty()) {
    const auto end = std::ranges::upper_bound(ends_, index);
    return {end - ends_.begin(), *end};
  }
  const Index later =
      index < turns_.first_block ? 0 : (index - turns_.first_block) / turns_.block + 1;
  return {(turns_.first_group + later) % groups(), turns_.first_block + later * turns_.block};
}

Index Dealing::index_at(Index group, Index local) const {
  if (undivided()) return local;
  if (!ends_.empty()) return (group == 0 ? 0 : ends_[group - 1]) + local;
  const Index rest = local - (group == turns_.first_group ? turns_.first_block : 0);
  if (rest < 0) return local;
  return turns_.first_block + (rest / turns_.block * groups() + turn_of(group)) * turns_.block +
         rest % turns_.block;
}

std::map<Index, std::vector<Stretch>> Dealing::stretches(const Dealing& target, Index group,
                                                         Range wanted) const {
  std::map<Index, std::vector<Stretch>> by_owner;
  const Index first = target.local(group).begin;
  for (Index to = wanted.begin; to < wanted.end;) {
    const Index theirs = target.index_at(group, first + to);
    const Index own = theirs - target.part_.begin + part_.begin;
    const auto [owner, end] = block_at(own);
    const Stretch next{
        held_below(owner, own), to,
        std::min({end - own, target.block_at(theirs).second - theirs, wanted.end - to})};
    std::vector<Stretch>& list = by_owner[owner];
    if (!list.empty() && list.back().from + list.back().length == next.from &&
        list.back().to + list.back().length == next.to) {
      list.back().length += next.length;
    } else {
      list.push_back(next);
    }
    to += next.length;
  }
  return by_owner;
}

}  // namespace rowgemm
