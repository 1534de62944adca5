#pragma once

#include <cstdint>
#include <vector>

#include "model/results.hpp"
#include "model/view.hpp"
#include "multiply/verify/figures.hpp"
#include "multiply/verify/sample_sums.hpp"
#include "plan/plan.hpp"

namespace rowgemm {

/// What one rank's checks found.
struct VerifierTally {
  Index samples = 0;
  Index wrong_samples = 0;
  Index rows = 0;  ///< in the residual, counted once for each block of columns
  Index wrong_rows = 0;
  Index rows_unchecked = 0;     ///< likewise, by the rank that finishes them
  Index columns_unchecked = 0;  ///< left out of the residual, since B is not finite there
  double could_escape = 0;
  std::string first_wrong_sample;
  std::string first_wrong_row;

  /// At most one finding for each of the two checks, without rank and host.
  std::vector<Finding> findings() const;
};

/// Checks a rank's work on the host, from A and B as their owners hold them and not from the
/// panels.
///
/// Samples: entries in every 128×128 tile are recomputed.
/// Residual: for a random vector x, each row of C·x is compared with that of A·(B·x), within a
/// bound that right results cannot exceed.
///
/// Both take the operands as the precision rounds them. Both start from the C that the rank was
/// handed by the depth group before it, so that it answers for its own steps of k alone.
///
/// Ranks exchange figures about their operands. A block so thin that its figures could outweigh it
/// is sent itself, so the checks never move more than the multiply did.
class Verifier {
 public:
  /// With a `tensor_core`, the samples are held to its bits.
  Verifier(const Wire& wire, const Plan& plan, std::uint64_t seed, Summation summation,
           std::optional<TensorArithmetic> tensor_core = {});

  /// Collective, after each pass. The three are this rank's matrices, as its task describes them.
  void verify(const Pass& pass, ConstView a, ConstView b, ConstView c);

  bool exact() const { return tensor_core_ || summation_ == Summation::chain; }
  const VerifierTally& tally() const { return tally_; }

 private:
  using Figures = FigurePost::Figures;

  /// Chooses the samples and x for the next block of C.
  void open();
  /// Takes out of x the columns in which any rank's B is not finite, since one of them would leave
  /// every row unchecked.
  template <class T>
  void drop_unusable_columns(const Pass& pass, ConstView b, const Figures& b_times_x);
  /// For each row, its product with x, and the sum of that product's terms' magnitudes.
  template <class T>
  Figures times_x(ConstView matrix, Range columns) const;
  /// Tells the next depth group where its chains started, and hears the same from the one before.
  template <class T>
  void hand_over(ConstView c, const Figures& c_times_x);
  /// Extends the expected values by this pass's steps of k.
  template <class T>
  void absorb(const Pass& pass, ConstView a, ConstView b, const Figures& b_times_x);
  /// Collective over `group`. Puts `box` of their operand together in `entries`.
  template <class T>
  ConstPatch gathered(const std::vector<int>& group, const Pass& pass, Box Task::*operand,
                      ConstView own, const Box& box, std::vector<T>& entries);
  /// For each row of the chunk, what `b` holds of its sampled entries, of B·x and of |B|·|x|.
  template <class T>
  Figures figures_of_b(Range chunk, const ConstPatch& b, const Figures& b_times_x) const;
  /// `sharing` are the ranks whose strips of A make up this rank's rows.
  template <class T>
  void absorb_chunk(Range chunk, const ConstPatch& a, const Figures& of_b,
                    const std::vector<int>& sharing, std::vector<Figures>& by_column_group);
  template <class T>
  void check_samples(ConstView c);
  template <class T>
  void check_residual(const Figures& c_times_x);

  const Plan& plan_;
  int rank_;
  std::vector<int> row_group_;
  std::vector<int> column_group_;
  FigurePost post_;
  std::uint64_t seed_;
  Precision precision_;
  Summation summation_;
  std::optional<TensorArithmetic> tensor_core_;
  Index chunk_depth_;
  Task task_;
  Index depth_ = 0;                 ///< the terms of each sum so far
  std::vector<Index> sample_rows_;  ///< counted in all of C
  std::vector<Index> sample_columns_;
  std::vector<SampleSums> sample_sums_;  ///< by sample row
  Figures x_;
  Figures x_magnitudes_;
  Figures expected_;  ///< A·(B·x) and |A|·(|B|·|x|), for each row
  VerifierTally tally_;
};

}  // namespace rowgemm
