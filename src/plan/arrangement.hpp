#pragma once

// How the general product becomes a real, row-major one on the grid of its caller's C.
//
// C stays where it is. The order of rows and of columns changes no chain, so the plan numbers them
// as the groups hold them, and a group's blocks count as one. Only k keeps its order. A
// column-major C is the row-major Cᵀ = Bᵀ·Aᵀ. In a complex product B is expanded, whichever side it
// is on.

#include <optional>

#include "model/update.hpp"
#include "plan/dealing.hpp"
#include "plan/request.hpp"

namespace rowgemm {

/// An operand of the real product, as the caller holds it. Its lines are what it shares with C: the
/// rows of the left operand, or the columns of the right one.
struct Supply {
  bool left = true;
  Dealing lines;
  Dealing depth;
  Dealing needs;  ///< the side of C that its lines belong to
  Form form;

  /// How many of the real product's lines, and of its steps, one entry takes.
  Index line_scale() const { return form.spread == Spread::expanded ? 2 : 1; }
  Index depth_scale() const { return form.spread == Spread::real ? 1 : 2; }
  Range lines_of(const Box& box) const { return left ? box.rows : box.columns; }
  Range depth_of(const Box& box) const { return left ? box.columns : box.rows; }
  /// Whether a row of the caller's memory is a line.
  bool lines_are_rows() const { return left != form.transposed; }
  /// The numbers in the caller's memory that hold these local lines and steps.
  Box memory_box(Range local_lines, Range local_depth) const;

  /// If every rank holds all that it needs, in the form that the kernels take, this is where `rank`
  /// has it in its memory.
  std::optional<Box> in_place(int rank) const;
};

struct Arrangement {
  /// `a` and `b` are op(A) and op(B), but for their conjugation.
  Arrangement(const Distribution& a, const Distribution& b, const Distribution& c, bool complex,
              bool conjugate_a, bool conjugate_b);

  bool swapped;  ///< whether B is the left operand
  Supply left;
  Supply right;
  Pairs pairs;  ///< of the real product's C

  /// The numbers in the memory of `rank` that hold its part of C.
  Box memory_box_of_c(int rank) const;
};

/// The plan that leaves C where it is. Of `request`, it takes the precision, the ranks and how many
/// share a node. `keeps_chains` says that a tile's chains need room beside C. No side may be empty.
Plan plan_around_c(const Arrangement& arrangement, PlanRequest request, bool keeps_chains);

}  // namespace rowgemm
