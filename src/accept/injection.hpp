#pragma once

// The faults of --inject are wrappers, which the checks cannot tell from the real thing.

#include "accept/checks/network.hpp"
#include "faults/faults.hpp"

namespace rowgemm::accept {

/// This is called after each product, with the sound device and the seconds that the product took.
using Tamper = std::function<void(Backend& sound, View c, double seconds)>;

std::unique_ptr<Backend> tampered(std::unique_ptr<Backend> backend, Stopwatch& stopwatch,
                                  Tamper tamper);

/// Each of these two does no harm if `kind` is a fault of the other.
std::unique_ptr<Backend> with_fault(std::unique_ptr<Backend> backend, Stopwatch& stopwatch,
                                    FaultKind kind);
Exchange with_fault(Exchange exchange, Stopwatch& stopwatch, FaultKind kind);

/// A copy from another GPU, or an all-reduce, whose result is on `receiver`.
using Transfer = std::function<void(ConstView from, View to)>;
Transfer with_fault(Transfer transfer, TestedDevice& receiver, FaultKind kind);

}  // namespace rowgemm::accept
