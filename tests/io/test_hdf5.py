import os
from pathlib import Path

import h5py
import numpy as np
import pytest
from random_cases import TYPES, assert_counts, random_matrix, random_settings, random_shape

MATRIX = np.arange(12.0).reshape(3, 4)


def write(path, **datasets):
    with h5py.File(path, "w") as file:
        file.update(datasets)


def random_layout(rng, matrix):
    chunks = tuple(int(rng.integers(1 + length // 300, length + 1)) for length in matrix.shape)
    layouts = [
        {},
        {},
        {"chunks": chunks},
        {"chunks": chunks, "compression": "gzip", "shuffle": True, "fletcher32": True},
        {"chunks": (7, 5), "maxshape": (None, None)},
        {"external": [("raw", 5, h5py.h5f.UNLIMITED)]},
    ]
    if matrix.nbytes < 60000:
        compact = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        compact.set_layout(h5py.h5d.COMPACT)
        layouts.append({"dcpl": compact})
    return layouts[rng.integers(len(layouts))]


@pytest.mark.parametrize("seed", range(8 * len(TYPES)))
def test_random_datasets_come_back_exactly(reader, seed):
    rng = np.random.default_rng(seed)
    matrix = random_matrix(rng, TYPES[seed % len(TYPES)], random_shape(rng))
    with h5py.File("a.dat", "w", userblock_size=int(rng.choice([0, 512, 4096])),
                   libver=("earliest", "v110") if rng.integers(2) else "v110") as file:
        file.create_dataset("group/x", data=matrix, **random_layout(rng, matrix))
    settings = random_settings(rng)
    report = reader.expect("a.dat", matrix, **settings)
    assert_counts(report, matrix, settings)
    assert report["name"] == "a.dat:/group/x"
    assert report["fits_fp32"] == np.can_cast(matrix.dtype, np.float32)
    assert not report["may_hold_missing"]


def bfloat16():
    kind = h5py.h5t.IEEE_F32LE.copy()
    kind.set_fields(15, 7, 8, 0, 7)
    kind.set_size(2)
    return kind


def int24():
    kind = h5py.h5t.STD_I32BE.copy()
    kind.set_size(3)
    return kind


@pytest.mark.parametrize("kind", [bfloat16(), int24(), h5py.h5t.IEEE_F128LE, h5py.h5t.IEEE_F128BE])
def test_types_that_numpy_lacks_are_read(reader, kind):
    with h5py.File("a.h5", "w") as file:
        dataset = h5py.h5d.create(file.id, b"x", kind, h5py.h5s.create_simple(MATRIX.shape))
        dataset.write(h5py.h5s.ALL, h5py.h5s.ALL, MATRIX - 5)
    reader.expect("a.h5", MATRIX - 5, boxes=2)


@pytest.mark.parametrize("layout", [{"scaleoffset": 0}, {"compression": "szip"}])
def test_other_built_in_filters_are_read(reader, layout):
    matrix = np.arange(1200).reshape(30, 40)
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("x", data=matrix, **layout)
    reader.expect("a.h5", matrix, boxes=2)


@pytest.mark.parametrize("chunks", [None, (2, 2)])
def test_unwritten_entries_are_the_fill_value(reader, chunks):
    with h5py.File("a.h5", "w", userblock_size=512) as file:
        file.create_dataset("x", (3, 4), "f8", chunks=chunks, fillvalue=7)
    reader.expect("a.h5", np.full((3, 4), 7))


@pytest.mark.parametrize("chunks", [None, (7,)])
def test_a_vector_is_a_row_unless_asked(reader, chunks):
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("x", data=np.arange(50), chunks=chunks)
    reader.expect("a.h5", [np.arange(50)], boxes=3)
    reader.expect("a.h5", np.arange(50)[:, None], boxes=3, column=True)


def test_links_are_followed(reader):
    os.mkdir("folder")
    write("folder/data.h5", padding=np.ones(99), x=MATRIX)
    write("folder/a.h5", outer=h5py.ExternalLink("data.h5", "/x"), soft=h5py.SoftLink("/outer"),
          dangling=h5py.SoftLink("/nowhere"), loop=h5py.SoftLink("/loop"))
    for operand in ("folder/a.h5:/outer", "folder/a.h5:/soft", "folder/a.h5"):
        reader.expect(operand, MATRIX)
    reader.refusal("folder/a.h5:/dangling", "broken link")
    reader.refusal("folder/a.h5:/loop", "broken link")


def test_a_virtual_dataset_needs_all_its_sources(reader):
    os.mkdir("folder")
    layout = h5py.VirtualLayout(MATRIX.shape, "f8")
    for row, values in enumerate(MATRIX):
        write(f"folder/{row}.h5", x=values)
        layout[row] = h5py.VirtualSource(f"{row}.h5", "x", values.shape)
    with h5py.File("folder/a.h5", "w") as file:
        file.create_virtual_dataset("x", layout)
    reader.expect("folder/a.h5", MATRIX, boxes=2)
    write("folder/1.h5", other=MATRIX)
    reader.refusal("folder/a.h5", "source", "1.h5")
    os.remove("folder/1.h5")
    reader.refusal("folder/a.h5", "source 1.h5 is missing")


def test_a_raw_file_must_be_whole(reader):
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("x", data=MATRIX, external=[("raw", 0, MATRIX.nbytes)])
    os.truncate("raw", 40)
    reader.refusal("a.h5", "raw", "truncated")
    os.remove("raw")
    reader.refusal("a.h5", "raw", "missing")


def test_the_only_matrix_needs_no_name(reader):
    write("a.h5", x=MATRIX, axis=np.ones(4), step=0.1, note="words", cube=np.ones((2, 2, 2)))
    reader.expect("a.h5", MATRIX)


def test_several_matrices_are_listed_with_their_shapes(reader):
    write("a.h5", x=MATRIX, **{"group/y": MATRIX.T})
    reader.refusal("a.h5", "several", "/x (3×4)", "/group/y (4×3)")
    reader.refusal("a.h5:/z", "no dataset /z", "/x (3×4)")
    reader.expect("a.h5:/group", MATRIX.T)


def test_a_long_list_is_cut_short(reader):
    write("a.h5", **{f"x{index}": MATRIX for index in range(300)})
    assert len(reader.refusal("a.h5", "and 280 more")) < 1000


def test_an_earlier_result_means_its_product(reader):
    write("c.h5", A=MATRIX.T, B=MATRIX.T, C=MATRIX, **{"runs/0/timings/total": np.ones((2, 3))})
    with h5py.File("c.h5", "a") as file:
        file.attrs["format_version"] = 1
    reader.expect("c.h5", MATRIX)
    reader.expect("c.h5:/A", MATRIX.T)
    with h5py.File("c.h5", "a") as file:
        del file["A"], file["B"], file["C"]
    reader.refusal("c.h5", "--save-matrices")


@pytest.mark.parametrize("data, phrase", [
    ("words", "text"),
    (np.zeros(3, "i4,f8"), "records"),
    (np.zeros((0, 3)), "empty"),
    (h5py.Empty("f8"), "empty"),
    (np.void(b"opaque"), "neither floating-point"),
])
def test_other_datasets_are_refused(reader, data, phrase):
    write("a.h5", x=data)
    reader.refusal("a.h5", phrase)


def test_a_file_without_datasets_is_refused(reader):
    write("a.h5")
    reader.refusal("a.h5", "no matrix")


@pytest.mark.parametrize("dataset, phrase", [
    ({"data": MATRIX[None]}, "three dimensions"),
    ({"data": MATRIX, "compression": "lzf"}, "LZF"),
])
def test_conversions_work(reader, monkeypatch, dataset, phrase):
    monkeypatch.setenv("HDF5_PLUGIN_PRELOAD", "::")  # turns plugins off
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("it's", **dataset)
    reader.convert("a.h5", phrase)
    reader.expect("a.h5.npy", MATRIX)


def test_an_absurd_shape_is_refused(reader):
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("x", (2**31, 2**31), "f8", chunks=(8, 8))
    reader.refusal("a.h5", "limit is 2^48")


@pytest.mark.parametrize("length", [20, 1000, 50000])
def test_a_truncated_file_is_refused(reader, length):
    write("a.h5", x=np.ones((100, 100)))
    os.truncate("a.h5", length)
    reader.refusal("a.h5", "truncated")


def test_a_damaged_chunk_is_refused(reader):
    with h5py.File("a.h5", "w") as file:
        dataset = file.create_dataset("x", data=MATRIX, fletcher32=True)
        offset = dataset.id.get_chunk_info(0).byte_offset
    content = bytearray(Path("a.h5").read_bytes())
    content[offset + 9] ^= 1
    Path("a.h5").write_bytes(content)
    reader.refusal("a.h5", "cannot read stored rows 0 to 2")
