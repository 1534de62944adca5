#pragma once

#include <functional>

#include "model/acceptance/evidence.hpp"
#include "model/backend.hpp"
#include "platform/host_memory.hpp"

namespace rowgemm::accept {

/// Sends each row of `out` to the partner as a message, and receives one into each row of `in`.
/// Either may be empty. It throws a `failed` Error if the link breaks.
using Exchange = std::function<void(ConstView out, View in)>;

/// The messages that a rank sends, and the room for those that it receives. All ranks send the same
/// random bytes, so what arrives must equal what is sent.
class Payload {
 public:
  static constexpr Index message_bytes = Index{1} << 20;
  static constexpr Index most_messages = 32;

  /// If a device is given, the large messages start and end in its memory.
  explicit Payload(Backend* device = nullptr);

  /// Makes this many messages ready, and clears as much room.
  void prepare(Index messages);
  ConstView out(Index messages) const { return travelling().row_block({0, messages}); }
  View in(Index messages) const {
    return travelling().row_block({most_messages, most_messages + messages});
  }
  /// Adds the words that arrived damaged to `damage`, and clears the room again.
  void check(Index messages, Incident& damage);

  // A token is a message of eight bytes, which is always in the host's memory.
  ConstView token_out() const { return host_.view().block({{0, 1}, {0, 1}}); }
  View token_in() const {
    return host_.view().block({{2 * most_messages, 2 * most_messages + 1}, {0, 1}});
  }
  void check_token(Incident& damage);

  // All messages lie within these two, of which the second may be empty.
  View host_memory() const { return host_.view(); }
  View device_memory() const { return on_device_; }

 private:
  View travelling() const { return device_ != nullptr ? on_device_ : host_.view(); }
  void clear(Range messages);

  HostMatrix host_;  ///< the messages to send, then those received, and then the token received
  Backend* device_;
  std::shared_ptr<std::byte> allocation_;
  View on_device_;
  Index prepared_ = 0;
};

}  // namespace rowgemm::accept
