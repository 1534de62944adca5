#include "accept/links/payload.hpp"

#include <cstring>

#include "accept/products/reference.hpp"
#include "model/bits/generator.hpp"

namespace rowgemm::accept {
namespace {

constexpr Index message_words = Payload::message_bytes / 8;

void compare_rows(ConstView found, ConstView sent, Incident& damage) {
  if (std::memcmp(found.data, sent.data, found.rows * found.row_bytes()) != 0)
    compare_bits(found, sent, {{0, found.rows}, {0, found.columns}}, damage);
}

}  // namespace

Payload::Payload(Backend* device)
    : host_(2 * most_messages + 1, message_words, Precision::fp64), device_(device) {
  if (device_ != nullptr) {
    allocation_ = device_->allocate(2 * most_messages * message_bytes);
    on_device_ = {allocation_.get(), 2 * most_messages, message_words, message_words};
  }
  prepare(1);
}

void Payload::prepare(Index messages) {
  if (messages <= prepared_) return;
  const Range more{prepared_, messages};
  const View made = host_.view().row_block(more);
  Generator(0, Operand::b).read({more, {0, message_words}}, made);
  if (device_ != nullptr) device_->copy(made, on_device_.row_block(more));
  clear(more);
  prepared_ = messages;
}

void Payload::clear(Range messages) {
  const Range rows = messages.shifted(most_messages);
  const View room = host_.view().row_block(rows);
  std::memset(room.data, 0, room.rows * message_bytes);
  if (device_ != nullptr) device_->copy(room, on_device_.row_block(rows));
}

void Payload::check(Index messages, Incident& damage) {
  const View arrived = host_.view().row_block({most_messages, most_messages + messages});
  if (device_ != nullptr) device_->copy(in(messages), arrived);
  compare_rows(arrived, host_.view().row_block({0, messages}), damage);
  clear({0, messages});
}

void Payload::check_token(Incident& damage) {
  compare_rows(token_in(), token_out(), damage);
  std::memset(token_in().data, 0, token_in().row_bytes());
}

}  // namespace rowgemm::accept
