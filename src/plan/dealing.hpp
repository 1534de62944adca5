#pragma once

// How the rows of a caller's matrix, or its columns, are dealt to groups of ranks.

#include <map>
#include <vector>

#include "model/rearrange.hpp"

namespace rowgemm {

/// One side of a submatrix. Its indices count from the submatrix's start. A group keeps its indices
/// of the whole matrix in order and without gaps, and a local index is a place among those.
class Dealing {
 public:
  /// The groups take blocks in turns. With a `first_group` below 0, each holds everything.
  struct Turns {
    Index groups = 1;
    Index first_group = 0;
    Index first_block = 1;
    Index block = 1;
  };

  /// `part` is the submatrix's range in the whole. Ranks that are `rank_step` apart, and in the
  /// same group of the other side, are in neighbouring groups of this one.
  Dealing(Turns turns, Range part, Index rank_step);
  /// Each group holds one stretch, which ends where `ends` says.
  Dealing(std::vector<Index> ends, Range part, Index rank_step);
  /// One group holds all.
  explicit Dealing(Index size = 0) : Dealing(Turns{}, {0, size}, 1) {}

  Index size() const { return part_.size(); }
  Index groups() const { return turns_.groups; }
  Index rank_step() const { return rank_step_; }
  Index group_of(int rank) const { return rank / rank_step_ % groups(); }
  /// Whether every rank holds all indices.
  bool undivided() const { return groups() == 1 || turns_.first_group < 0; }
  /// The group from which `rank` gets what `owner` holds. Of several copies, it takes its own.
  Index supplier(Index owner, int rank) const { return undivided() ? group_of(rank) : owner; }

  /// The local indices of those of `indices` that `group` holds.
  Range local(Index group, Range indices) const;
  Range local(Index group) const { return local(group, {0, size()}); }
  /// How many indices below `end` of the whole matrix `group` holds.
  Index held_below(Index group, Index end) const;

  /// Where the indices that `group` of `target` holds are in this dealing, by their owners.
  /// `wanted` and each stretch's `to` count from that group's first index, and `from` is local.
  std::map<Index, std::vector<Stretch>> stretches(const Dealing& target, Index group,
                                                  Range wanted) const;

 private:
  /// The owner of an index of the whole matrix, and where its block ends.
  std::pair<Index, Index> block_at(Index index) const;
  /// The index of the whole matrix that `group` holds at this local one.
  Index index_at(Index group, Index local) const;
  /// The group's place in each round of the blocks after the first.
  Index turn_of(Index group) const {
    return (group + 2 * groups() - turns_.first_group - 1) % groups();
  }

  Turns turns_;
  std::vector<Index> ends_;  ///< empty where the groups take turns
  Range part_;
  Index rank_step_;
};

/// A submatrix whose two sides' groups make up a grid of all ranks.
struct Distribution {
  Dealing rows;
  Dealing columns;
  bool column_major = false;

  /// The transposed matrix, in the same memory.
  Distribution transposed() const { return {columns, rows, !column_major}; }
};

}  // namespace rowgemm
