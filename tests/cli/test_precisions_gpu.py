import os

import numpy as np
import pytest

from narrow import LEAST_NORMAL, NARROW, assert_is_the_rounded_product
from program import load, random_matrix, run, run_json, save

KERNELS = [["--backend", "cuda"], ["--backend", "cuda", "--gpu-kernel", "portable"],
           ["--backend", "cuda", "--gpu-kernel", "sm80"],
           pytest.param(["--backend", "cublas"], marks=pytest.mark.real_gpu)]
every_kernel = pytest.mark.parametrize("kernel", KERNELS, ids=lambda words: words[-1])
SIMULATED = "ROWGEMM_SIMULATED_GPUS" in os.environ
COMPUTE = ["accept", "--duration", "0.3s", "--size", 256 if SIMULATED else 2048, "--host-cores",
           "off", "--only", "compute"]
pytestmark = pytest.mark.usefixtures("gpu")


@every_kernel
@pytest.mark.parametrize("precision", NARROW)
def test_the_operands_are_rounded_as_on_the_host_down_to_subnormals(precision, kernel):
    a, b = random_matrix(300, 9, "f4"), random_matrix(9, 270, "f4", seed=2)
    a[::3] *= np.float32(LEAST_NORMAL[precision] / 4)
    a[1, :2] = 1 + 2.0**-11, 1 + 2.0**-8  # ties
    b *= 256
    save("in.h5", a=a, b=b)
    run("multiply", "in.h5:/a", "in.h5:/b", "-o", "c.h5", "--precision", precision, *kernel)
    assert_is_the_rounded_product(load("c.h5"), a, b, precision,
                                  2.0**-12 if precision == "fp8" else 2.0**-22)


@pytest.mark.real_gpu
@every_kernel
def test_deep_and_ragged_products_keep_the_bound_and_repeat(kernel):
    runs = run_json("bench", "-m", 777, "-n", 1030, "-k", 20001, "--precision", ",".join(NARROW),
                    *kernel)["runs"]
    assert [each["verification"]["samples"] for each in runs] == [13 * 17] * 4


def test_a_zeroed_tile_is_found_at_large_k():
    found = run_json("bench", "-m", 128, "-n", 128, "-k", 65536, "--precision", ",".join(NARROW),
                     "--backend", "cuda", "--inject", "zero-tile:rank=0", code=13)
    assert [each["verdict"] for each in found["runs"]] == ["wrong"] * 4


@pytest.mark.real_gpu
def test_a_gpu_and_cpu_ranks_share_a_product():
    runs = run_json("bench", "--size", 1500, "--precision", "fp16,fp64-emulated", "--balance",
                    "equal", "--compare", ranks=3)["runs"]
    assert runs[0]["backend"] == "cuda+openmp"
    shares = {route["reason"]: route["share"] for route in runs[1]["routes"]}
    on_cpus = sum(rank["rows"] for rank in runs[1]["ranks"] if rank["backend"] == "openmp")
    assert shares["CPUs do not emulate"] == pytest.approx(on_cpus / 1500)


@pytest.mark.real_gpu
@every_kernel
def test_accept_finds_the_hosts_bits_in_the_exact_products(kernel):
    evidence = run_json(*COMPUTE, "--precision", ",".join(NARROW), *kernel)["acceptance"]
    measured = {each["quantity"] for each in evidence["measurements"]}
    for precision in NARROW:
        assert f"gpu-{precision}-gflops" in measured
        assert (f"gpu-{precision}-cublas-gflops" in measured) == ("--gpu-kernel" in kernel)


@pytest.mark.parametrize("precision, kind", [
    ("tf32", "bitflip"), ("fp16", "zero-tile"), *((each, "stuck-bit") for each in NARROW)])
def test_accept_locates_wrong_bits(gpu, precision, kind):
    [finding] = run_json(*COMPUTE, "--precision", precision, "--inject", f"{kind}:rank=0",
                         code=13)["findings"]
    for part in (gpu["uuid"], "by the host's model", f"] in {precision} is 0x", "from SM"):
        assert part in finding["message"]


@pytest.mark.parametrize("ranks, options", [
    (3, []), (1, ["--device-memory", "1MiB", "--panel-depth", 100]), (3, ["--grid", "1x1x3"]),
    (4, ["--grid", "2x2", "--panel-depth", 50]), (1, ["--resident", "--sustain", "0.01s"])])
def test_a_model_of_gpu_gives_one_checksum_under_every_plan(ranks, options):
    every = ["bench", "-m", 111, "-n", 205, "-k", 1901, "--precision", ",".join(NARROW),
             "--backend", "cuda", "--repeat", 1, "--share-gpus"]
    alone = run_json(*every)["runs"]
    split = run_json(*every, *options, ranks=ranks)["runs"]
    assert [each["checksum"] for each in split] == [each["checksum"] for each in alone]
    assert all(each["verification"]["exact"] for each in alone + split)


def test_passes_over_k_keep_the_checksum():
    save("in.h5", a=random_matrix(60, 30001, "f4"), b=random_matrix(30001, 70, "f4", seed=2))
    every = ["multiply", "in.h5:/a", "in.h5:/b", "-o", "c.h5", "--force", "--backend", "cuda",
             "--share-gpus", "--precision", "fp8"]
    [whole] = run_json(*every)["runs"]
    [cut] = run_json(*every, "--host-memory", "4MiB", "--grid", "1x1x2", ranks=2)["runs"]
    assert cut["passes"] > 1 and cut["checksum"] == whole["checksum"]


def test_one_stuck_bit_is_proved_in_a_product():
    found = run_json("bench", "--size", 300, "--precision", ",".join(NARROW), "--backend", "cuda",
                     "--inject", "stuck-bit:rank=0", code=13)
    assert [each["verdict"] for each in found["runs"]] == ["wrong"] * 4
    assert all("the tensor cores' model gives" in each["message"] for each in found["findings"])
