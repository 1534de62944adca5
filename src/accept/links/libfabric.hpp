#pragma once

// Sends messages through one chosen port. libfabric is loaded at run time, and its headers stay in
// libfabric.cpp. A build without them links libfabric_absent.cpp.

#include <memory>
#include <optional>
#include <string>

#include "accept/links/payload.hpp"
#include "platform/ports.hpp"

namespace rowgemm::accept {

/// How libfabric would drive a port.
struct Route {
  std::string provider;
  std::string network;  ///< such as an IP subnet
  std::string address;  ///< the bytes of its IP address, if it has one
  bool takes_gpu_memory = false;
};

/// Opens no endpoint. Throws an `invalid` Error that says why if the port cannot be driven.
Route route_of(const platform::Port& port);

/// Exchanges messages with one partner for as long as it lives.
class Endpoint {
 public:
  static constexpr std::size_t name_bytes = 256;

  /// The payload's device memory, if it has any, is that of the GPU with this CUDA ordinal. Throws
  /// an `invalid` Error that says why if it cannot be opened.
  static std::unique_ptr<Endpoint> open(const platform::Port& port, const Payload& payload,
                                        Index gpu);
  virtual ~Endpoint() = default;

  /// Gives the `name_bytes` by which the partner can address this endpoint.
  virtual std::string name() const = 0;
  virtual void address(const std::string& partners_name) = 0;
  /// Acts as an Exchange, on parts of the payload. The link counts as broken if nothing is sent or
  /// received for `patience_seconds`.
  virtual void exchange(ConstView out, View in, double patience_seconds) = 0;
};

}  // namespace rowgemm::accept
