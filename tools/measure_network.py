"""The tables of measure.py that concern the grid and the network."""

import json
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
             (4, 4, 100, "2048×2048×2048", "4x4"), (4, 1, 50, "1024×1024×8192", "1x1x4")]
    gflops = bench("--size 2048 --backend openmp")["gflops"]
    heading("nodes × ranks", "Mbit/s", "m×n×k", "grid", "measured", "forecast", "ratio")
    for nodes, per_node, megabits, shape, grid in cases:
        with slow_network(nodes, megabits) as made:
            seconds = on_network(made, shape, f"--grid {grid}", per_node)[0]["seconds"]
        ranks = nodes * per_node
        predicted = rowgemm(
            "plan -m {} -n {} -k {} ".format(*shape.split("×"))
            + f"--grid {grid} --ranks {ranks} --ranks-per-node {per_node} --backend openmp "
            f"--device-rate {gflops / max(ranks, CORES)}GFLOP/s "
            f"--network-rate {PAYLOAD_MBS * megabits / 1e5}GB/s")["seconds"]
        row(f"{nodes} × {per_node}", megabits, shape, grid, f"{seconds:.2f}", f"{predicted:.2f}",
            f"{predicted / seconds:.2f}")


def replay() -> None:
    """The schedule of messages on a simulated fat tree, with eight H100s on each node."""
    heading("ranks", "m×n×k", "GB/s", "grid", "simulated", "forecast", "ratio")
    for ranks, shape, network_gbs in [
            (64, "200000×200000×200000", 400), (64, "200000×200000×50000", 25),
            (512, "400000×400000×24576", 400), (512, "400000×400000×24576", 25)]:
        grid, simulated, predicted = output_of(
            ["peer_replay", *shape.split("×"), str(ranks), "8", "54", str(network_gbs)]).split()
        row(ranks, shape, network_gbs, grid, simulated, predicted,
            f"{float(predicted) / float(simulated):.3f}")


def one_rank() -> None:
    """One rank's work in a large grid, without MPI."""
    heading("threads", "packs, GB/s", "checks, GB/s")
    for threads in sorted({1, min(4, CORES), CORES}):
        rates = output_of(["peer_one_rank", "handling"], OMP_NUM_THREADS=str(threads))
        row(threads, *rates.split())
    offered, resident = map(float, output_of(["peer_one_rank", "gpu"]).split())
    heading("from rings, TFLOP/s", "resident", "ratio")
    row(offered, resident, f"{offered / resident:.3f}")
