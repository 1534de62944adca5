"""Paths, and files that are in none of the readable formats."""

import bz2
import gzip
import lzma
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse

MATRIX = np.array([[1.5, 2, 3], [4, 5, 6]])


@pytest.mark.parametrize("path", ["a b.h5", "12:30:00.h5", "run:/a.h5", "行列 é.h5", "a.h5:"])
def test_paths_and_datasets_may_hold_anything(reader, path):
    Path(path).parent.mkdir(exist_ok=True)
    with h5py.File(path, "w") as file:
        file["группа:/x: y"] = MATRIX
    for suffix in ("", ":/", ":/группа:/x: y", ":группа:/x: y"):
        assert reader.expect(path + suffix, MATRIX)["name"] == path + ":/группа:/x: y"


def test_a_format_with_one_matrix_takes_no_dataset(reader):
    np.save("a.npy", MATRIX)
    reader.refusal("a.npy:/A", "no dataset /A")


def test_what_is_not_a_regular_file_is_refused(reader):
    os.mkdir("folder")
    os.mkfifo("fifo")
    os.symlink("loop", "loop")
    Path("empty").touch()
    reader.refusal("folder", "directory")
    reader.refusal("fifo", "pipe")
    reader.refusal("fifo:/A", "pipe")
    reader.refusal("loop", "symbolic links")
    reader.refusal("empty", "is empty")
    reader.refusal("absent.h5:/A", "No such file")
    reader.refusal("", "FILE:/dataset")


@pytest.mark.skipif(os.geteuid() == 0, reason="root may read any file")
def test_an_unreadable_file_is_refused(reader):
    Path("secret").touch(mode=0)
    reader.refusal("secret", "Permission denied")


@pytest.mark.parametrize("text", [
    "1.5,2,3\n4,5,6\n",
    "1.5 2 3\n4 5 6\n",
    "\ufeffx\ty\tz\r\n1.5\t2\t3\r\n4\t5\t6\r\n",
    "A title\nx;y;z\n1,5;2;3\n4;5;6\n",
])
def test_text_tables_convert(reader, text):
    Path("a").write_bytes(text.encode())
    reader.convert("a", "text table")
    reader.expect("a.npy", MATRIX)


def test_npz_converts(reader):
    np.savez_compressed("a.npz", x=MATRIX)
    reader.convert("a.npz", "NumPy .npz")
    reader.expect("a.npz.unpacked/x.npy", MATRIX)


@pytest.mark.parametrize("sparse", [scipy.sparse.csr_matrix, scipy.sparse.coo_matrix])
def test_sparse_npz_converts(reader, sparse):
    scipy.sparse.save_npz("a.npz", sparse(MATRIX))
    reader.convert("a.npz", "sparse .npz")
    reader.expect("a.npz.npy", MATRIX)


@pytest.mark.parametrize("module, program", [(gzip, "gzip"), (bz2, "bzip2"), (lzma, "xz")])
def test_compressed_files_convert(reader, module, program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    np.save("a.npy", MATRIX)
    Path("a").write_bytes(module.compress(Path("a.npy").read_bytes()))
    reader.convert("a", program)
    reader.expect("a.unpacked", MATRIX)


@pytest.mark.parametrize("mode", ["w", "w:gz"])
def test_tar_archives_convert(reader, mode):
    scipy.io.mmwrite("a.mtx", MATRIX)
    with tarfile.open("a", mode) as archive:
        archive.add("a.mtx", "inner/a.mtx")
    reader.convert("a", "tar archive")
    reader.expect("inner/a.mtx", MATRIX)


def test_utf16_converts(reader):
    scipy.io.mmwrite("a.mtx", MATRIX)
    Path("a").write_text(Path("a.mtx").read_text(), encoding="utf-16")
    reader.convert("a", "UTF-16")
    reader.expect("a.txt", MATRIX)


def test_netcdf3_converts(reader):
    with scipy.io.netcdf_file("a", "w") as file:
        file.createDimension("row", 2)
        file.createDimension("column", 3)
        file.createVariable("x", "d", ["row", "column"])[:] = MATRIX
    reader.refusal("a", "netCDF-3", "nccopy")
    if not shutil.which("nccopy"):
        pytest.skip("nccopy is not installed")
    reader.convert("a")
    assert reader.expect("a.nc4", MATRIX)["format"] == "netCDF-4"


@pytest.mark.parametrize("content", [
    b"# x y z\n1.5 2 3\n\n4 5 6",
    b"# name: A\n# type: matrix\n# rows: 2\n# columns: 3\n 1.5 2 3\n 4 5 6\n\n\n",
    b'"L\xe4nge","Breite","H\xf6he"\r1.5, 2, 3\r4, 5, 6\r',
])
def test_text_tables_convert_past_comments_and_other_encodings(reader, content):
    Path("a").write_bytes(content)
    reader.convert("a", "text table")
    reader.expect("a.npy", MATRIX)


@pytest.mark.parametrize("text, doubt", [
    ("3 3 3\n1 2 2.5\n2 3 3.5\n3 1 4.5\n", "indices"),
    ("row,column,value\n5,2,2.5\n2,3,3.5\n", "indices"),
    ("% no banner\n1.5 2.5\n3.5 4.5\n", "headings"),
    ("# name: S\n# type: sparse matrix\n1 1 2.5\n3 3 4.5\n", "headings"),
    (",a,b\n7,1.5,2.5\n9,4.5,5.5\n", "headings"),
    ("a b\n7 1.5 2.5\n9 4.5 5.5\n", "headings"),
    ("NA,NA\n1.5,2.5\n", "headings"),
    ("1.0D+00 2.0D+00\n1.5 2.5\n", "headings"),
    (",0,1\n0,1.5,2.5\n1,4.5,5.5\n", "not numbers"),
    ("NA,0.5\n1.5,2.5\n", "not numbers"),
    ("id,x\n1,1.5\n2,4.5\n3,7.5\n", "numbers of the rows"),
    ("0,1,2\n1.5,2.5,3.5\n", "numbers of the columns"),
    ("2 2\n1.5 2.5\n3.5 4.5\n", "size"),
    ("2 2\n1.5\n2.5\n3.5\n4.5\n", "different numbers of fields"),
    ("1.5 2.5\n# name: B\n3.5 4.5\n", "different numbers of fields"),
    ("1.234;2,5\n", "points and commas"),
    ("#N/A,2.5\n3.5,4.5\n5.5,6.5\n", "not numbers"),
    ("#N/A,#DIV/0!\n3.5,4.5\n", "headings"),
    ("N/A,null\n3.5,4.5\n", "headings"),
    ("$1.5,€2.5\n3.5,4.5\n", "headings"),
    ("x\nunknown\n3.5\n4.5\n", "headings"),
    ("1.5\n\n2.5\n", "blank lines"),
    ("3.0 2.0 2.5\n2.0 3.0 3.5\n", "indices"),
    ("5.000000e+00,2.000000e+00,2.5\n2.000000e+00,3.000000e+00,3.5\n", "indices"),
    ("4 2 2 7 1\n1 3 5 2 2\n1.5 2.5 3.5 4.5 5.5\n", "indices"),
    ("1.0,1.5\n2.0,4.5\n3.0,7.5\n", "numbers of the rows"),
    ("0.0,1.0,2.0\n1.5,2.5,3.5\n", "numbers of the columns"),
    ("2.0 2.0\n1.5 2.5\n3.5 4.5\n", "size"),
])
def test_no_command_is_offered_for_text_that_may_mean_another_matrix(reader, text, doubt):
    Path("a").write_text(text)
    assert "Convert it" not in reader.refusal("a", "text table", doubt)


def test_a_command_names_a_file_whose_name_cannot_be_printed(reader):
    name = os.fsdecode(b"it's \\ pr\xfcfung")
    Path(name).write_text("1.5,2,3\n4,5,6\n")
    refused = subprocess.run([os.environ["READ_OPERAND"], name], capture_output=True).stderr
    command = refused.split(b"Convert it with: python3")[1].decode("ascii")
    subprocess.run(["bash", "-c", sys.executable + command], check=True)
    assert np.array_equal(np.load(name + ".npy"), MATRIX)


@pytest.mark.parametrize("content, phrase", [
    (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
    (b"<html>Not found</html>", "'<html>Not found</html>'"),
    (b"\x1b\x00\x01\x02", r"'\x1b\x00\x01\x02' at offset 0"),
    (b"MATLAB 7.3 MAT-file", "truncated"),
])
def test_other_content_is_described(reader, content, phrase):
    Path("a.h5").write_bytes(content)
    reader.refusal("a.h5", phrase)
