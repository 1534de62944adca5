import os
import shutil

import pytest

from program import (assert_agrees_with_numpy, command, launch, load, random_matrix, refusal, run,
                     run_json, save)
from real_files import PLAIN_HDF5, check_sample

ALL_ON_GPU = ["--backend", "cuda", "--share-gpus"]
pytestmark = pytest.mark.usefixtures("gpu")


def test_devices_describes_the_gpu_and_pairs_it_with_one_rank(gpu):
    assert all(value for name, value in gpu.items() if name not in ("ordinal", "driver_version"))
    assert gpu["warps_per_sm"] * 32 == gpu["threads_per_sm"]
    ranks = run_json("devices", ranks=2)["ranks"]
    assert [(rank["backend"], rank["gpu_uuid"]) for rank in ranks] == \
        [("cuda", gpu["uuid"]), ("openmp", "")]
    assert "--share-gpus" in ranks[1]["reason"]


def test_cuda_is_refused_for_a_rank_without_a_gpu():
    assert "rank 1 on " in refusal("bench", "--size", 8, "--backend", "cuda", ranks=2)


@pytest.mark.real_gpu
def test_a_gpu_rank_and_two_cpu_ranks_give_the_serial_checksum():
    arguments = ["bench", "-m", 1000, "-n", 900, "-k", 1100, "--precision", "fp64,fp32",
                 "--repeat", 1]
    mixed = run_json(*arguments, "--compare", "--balance", "equal", ranks=3)["runs"]
    assert [share["backend"] for share in mixed[0]["ranks"]] == ["cuda", "openmp", "openmp"]
    assert all(share["rows"] >= 333 for share in mixed[0]["ranks"])
    serial = run_json(*arguments, "--backend", "serial")["runs"]
    assert [each["checksum"] for each in mixed] == [each["checksum"] for each in serial]


@pytest.mark.parametrize("dtype, backend", [
    ("f8", "cuda"), ("f4", "cuda"), pytest.param("f8", "cublas", marks=pytest.mark.real_gpu)])
def test_files_agree_with_numpy(dtype, backend):
    a, b = random_matrix(1201, 700, dtype), random_matrix(700, 1333, dtype, seed=2)
    result = run_json("multiply", save("a.h5", a=a), save("b.h5", b=b), "-o", "c.h5",
                      "--backend", backend, "--share-gpus", ranks=3)
    assert result["runs"][0]["backend"] == backend
    assert_agrees_with_numpy(load("c.h5"), a, b)


@pytest.mark.parametrize("operand", PLAIN_HDF5)
def test_real_files_agree_with_numpy(operand):
    assert check_sample(operand, *ALL_ON_GPU)["runs"][0]["backend"] == "cuda"


def test_one_zeroed_fp32_tile_at_k_16384_is_wrong_and_names_the_gpu(gpu):
    done = run("bench", "-m", 1024, "-n", 1024, "-k", 16384, "--precision", "fp32", "--backend",
               "cuda", "--inject", "zero-tile:rank=0", code=13)
    assert gpu["uuid"] in done.stdout


def test_auto_leaves_the_gpu_alone_for_a_small_product_and_says_so():
    [rank] = run_json("bench", "--size", 64)["ranks"]
    assert rank["backend"] == "openmp" and "too small" in rank["reason"]


@pytest.mark.real_gpu
def test_a_sweep_shows_grids_and_where_the_gpu_pays():
    text = run("bench", "--size", "64,2048", "--backend", "openmp,cuda,textbook").stdout
    assert "textbook <<<16, 256>>>" in text
    assert "cuda beats the best CPU back end" in text and "with start-up" in text


@pytest.mark.real_gpu
@pytest.mark.parametrize("options", [[], ["--gpu-kernel", "sm80"], ["--device-memory", "24MiB"]])
def test_files_are_emulated_on_three_ranks(options):
    a, b = random_matrix(1201, 700, "f8"), random_matrix(700, 1333, "f8", seed=2)
    result = run_json("multiply", save("a.h5", a=a), save("b.h5", b=b), "-o", "c.h5", "--precision",
                      "fp64-emulated", "--always-emulate", *ALL_ON_GPU, *options, ranks=3)
    assert all(13 < route["moduli"] < 17 for route in result["runs"][0]["routes"])
    assert_agrees_with_numpy(load("c.h5"), a, b)
    assert "moduli" in run("report", "c.h5").stdout


@pytest.mark.real_gpu
def test_a_resident_run_records_the_clock_and_power_of_both_sides():
    [found] = run_json("bench", "--size", 1024, "--resident", "--compare", "--sustain", "0.5s",
                       "--repeat", 1, *ALL_ON_GPU)["runs"]
    assert all(side["draw"]["clock_mhz"] > 100 and side["draw"]["power_watts"] > 10
               for side in (found, found["peer"]))


EVERY_PRECISION = "fp64,fp32,tf32,bf16,fp16,fp8,fp64-emulated"
SMALL = ["-m", 131, "-n", 259, "-k", 577]
LARGE = ["-m", 2001, "-n", 1931, "-k", 67]  # takes large tiles


@pytest.mark.real_gpu
@pytest.mark.parametrize("tool, options", [
    *((tool, options) for tool in ("memcheck", "racecheck", "synccheck", "initcheck")
      for options in (
          [*SMALL, "--precision", "fp64,fp32", "--backend", "cuda,textbook", "--pageable",
           "--device-memory", "1MiB"],
          [*SMALL, "--precision", "fp64,fp32", "--backend", "cuda", "--gpu-kernel", "portable"])),
    *(("memcheck", [*shape, "--precision", EVERY_PRECISION, "--always-emulate", "--backend", "cuda",
                    "--gpu-kernel", kernel])
      for shape in (SMALL, LARGE) for kernel in ("tuned", "sm80", "portable")),
    # The first runs as a relay. In bf16 the others take the tallest and the widest tiles.
    *(("memcheck", ["-m", m, "-n", n, "-k", k, "--precision", precisions, "--backend", "cuda",
                    "--resident", "--sustain", "0.01s"])
      for m, n, k, precisions in ((4401, 1003, 2501, "fp64,fp32,tf32,bf16,fp8"),
                                  (3751, 2603, 6001, "bf16"), (3851, 1553, 2999, "bf16"))),
])
def test_compute_sanitizer_finds_nothing_on_a_ragged_product(tool, options):
    if not shutil.which("compute-sanitizer"):
        pytest.skip("needs compute-sanitizer")
    done = launch(["compute-sanitizer", "--tool", tool, "--error-exitcode", "99",
                   *command("bench", "--repeat", 1, *options)])
    assert "verdict: pass" in done.stdout
    assert "SUMMARY: 0 errors" in done.stdout or "SUMMARY: 0 hazards" in done.stdout


@pytest.mark.parametrize("options", [[], ["--resident", "--sustain", "0.01s"],
                                     ["--device-memory", "24MiB", "--panel-depth", 101]])
def test_complex_products_have_the_cpus_bits(options):
    # On an H100 these sides take the largest tile, which does not load the odd rows of B.
    m, n = (150, 131) if "ROWGEMM_SIMULATED_GPUS" in os.environ else (2810, 2303)
    product = ["bench", "-m", m, "-n", n, "-k", 333, "--precision", "complex-fp32,complex-fp64",
               "--repeat", 1]
    on_gpu = run_json(*product, "--backend", "cuda", *options)["runs"]
    on_cpu = run_json(*product, "--backend", "openmp")["runs"]
    assert [each["checksum"] for each in on_gpu] == [each["checksum"] for each in on_cpu]
