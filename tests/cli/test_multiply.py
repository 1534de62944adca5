import os

import h5py
import numpy as np
import pytest

from program import (assert_agrees_with_numpy, load, random_matrix, run, run_json, save)
from real_files import PLAIN_HDF5, check_sample


@pytest.mark.parametrize("a_type, b_type, c_type", [
    ("f8", "f8", "f8"), ("f4", "f4", "f4"), ("f4", ">f8", "f8"), ("f2", "i2", "f4"),
    ("u1", "f4", "f4"), ("i4", "f4", "f8"), (">u8", "g", "f8"),
])
def test_agrees_with_numpy_in_the_precision_that_the_inputs_call_for(a_type, b_type, c_type):
    a, b = random_matrix(301, 400, a_type), random_matrix(400, 133, b_type, seed=2)
    run("multiply", save("a.h5", x=a), save("b.h5", y=b), "-o", "c.h5", ranks=3)
    c = load("c.h5")
    assert c.dtype == c_type
    assert_agrees_with_numpy(c, a, b)


@pytest.mark.parametrize("operand", PLAIN_HDF5)
def test_real_files_agree_with_numpy(operand):
    assert check_sample(operand)["verdict"] == "pass"


def test_the_bits_are_the_same_on_any_ranks_passes_and_back_end():
    save("in.h5", a=random_matrix(4, 900), b=random_matrix(900, 300, seed=2))
    ways = [(None, "--backend", "serial"), (5, "--panel-depth", 17), (2, "--host-memory", "300KiB"),
            (3, "--balance", "0,3,1", "--verify", "full")]
    products = set()
    for ranks, *options in ways:
        result = run_json("multiply", "in.h5:/a", "in.h5:/b", "-o", "c.h5", "--force", *options,
                          ranks=ranks)
        products.add((result["runs"][0]["checksum"], load("c.h5").tobytes()))
    assert len(products) == 1
    assert sorted(os.listdir()) == ["c.h5", "in.h5"]


def test_the_precision_can_be_chosen():
    a = random_matrix(5, 5)
    run("multiply", save("a.h5", a=a), "a.h5", "-o", "c.h5", "--precision", "fp32")
    assert load("c.h5").dtype == "f4"
    assert_agrees_with_numpy(load("c.h5"), a, a)


def test_the_output_keeps_the_contract():
    save("a.h5", a=random_matrix(2, 2))
    run("multiply", "a.h5", "a.h5", "-o", "c.h5", "--verify", "full", ranks=3,
        env={"SLURM_JOB_ID": "4711", "SLURMD_NODENAME": "n7"})
    with h5py.File("c.h5", "r") as file:
        assert (file.attrs["format_version"], file.attrs["verdict"]) == (1, "pass")
        assert file.attrs["command"] == "rowgemm multiply a.h5 a.h5 -o c.h5 --verify full"
        assert file.attrs["slurm_job"] == "4711"
        assert all(file.attrs[name] for name in ("version", "build", "time"))
        assert list(file["ranks/host"].asstr()) == ["n7"] * 3
        assert list(file["runs/0/ranks/rows"]) == [1, 1, 0]
        timings = file["runs/0/timings"]
        assert {"read", "multiply", "compute", "wait", "verify", "write"} <= set(timings)
        assert {phase.shape for phase in timings.values()} == {(2, 3)}
        assert np.all(timings["compute"][:, :2] > 0)
        without_units = []
        file.visititems(lambda name, item: without_units.append(name)
                        if isinstance(item, h5py.Dataset) and item.dtype.kind in "if"
                        and "units" not in item.attrs else None)
        assert without_units == []


def test_report_shows_what_the_run_showed():
    save("a.h5", a=random_matrix(3, 3))
    live = run_json("multiply", "a.h5", "a.h5", "-o", "c.h5", ranks=2)
    assert run_json("report", "c.h5") == live
    text = run("report", "c.h5").stdout
    assert live["runs"][0]["checksum"] in text and text.endswith("verdict: pass\n")


def test_nan_and_overflow_spread_and_are_no_fault():
    a = random_matrix(6, 6)
    a[1, 2], a[4, 4] = np.nan, 1e308
    b = np.full((6, 6), 10.0)
    text = run("multiply", save("a.h5", a=a), save("b.h5", b=b), "-o", "c.h5", ranks=2).stdout
    c = load("c.h5")
    assert np.isnan(c[1]).all() and np.isinf(c[4]).all() and np.isfinite(c[[0, 2, 3, 5]]).all()
    assert "1 entry of NaN or infinity" in text and "any size in 2 rows" in text
    assert "residual over 4 of 6 rows" in text


def test_a_link_is_written_through():
    save("a.h5", a=np.eye(2))
    os.symlink("target.h5", "link.h5")
    run("multiply", "a.h5", "a.h5", "-o", "link.h5")
    assert os.path.islink("link.h5") and np.array_equal(load("target.h5"), np.eye(2))


def test_a_nan_in_b_costs_the_residual_one_column_only():
    b = random_matrix(300, 300)
    b[250, 7] = np.nan
    arguments = ["multiply", save("a.h5", a=random_matrix(300, 300)), save("b.h5", b=b), "-o"]
    result = run_json(*arguments, "c.h5", ranks=3)
    assert result["runs"][0]["verification"]["rows_unchecked"] == 0
    assert any("leaves out 1 column" in note for note in result["notes"])
    run(*arguments, "d.h5", "--inject", "nan:rank=0", ranks=3, code=13)
