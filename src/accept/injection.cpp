#include "accept/injection.hpp"

#include "accept/products/reference.hpp"
#include "faults/forwarding.hpp"

namespace rowgemm::accept {
namespace {

class TamperedDevice final : public ForwardingBackend {
 public:
  TamperedDevice(std::unique_ptr<Backend> backend, Stopwatch& stopwatch, Tamper tamper)
      : ForwardingBackend(std::move(backend)), stopwatch_(stopwatch), tamper_(std::move(tamper)) {}

  void multiply(ConstView a, ConstView b, View c, std::optional<Index> turn,
                const Poll& poll) override {
    const double seconds = stopwatch_.time(Shape{c.rows, c.columns, a.columns}.flops(), [&] {
      sound->multiply(a, b, c, turn, poll);
      sound->tile_sums(c.block({{0, 1}, {0, 1}}));  // waits for it
    });
    tamper_(*sound, c, seconds);
  }

 private:
  Stopwatch& stopwatch_;
  Tamper tamper_;
};

/// Only the large messages are damaged, which proves that the check reads more than their tokens.
Exchange disturbed(Exchange exchange, Stopwatch& stopwatch, bool slows, bool damages) {
  return [exchange = std::move(exchange), &stopwatch, slows, damages](ConstView out, View in) {
    const Index bytes = out.rows * out.row_bytes() + in.rows * in.row_bytes();
    const double seconds = stopwatch.time(static_cast<double>(bytes), [&] { exchange(out, in); });
    if (slows) stopwatch.delay(seconds);
    for (Index i = 0; damages && in.columns > 1 && i < in.rows; ++i)
      flip_bit(in.row_block({i, i + 1}));
  };
}

}  // namespace

std::unique_ptr<Backend> tampered(std::unique_ptr<Backend> backend, Stopwatch& stopwatch,
                                  Tamper tamper) {
  return std::make_unique<TamperedDevice>(std::move(backend), stopwatch, std::move(tamper));
}

std::unique_ptr<Backend> with_fault(std::unique_ptr<Backend> backend, Stopwatch& stopwatch,
                                    FaultKind kind) {
  if (part::is_link(part_disturbed_by(kind))) return backend;
  return tampered(
      std::move(backend), stopwatch,
      [&stopwatch, kind, products = Index{0}](Backend& sound, View c, double seconds) mutable {
        ++products;
        if (kind == FaultKind::slow) return stopwatch.delay(seconds / 2);
        if (kind == FaultKind::bitflip && products != 2) return;
        if (products > 1) break_down(kind);
        const View tile = c.block(tile_box(c.rows, c.columns, tile_count(c.rows, c.columns) / 2));
        const HostMatrix entries = fetch(sound, tile);
        damage(entries.view(), kind);
        sound.copy(entries.view(), tile);
      });
}

Exchange with_fault(Exchange through_mpi, Stopwatch& stopwatch, const std::optional<Fault>& fault,
                    int partner) {
  if (!fault) return through_mpi;
  const bool crosses = fault->kind == FaultKind::slow_uplink && partner > fault->rank;
  return disturbed(std::move(through_mpi), stopwatch,
                   fault->kind == FaultKind::slow_link || crosses,
                   fault->kind == FaultKind::corrupt_message);
}

Exchange with_adapter_fault(Exchange exchange, Stopwatch& stopwatch, FaultKind kind) {
  return disturbed(std::move(exchange), stopwatch, kind == FaultKind::slow_adapter,
                   kind == FaultKind::corrupt_adapter);
}

const char* part_disturbed_by(FaultKind kind) {
  switch (kind) {
    case FaultKind::corrupt_message:
    case FaultKind::slow_link:
    case FaultKind::slow_uplink:
      return part::node;
    case FaultKind::corrupt_adapter:
    case FaultKind::slow_adapter:
      return part::adapter;
    default:
      return part::device;
  }
}

Transfer with_fault(Transfer transfer, TestedDevice& receiver, FaultKind kind) {
  if (!disturbs_peers(kind)) return transfer;
  return [transfer = std::move(transfer), &receiver, kind](ConstView from, View to) {
    const double seconds = receiver.stopwatch.time(static_cast<double>(to.rows * to.row_bytes()),
                                                   [&] { transfer(from, to); });
    if (kind == FaultKind::slow_peer) return receiver.stopwatch.delay(seconds);
    const View row = to.row_block({to.rows / 2, to.rows / 2 + 1});
    const HostMatrix entries = fetch(*receiver.backend, row);
    flip_bit(entries.view());
    receiver.backend->copy(entries.view(), row);
  };
}

}  // namespace rowgemm::accept
