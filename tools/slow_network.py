#!/usr/bin/env python3
"""Runs an Open MPI program on several nodes of this host, joined by a real but slow network.

Each node is a network namespace with a host name of its own. Each of its ports is plugged into a
private switch, and Linux limits the ports in both directions. MPI uses only the first. This needs
root and iproute2. Nothing outside the namespaces can be reached from them, and they are removed at
the end.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

FRAME_BYTES = 1514


def address(node: int, rail: int = 0) -> str:
    """Nodes count from 1, and rails from 0."""
    return f"10.91.{rail}.{node}"


def port(rail: int) -> str:
    return f"port{rail or ''}"


def _ip(*words: str) -> str:
    return subprocess.run(["ip", *words], check=True, text=True, stdout=subprocess.PIPE).stdout


@contextmanager
def _namespace(name: str) -> Iterator[str]:
    _ip("netns", "add", name)
    try:
        _ip("-n", name, "link", "set", "lo", "up")
        yield name
    finally:
        for process in _ip("netns", "pids", name).split():
            with suppress(ProcessLookupError):
                os.kill(int(process), signal.SIGKILL)
        _ip("netns", "delete", name)


@dataclass
class Network:
    switch: str
    nodes: list[str]
    remote_shell: Path
    burst_kib: int

    def limit(self, node: int, rail: int, megabits: float) -> None:
        """Sets the rate of one port, in both directions."""
        for space, end in (self.nodes[node - 1], port(rail)), (self.switch, f"socket{node}-{rail}"):
            subprocess.run(["tc", "-n", space, "qdisc", "replace", "dev", end, "root", "tbf",
                            "rate", f"{megabits}mbit", "burst", f"{self.burst_kib}k",
                            "limit", "512k"], check=True)

    def mpirun(self, ranks_per_node: int = 1) -> list[str]:
        """The words that start a program on all nodes."""
        settings = {"plm_rsh_agent": str(self.remote_shell), "plm": "rsh", "routed": "direct",
                    "plm_rsh_no_tree_spawn": "1", "if_base_do_not_resolve": "1", "rtc": "^hwloc",
                    "pml": "ob1", "btl": "tcp,vader,self", "btl_tcp_if_include": f"{address(0)}/24",
                    "mpi_yield_when_idle": "1"}
        hosts = ",".join(f"{node.rsplit('-', 1)[1]}:{ranks_per_node}" for node in self.nodes)
        return ["ip", "netns", "exec", self.switch, "mpirun", "--allow-run-as-root", "--bind-to",
                "none", "--host", hosts,
                *(word for setting in settings.items() for word in ("--mca", *setting))]

    def traffic(self) -> list[tuple[int, int]]:
        """The bytes that each node has received and sent on its first port, with all headers."""
        shown = [_ip("-n", node, "-json", "-stats", "link", "show", "port") for node in self.nodes]
        ports = [json.loads(each)[0]["stats64"] for each in shown]
        return [(port["rx"]["bytes"], port["tx"]["bytes"]) for port in ports]

    def resent(self) -> int:
        """At most so many of all nodes' bytes were repeats, after a packet was dropped or late."""
        shown = [_ip("netns", "exec", node, "nstat", "--json", "--ignore", "--noupdate", "--zeros")
                 for node in self.nodes]
        frames = sum(int(json.loads(each)["kernel"]["TcpRetransSegs"]) for each in shown)
        return frames * FRAME_BYTES


@contextmanager
def slow_network(count: int, megabits: float, burst_kib: int = 128,
                 rails: int = 1) -> Iterator[Network]:
    """Makes `count` nodes with `rails` ports, each of which receives and sends `megabits` a second.

    Unlike a wire, a port that has been idle lets `burst_kib` pass at once. Less takes more CPU.
    """
    prefix = f"rowgemm{os.getpid()}"
    with ExitStack() as made:
        switch = made.enter_context(_namespace(f"{prefix}-switch"))
        nodes = [made.enter_context(_namespace(f"{prefix}-node{number}"))
                 for number in range(1, count + 1)]
        # mpirun starts its daemons through this, as it would through ssh.
        shell = Path(made.enter_context(tempfile.TemporaryDirectory()), "shell")
        shell.write_text(f'#!/bin/sh\nhost=$1; shift\nexec ip netns exec "{prefix}-$host" '
                         'unshare --uts sh -c "hostname $host && $*"\n')
        shell.chmod(0o755)
        network = Network(switch, nodes, shell, burst_kib)
        for rail in range(rails):
            bridge, name = f"bridge{rail}", port(rail)
            _ip("-n", switch, "link", "add", bridge, "up", "type", "bridge")
            _ip("-n", switch, "address", "add", f"{address(254, rail)}/24", "dev", bridge)
            for number, node in enumerate(nodes, 1):
                socket = f"socket{number}-{rail}"
                _ip("-n", node, "link", "add", name, "type", "veth", "peer", socket,
                    "netns", switch)
                _ip("-n", node, "address", "add", f"{address(number, rail)}/24", "dev", name)
                _ip("-n", node, "link", "set", name, "up")
                _ip("-n", switch, "link", "set", socket, "master", bridge, "up")
                network.limit(number, rail, megabits)
        yield network


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ranks-per-node", type=int, default=1, metavar="N")
    parser.add_argument("--rails", type=int, default=1, metavar="N", help="ports on each node")
    parser.add_argument("nodes", type=int, choices=range(1, 254), metavar="NODES")
    parser.add_argument("megabits", type=float, metavar="MBIT/S")
    parser.add_argument("program", nargs=argparse.REMAINDER, metavar="PROGRAM...")
    asked = parser.parse_args()
    if os.geteuid() != 0 or not asked.program:
        parser.error("it needs root, and a program to run")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    with slow_network(asked.nodes, asked.megabits, rails=asked.rails) as network:
        code = subprocess.run([*network.mpirun(asked.ranks_per_node), *asked.program]).returncode
        received, sent = (max(side) / 1e6 for side in zip(*network.traffic()))
    print(f"no node received more than {received:.2f} MB or sent more than {sent:.2f} MB",
          file=sys.stderr)
    return code


if __name__ == "__main__":
    sys.exit(main())
