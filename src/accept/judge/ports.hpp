#pragma once

#include "accept/judge/findings.hpp"

namespace rowgemm::accept {

/// Findings about the state of a network port name this as their check.
constexpr const char* ports_check = "ports";

/// Holds each port's state to its node's class, to the same port of like nodes, and to its own
/// state before the load.
void judge_ports(Findings& findings);

/// Gives the rulings of `judge_ports` that are no pass.
std::vector<Ruling> faults_of_ports(const Evidence& evidence);

/// Whether the host's ports, as `later` saw them, would have passed in the run that `failed`. A
/// retest may lack the class or the peers that showed the fault.
bool ports_are_mended(const std::string& host, const Evidence& later, const Evidence& failed);

/// Lists the adapters that their class's floors hold for, which leaves out a management port. They
/// are those that the class names, or else those that have its rate, or else the node's fastest.
std::set<Index> bought_adapters(const Evidence& evidence);

}  // namespace rowgemm::accept
