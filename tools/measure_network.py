"""The tables of measure.py that concern the grid and the network."""

import json
import statistics
from typing import Any

from measuring import CORES, bench, heading, output_of, row, rowgemm
from slow_network import Network, slow_network

PAYLOAD_MBS = 12.5 * 1448 / 1514  # what TCP carries on a wire of 100 Mbit/s


def on_network(nodes: Network, shape: str, options: str = "", ranks_per_node: int = 1) -> Any:
    """One product, and the most MB that a node received or sent in its whole run."""
    m, n, k = shape.split("×")
    before = nodes.traffic()
    [run] = json.loads(output_of([
        *nodes.mpirun(ranks_per_node), "rowgemm", "bench", "-m", m, "-n", n, "-k", k, "--json",
        *f"--repeat 1 --threads 1 --balance equal --verify off {options}".split()]))["runs"]
    return run, max(now - then for node in zip(nodes.traffic(), before)
                    for now, then in zip(*node)) / 1e6


def network() -> None:
    """Nodes on a network of 100 Mbit/s, beside pdgemm at its best grid."""
    shapes = ["2048×2048×2048", "4096×4096×512", "16384×1024×1024", "512×512×32768"]
    cases = [*((16, 1, shape) for shape in shapes), (12, 1, "3000×2000×1000"), (7, 1, shapes[3]),
             (6, 1, shapes[0]), (4, 1, shapes[0]), (4, 4, shapes[0])]
    heading("nodes × ranks", "m×n×k", "grid", "s", "MB", "of the wire's time", "pdgemm", "ratio")
    for nodes, per_node, shape in cases:
        with slow_network(nodes, 100) as made:
            run, megabytes = on_network(made, shape, "", per_node)
            grid, _, seconds = output_of(
                [*made.mpirun(per_node), "-x", "OPENBLAS_NUM_THREADS=1", "peer_pdgemm",
                 *shape.split("×"), "128"]).split()
        row(f"{nodes} × {per_node}", shape, run["grid"], f"{run['seconds']:.2f}",
            f"{megabytes:.1f}", f"{run['seconds'] / (megabytes / PAYLOAD_MBS):.2f}",
            f"{float(seconds):.2f} ({grid})", f"{run['seconds'] / float(seconds):.2f}")


def forecasts() -> None:
    """`plan` is told only the rate of the wire, and each rank's share of this host's cores."""
    cases = [(16, 1, 50, "2048×2048×2048", "4x4"), (16, 1, 100, "2048×2048×2048", "16x1"),
             (16, 1, 25, "1024×2048×1024", "2x8"), (16, 1, 25, "512×512×32768", "1x1x16"),
             (12, 1, 100, "3000×2000×2000", "4x3"), (8, 1, 50, "1024×1024×4096", "2x2x2"),
             (7, 1, 100, "1500×4000×1500", "1x7"), (6, 1, 200, "3072×2048×2048", "3x2"),
             (4, 4, 100, "2048×2048×2048", "4x4"), (4, 1, 50, "1024×1024×8192", "1x1x4"),
             # The model was settled before these ten were run.
             (9, 1, 40, "1536×1536×1536", "3x3"), (10, 1, 60, "2500×1000×2000", "5x2"),
             (5, 1, 30, "4000×1000×1000", "5x1"), (12, 1, 40, "768×768×6000", "2x2x3"),
             (8, 1, 20, "700×700×10000", "1x1x8"), (6, 1, 30, "1200×600×4000", "2x1x3"),
             (8, 1, 80, "900×1800×3000", "1x4x2"), (3, 2, 25, "1000×1000×6000", "1x1x6"),
             (8, 2, 75, "2400×2400×1600", "4x4"), (15, 1, 150, "1800×3000×3000", "3x5")]
    gflops = bench("--size 2048 --backend openmp")["gflops"]
    heading("nodes × ranks", "Mbit/s", "m×n×k", "grid", "measured", "forecast", "ratio")
    for nodes, per_node, megabits, shape, grid in cases:
        rate = f"--network-rate {PAYLOAD_MBS * megabits / 1e5}GB/s"
        # The burst is 5 ms of the wire. A longer one would let a small tile of C cross in no time.
        with slow_network(nodes, megabits, burst_kib=megabits * 5 // 8) as made:
            seconds = statistics.median(
                on_network(made, shape, f"--grid {grid} {rate}", per_node)[0]["seconds"]
                for _ in range(3))
        ranks = nodes * per_node
        predicted = rowgemm(
            "plan -m {} -n {} -k {} ".format(*shape.split("×"))
            + f"--grid {grid} --ranks {ranks} --ranks-per-node {per_node} --backend openmp "
            f"--device-rate {gflops / max(ranks, CORES)}GFLOP/s {rate}")["seconds"]
        row(f"{nodes} × {per_node}", megabits, shape, grid, f"{seconds:.2f}", f"{predicted:.2f}",
            f"{predicted / seconds:.2f}")


def replay() -> None:
    """The schedule of messages on a simulated fat tree, with eight H100s on each node."""
    heading("ranks", "m×n×k", "GB/s", "grid", "simulated", "forecast", "ratio")
    cases: list[Any] = [
        (64, "200000×200000×200000", 400), (64, "200000×200000×200000", 25),
        (512, "400000×400000×24576", 400), (512, "400000×400000×24576", 25),
        (256, "160000×160000×20000", 12.5), (128, "150000×300000×40000", 50),
        (128, "150000×300000×40000", 50, "12x10", "one-switch"),
        (64, "16384×16384×4000000", 400, "1x1x64"), (64, "32768×32768×1000000", 25, "4x4x4")]
    for ranks, shape, network_gbs, *named in cases:
        grid, simulated, predicted = output_of(["peer_replay", *map(str, [
            *shape.split("×"), ranks, 8, 54, network_gbs, *named])]).split()
        row(ranks, shape, network_gbs, ", ".join([grid, *map(str, named[1:])]), simulated,
            predicted, f"{float(predicted) / float(simulated):.3f}")


def one_rank() -> None:
    """One rank's work in a large grid, without MPI."""
    heading("threads", "packs, GB/s", "checks, GB/s")
    for threads in sorted({1, min(4, CORES), CORES}):
        rates = output_of(["peer_one_rank", "handling"], OMP_NUM_THREADS=str(threads))
        row(threads, *rates.split())
    offered, resident = map(float, output_of(["peer_one_rank", "gpu"]).split())
    heading("from rings, TFLOP/s", "resident", "ratio")
    row(offered, resident, f"{offered / resident:.3f}")
