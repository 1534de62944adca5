"""What MATLAB's save writes by default (-v7, compressed) and with -v6."""

import csv
import os
import random
import struct
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse

MATRIX = np.arange(35).reshape(5, 7) - 9
WITH_MATIO = os.environ["ROWGEMM_WITH_MATIO"] == "ON"
needs_matio = pytest.mark.skipif(not WITH_MATIO, reason="this build has no matio")
both_versions = pytest.mark.parametrize("compress", [False, True], ids=["v6", "v7"])


def save(compress=True, **variables):
    scipy.io.savemat("a.mat", variables, do_compression=compress)


@pytest.mark.skipif(WITH_MATIO, reason="this build has matio")
def test_without_matio_it_is_refused(reader):
    save(x=MATRIX)
    reader.refusal("a.mat", "MATLAB v5", "'-v7.3'")


@needs_matio
@both_versions
@pytest.mark.parametrize("dtype", ["f8", "f4", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "?"])
def test_every_class_is_read_in_any_boxes(reader, dtype, compress):
    matrix = MATRIX.astype(dtype)
    save(compress, x=matrix)
    assert reader.expect("a.mat", matrix, boxes=3)["element"] == matrix.dtype.name
    reader.expect("a.mat:/x", matrix, transpose=True, fp32=True)


@needs_matio
@both_versions
@pytest.mark.parametrize("shape", [(1500, 1501), (1_200_000, 2), (1, 1_200_000)])
def test_a_variable_of_several_pieces_is_read(reader, shape, compress):
    matrix = np.random.default_rng(3).integers(-99, 99, shape, "i1")
    save(compress, x=matrix)
    reader.expect("a.mat", matrix, boxes=1 if shape[0] == 1 else 2)


@needs_matio
@pytest.mark.parametrize("order", "<>")
def test_whole_numbers_that_matlab_stored_as_bytes_are_doubles(reader, order):
    body = struct.pack(order + "4I2I2i2I8s2I8B", 6, 8, 6, 0, 5, 8, 2, 4, 1, 1, b"x", 2, 8,
                       *range(8))
    Path("a.mat").write_bytes(b"MATLAB 5.0 MAT-file".ljust(124)
                              + struct.pack(order + "HHII", 0x100, 0x4d49, 14, len(body)) + body)
    assert reader.expect("a.mat", np.arange(8).reshape(4, 2).T, boxes=2)["element"] == "float64"


@needs_matio
@both_versions
def test_a_workspace_gives_its_only_matrix_or_lists_them(reader, compress):
    others = {"title": "text", "settings": {"n": 1}, "parts": np.array([1, "a"], object)}
    save(compress, **others, x=MATRIX)
    assert reader.expect("a.mat", MATRIX)["name"] == "a.mat:/x"
    save(compress, **others, x=MATRIX, z=MATRIX * 1j, s=scipy.sparse.eye(3),
         cube=np.ones((2, 1, 3)))
    reader.refusal("a.mat", "several matrices", "/x (5×7)", "/s (3×3)")
    for name, phrase in [("y", "no variable /y"), ("title", "text"), ("settings", "structure"),
                         ("parts", "cell array"), ("s", "full(x)")]:
        reader.refusal(f"a.mat:/{name}", phrase)
    reader.convert("a.mat:/cube", "three dimensions")
    reader.expect("a.mat.npy", np.ones((2, 3)))


@needs_matio
def test_a_container_that_matio_would_load_is_refused_unless_it_comes_later(reader):
    save(x=MATRIX, large={"field": np.zeros(70 << 20, "u1")})
    reader.refusal("a.mat", "the limit for those is 64")
    reader.expect("a.mat:/x", MATRIX)


@needs_matio
@both_versions
def test_a_file_that_is_cut_short_is_refused(reader, compress):
    save(compress, x=MATRIX)
    whole = Path("a.mat").read_bytes()
    for length in [20, 128, 131, 150, len(whole) - 1]:
        Path("a.mat").write_bytes(whole[:length])
        reader.refusal("a.mat")


@needs_matio
def test_a_damaged_compressed_variable_never_gives_other_numbers(reader):
    save(x=MATRIX)
    whole = Path("a.mat").read_bytes()
    for at in random.Random(1).sample(range(128, len(whole)), 25):
        Path("a.mat").write_bytes(whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1:])
        if reader.run("a.mat").returncode != 2:
            reader.expect("a.mat", MATRIX)


@needs_matio
@pytest.mark.skipif("ROWGEMM_SAMPLES" not in os.environ, reason="there are no samples")
def test_a_file_from_matlab_itself_is_read(reader):
    folder = Path(os.environ["ROWGEMM_SAMPLES"])
    rows = [row for table in ["expected.tsv", "wanted.tsv"] if (folder / table).exists()
            for row in csv.DictReader((folder / table).read_text().splitlines(), delimiter="\t")]
    [row] = [row for row in rows if row["operand"] == "matlab5_A.mat"]
    matrix, _ = reader.read(folder / row["operand"], boxes=3)
    i, j = np.indices(matrix.shape)
    assert np.sum((i + 1) * (2 * j + 1) * matrix) == pytest.approx(float(row["weighted_sum"]))
