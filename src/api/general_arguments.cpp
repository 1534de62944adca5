#include "api/general_arguments.hpp"

#include <algorithm>

#include "api/arguments.hpp"
#include "api/calls.hpp"
#include "model/bits/checksum.hpp"
#include "model/bits/float_environment.hpp"
#include "model/bits/hash.hpp"

namespace rowgemm::api {
namespace {

constexpr std::array<char, 3> matrix_names{'A', 'B', 'C'};
/// With sides up to this, no index overflows, even in the largest grid.
constexpr Index longest_side = Index{1} << 40;

bool is_complex(int type) {
  return type == ROWGEMM_COMPLEX_FP64 || type == ROWGEMM_COMPLEX_FP32;
}

Precision stored_precision(int type) {
  return type == ROWGEMM_FP64 || type == ROWGEMM_COMPLEX_FP64 ? Precision::fp64 : Precision::fp32;
}

Complex<double> as_type(rowgemm_scalar scalar, int type) {
  const DefaultFloatEnvironment environment;
  if (stored_precision(type) == Precision::fp64) return {scalar.real, scalar.imaginary};
  return {static_cast<float>(scalar.real), static_cast<float>(scalar.imaginary)};
}

/// The grid's rows and columns, where the caller may have left one of them open.
std::array<Index, 2> grid_of(const rowgemm_matrix& matrix, Index ranks) {
  const Index rows = matrix.rows.groups;
  const Index columns = matrix.columns.groups;
  return {rows > 0 ? rows : ranks / std::max<Index>(1, columns), columns > 0 ? columns
                                                                 : rows > 0  ? ranks / rows
                                                                             : 1};
}

void check_alone(char name, const rowgemm_matrix& matrix, Index ranks) {
  const auto within = [&](std::string_view side, std::string_view field, Index value, Index least,
                          Index most) {
    if (value < least || value > most)
      refuse("{}'s {}{} must be from {} to {}, not {}", name, side, field, least, most, value);
  };
  within("", "type", matrix.type, ROWGEMM_FP64, ROWGEMM_COMPLEX_FP32);
  within("", "order", matrix.order, ROWGEMM_ROW_MAJOR, ROWGEMM_COLUMN_MAJOR);
  within("", "grid_order", matrix.grid_order, ROWGEMM_ROW_MAJOR, ROWGEMM_COLUMN_MAJOR);
  within("", "memory", matrix.memory, ROWGEMM_HOST_MEMORY, ROWGEMM_DEVICE_MEMORY);
  within("", "stride", matrix.stride, 0, longest_side);
  within("rows.", "groups", matrix.rows.groups, 0, ranks);
  within("columns.", "groups", matrix.columns.groups, 0, ranks);
  const auto [rows, columns] = grid_of(matrix, ranks);
  if (rows * columns != ranks) {
    refuse("{} is dealt to a grid of {}×{}, but the context has {}: the grid must take them all",
           name, rows, columns, counted(ranks, "rank"));
  }
  const auto check_side = [&](std::string_view which, const rowgemm_side& side, Index groups) {
    within(which, "size", side.size, 0, longest_side);
    within(which, "block", side.block, 0, longest_side);
    within(which, "first_block", side.first_block, 0, side.block > 0 ? longest_side : 0);
    within(which, "first_group", side.first_group, ROWGEMM_ALL, side.block > 0 ? groups - 1 : 0);
    within(which, "offset", side.offset, 0, longest_side);
    within(which, "count", side.count, ROWGEMM_ALL, longest_side);
    within(which, "room", side.room, 0, longest_side);
  };
  check_side("rows.", matrix.rows, rows);
  check_side("columns.", matrix.columns, columns);
}

/// Checks what a rank can check without the others.
void check_alone(const GemmCall& call, Index ranks) {
  for (std::size_t i = 0; i < call.matrices.size(); ++i) {
    if (call.matrices[i] == nullptr) refuse("{} is a null pointer", matrix_names[i]);
    check_alone(matrix_names[i], *call.matrices[i], ranks);
    if (call.matrices[i]->type != call.matrices[0]->type)
      refuse("{} has another type than A: all three must have the same", matrix_names[i]);
  }
  for (const int op : call.ops) {
    if (op < ROWGEMM_AS_IS || op > ROWGEMM_CONJUGATE_TRANSPOSE)
      refuse("an op must be from {} to {}, not {}", +ROWGEMM_AS_IS, +ROWGEMM_CONJUGATE_TRANSPOSE,
             op);
  }
  if (!is_complex(call.matrices[0]->type) &&
      (call.alpha.imaginary != 0 || call.beta.imaginary != 0))
    refuse("alpha and beta of a real product must have no imaginary part");
}

std::uint64_t hash_of(std::initializer_list<Index> values) {
  std::uint64_t hash = 0;
  for (const Index value : values) hash = draw(hash, value);
  return hash;
}

/// What a rank tells the others of its arguments.
struct Claim {
  bool refused = false;
  bool on_device = false;
  /// Of what must be the same everywhere: in A, in B, in C, and in the rest.
  std::array<std::uint64_t, 4> hashes{};
  std::array<Index, 6> sizes{};  ///< of each matrix's rows and columns
};

Claim claim_of(const GemmCall& call, Index ranks) {
  const auto of_side = [](const rowgemm_side& side, Index groups) {
    const bool in_turns = side.block > 0 && groups > 1 && side.first_group >= 0;
    // The size of a whole side matters to the others only where the submatrix reaches its end.
    const bool open = side.count < 0 && (side.block > 0 || side.first_group < 0);
    return static_cast<Index>(
        hash_of({groups, side.offset, side.count, side.first_group, std::min<Index>(side.block, 1),
                 open ? side.size : 0, in_turns ? side.block : 0,
                 !in_turns              ? 0
                 : side.first_block > 0 ? side.first_block
                                        : side.block}));
  };
  Claim claim;
  for (std::size_t i = 0; i < call.matrices.size(); ++i) {
    const rowgemm_matrix& matrix = *call.matrices[i];
    const auto [rows, columns] = grid_of(matrix, ranks);
    claim.hashes[i] = hash_of({matrix.type, matrix.order, matrix.grid_order,
                               of_side(matrix.rows, rows), of_side(matrix.columns, columns)});
    claim.sizes[2 * i] = matrix.rows.size;
    claim.sizes[2 * i + 1] = matrix.columns.size;
    if (matrix.memory == ROWGEMM_DEVICE_MEMORY) claim.on_device = true;
  }
  const auto bits = [](double value) { return static_cast<Index>(canonical_bits(value)); };
  claim.hashes[3] =
      hash_of({call.ops[0], call.ops[1], bits(call.alpha.real), bits(call.alpha.imaginary),
               bits(call.beta.real), bits(call.beta.imaginary)});
  return claim;
}

/// One of the caller's matrices, put together from all ranks' claims.
class CallersMatrix {
 public:
  CallersMatrix(const comm::Communicator& world, const GemmCall& call, std::size_t index,
                const std::vector<Claim>& claims)
      : rank_(world.rank()), name_(matrix_names[index]), given_(*call.matrices[index]) {
    const auto [rows, columns] = grid_of(given_, world.size());
    const bool down = given_.grid_order == ROWGEMM_COLUMN_MAJOR;
    distribution = {
        dealing("rows", given_.rows, rows, down ? 1 : columns, claims, 2 * index),
        dealing("columns", given_.columns, columns, down ? rows : 1, claims, 2 * index + 1),
        given_.order == ROWGEMM_COLUMN_MAJOR};
    if (distribution.rows.size() > 0 && distribution.columns.size() > 0 && !excess_.empty())
      refuse("{}", excess_);
  }

  /// This rank's memory, as real numbers. It is checked, and its part of the submatrix is noted.
  View memory(Precision precision) {
    const Distribution stored =
        distribution.column_major ? distribution.transposed() : distribution;
    const auto held = [&](const Dealing& side, const rowgemm_side& given) {
      const Index dealt =
          given.block == 0 ? given.size : side.held_below(side.group_of(rank_), given.size);
      if (given.room > 0 && given.room < dealt) {
        refuse("this rank is dealt {} {} of {}, but its array has {}", dealt,
               &given == &given_.rows ? "rows" : "columns", name_, given.room);
      }
      return dealt;
    };
    const Index lines = held(stored.rows, distribution.column_major ? given_.columns : given_.rows);
    const Index length =
        held(stored.columns, distribution.column_major ? given_.rows : given_.columns);
    const Index stride = given_.stride > 0 ? given_.stride : length;
    const Index parts = is_complex(given_.type) ? 2 : 1;
    const Range across = stored.columns.local(stored.columns.group_of(rank_));
    const Box own{stored.rows.local(stored.rows.group_of(rank_)),
                  {parts * across.begin, parts * across.end}};
    const View all{static_cast<std::byte*>(given_.data), lines, parts * length, parts * stride,
                   precision};
    if (own.empty()) return all;
    if (given_.data == nullptr) refuse("this rank holds entries of {}, but has no data", name_);
    if (stride < length) {
      refuse("{}'s stride is {}, less than the {} that this rank holds", name_, stride,
             counted(length, distribution.column_major ? "row" : "column"));
    }
    if (stride > (Index{1} << 48) / lines)
      refuse("the block of {} spans more than 2^48 entries", name_);
    part = all.block(own);
    return all;
  }

  Distribution distribution;
  ConstView part;

 private:
  Dealing dealing(std::string_view which, const rowgemm_side& side, Index groups, Index rank_step,
                  const std::vector<Claim>& claims, std::size_t place) {
    std::vector<Index> ends;
    for (Index group = 0; side.block == 0 && side.first_group == 0 && group < groups; ++group) {
      const Index size = claims[group * rank_step].sizes[place];
      ends.push_back((ends.empty() ? 0 : ends.back()) + size);
      if (group == rank_ / rank_step % groups && size != side.size) {
        refuse("rank {} holds {} {} of {} but rank {} holds {}: in one group they must be equal",
               rank_, side.size, which, name_, group * rank_step, size);
      }
    }
    const Index size = ends.empty() ? side.size : ends.back();
    const Range range{side.offset,
                      side.count < 0 ? std::max(size, side.offset) : side.offset + side.count};
    if (range.end > size) {
      excess_ = formatted("the submatrix of {} takes {} {} to {}, but {} has {}", name_, which,
                          range.begin, range.end - 1, name_, size);
      if (side.count < 0)
        refuse("the offset of {}'s {} is {}, but it has {}", name_, which, side.offset, size);
    }
    if (!ends.empty()) return {std::move(ends), range, rank_step};
    // A block that is longer than the submatrix reaches is as good as one of just that length.
    const auto cut = [&](Index block) {
      return std::clamp<Index>(block, 1, std::max(size, range.end) + 1);
    };
    return {
        Dealing::Turns{groups, side.first_group,
                       cut(side.first_block > 0 ? side.first_block : side.block), cut(side.block)},
        range, rank_step};
  }

  int rank_;
  char name_;
  const rowgemm_matrix& given_;
  std::string excess_;  ///< how the submatrix leaves the matrix, which an empty one may
};

/// Waits for the GPU that holds this rank's device memory, and returns its ordinal, or -1 for none.
Index await_gpu(const GemmCall& call, const std::array<CallersMatrix, 3>& matrices,
                const std::string& backend, std::array<bool, 3>& on_device) {
  Index gpu = -1;
  for (std::size_t i = 0; i < matrices.size(); ++i) {
    on_device[i] = call.matrices[i]->memory == ROWGEMM_DEVICE_MEMORY && !matrices[i].part.empty();
    if (!on_device[i]) continue;
    if (backend != "auto" && backend != "cuda" && backend != "cublas")
      refuse("{} is in device memory, which the backend {} cannot reach", matrix_names[i], backend);
    const Index holder = gpu_system().await_holder(matrices[i].part.data);
    if (holder < 0)
      refuse("{} is said to be in device memory, but no GPU holds its data", matrix_names[i]);
    if (gpu >= 0 && holder != gpu)
      refuse("the matrices are on GPUs {} and {}: a rank's must all be on one", gpu, holder);
    gpu = holder;
  }
  return gpu;
}

GeneralProduct assembled(const comm::Communicator& world, const GemmCall& call,
                         const std::vector<Claim>& claims, Precision precision,
                         const std::string& backend) {
  std::array<CallersMatrix, 3> matrices{
      {{world, call, 0, claims}, {world, call, 1, claims}, {world, call, 2, claims}}};
  const auto operand = [&](std::size_t i) {
    const Distribution& stored = matrices[i].distribution;
    return (call.ops[i] & ROWGEMM_TRANSPOSE) != 0 ? stored.transposed() : stored;
  };
  const Distribution a = operand(0);
  const Distribution b = operand(1);
  const Distribution& c = matrices[2].distribution;
  if (a.columns.size() != b.rows.size()) {
    refuse("op(A) is {}×{} but op(B) is {}×{}: op(A)'s columns must equal op(B)'s rows",
           a.rows.size(), a.columns.size(), b.rows.size(), b.columns.size());
  }
  if (c.rows.size() != a.rows.size() || c.columns.size() != b.columns.size()) {
    refuse("op(A)·op(B) is {}×{} but C is {}×{}: they must have the same shape", a.rows.size(),
           b.columns.size(), c.rows.size(), c.columns.size());
  }

  const int type = call.matrices[0]->type;
  const auto conjugated = [&](std::size_t i) { return (call.ops[i] & ROWGEMM_CONJUGATE) != 0; };
  GeneralProduct product{{a, b, c, is_complex(type), conjugated(0), conjugated(1)},
                         precision,
                         as_type(call.alpha, type),
                         as_type(call.beta, type)};
  product.c = matrices[2].memory(precision);
  if (!product.alpha.is(0) && c.rows.size() > 0 && c.columns.size() > 0) {
    product.a = matrices[0].memory(precision);
    product.b = matrices[1].memory(precision);
    require_apart(matrices[2].part, matrices[0].part, matrices[1].part);
  }
  product.gpu = await_gpu(call, matrices, backend, product.on_device);
  product.any_on_device = std::ranges::any_of(claims, &Claim::on_device);
  return product;
}

}  // namespace

GeneralProduct checked_product(const comm::Communicator& world, const GemmCall& call,
                               std::optional<Precision> precision, const std::string& backend) {
  // A rank's own refusal waits for the one vote below, which spares every sound call a second.
  std::optional<Error> refusal;
  Claim own{true};
  try {
    check_alone(call, world.size());
    own = claim_of(call, world.size());
  } catch (const Error& error) {
    refusal = error;
  }
  const std::vector<Claim> claims = world.all_gather(own);

  std::optional<GeneralProduct> product;
  world.together([&] {
    if (refusal) throw Error(*refusal);
    if (std::ranges::any_of(claims, &Claim::refused)) return;
    for (std::size_t i = 0; i < own.hashes.size(); ++i) {
      if (own.hashes[i] == claims.front().hashes[i]) continue;
      if (i == 3)
        refuse("its ops, alpha or beta differ from rank 0's: all ranks must give the same");
      refuse(
          "it describes {} differently from rank 0: all ranks must give the same type, order, "
          "dealing and submatrix",
          matrix_names[i]);
    }
    if (std::ranges::any_of(claims, [&](const Claim& each) { return each.hashes != own.hashes; }))
      return;
    const int type = call.matrices[0]->type;
    const Precision stored = stored_precision(type);
    const bool applies = precision && stored_as(*precision) == stored && !is_complex(type);
    product = assembled(world, call, claims, applies ? *precision : stored, backend);
  });
  return std::move(*product);
}

}  // namespace rowgemm::api
