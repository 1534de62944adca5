"""The tables of measure.py that hold the GPU kernels against cuBLAS."""

import random
import statistics
from typing import Any

from measuring import heading, row, rowgemm


def tera(gflops: float) -> str:
    return f"{gflops / 1e3:.1f}"


def sustained(shape: str, options: str) -> Any:
    """Beside cuBLAS. The sides take turns of 3 s, of which the last two count."""
    sides = shape.split("×")
    m, n, k = sides if len(sides) == 3 else sides * 3
    return rowgemm(f"bench -m {m} -n {n} -k {k} --backend cuda --resident --compare {options}")


def draw(side: Any) -> str:
    return "{clock_mhz:.0f}, {power_watts:.0f}".format(**side["draw"]) if side.get("draw") else ""


def gpu_kernels() -> None:
    sizes = ["2048", "4096", "8192", "16384"]
    # A Hopper multiprocessor's dense FLOP per clock.
    peaks = {"fp64": 256, "fp32": 256, "tf32": 2048, "bf16": 4096, "fp16": 4096, "fp8": 8192}
    found = [sustained(shape, f"--precision {','.join(peaks)} --repeat 1") for shape in sizes]
    gpu = found[0]["gpus"][0]
    heading("precision", "size", "TFLOP/s", "cuBLAS", "ratio", "MHz, W", "cuBLAS's", "of peak",
            "of peak at that clock")
    for index, (precision, peak) in enumerate(peaks.items()):
        for shape, results in zip(sizes, found):
            run = results["runs"][index]
            shares = [f"{1e3 * run['gflops'] / (peak * gpu['multiprocessors'] * clock):.0%}"
                      if gpu["compute_capability"] == "9.0" else ""
                      for clock in (gpu["clock_mhz"], (run.get("draw") or gpu)["clock_mhz"])]
            row(precision, shape, tera(run["gflops"]), tera(run["peer"]["gflops"]),
                f"{run['peer']['ratio']:.3f}", draw(run), draw(run["peer"]), *shares)


def other_kernels() -> None:
    """Shapes that need smaller tiles, and the kernels of other GPUs, in turns of 0.6 s."""
    precisions = ["fp64", "fp32", "tf32", "bf16"]
    print("\nTFLOP/s, and the ratio to cuBLAS")
    heading("kernels", "m×n×k", *precisions)
    for kernel, shape in (("tuned", "1024"), ("tuned", "64×16384×8192"), ("tuned", "16384×64×8192"),
                          ("sm80", "8192")):
        runs = sustained(shape, f"--precision {','.join(precisions)} --gpu-kernel {kernel} "
                         "--repeat 1 --sustain 0.6s")["runs"]
        row(kernel, shape, *(f"{tera(run['gflops'])}, {run['peer']['ratio']:.2f}" for run in runs))


def shapes(seed: int) -> None:
    """40 shapes in turns of 0.9 s. Sides are multiples of 8, at which cuBLAS is at its best."""
    precisions = ["fp64", "fp32", "tf32", "bf16"]
    sides = random.Random(seed)
    ratios: dict[str, list[float]] = {}
    heading("m×n×k", *precisions)
    for _ in range(40):
        shape = "×".join(str(sides.randrange(1000, 16001, 8)) for _ in "mnk")
        runs = sustained(shape, f"--precision {','.join(precisions)} --repeat 1 --sustain 0.9s")
        ratios[shape] = [run["peer"]["ratio"] for run in runs["runs"]]
        row(shape, *(f"{ratio:.3f}" for ratio in ratios[shape]))
    heading("precision", "geometric mean", "worst", "at", "best", "shapes below 0.95")
    for precision, own in zip(precisions, zip(*ratios.values())):
        row(precision, f"{statistics.geometric_mean(own):.3f}", f"{min(own):.3f}",
            list(ratios)[own.index(min(own))], f"{max(own):.3f}", sum(each < 0.95 for each in own))
