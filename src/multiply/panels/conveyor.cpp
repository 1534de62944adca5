#include "multiply/panels/conveyor.hpp"

#include <utility>

#include "model/text.hpp"
#include "multiply/panels/parcel.hpp"

namespace rowgemm {
namespace {

Index buffer_bytes(const std::vector<Parcel>& parcels, Precision precision) {
  Index total = 0;
  for (const Parcel& parcel : parcels)
    total += round_up(message_bytes(parcel, precision), parcel_header_bytes);
  return total;
}

}  // namespace

void Conveyor::reserve(const std::vector<Parcel>& parcels, Precision precision, Index slots) {
  const Index bytes = buffer_bytes(parcels, precision);
  for (Index each = 0; each < slots; ++each) slots_[each].buffer = HostBuffer::touched(bytes);
}

void Conveyor::start(Index count, Loads loads) {
  loads_ = std::move(loads);
  count_ = count;
  opened_ = delivered_ = 0;
  received_sum_ = 0;
}

bool Conveyor::all_sent() {
  bool all = true;
  for (Slot& each : slots_) {
    while (!each.sends.empty() && each.sends.front().done()) each.sends.pop_front();
    all &= each.sends.empty();
  }
  return all;
}

void Conveyor::advance() {
  if (count_ == 0) return;
  all_sent();
  while (opened_ < std::min(count_, delivered_ + ring_slots) && slot(opened_).sends.empty()) {
    std::optional<Load> load = loads_(opened_);
    if (!load) break;
    open(std::move(*load));
  }
  for (Index load = delivered_; load < opened_; ++load) {
    Slot& own = slot(load);
    const std::size_t parcels = own.load.parcels.size();
    while (own.handled < parcels && own.messages[own.handled].arrival.done()) handle_next(load);
    if (own.handled == parcels && load == delivered_) {
      ++delivered_;
      return;  // The device may be waiting for it.
    }
    // The next load sets out when this one is half way. Sooner, it would only hold this one up.
    if (2 * own.handled < parcels) return;
  }
}

void Conveyor::open(Load load) {
  Slot& own = slot(opened_);
  own.load = std::move(load);
  own.handled = 0;
  own.messages = std::vector<Message>(own.load.parcels.size());
  const Precision precision = own.load.source.view.precision;
  if (const Index bytes = buffer_bytes(own.load.parcels, precision); bytes > own.buffer.size()) {
    own.buffer = HostBuffer(bytes);
  }
  std::byte* next = own.buffer.data();
  for (std::size_t i = 0; i < own.messages.size(); ++i) {
    Message& message = own.messages[i];
    message.size = message_bytes(own.load.parcels[i], precision);
    message.bytes = std::exchange(next, next + round_up(message.size, parcel_header_bytes));
    if (const int from = own.load.parcels[i].from; from >= 0) {
      wire_.receive(message.bytes, message.size, from, tag(opened_), message.arrival);
    }
  }
  ++opened_;
}

void Conveyor::handle_next(Index load) {
  Slot& own = slot(load);
  const auto& [box, from, to] = own.load.parcels[own.handled];
  const Message& message = own.messages[own.handled++];
  ++handled_;
  const ConstPatch& source = own.load.source;
  const Patch& target = own.load.target;
  if (from < 0 && !target.box.empty() && source.view.data != target.view.data) {
    copy(source.at(box), target.at(box));
  }
  const auto& transfer = own.load.transfer;
  if (message.size == 0) return transfer ? transfer(own.handled - 1, {}) : void();
  const View entries = parcel_entries(box, message.bytes, source.view.precision);
  if (from < 0 && transfer) {
    transfer(own.handled - 1, entries);
    seal_parcel(box, message.bytes, entries.precision);
  } else if (from < 0) {
    pack_parcel(box, source, message.bytes);
  } else {
    if (wire_.tamper) wire_.tamper(entries);
    const auto [sent, found] = transfer ? parcel_sums(box, message.bytes, entries.precision)
                                        : unpack_parcel(box, message.bytes, target);
    if (found != sent) {
      throw wire_.damage(
          transfer ? "entries of an operand"
                   : formatted("rows {} to {} and columns {} to {} of {}", box.rows.begin,
                               box.rows.end - 1, box.columns.begin, box.columns.end - 1, matrix_),
          from, sent, found);
    }
    if (transfer) transfer(own.handled - 1, entries);
    received_sum_ += sent;
  }
  if (to >= 0) wire_.send(message.bytes, message.size, to, tag(load), own.sends.emplace_back());
}

void Conveyor::cancel() {
  for (Slot& each : slots_) {
    for (Message& message : each.messages) Wire::cancel(message.arrival);
  }
}

}  // namespace rowgemm
