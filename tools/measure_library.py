"""The tables of measure.py that hold the library against ScaLAPACK and cuBLAS."""

from measure_gpu_kernels import tera
from measuring import CORES, bench, fastest_openblas, heading, mpirun, output_of, row


def drop_in() -> None:
    name, core = fastest_openblas()
    threads = str(max(1, CORES // 2))
    sizes = ["256", "512", "1024", "2048", "4096"]

    def ratios(*arguments: str) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for line in output_of([*mpirun(2), "peer_drop_in", *arguments], OPENBLAS_CORETYPE=core,
                              OPENBLAS_NUM_THREADS=threads, OMP_NUM_THREADS=threads,
                              ROWGEMM_BACKEND="openmp").splitlines():
            case, _, theirs, ours = line.split()
            found.setdefault(case, []).append(f"{float(ours) / float(theirs):.2f}")
        return found

    print(f"\nOur time over that of ScaLAPACK on {name}")
    heading("grid", "block", "case", *sizes)
    for grid, block in (("1×2", "64"), ("2×1", "128")):
        for case, cells in (ratios(grid[0], block, *sizes) | ratios(grid[0], block)).items():
            row(grid, block, case, *[""] * (len(sizes) - len(cells)), *cells)


def rates(size: int, *cases: str) -> dict[str, float]:
    lines = output_of([*mpirun(1), "peer_library", str(size), *cases]).splitlines()
    return {case: float(rate) for case, rate in map(str.split, lines)}


def library() -> None:
    def resident(size: int, precision: str) -> float:
        return float(bench(f"--size {size} --precision {precision} --backend cuda --resident "
                           "--repeat 1")["gflops"])

    heading("fp64 at 16384", "TFLOP/s", "of resident")
    found = {"resident": resident(16384, "fp64")} | rates(
        16384, "device", "device-beta", "pblas", "pblas-beta")
    for case, rate in found.items():
        row(case, tera(rate), f"{rate / found['resident']:.2f}")
    heading("resident at 8192", "TFLOP/s", "cuBLAS", "ratio")
    for precision in ("complex-fp64", "complex-fp32"):
        ours = resident(8192, precision)
        [theirs] = rates(8192, f"cublas-{precision}").values()
        row(precision, tera(ours), tera(theirs), f"{ours / theirs:.2f}")
