#!/usr/bin/env python3
"""Makes the figures of docs/acceptance.md, on a node with one GPU and at least 16 cores.

Usage: measure_acceptance.py PROGRAM [rate] [quick] [healthy] [faults]

These two make those of docs/network.md, and need root, iproute2, iperf3 and fi_pingpong:

Usage: measure_acceptance.py PROGRAM [bandwidth] [ports]
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, Optional

from slow_network import Network, address, port, slow_network

QUICK = ["accept", "--config", str(Path(__file__).resolve().parents[1] / "configs/quick.toml")]
GPU_COMPUTE = ["accept", "--only", "compute", "--host-cores", "off", "--precision"]


def run(*arguments: str, cpu_ranks: int = 0, network: Optional[Network] = None) -> Any:
    """The JSON document, with the seconds that the whole command took."""
    launcher = ["mpirun", "-np", str(cpu_ranks), "--map-by", "slot:PE=4"] if cpu_ranks else []
    launcher = network.mpirun() if network else launcher
    hidden = {"CUDA_VISIBLE_DEVICES": ""} if launcher else {}
    start = time.monotonic()
    done = subprocess.run([*launcher, sys.argv[1], *arguments, "--json"], text=True, timeout=300,
                          env={**os.environ, **hidden}, capture_output=True)
    if not done.stdout:
        sys.exit(done.stderr)
    return {**json.loads(done.stdout), "seconds": time.monotonic() - start}


def rates(result: Any) -> dict[str, float]:
    rows = result["acceptance"]["measurements"]
    return {name: round(statistics.median(row["value"] for row in rows
                                          if row["quantity"] == name), 1)
            for name in sorted({row["quantity"] for row in rows})}


def show(label: str, result: Any) -> None:
    ranks = {finding["rank"] for finding in result["findings"]}
    print(f"{label}: {result['verdict']} in {result['seconds']:.1f} s, names {ranks or 'nobody'}")
    for finding in result["findings"][:3]:
        print("   ", finding["message"][:160])


def rate() -> None:
    for precision in ["fp64", "fp32"] * 2:
        checked = run(*GPU_COMPUTE, precision, "--duration", "3s")
        ours = rates(checked)[f"gpu-{precision}-gflops"]
        bench = run("bench", "--size", str(checked["acceptance"]["devices"][0]["size"]),
                    "--resident", "--repeat", "1", "--precision", precision)["runs"][0]["gflops"]
        print(f"{precision}: {ours:.0f} of {bench:.0f} GFLOP/s, or {ours / bench:.3f}")


def quick() -> None:
    result = run(*QUICK)
    show("quick check", result)
    print(rates(result))


def healthy() -> None:
    results = [run(*QUICK, "--duration", "1s", "--seed", str(seed)) for seed in range(20)]
    print(f"{sum(result['verdict'] == 'pass' for result in results)} of 20 healthy runs passed")
    for result in results:
        if result["findings"]:
            show("healthy", result)


def faults() -> None:
    for kind, check in [("slow", "compute"), ("slow-link", "network")]:
        brief = ["accept", "--only", check, "--precision", "fp64", "--duration", "2s"]
        show(f"{check} on 4 CPU ranks", run(*brief, cpu_ranks=4))
        show(f"{kind}:rank=2", run(*brief, "--inject", f"{kind}:rank=2", cpu_ranks=4))
    with tempfile.TemporaryDirectory() as folder:
        brief = [*GPU_COMPUTE, "fp64", "--duration", "1s"]
        show("GPU baseline", run(*brief, "-o", f"{folder}/old.h5"))
        show("slow GPU", run(*brief, "--baseline", f"{folder}/old.h5", "--inject", "slow:rank=0"))
        subprocess.run(["mpirun", "-np", "4", sys.argv[1], *brief, "--inject", "crash:rank=0",
                        "-o", f"{folder}/crash.h5"], capture_output=True, timeout=120)
        show("crashed GPU rank", run("report", f"{folder}/crash.h5"))


def from_client(network: Network, server: str, client: str) -> str:
    """Runs another tool between the second ports of the first two nodes."""
    def on(node: int, words: str) -> list[str]:
        return ["ip", "netns", "exec", network.nodes[node], "env", f"FI_TCP_IFACE={port(1)}",
                "timeout", "60", *words.split()]

    with subprocess.Popen(on(0, server), stdout=subprocess.DEVNULL):
        time.sleep(2)
        return subprocess.check_output(on(1, f"{client} {address(1, 1)}"), text=True)


def bandwidth() -> None:
    pingpong = "fi_pingpong -p tcp -e rdm -I 5 -S 8388608"
    for megabits in 300, 2000:
        with slow_network(2, megabits, rails=2) as network:
            result = run("accept", "--only", "adapters", "--threads", "1", network=network)
            iperf = json.loads(from_client(network, "iperf3 -s -1", "iperf3 -J -t 4 -c"))
            # Its last line has the size, two counts, the total, the time and then MB/s.
            ping = float(from_client(network, pingpong, pingpong).splitlines()[-1].split()[5])
        stream = iperf["end"]["sum_received"]["bits_per_second"] / 8e6
        ours = 1000 * min(each["value"] for each in result["acceptance"]["rates"]
                          if each["quantity"].endswith("-gbs"))
        print(f"{megabits} Mbit/s: our lowest is {ours:.1f} MB/s, iperf3 has {stream:.1f} and "
              f"fi_pingpong {ping:.1f}, so we reach {ours / max(stream, ping):.3f}")


def ports() -> None:
    """Twenty sound networks, and twenty in which one port has 70% of the others' rate."""
    for trial in range(40):
        nodes = 5 + trial % 4
        node, rail = 1 + trial // 3 % nodes, trial // 4 % 2
        with slow_network(nodes, 300, rails=2) as network:
            if trial >= 20:
                network.limit(node, rail, 210)
            result = run("accept", "--only", "network,adapters,fabric", "--duration", "20s",
                         "--threads", "1", network=network)
        named = {(each["host"], each["part"]) for each in result["findings"]}
        fault = f"{port(rail)} of node{node} is slow" if trial >= 20 else "sound"
        print(f"{nodes} nodes, {fault}: {result['verdict']}, names {named or 'nobody'}", flush=True)


if __name__ == "__main__":
    ON_A_GPU = {part.__name__: part for part in (rate, quick, healthy, faults)}
    PARTS = {**ON_A_GPU, "bandwidth": bandwidth, "ports": ports}
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(PARTS):
        sys.exit(__doc__)
    for chosen in sys.argv[2:] or ON_A_GPU:
        PARTS[chosen]()
