#include "api/arguments.hpp"

#include <algorithm>

#include "api/calls.hpp"

namespace rowgemm::api {
namespace {

void require_one_of(std::string_view name, const std::string& value,
                    const std::vector<std::string>& choices) {
  if (std::find(choices.begin(), choices.end(), value) == choices.end())
    refuse("{} must be one of {}, not '{}'", name, joined(choices, ", "), value);
}

Precision precision_for(const Settings& settings, Precision stored) {
  const Precision asked = checked_settings(settings).value_or(stored);
  if (element_bytes(asked) != element_bytes(stored)) {
    refuse("precision {} needs blocks of {}", name_of(asked),
           stored == Precision::fp64 ? "float" : "double");
  }
  return asked;
}

void check_block(std::string_view name, ConstView block) {
  if (block.rows == 0) return;
  if (block.rows < 0 || block.columns <= 0) {
    refuse("the block of {} is {}×{}, but needs 0 or more rows and at least 1 column", name,
           block.rows, block.columns);
  }
  if (block.data == nullptr) refuse("the block of {} has rows but no data", name);
  if (block.stride < block.columns)
    refuse("{}'s stride is {}, less than its {} columns", name, block.stride, block.columns);
  if (block.stride > (Index{1} << 48) / block.rows)
    refuse("the block of {} spans more than 2^48 elements", name);
}

/// Blocks that only interleave, as different columns of one array do, do not count as overlapping.
bool share_memory(ConstView one, ConstView other) {
  const auto end = [](ConstView view) {
    return view.data + (view.rows - 1) * view.stride_bytes() + view.row_bytes();
  };
  if (one.empty() || other.empty() || end(one) <= other.data || end(other) <= one.data)
    return false;
  for (Index i = 0; i < one.rows; ++i) {
    const Index begin = reinterpret_cast<std::intptr_t>(one.data + i * one.stride_bytes()) -
                        reinterpret_cast<std::intptr_t>(other.data);
    // The last row of `other` that starts before this row ends.
    const Index last = begin + one.row_bytes() - 1;
    const Index row = std::min(other.rows - 1, last / other.stride_bytes());
    if (last >= 0 && row * other.stride_bytes() + other.row_bytes() > begin) return true;
  }
  return false;
}

void check_blocks(const InPlace& blocks) {
  check_block("A", blocks.a);
  check_block("B", blocks.b);
  check_block("C", blocks.c);
  if (blocks.a.rows != blocks.c.rows) {
    refuse("the block of A has {} but that of C has {}: they must have the same rows",
           counted(blocks.a.rows, "row"), blocks.c.rows);
  }
  require_apart(blocks.c, blocks.a, blocks.b);
}

/// A matrix, as all ranks' blocks make it up.
struct Stack {
  std::vector<Range> rows;
  Index columns = 0;

  Index height() const { return rows.back().end; }
};

/// Collective.
Stack stacked(const comm::Communicator& world, std::string_view name, ConstView own) {
  Stack stack;
  for (const Index rows : world.all_gather(own.rows)) {
    const Index begin = stack.rows.empty() ? 0 : stack.height();
    stack.rows.push_back({begin, begin + rows});
  }
  stack.columns = world.max(own.rows > 0 ? own.columns : 0);
  world.together([&] {
    if (stack.height() == 0) refuse("no rank has any rows of {}", name);
    if (own.rows > 0 && own.columns != stack.columns) {
      refuse("the block of {} has {} on rank {} but {} on another: all must be equally wide", name,
             counted(own.columns, "column"), world.rank(), stack.columns);
    }
  });
  return stack;
}

}  // namespace

std::optional<Precision> checked_settings(const Settings& settings) {
  require_one_of("backend", settings.backend, backend_names);
  require_one_of("verify", settings.verify, verify_modes);
  if (settings.threads < 0 || settings.threads > most_threads)
    refuse("threads must be from 0 to {}, not {}", most_threads, settings.threads);
  if (settings.device_memory < 0)
    refuse("device_memory must be 0 or more, not {}", settings.device_memory);
  if (settings.precision.empty()) return {};
  return parse_precision(settings.precision);
}

void require_same_settings(const comm::Communicator& world, std::string_view precision,
                           std::string_view verify) {
  require_same(world, formatted("{} {}", precision, verify),
               "has another precision or verify than rank 0: these must be the same on all ranks");
}

PlacementOptions placement_of(const Settings& settings) {
  PlacementOptions placement;
  placement.backend = settings.backend;
  placement.threads = settings.threads;
  placement.share_gpus = settings.share_gpus;
  placement.device_bytes = settings.device_memory;
  placement.bind_threads = false;
  return placement;
}

void require_apart(ConstView c, ConstView a, ConstView b) {
  if (share_memory(c, a)) refuse("C overlaps A: give it memory of its own");
  if (share_memory(c, b)) refuse("C overlaps B: give it memory of its own");
}

Arguments checked_arguments(const comm::Communicator& world, const InPlace& blocks,
                            const Settings& settings) {
  Arguments arguments{blocks, placement_of(settings), {}};
  ProductOptions& product = arguments.product;
  world.together([&] {
    product.precision = precision_for(settings, blocks.c.precision);
    check_blocks(blocks);
  });
  require_same_settings(world, name_of(product.precision), settings.verify);

  const Stack a = stacked(world, "A", blocks.a);
  const Stack b = stacked(world, "B", blocks.b);
  const Stack c = stacked(world, "C", blocks.c);
  world.together([&] {
    if (a.columns != b.height()) {
      refuse("A is {}×{} but B is {}×{}: A's columns must equal B's rows", a.height(), a.columns,
             b.height(), b.columns);
    }
    if (c.columns != b.columns)
      refuse("B has {} but C has {}: they must be equal", counted(b.columns, "column"), c.columns);
  });
  product.shape = {a.height(), b.columns, a.columns};
  product.layout = {a.rows, b.rows};
  product.weights.assign(world.size(), 1);  // nothing to measure: the caller has dealt the rows
  product.verify = settings.verify;

  const auto complete = [&](auto& block, Index columns) {
    if (block.rows == 0) block = {nullptr, 0, columns, columns};
    block.precision = product.precision;
  };
  complete(arguments.blocks.a, a.columns);
  complete(arguments.blocks.b, b.columns);
  complete(arguments.blocks.c, c.columns);

  return arguments;
}

}  // namespace rowgemm::api
