import struct
from pathlib import Path

import numpy as np
import pytest
from random_cases import TYPES, assert_counts, random_matrix, random_settings, random_shape


def write_raw(header, data=b"", version=b"\x01\x00"):
    Path("a.npy").write_bytes(b"\x93NUMPY" + version + struct.pack("<H", len(header)) +
                              header.encode() + data)


@pytest.mark.parametrize("seed", range(6 * len(TYPES)))
def test_random_arrays_come_back_exactly(reader, seed):
    rng = np.random.default_rng(seed)
    matrix = random_matrix(rng, TYPES[seed % len(TYPES)], random_shape(rng))
    with open("any name", "wb") as file:
        np.lib.format.write_array(file, np.asarray(matrix, order=rng.choice(["C", "F"])),
                                  (int(rng.integers(1, 4)), 0))
    settings = random_settings(rng)
    report = reader.expect("any name", matrix, **settings)
    assert_counts(report, matrix, settings)
    assert report["fits_fp32"] == np.can_cast(matrix.dtype, np.float32)


def test_every_float16_is_exact(reader):
    matrix = np.arange(2**16, dtype=np.uint16).view(np.float16).reshape(256, 256)
    np.save("a.npy", matrix)
    assert reader.expect("a.npy", matrix)["not_finite"] == 2048


@pytest.mark.parametrize("dtype", [np.int64, np.longdouble])
def test_values_are_rounded_once(reader, dtype):
    # By way of float64, this would lose its last bit and then round down to even.
    np.save("a.npy", np.array([[2**60 + 2**36 + 1]], np.int64).astype(dtype))
    reader.expect("a.npy", [[2.0**60 + 2.0**37]], fp32=True)


@pytest.mark.parametrize("transpose", [False, True])
def test_a_vector_is_a_row_unless_asked(reader, transpose):
    vector = np.arange(100000.0)
    np.save("a.npy", vector)
    reader.expect("a.npy", vector[None, :], transpose=transpose, boxes=3)
    reader.expect("a.npy", vector[:, None], transpose=transpose, boxes=3, column=True)


def test_headers_of_other_writers_are_read(reader):
    write_raw('{"shape":(1L,2L),"fortran_order":False,"descr":"<i2"}', b"\1\0\2\0")
    reader.expect("a.npy", [[1, 2]])


def test_every_truncation_is_refused_with_an_offset(reader):
    np.save("whole.npy", np.ones((3, 3)))
    content = Path("whole.npy").read_bytes()
    for length in range(0, len(content), 7):
        Path("a.npy").write_bytes(content[:length])
        reader.refusal("a.npy", "offset")


@pytest.mark.parametrize("shape, phrase", [
    ("(1000000, 1000000)", "truncated"),
    ("(4294967296, 4294967296)", "limit is 2^48"),
    ("(99999999999999999999, 1)", "offset 61"),
    ("(-1, 1)", "offset 61"),
    ("(0, 3)", "empty"),
    ("(1, 1)", "more arrays follow"),
])
def test_inconsistent_shapes_are_refused(reader, shape, phrase):
    write_raw(f"{{'descr': '<f8', 'fortran_order': False, 'shape': {shape}, }}\n", bytes(16))
    reader.refusal("a.npy", phrase)


def test_an_unknown_version_is_refused(reader):
    write_raw("{}", version=b"\x04\x00")
    reader.refusal("a.npy", "version 4.0")


@pytest.mark.parametrize("array, phrase, converted", [
    (np.array([["1.5", "2"]]), "text", [[1.5, 2]]),
    (np.array([(1, 2.5), (3, 4)], "i4,f8"), "records", [[1, 2.5], [3, 4]]),
    (np.arange(8).reshape(2, 2, 2), "three dimensions", np.arange(8).reshape(4, 2)),
    (np.arange(6).reshape(2, 3, 1), "three dimensions", np.arange(6).reshape(2, 3)),
    (np.array(5), "scalar", [[5]]),
])
def test_other_arrays_are_refused_with_a_working_conversion(reader, array, phrase, converted):
    np.save("it's $a.npy", array)
    reader.convert("it's $a.npy", phrase)
    reader.expect("it's $a.npy.npy", converted)


def test_objects_are_refused(reader):
    np.save("a.npy", np.array([[None]]))
    reader.refusal("a.npy", "pickled")
