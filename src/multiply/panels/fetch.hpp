#pragma once

#include "model/backend.hpp"
#include "multiply/panels/conveyor.hpp"
#include "plan/arrangement.hpp"

namespace rowgemm {

/// A rank's own part of a caller's operand.
struct Holding {
  ConstView memory;
  Backend* device = nullptr;      ///< the GPU that has the memory, or null for the host
  HostBuffer* staging = nullptr;  ///< where a panel's worth is copied to from that GPU
};

/// Collects each rank's strip of an operand from the caller's blocks, one panel at a time, and
/// transposes, conjugates and expands it on the way. This takes the place of reading the strip.
class Fetch {
 public:
  Fetch(const Plan& plan, int rank, const Supply& supply, Holding holding)
      : plan_(plan), rank_(rank), supply_(supply), holding_(holding) {}

  /// Says which ranks fill the same memory as this one. They need no messages among themselves,
  /// since each can put what it owns into the others' strips.
  void share_with(std::vector<int> ranks);

  /// What this rank sends, copies and receives so that all strips of a panel are filled. `target`
  /// holds the panel, or at least this rank's strip of it. The Fetch must outlive the load.
  Conveyor::Load load(Index tile, const Patch& target);

 private:
  using Stretches = std::vector<Stretch>;
  /// The entries where some lines and some steps cross.
  struct Move {
    Stretches lines;
    Stretches depth;
  };

  bool shares_with(int rank) const;
  /// The lines of a tile that are in the strip of `rank`, by the groups that own them.
  std::map<Index, Stretches> strip_of(int rank, Index tile) const;
  /// Works out the lines that this rank gives and gets. They are the same for all of a tile's
  /// panels.
  void route(Index tile, Index first_line);
  /// This box of the rank's memory, where the host can read it.
  ConstView readable(const Box& box);
  void carry(ConstView from, View to, const Move& move, bool packing) const;

  const Plan& plan_;
  int rank_;
  const Supply& supply_;
  Holding holding_;
  std::vector<int> sharers_;  ///< ascending

  Index tile_ = -1;
  Range given_lines_;  ///< local; what follows counts its own lines from their start
  std::vector<std::pair<int, Stretches>> sent_;  ///< with their receivers
  Stretches kept_;
  std::map<Index, Stretches> wanted_;  ///< by the groups that own them
  Box staged_;
};

}  // namespace rowgemm
