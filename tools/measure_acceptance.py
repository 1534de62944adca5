#!/usr/bin/env python3
"""Makes the figures of docs/acceptance.md, on a node with one GPU and at least 16 cores.

Usage: measure_acceptance.py PROGRAM [rate] [quick] [healthy] [faults]
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

QUICK = ["accept", "--config", str(Path(__file__).resolve().parents[1] / "configs/quick.toml")]
GPU_COMPUTE = ["accept", "--only", "compute", "--host-cores", "off", "--precision"]


def run(*arguments: str, cpu_ranks: int = 0) -> Any:
    """The JSON document, with the seconds that the whole command took."""
    launcher = ["mpirun", "-np", str(cpu_ranks), "--map-by", "slot:PE=4"] if cpu_ranks else []
    hidden = {"CUDA_VISIBLE_DEVICES": ""} if cpu_ranks else {}
    start = time.monotonic()
    done = subprocess.run([*launcher, sys.argv[1], *arguments, "--json"], text=True, timeout=120,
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


if __name__ == "__main__":
    PARTS = {part.__name__: part for part in (rate, quick, healthy, faults)}
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(PARTS):
        sys.exit(__doc__)
    for chosen in sys.argv[2:] or PARTS:
        PARTS[chosen]()
