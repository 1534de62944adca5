"""Complex products through the whole program. tests/io covers the readers themselves."""

import re
from fractions import Fraction

import h5py
import numpy as np
import pytest

from program import load, refusal, run, run_json, save


def random_complex(rows, columns, dtype="c16", seed=1):
    return (np.random.default_rng(seed).uniform(-1, 1, (rows, columns, 2)) @ [1, 1j]).astype(dtype)


def assert_is_product(c, a, b):
    bound = 4 * (a.shape[1] + 1) * np.finfo(c.dtype).eps * (np.abs(a) @ np.abs(b))
    assert c.shape == bound.shape and np.all(np.abs(c - a.astype("c16") @ b) <= bound)


def chain(row, column):
    """An entry as the manual defines it."""
    def fma(x, y, z):
        return float(Fraction(x) * Fraction(y) + Fraction(z))

    real = imaginary = 0.0
    for x, y in zip(row, column):
        real = fma(-x.imag, y.imag, fma(x.real, y.real, real))
        imaginary = fma(x.imag, y.real, fma(x.real, y.imag, imaginary))
    return complex(real, imaginary)


@pytest.mark.parametrize("shape, grid, output, options", [
    ((5, 7, 9), "2x2x1", "c.h5", ["--compress"]), ((3, 1, 3), "1x2x2", "c.npy", []),
    ((70, 531, 5), "1x3x1", "c.mat", ["--compress"]), ((4, 3, 5), "1x1x3", "c.mat", []),
    ((301, 333, 351), "2x1x2", "c.h5", ["--host-memory", "2MiB"])])
def test_every_grid_and_output_has_the_defined_bits(shape, grid, output, options):
    m, n, k = shape
    a, b = random_complex(m, k), random_complex(k, n, seed=2)
    np.save("b.npy", b.T.copy())
    ranks = int(np.prod([*map(int, grid.split("x"))]))
    [done] = run_json("multiply", save("a.h5", a=a), "b.npy", "--transpose-b", "-o", output,
                      "--grid", grid, *options, ranks=ranks)["runs"]
    assert (done["m"], done["n"], done["k"], done["precision"]) == (*shape, "complex-fp64")
    assert (done["passes"] > 1) == ("--host-memory" in options)
    assert done["gflops"] == pytest.approx(8e-9 * m * n * k / done["seconds"])
    blocks = [share["block"] for share in done["ranks"]]
    assert sum(each["rows"] * each["columns"] * each["depth"] for each in blocks) == m * n * k

    c = np.load(output) if output == "c.npy" else load(output)
    if output == "c.mat":
        c = (c["real"] + 1j * c["imag"]).T
        with h5py.File(output) as file:
            assert file["C"].attrs["MATLAB_class"] == b"double"
    assert_is_product(c, a, b)
    assert all(c[i, j] == chain(a[i], b[:, j]) for i in (0, m - 1) for j in (0, n // 2, n - 1))
    assert "has its stored checksum" in run("report", output, "--check").stdout


@pytest.mark.parametrize("a_type, b_type, options, c_type", [
    ("c8", "i2", [], "c8"), ("f8", "c8", [], "c16"), ("c16", "c16", ["--precision", "fp32"], "c8"),
    ("f4", "f4", ["--precision", "complex-fp64"], "c16")])
def test_the_operands_choose_the_precision(a_type, b_type, options, c_type):
    a, b = ((values if "c" in dtype else values.real).astype(dtype) for values, dtype in [
        (9 * random_complex(6, 5), a_type), (9 * random_complex(5, 7), b_type)])
    run("multiply", save("a.h5", a=a), save("b.h5", b=b), "-o", "c.h5", *options, ranks=2)
    assert load("c.h5").dtype == c_type
    assert_is_product(load("c.h5"), a, b)


def test_other_precisions_are_refused():
    save("a.h5", a=random_complex(3, 3))
    message = refusal("multiply", "a.h5", "a.h5", "-o", "c.h5", "--precision", "bf16")
    assert "a.h5:/a holds complex numbers" in message and "complex-fp32" in message


def test_bench_saves_what_it_multiplied_and_plan_describes_it():
    product = ["-m", 9, "-n", 11, "-k", 13, "--precision", "complex-fp32"]
    [first] = run_json("bench", *product, "--save-matrices", "-o", "b.h5", ranks=3)["runs"]
    assert_is_product(*(load("b.h5", name) for name in "CAB"))
    [again] = run_json("multiply", "b.h5:/A", "b.h5:/B", "-o", "c.h5")["runs"]
    assert again["checksum"] == first["checksum"]
    planned = run_json("plan", *product, "--device-rate", "1GFLOP/s", "--backend", "openmp")
    assert (planned["n"], planned["k"], planned["disk_bytes"]) == (11, 13, 9 * 11 * 8)
    assert planned["ranks"][0]["compute_seconds"] == pytest.approx(8e-9 * 9 * 11 * 13)


def test_findings_and_notes_count_complex_entries():
    said = run("bench", "-m", 64, "-n", 1, "-k", 64, "--precision", "complex-fp64", "--inject",
               "zero-tile:rank=0", code=13).stdout
    assert re.search(r"the (real|imaginary) part of C\[\d+, 0\]", said)
    b = random_complex(4, 4)
    b[1, 2] = complex(1, np.nan)
    said = run("multiply", save("a.h5", a=np.ones((4, 4))), save("b.h5", b=b), "-o", "c.h5").stdout
    assert "1 real or imaginary part of NaN" in said and "leaves out 1 column of C" in said
