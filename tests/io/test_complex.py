"""Complex matrices in every format."""

import os
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse

# It is larger than the pieces in which a file is read and transposed.
MATRIX = np.random.default_rng(1).integers(-99, 99, (301, 290, 2)) @ [1, 1j]
SQUARE = MATRIX[:9, :9]


def expect_every_way(reader, operand, matrix=MATRIX):
    reader.expect(operand, matrix, transpose=True, fp32=True, boxes=2)
    reader.expect(operand, matrix, transpose=True)
    return reader.expect(operand, matrix, boxes=3)


def records(matrix, dtype):
    stored = np.zeros(matrix.shape, dtype)
    stored[stored.dtype.names[0]], stored[stored.dtype.names[1]] = matrix.real, matrix.imag
    return stored


@pytest.mark.parametrize("dtype, order", [("<c16", "C"), (">c16", "F"), ("c8", "F"), ("G", "C")])
def test_npy(reader, dtype, order):
    np.save("a.npy", MATRIX.astype(dtype, order))
    assert expect_every_way(reader, "a.npy")["fits_fp32"] == (dtype == "c8")
    os.truncate("a.npy", os.path.getsize("a.npy") - 4)
    reader.refusal("a.npy", "truncated")


def test_a_vector_and_its_counts(reader):
    vector = np.array([complex(np.inf, np.nan), 1e300j, 2])
    np.save("a.npy", vector)
    report = reader.expect("a.npy", vector[:, None], column=True, fp32=True)
    assert (report["not_finite"], report["lost_range"], report["element"]) == (2, 1, "complex128")


@pytest.mark.parametrize("dataset", [
    {"data": MATRIX}, {"data": MATRIX.astype(">c8")},
    {"data": MATRIX, "chunks": (7, 33), "compression": "gzip", "shuffle": True},
    {"data": records(MATRIX, [("re", "i2"), ("im", "i2")])},
    {"data": records(MATRIX, {"names": ["Real", "Imag"], "formats": ["f4", "f4"],
                              "offsets": [0, 12], "itemsize": 24})}])
def test_hdf5(reader, dataset):
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("z", **dataset)
    expect_every_way(reader, "a.h5")


@pytest.mark.parametrize("dtype", [[("x", "f8"), ("y", "f8")], [("r", "f8"), ("i", "i8")],
                                   [("r", "c8"), ("i", "c8")]])
def test_other_pairs_are_records(reader, dtype):
    with h5py.File("a.h5", "w") as file:
        file["z"] = np.zeros((2, 2), dtype)
    reader.refusal("a.h5", "records")


def test_matlab_v73_is_turned_round_and_not_conjugated(reader):
    with h5py.File("a.mat", "w") as file:
        file["z"] = records(MATRIX.T, [("real", "f8"), ("imag", "f8")])
        file["z"].attrs["MATLAB_class"] = np.bytes_("double")
    expect_every_way(reader, "a.mat")


@pytest.mark.skipif(os.environ.get("ROWGEMM_WITH_MATIO") != "ON", reason="built without matio")
@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize("dtype", ["c16", "c8"])
def test_matlab_v7(reader, compress, dtype):
    scipy.io.savemat("a.mat", {"z": MATRIX.astype(dtype)}, do_compression=compress)
    expect_every_way(reader, "a.mat")


@pytest.mark.parametrize("storage", [np.array, scipy.sparse.coo_matrix])
@pytest.mark.parametrize("symmetry, matrix", [
    ("general", MATRIX[:9, :5]), ("symmetric", SQUARE + SQUARE.T),
    ("hermitian", SQUARE + SQUARE.conj().T)])
def test_matrix_market(reader, storage, symmetry, matrix):
    scipy.io.mmwrite("a.mtx", storage(matrix), symmetry=symmetry)
    expect_every_way(reader, "a.mtx", matrix)


def write(banner, body):
    Path("a.mtx").write_text(f"%%MatrixMarket matrix {banner}\n{body}")


@pytest.mark.parametrize("banner, body, matrix", [
    ("array complex skew-symmetric", "2 2\n1 2\n", [[0, -1 - 2j], [1 + 2j, 0]]),
    ("coordinate complex hermitian", "2 2 2\n1 2 1 2D0\n1 2 0 +1\n", [[0, 1 + 3j], [1 - 3j, 0]])])
def test_matrix_market_as_typed(reader, banner, body, matrix):
    write(banner, body)
    expect_every_way(reader, "a.mtx", np.array(matrix))


@pytest.mark.parametrize("banner, body, phrase", [
    ("coordinate complex general", "1 1 1\n1 1 5\n", "a real and an imaginary part"),
    ("coordinate complex skew-symmetric", "1 1 1\n1 1 0 5\n", "diagonal")])
def test_faulty_matrix_market_is_refused(reader, banner, body, phrase):
    write(banner, body)
    reader.refusal("a.mtx", "line 3", phrase)
