#!/usr/bin/env python3
"""Measures the figures of the manual, and prints them as Markdown.

The programs are taken from build/, or else from PATH. `cmake --build build --target peers` builds
the peers. `files` and `out-of-core` need h5py, and `files` PyTorch too. `network` and `forecasts`
need root, and `replay` needs SimGrid.
"""

import argparse
import json
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, Callable

from measure_gpu_kernels import draw, gpu_kernels, other_kernels, shapes, sustained, tera
from measure_library import drop_in, library
from measure_network import forecasts, network, one_rank, replay
from measuring import (CORES, TOOLS, bench, fastest_openblas, heading, mpirun, output_of, row,
                       rowgemm)


def moduli(run: Any) -> str:
    return ", ".join(f"{route['moduli'] or 'native'} ({route['share']:.0%})"
                     for route in run["routes"])


def emulation() -> None:
    heading("size", "kernel", "moduli", "emulated TFLOP/s", "cuBLAS DGEMM", "ratio", "MHz, W")
    for size, kernel in (("8192", "tuned"), ("16384", "tuned"), ("16384", "sm80")):
        options = f"--precision fp64-emulated --gpu-kernel {kernel} --repeat 1"
        [run] = sustained(size, options)["runs"]
        row(size, run["ranks"][0]["kernel"], moduli(run), tera(run["gflops"]),
            tera(run["peer"]["gflops"]), f"{run['peer']['ratio']:.2f}", draw(run))
    heading("host to host at 32768", "moduli", "emulated TFLOP/s", "our native", "ratio")
    for cap in ("", "--device-memory 4GiB"):
        native, run = rowgemm("bench --size 32768 --precision fp64,fp64-emulated --backend cuda "
                              f"--repeat 2 {cap}")["runs"]
        row(f"pinned {cap}", moduli(run), tera(run["gflops"]), tera(native["gflops"]),
            f"{run['gflops'] / native['gflops']:.2f}")


def fallback() -> None:
    heading("size", "data", "why it ran natively", "time over fp64's, resident", "host to host")
    for size in ("6144", "8192", "10240", "16384"):
        print(output_of(["peer_fallback", size, "0.5"]), end="", flush=True)


def cpu_kernels() -> None:
    """With --cpu-kernel avx2 the peer is OpenBLAS's fastest AVX2 kernel, and otherwise its best."""
    sizes = (512, 1024, 2047, 4096)
    flags = Path("/proc/cpuinfo").read_text().split()
    kernels = [name for name, flag in (("avx512", "avx512f"), ("avx2", "avx2"), ("neon", "asimd"))
               if flag in flags] or ["portable"]
    print("\nGFLOP/s: ours / OpenBLAS's = ratio")
    heading("kernel", "threads", "precision", *map(str, sizes), "geometric mean", "peer")
    for kernel in kernels:
        for threads in sorted({1, CORES}):
            # The sides take turns. Idle threads spin for up to 0.1 s after theirs, so with several
            # the uncounted third of a turn is that long.
            turns = {"512,1024,2047,4096": "--repeat 3 --sustain 0.3s"} if threads > 1 else {
                "512,1024": "--repeat 5 --sustain 0.08s", "2047": "--repeat 3 --sustain 0.08s",
                "4096": "--repeat 2 --sustain 0.08s"}
            common = (f"bench --precision fp64,fp32 --backend openmp --cpu-kernel {kernel} "
                      f"--threads {threads} --resident --compare")
            runs = [run for some, timing in turns.items()
                    for run in rowgemm(f"{common} --size {some} {timing}")["runs"]]
            for precision in ("fp64", "fp32"):
                own = [run for run in runs if run["precision"] == precision]
                cells = [f"{run['gflops']:.0f} / {run['peer']['gflops']:.0f} = "
                         f"{run['peer']['ratio']:.2f}" for run in own]
                mean = statistics.geometric_mean(run["peer"]["ratio"] for run in own)
                row(kernel, threads, precision, *cells, f"{mean:.3f}",
                    ", ".join(sorted({run["peer"]["name"] for run in own})))


def pipeline() -> None:
    heading("fp64", "TFLOP/s", "of resident")
    for size, cap in ((16384, ""), (32768, " --device-memory 4GiB")):
        product = f"--size {size} --backend cuda"
        resident = bench(f"{product} --resident --repeat 1")["gflops"]
        rates = {"resident": resident, f"pinned{cap}": bench(product + cap)["gflops"]}
        if not cap:
            rates["pageable, first call"] = bench(f"{product} --pageable --repeat 1")["gflops"]
            blocks = ["2048", "4096", "5504", "8192", "16384"]
            for line in output_of(["peer_cublasxt", str(size), *blocks]).splitlines():
                block, seconds = line.split()
                rates[f"cublasXt, blocks of {block}"] = 2e-9 * size**3 / float(seconds)
        for name, rate in rates.items():
            row(f"{size}, {name}", tera(rate), f"{rate / resident:.2f}")


def write_operands(folder: str, size: int) -> list[str]:
    import h5py
    import numpy
    paths = [f"{folder}/a.h5", f"{folder}/b.h5"]
    for seed, path in enumerate(paths):
        with h5py.File(path, "w") as file:
            file["x"] = numpy.random.default_rng(seed).uniform(-1, 1, (size, size))
    os.sync()
    return paths


def files() -> None:
    heading("round", "rowgemm multiply", "read, multiply, verify, write", "h5py and PyTorch",
            "ratio")
    with tempfile.TemporaryDirectory() as folder:
        a, b = write_operands(folder, 16384)
        c = f"{folder}/c.h5"
        for turn in range(1, 4):
            start = time.perf_counter()
            timings = rowgemm(f"multiply {a} {b} -o {c}")["runs"][0]["timings"]
            ours = time.perf_counter() - start
            os.remove(c)
            theirs = float(output_of([sys.executable, f"{TOOLS}/peers/torch_multiply.py", a, b, c]))
            os.remove(c)
            phases = ", ".join(f"{timings[phase][0][0]:.2f}"
                               for phase in ("read", "multiply", "verify", "write"))
            row(turn, f"{ours:.2f} s", phases, f"{theirs:.2f} s", f"{ours / theirs:.2f}")


def median_by_rank(run: Any, phase: str) -> list[float]:
    return [statistics.median(rank) for rank in zip(*run["timings"][phase])]


def mixed() -> None:
    heading("ranks", "rows", "TFLOP/s")
    for ranks in (1, 3, 1, 3):
        run = bench("--size 16384 --repeat 5", ranks)
        row(", ".join(share["backend"] for share in run["ranks"]),
            ", ".join(str(share["rows"]) for share in run["ranks"]), tera(run["gflops"]))


def uneven() -> None:
    heading("threads", "rows", "computing, s", "finished, s")
    each = "rowgemm bench --size 6144 --backend openmp --json --threads".split()
    threads = [max(1, CORES // 4), max(1, CORES - CORES // 4)]
    words = [*mpirun(1), *each, str(threads[0]), ":", "-np", "1", *each, str(threads[1])]
    run = json.loads(output_of(words))["runs"][0]
    for cells in zip(threads, run["ranks"], median_by_rank(run, "compute"),
                     median_by_rank(run, "multiply")):
        row(cells[0], cells[1]["rows"], f"{cells[2]:.3f}", f"{cells[3]:.3f}")


def cpu_ranks() -> None:
    size = 6144
    product = f"--size {size} --backend openmp"
    peer, core = fastest_openblas()
    heading("ranks", "GFLOP/s", "of one rank", f"pdgemm on {peer}", "ratio", "predicted/measured")
    for ranks in sorted({count for count in (CORES // 4, CORES) if count > 1}):
        alone = bench(product)["gflops"]
        run = bench(product, ranks)
        predicted = rowgemm(f"plan {product} --ranks {ranks}")["seconds"]
        grid, block, seconds = output_of(
            [*mpirun(ranks), "peer_pdgemm", *[str(size)] * 3, "128", "384", "768"],
            OPENBLAS_CORETYPE=core, OPENBLAS_NUM_THREADS=str(CORES // ranks)).split()
        theirs = 2e-9 * size**3 / float(seconds)
        row(ranks, f"{run['gflops']:.0f}", f"{run['gflops'] / alone:.2f} of {alone:.0f}",
            f"{theirs:.0f} ({grid} grid, blocks of {block})", f"{run['gflops'] / theirs:.2f}",
            f"{predicted / run['seconds']:.2f}")


def peak_megabytes(run: Any) -> str:
    return ", ".join(f"{share['peak_memory_bytes'] / 1e6:.0f}" for share in run["ranks"])


def memory() -> None:
    heading("run", "own rows, MB", "peak memory by rank, MB")
    run = bench("--size 8192 --backend openmp --repeat 1", ranks=4)
    row("fp64 8192 on 4 CPU ranks", f"{3 * 8192**2 * 8 / 4e6:.0f}", peak_megabytes(run))


def out_of_core() -> None:
    heading("operands, MB", "cap, MB", "passes", "peak memory, MB", "checksum")
    with tempfile.TemporaryDirectory() as folder:
        a, b = write_operands(folder, 8192)
        for cap in (2**27, 2**31):
            run = rowgemm(f"multiply {a} {b} -o {folder}/{cap}.h5 --backend openmp "
                          f"--host-memory {cap}")["runs"][0]
            row(f"2 × {8192**2 * 8 / 1e6:.0f}", f"{cap / 1e6:.0f}", run["passes"],
                peak_megabytes(run), run["checksum"])


def main() -> None:
    tables: list[Callable[[], None]] = [
        gpu_kernels, other_kernels, emulation, fallback, cpu_kernels, pipeline, files, mixed,
        uneven, cpu_ranks, network, forecasts, replay, one_rank, memory, out_of_core, drop_in,
        library]
    by_name = {table.__name__.replace("_", "-"): table for table in tables}
    parser = argparse.ArgumentParser(description=__doc__)
    by_name["shapes"] = lambda: shapes(arguments.seed)
    parser.add_argument("--seed", type=int, default=1, help="draws the shapes of `shapes`")
    parser.add_argument("tables", nargs="+", choices=by_name)
    arguments = parser.parse_args()
    [rank] = rowgemm("devices")["ranks"]
    print(f"{rank['device']}; {rank['cores']} cores of {rank['cpu_model']}")
    for name in arguments.tables:
        by_name[name]()


if __name__ == "__main__":
    main()
