from pathlib import Path

import h5py
import numpy as np
import pytest

from acceptance import NO_GPU, SMALL, named
from narrow import NARROW, assert_is_the_rounded_product
from program import load, random_matrix, refusal, run, run_json, save

EMULATED = ["bench", "--precision", "fp64-emulated", "--backend", "openmp"]
COMPUTE = [*SMALL, "--only", "compute"]


def multiply(a, b, precision, *options, **keywords):
    save("in.h5", a=a, b=b)
    return run_json("multiply", "in.h5:/a", "in.h5:/b", "-o", "c.h5", "--force", "--precision",
                    precision, *options, env=NO_GPU, **keywords)


@pytest.mark.parametrize("precision", NARROW)
@pytest.mark.parametrize("backend", ["openmp", "serial", "blas"])
def test_multiply_rounds_the_operands_and_stores_fp32(precision, backend):
    # At this depth the tolerance is far below what leaving out the rounding would change.
    a, b = random_matrix(70, 9), random_matrix(9, 1100, "f4", seed=2)
    [done] = multiply(a, b, precision, "--backend", backend)["runs"]
    assert_is_the_rounded_product(load("c.h5"), a, b, precision)
    assert done["precision"] == precision and done["verification"]["exact"] == (backend != "blas")
    assert not done["emulated"] and done["routes"] == []
    assert "has its stored checksum" in run("report", "c.h5", "--check").stdout


def test_cpu_ranks_give_one_checksum_for_each_precision_however_the_work_is_cut():
    every = ["bench", "-m", 70, "-n", 90, "-k", 1300, "--repeat", 1, "--precision",
             ",".join(["fp32", *NARROW]), "--backend"]
    alone = run_json(*every, "serial")["runs"]
    split = run_json(*every, "openmp", "--panel-depth", 50, "--compare", ranks=3)["runs"]
    assert [each["checksum"] for each in alone] == [each["checksum"] for each in split]
    assert len({each["checksum"] for each in alone}) == 5


def test_saved_operands_are_not_rounded():
    for precision in ("fp32", "bf16"):
        run("bench", "--size", 20, "--precision", precision, "--save-matrices", "-o", precision,
            env=NO_GPU)
    assert np.array_equal(load("fp32", "A"), load("bf16", "A"))
    assert_is_the_rounded_product(load("bf16"), load("bf16", "A"), load("bf16", "B"), "bf16")


@pytest.mark.parametrize("backend", ["openmp", "blas"])
def test_multiply_says_when_fp16_overflows_or_mostly_vanishes(backend):
    a, b = random_matrix(40, 30), random_matrix(30, 50, seed=2)
    assert not any("fp16" in note for note in multiply(a, b, "fp16")["notes"])
    a[3, 4], a[5, 6], a[7, 8] = 65519, 65520, -1e9
    notes = "\n".join(multiply(a, b * 1e-5, "fp16", "--backend", backend, ranks=2)["notes"])
    assert "A (in.h5:/a) has 2 entries too large for fp16" in notes
    assert "B (in.h5:/b) has 1500 entries below 6.1e-05" in notes
    assert list(np.flatnonzero(~np.isfinite(load("c.h5")).all(axis=1))) == [5, 7]
    assert not any("bf16" in note for note in multiply(a, b * 1e-5, "bf16")["notes"])


def test_multiply_says_when_fp8_overflows():
    a, b = random_matrix(40, 30), random_matrix(30, 50, seed=2)
    a[3, 4], a[5, 6] = 464, -465
    notes = "\n".join(multiply(a, b, "fp8", ranks=2)["notes"])
    assert "A (in.h5:/a) has 1 entry too large for fp8, rounded to NaN" in notes
    assert list(np.flatnonzero(np.isnan(load("c.h5")).any(axis=1))) == [5]


def test_a_column_that_overflows_fp16_leaves_the_rows_checked():
    b = random_matrix(30, 50)
    b[2, 3] = 1e6
    [done] = multiply(random_matrix(40, 30), b, "fp16")["runs"]
    assert done["verification"]["rows_unchecked"] == 0


@pytest.mark.parametrize("backend", ["openmp", "blas"])
def test_a_zeroed_tile_is_found_at_large_k(backend):
    found = run_json("bench", "-m", 128, "-n", 128, "-k", 16384, "--precision", "bf16", "--repeat",
                     1, "--backend", backend, "--inject", "zero-tile:rank=0", code=13)
    assert found["findings"][0]["check"] == "samples"


def test_plan_sizes_each_precision_as_it_is_stored():
    plan = ["plan", "--size", 1000, "--device-rate", "50TFLOP/s", "--precision"]
    assert run_json(*plan, "bf16")["disk_bytes"] == 4e6
    assert run_json(*plan, "fp64-emulated")["disk_bytes"] == 8e6
    assert "/s (emulated)" in run(*plan, "fp64-emulated").stdout


@pytest.mark.parametrize("backend", ["openmp", "blas"])
def test_accept_rates_every_precision(backend):
    evidence = run_json(*COMPUTE, "--precision", ",".join(NARROW), "--backend", backend, ranks=2,
                        env=NO_GPU)["acceptance"]
    assert ({each["quantity"] for each in evidence["measurements"]}
            == {f"cpu-{precision}-gflops" for precision in NARROW})


@pytest.mark.parametrize("precision, kind", [("tf32", "bitflip"), ("bf16", "stuck-bit"),
                                             ("fp16", "zero-tile"), ("bf16", "nan")])
def test_accept_locates_wrong_bits_of_a_unit_that_rounds_its_own_way(precision, kind):
    result = run_json(*COMPUTE, "--precision", precision, "--backend", "blas", "--inject",
                      f"{kind}:rank=1", ranks=2, env=NO_GPU, code=13)
    [finding] = result["findings"]
    assert named(result) == {1} and "by the host's FMA chain" in finding["message"]
    assert f"] in {precision} is 0x" in finding["message"]
    assert f"--precision {precision} " in finding["message"]


def test_a_floor_holds_for_its_own_precision_alone():
    Path("site.toml").write_text('[[class]]\nname = "all"\nfloors.cpu-bf16-gflops = 1e9\n')
    floored = [*COMPUTE, "--config", "site.toml", "--precision"]
    [unmeasured] = run_json(*floored, "tf32", env=NO_GPU, code=3)["findings"]
    assert unmeasured["check"] == "floors"
    [finding] = run_json(*floored, "tf32,bf16", env=NO_GPU, code=10)["findings"]
    assert "cpu-bf16-gflops stayed" in finding["message"]


def test_accept_refuses_emulation():
    assert "FP64 hardware" in refusal("accept", "--precision", "fp64,fp64-emulated")
    Path("site.toml").write_text('precision = ["fp64-emulated"]\n')
    assert "FP64 hardware" in refusal("accept", "--config", "site.toml")


def test_cpu_ranks_do_emulated_work_natively_and_every_view_says_so():
    [native] = run_json("bench", "--size", 100, "--backend", "openmp")["runs"]
    [emulated] = run_json(*EMULATED, "--size", 100, "--compare", "-o", "out.h5", ranks=2)["runs"]
    assert emulated["checksum"] == native["checksum"] and not emulated["verification"]["exact"]
    assert emulated["emulated"] and not native["emulated"] and emulated["peer"]["gflops"] > 0
    assert emulated["routes"] == [{"moduli": 0, "reason": "CPUs do not emulate", "share": 1}]
    assert run_json("report", "out.h5")["runs"][0]["routes"] == emulated["routes"]
    assert list(load("out.h5", "runs/0/routes/share")) == [1]
    table = run(*EMULATED, "--size", "8,9,10,11,12,13,14,15", "--resident", "--sustain", "1ms")
    for text in (run("report", "out.h5").stdout, table.stdout):
        assert "/s (emulated)" in text and "100% in native fp64 (CPUs do not emulate)" in text


def test_an_emulated_product_is_stored_as_fp64_and_can_fail():
    a, b = random_matrix(20, 30, "f4"), random_matrix(30, 10, "f4")
    multiply(a, b, "fp64-emulated")
    assert load("c.h5").dtype == "f8"
    run("report", "c.h5", "--check")
    run(*EMULATED, "--size", 200, "--inject", "zero-tile:rank=0", code=13)


def test_results_from_before_routes_still_open():
    run("bench", "--size", 20, "-o", "old.h5", env=NO_GPU)
    with h5py.File("old.h5", "r+") as file:
        del file["runs/0/routes"], file["runs/0"].attrs["emulated"]
    [old] = run_json("report", "old.h5")["runs"]
    assert old["routes"] == [] and not old["emulated"]
