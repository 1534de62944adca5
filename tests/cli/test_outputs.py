import json
import os
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io

from program import load, random_matrix, refusal, run, run_json, save


def read_back(name):
    if name.endswith(".npy"):
        return np.load(name)
    return load(name).T if name.endswith(".mat") else load(name)


@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize("name, options", [
    ("c.npy", []), ("c.mat", []), ("c.h5", ["--compress"]), ("c.mat", ["--compress"]),
    ("c.npy", ["--host-memory", "2MiB"]), ("c.mat", ["--host-memory", "2MiB"]),
    ("c.h5", ["--compress", "--host-memory", "2MiB"]),
])
def test_every_output_holds_c_the_right_way_round_and_serves_as_an_operand(name, options, dtype):
    a = random_matrix(700, 600, dtype)
    save("in.h5", a=a, one=np.eye(600, dtype=dtype))
    live = run_json("multiply", "in.h5:/a", "in.h5:/one", "-o", name, *options, ranks=3)
    c = read_back(name)
    assert c.dtype == dtype and np.array_equal(c, a)
    assert (live["runs"][0]["passes"] > 1) == ("--host-memory" in options)
    checked = run_json("report", name, "--check")
    assert checked["runs"] == live["runs"] and "read back" in checked["notes"][-1]
    again = run_json("multiply", name, "in.h5:/one", "-o", name, "--force")
    assert again["runs"][0]["checksum"] == live["runs"][0]["checksum"]
    assert set(os.listdir()) == {"in.h5", name, name if name == "c.h5" else f"{name}.h5"}


def test_a_mat_file_has_what_matlab_looks_for():
    run("multiply", save("a.h5", a=np.eye(2, dtype="f4")), "a.h5", "-o", "C.MAT")
    assert scipy.io.matlab.matfile_version("C.MAT") == (2, 0)
    with h5py.File("C.MAT", "r") as file:
        assert list(file) == ["C"] and file.userblock_size == 512
        assert file["C"].attrs["MATLAB_class"] == b"single"


def test_compress_deflates_and_is_refused_for_npy():
    save("a.h5", a=np.eye(500))
    run("multiply", "a.h5", "a.h5", "-o", "c.h5", "--compress", ranks=2)
    with h5py.File("c.h5", "r") as file:
        assert file["C"].compression == "gzip" and file["C"].id.get_storage_size() < 100_000
    assert "cannot be compressed" in refusal("multiply", "a.h5", "a.h5", "-o", "c.npy",
                                             "--compress")
    assert sorted(os.listdir()) == ["a.h5", "c.h5"]


@pytest.mark.parametrize("name, options", [("c.h5", []), ("c.h5", ["--compress"]), ("c.npy", [])])
def test_check_finds_one_altered_bit_and_blames_no_rank(name, options):
    run("multiply", save("a.h5", a=random_matrix(300, 300)), "a.h5", "-o", name, *options)
    data = bytearray(Path(name).read_bytes())
    data[len(data) // 2] ^= 1
    Path(name).write_bytes(data)
    run("report", name)
    [finding] = run_json("report", name, "--check", code=13)["findings"]
    assert (finding["check"], finding["rank"]) == ("storage", None)


def test_check_cannot_pass_without_a_c():
    run("bench", "--size", 4, "-o", "bench.h5")
    assert "holds no C" in run("report", "bench.h5", "--check", code=3).stdout
    run("multiply", save("a.h5", a=np.eye(2)), "a.h5", "-o", "c.npy")
    run("report", "c.npy.h5", "--check")
    os.remove("c.npy")
    assert "c.npy is not there" in run("report", "c.npy.h5", "--check", code=3).stdout


def test_names_in_any_script_work_and_stay_plain_text():
    name = 'résultat: 行列 "<b>"\x1b[2J\nverdict: wrong.h5'
    host = {"SLURMD_NODENAME": "n\x1b[31m\"1"}
    save("a: b.h5", a=np.eye(2))
    live = run("multiply", "a: b.h5", "a: b.h5:/a", "-o", name, ranks=2, env=host).stdout
    for text in (live, run("report", name).stdout, run("report", name + "x", code=2).stderr):
        assert "\x1b" not in text and "\nverdict: wrong" not in text and "行列" in text
    assert run_json("report", name)["ranks"][0]["host"] == host["SLURMD_NODENAME"]


def test_a_name_that_is_not_utf8_still_gives_json():
    name = os.fsdecode(b"caf\xe9.h5")
    assert json.loads(run("bench", "--size", 2, "-o", name, "--json").stdout)["verdict"] == "pass"
    assert run_json("report", name)["verdict"] == "pass"


def test_more_than_2_to_the_31_entries_round_trip_in_blocks_above_2_gib():
    free = run_json("devices")["ranks"][0]["memory_bytes"]
    if min(free, shutil.disk_usage(".").free) < 12e9:
        pytest.skip("needs 12 GB of memory and of disk")
    a, b = random_matrix(65536, 1, "f4"), random_matrix(1, 32769, "f4", seed=2)
    save("in.h5", a=a, b=b, ones=np.ones(32769, "f4"))
    try:
        run("multiply", "in.h5:/a", "in.h5:/b", "-o", "c.h5", "--backend", "openmp", ranks=2)
        with h5py.File("c.h5", "r") as file:
            for i in (0, 16383, 16384, 32768, 65535):
                assert np.array_equal(file["C"][i], a[i] * b[0])
        run("multiply", "c.h5", "in.h5:/ones", "-o", "sums.h5", "--backend", "openmp")
        assert np.allclose(load("sums.h5"), a * b.sum(dtype="f8"), rtol=0, atol=0.1)
    finally:
        Path("c.h5").unlink(missing_ok=True)
