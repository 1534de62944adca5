#pragma once

#include <optional>
#include <vector>

#include "model/view.hpp"
#include "multiply/wire.hpp"

namespace rowgemm {

/// The entries of a view, row after row.
template <class T>
std::vector<T> entries_of(ConstView view) {
  std::vector<T> entries;
  for (Index i = 0; i < view.rows; ++i)
    entries.insert(entries.end(), view.row<T>(i), view.row<T>(i) + view.columns);
  return entries;
}

/// Such entries, as those of `box`.
template <class T>
Patch patch_of(std::vector<T>& entries, const Box& box, Precision precision) {
  return {box,
          {reinterpret_cast<std::byte*>(entries.data()), box.rows.size(), box.columns.size(),
           box.columns.size(), precision}};
}

/// Carries the verification's figures between ranks. Each message is checked, since a damaged
/// reference value would make a sound rank look wrong.
class FigurePost {
 public:
  using Figures = std::vector<double>;

  explicit FigurePost(const Wire& wire) : wire_(wire) {}

  /// Sends `out` to one rank while it receives `count` figures from another. Either may be -1.
  template <class T>
  std::vector<T> swap(int to, const std::vector<T>& out, int from, Index count);

  /// Every member of `group` has its own box of `whole`, and gets those of the others. The boxes go
  /// round the group, so a node receives each once and sends it once.
  void pass_round(const std::vector<int>& group, const std::vector<Box>& boxes, const Patch& whole);

  /// Every member of `group` calls this, and gets the sums of their figures. Where all but one give
  /// zeros, the sum is exact, so this also shares figures out.
  void add_up(const std::vector<int>& group, Figures& figures);

  /// Collective over all ranks. A figure may be damaged until `check` says otherwise, so only this
  /// may decide which messages follow.
  bool on_any_rank(bool own) const { return wire_.ranks().max(own ? 1 : 0) != 0; }

  /// Collective over all ranks. Throws if any message so far was damaged.
  void check();

 private:
  Index place_in(const std::vector<int>& group) const;
  const Wire& wire_;
  std::optional<Error> damage_;
};

}  // namespace rowgemm
