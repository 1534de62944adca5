"""Input files through the whole program. tests/io covers the readers themselves."""

import csv
import os

import h5py
import numpy as np
import pytest
import scipy.io

from program import MPIRUN, PROGRAM, launch, load, refusal, run, run_json, samples, save

CAUSES = {
    "hdfgroup_tall.h5": "dset2.2", "jhdf_lzf_gzip.hdf5:/float/float64lzf": "LZF",
    "pandas_table.h5": "pandas", "matlab73_sparse.mat:/sparse_random": "full(",
    "matlab73_array.mat:/string": "text", "netcdf3_classic.nc": "nccopy",
    "netcdf4_cloud_top_height.nc:/HT": "has 57432 missing entries",
    "npy_bigendian_3d.npy": "dimensions", "csv_plain.csv": "loadtxt",
}


def expected_rows():
    if "ROWGEMM_SAMPLES" not in os.environ:
        return []
    with open(samples() / "expected.tsv", encoding="utf-8") as table:
        return list(csv.DictReader(table, delimiter="\t"))


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("row", [pytest.param(row, id=row["operand"]) for row in expected_rows()])
def test_every_real_file_has_its_expected_outcome(row, ranks):
    operand = f"{samples()}/{row['operand']}"
    if row["outcome"] == "refused":
        message = refusal("multiply", operand, operand, "--transpose-b", "-o", "c.h5", ranks=ranks)
        assert CAUSES[row["operand"]] in message and os.listdir() == []
        return
    rows, columns = int(row["rows"]), int(row["columns"])
    options = ["--missing", 0] if "--missing 0" in row["note"] else []
    np.save("one.npy", np.eye(columns))
    result = run_json("multiply", operand, "one.npy", "-o", "c.h5", *options, ranks=ranks)
    c = load("c.h5")
    assert c.shape == (rows, columns)
    if "holds inf" in row["note"]:
        # Infinity times the identity's zeros is NaN, so whole rows are lost.
        with np.errstate(invalid="ignore"):
            expected = np.einsum("ip,pj", scipy.io.mmread(operand).toarray(), np.eye(columns))
        assert np.array_equal(c, expected, equal_nan=True)
        assert any("NaN or infinity" in note for note in result["notes"])
    else:
        total = np.arange(1, rows + 1) @ c @ np.arange(1, 2 * columns, 2)
        assert total == pytest.approx(float(row["weighted_sum"]), rel=1e-8)


@pytest.mark.parametrize("seed", range(12))
def test_random_files_come_back_exactly_through_a_product_with_the_identity(seed):
    rng = np.random.default_rng(seed)
    rows, columns = rng.integers(1, 200, 2)
    dtype = rng.choice(["<f8", ">f8", "f4", ">f2", "i2", "u4"])
    matrix = rng.uniform(0, 999, (rows, columns)).astype(dtype)
    transposed, as_b = rng.integers(2, size=2)
    stored = matrix.T if transposed else matrix
    if seed % 3 == 0:
        save("x", x=stored)
    else:
        with open("x", "wb") as file:
            if seed % 3 == 1:
                np.save(file, stored)
            else:
                scipy.io.mmwrite(file, stored.astype("f8"), precision=17)
    np.save("one.npy", np.eye(rows if as_b else columns))
    flags = [f"--transpose-{'ab'[as_b]}"] if transposed else []
    run("multiply", *(["one.npy", "x"] if as_b else ["x", "one.npy"]), "-o", "c.h5", *flags,
        "--host-memory", rng.choice(["400KiB", "1GiB"]), "--panel-depth", 16, ranks=1 + seed % 4)
    assert np.array_equal(load("c.h5"), matrix)


def test_a_vector_is_a_row_as_a_and_a_column_as_b():
    np.save("v.npy", np.arange(4.0))
    run("multiply", "v.npy", "v.npy", "-o", "c.h5", ranks=2)
    assert load("c.h5").tolist() == [[14]]


@pytest.mark.parametrize("options", [[], ["--host-memory", "200KiB", "--verify", "full"]])
def test_lossy_conversions_are_counted_once_however_often_they_are_read(options):
    a, b = np.ones((300, 100)), np.ones((100, 300), "i8")
    a[0, 0], a[299, 99], b[5, 5] = 1e300, 1e-60, 2**24 + 1
    save("in.h5", a=a, b=b)
    notes = run_json("multiply", "in.h5:/a", "in.h5:/b", "-o", "c.h5", "--precision", "fp32",
                     *options, ranks=2)["notes"]
    assert "A (in.h5:/a) has 2 entries beyond the range of fp32, read as infinity or zero" in notes
    assert "B (in.h5:/b) has 1 entry with more integer digits than fp32 keeps" in notes


def test_ranks_may_have_their_own_copies_of_an_operand_but_not_other_entries():
    def multiply(second, code):
        words = [MPIRUN]
        for folder, entry in [("one", 1), ("two", second)]:
            os.makedirs(folder, exist_ok=True)
            np.save(f"{folder}/a.npy", [[np.nan, 2], [3, entry]])
            words += ["-np", "1", "env", "-C", folder, PROGRAM, "multiply", "a.npy", "a.npy", "-o",
                      "c.h5", "--force", ":"]
        return launch(words[:-1], code)

    assert "A (a.npy) has 1 entry of NaN" in multiply(1, 0).stdout
    assert "a.npy has other entries" in multiply(1.0000001, 2).stderr


def test_the_file_behind_a_link_or_a_virtual_dataset_is_an_operand_too():
    save("data.h5", x=np.eye(2))
    layout = h5py.VirtualLayout((2, 2), "f8")
    layout[:] = h5py.VirtualSource("data.h5", "x", (2, 2))
    with h5py.File("a.h5", "w") as file:
        file["link"] = h5py.ExternalLink("data.h5", "x")
        file.create_virtual_dataset("virtual", layout)
    for operand in ["a.h5:/link", "a.h5:/virtual"]:
        assert "holds an operand" in refusal("multiply", operand, operand, "-o", "data.h5",
                                             "--force")


def test_a_matrix_from_r_is_read_as_stored_with_advice():
    with h5py.File("r.h5", "w") as file:
        file.create_dataset("m", data=[[1.0, 2, 3]]).attrs["rhdf5-NA.OK"] = [1]
    assert "--transpose-a for" in refusal("multiply", "r.h5", "r.h5", "-o", "c.h5")
    notes = run_json("multiply", "r.h5", "r.h5", "--transpose-a", "-o", "c.h5")["notes"]
    assert [note[:2] for note in notes if "written by R" in note] == ["B "]
    assert load("c.h5").shape == (3, 3)


@pytest.mark.parametrize("k, asked, precision, note", [
    (2**20, [], "fp32", None),
    (2**20 + 1, [], "fp64", "so the product is in fp64"),
    (2**20 + 1, ["--precision", "fp32"], "fp32", "use --precision fp64"),
    (2**20 + 1, ["--precision", "bf16"], "bf16", "use --precision fp64"),
])
def test_a_long_sum_is_taken_in_fp64_or_warned_of(k, asked, precision, note):
    np.save("x.npy", np.ones(k, "f4"))
    result = run_json("multiply", "x.npy", "x.npy", "-o", "c.h5", *asked)
    assert result["runs"][0]["precision"] == precision and load("c.h5") == k
    said = [each for each in result["notes"] if "half of its digits" in each]
    assert len(said) == (note is not None) and all(note in each for each in said)
