#pragma once

// The faults of --inject are wrappers, which the checks cannot tell from the real thing.

#include <optional>

#include "accept/links/payload.hpp"
#include "accept/tested_device.hpp"
#include "faults/faults.hpp"

namespace rowgemm::accept {

/// This is called after each product, with the sound device and the seconds that the product took.
using Tamper = std::function<void(Backend& sound, View c, double seconds)>;

std::unique_ptr<Backend> tampered(std::unique_ptr<Backend> backend, Stopwatch& stopwatch,
                                  Tamper tamper);

/// Each of these does no harm if the fault is of a kind that another of them puts in.
std::unique_ptr<Backend> with_fault(std::unique_ptr<Backend> backend, Stopwatch& stopwatch,
                                    FaultKind kind);
Exchange with_fault(Exchange through_mpi, Stopwatch& stopwatch, const std::optional<Fault>& fault,
                    int partner);
Exchange with_adapter_fault(Exchange exchange, Stopwatch& stopwatch, FaultKind kind);

/// Gives the part that a kind of fault disturbs, which is a device, a node or an adapter.
const char* part_disturbed_by(FaultKind kind);

/// A copy from another GPU, or an all-reduce, whose result is on `receiver`.
using Transfer = std::function<void(ConstView from, View to)>;
Transfer with_fault(Transfer transfer, TestedDevice& receiver, FaultKind kind);

}  // namespace rowgemm::accept
