#include "faults/faults.hpp"

#include <unistd.h>

#include <charconv>
#include <csignal>
#include <limits>
#include <map>
#include <utility>

#include "faults/forwarding.hpp"
#include "model/error.hpp"
#include "model/text.hpp"

namespace rowgemm {
namespace {

View middle(View matrix) {
  const Index i = matrix.rows / 2;
  const Index j = matrix.columns / 2;
  return matrix.block({{i, i + 1}, {j, j + 1}});
}

/// It damages C once that is back in host memory.
class FaultyBackend final : public ForwardingBackend {
 public:
  FaultyBackend(std::unique_ptr<Backend> backend, FaultKind kind)
      : ForwardingBackend(std::move(backend)), kind_(kind) {}

  void submit(const Step& step, const Poll& poll) override {
    break_down(kind_);
    Step spoiling = step;
    // The first tile is damaged, before it can leave for another depth group.
    if (step.last() && !std::exchange(has_victim_, true)) {
      spoiling.done = [this, step] {
        spoil(step.c);
        if (step.done) step.done();
      };
    }
    sound->submit(spoiling, poll);
  }

  Work finish(const Poll& poll) override {
    has_victim_ = false;
    return sound->finish(poll);
  }

  /// A resident product is poisoned before it is computed, and copied back afterwards.
  void poison(View matrix) override {
    sound->poison(matrix);
    resident_c_ = matrix.data;
  }

  void copy(ConstView from, View to) override {
    sound->copy(from, to);
    if (from.data != std::exchange(resident_c_, nullptr)) return;
    break_down(kind_);
    spoil(to);
  }

 private:
  void spoil(View c) {
    if (c.empty() || (kind_ == FaultKind::bitflip && std::exchange(flipped_, true))) return;
    damage(c, kind_);
  }

  FaultKind kind_;
  bool has_victim_ = false;
  const std::byte* resident_c_ = nullptr;
  bool flipped_ = false;
};

}  // namespace

Fault parse_fault(const std::string& text, Index ranks, bool judged) {
  std::map<std::string, FaultKind> kinds{{"zero-tile", FaultKind::zero_tile},
                                         {"bitflip", FaultKind::bitflip},
                                         {"nan", FaultKind::nan},
                                         {"device-error", FaultKind::device_error},
                                         {"corrupt-message", FaultKind::corrupt_message},
                                         {"stuck-bit", FaultKind::stuck_bit},
                                         {"stall", FaultKind::stall},
                                         {"crash", FaultKind::crash}};
  if (judged) {
    kinds.insert({{"slow", FaultKind::slow},
                  {"slow-link", FaultKind::slow_link},
                  {"slow-uplink", FaultKind::slow_uplink},
                  {"slow-adapter", FaultKind::slow_adapter},
                  {"corrupt-adapter", FaultKind::corrupt_adapter},
                  {"corrupt-peer", FaultKind::corrupt_peer},
                  {"corrupt-sum", FaultKind::corrupt_sum},
                  {"slow-peer", FaultKind::slow_peer}});
  }
  std::vector<std::string> names;
  for (const auto& [name, kind] : kinds) {
    names.push_back(name);
    const std::string prefix = name + ":rank=";
    if (!text.starts_with(prefix)) continue;
    Index rank = -1;
    const char* end = text.data() + text.size();
    if (std::from_chars(text.data() + prefix.size(), end, rank).ptr == end && rank >= 0 &&
        rank < ranks) {
      return {kind, rank};
    }
  }
  throw Error(Verdict::invalid,
              formatted("--inject {} is not KIND:rank=R, with R from 0 to {} and KIND one of {}",
                        text, ranks - 1, joined(names, ", ")));
}

std::unique_ptr<Backend> with_fault(std::unique_ptr<Backend> backend, FaultKind kind) {
  return std::make_unique<FaultyBackend>(std::move(backend), kind);
}

void break_down(FaultKind kind) {
  if (kind == FaultKind::device_error) {
    throw Error(Verdict::failed, "the device reports an injected error", "device");
  }
  if (kind == FaultKind::crash) std::raise(SIGKILL);
  if (kind != FaultKind::stall) return;
  for (;;) pause();
}

void damage(View c, FaultKind kind) {
  const View corner =
      c.block({{0, std::min<Index>(128, c.rows)}, {0, std::min<Index>(128, c.columns)}});
  if (kind == FaultKind::zero_tile) fill(corner, 0);
  if (kind == FaultKind::nan) fill(middle(c), std::numeric_limits<double>::quiet_NaN());
  if (kind == FaultKind::bitflip) flip_bit(c);
  for (Index i = 0; kind == FaultKind::stuck_bit && i < corner.rows; ++i) {
    for (Index j = 0; j < corner.columns; ++j) {
      *corner.block({{i, i + 1}, {j, j + 1}}).data |= std::byte{1};
    }
  }
}

void flip_bit(View matrix) {
  *middle(matrix).data ^= std::byte{1};  // every supported machine is little-endian
}

}  // namespace rowgemm
