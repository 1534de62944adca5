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

}  // namespace

std::unique_ptr<Backend> tampered(std::unique_ptr<Backend> backend, Stopwatch& stopwatch,
                                  Tamper tamper) {
  return std::make_unique<TamperedDevice>(std::move(backend), stopwatch, std::move(tamper));
}

std::unique_ptr<Backend> with_fault(std::unique_ptr<Backend> backend, Stopwatch& stopwatch,
                                    FaultKind kind) {
  if (kind == FaultKind::corrupt_message || kind == FaultKind::slow_link) return backend;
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

Exchange with_fault(Exchange exchange, Stopwatch& stopwatch, FaultKind kind) {
  return [exchange = std::move(exchange), &stopwatch, kind](int partner, ConstView out, View in) {
    const double seconds = stopwatch.time(static_cast<double>(in.rows * in.row_bytes()),
                                          [&] { exchange(partner, out, in); });
    if (kind == FaultKind::slow_link) stopwatch.delay(seconds);
    if (kind == FaultKind::corrupt_message) flip_bit(in);
  };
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
