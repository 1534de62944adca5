"""Writes the same small valid files every time, for the fuzzers to start from."""

import gzip
import io
import itertools
import sys
from pathlib import Path
from typing import Iterator

import numpy as np
import scipy.io
import scipy.sparse


def npy_files() -> Iterator[bytes]:
    values = np.random.default_rng(1).uniform(0, 100, (3, 4))
    types = ["?", "i1", ">u2", "<i4", ">i8", "<u8", "<f2", ">f4", "<f8", "g", "c8", "U2", "f4,i1"]
    for index, dtype in enumerate(types):
        for array in (values, values.T, values[0], values.reshape(2, 3, 2)):
            file = io.BytesIO()
            np.lib.format.write_array(file, array.astype(dtype), (index % 3 + 1, 0))
            yield file.getvalue()


def matrix_market_files() -> Iterator[bytes]:
    values = np.random.default_rng(2).uniform(-9, 9, (4, 4))
    matrices = (values[:3], values + values.T, values - values.T)
    for matrix, dtype, sparse in itertools.product(matrices, (float, int), (False, True)):
        file = io.BytesIO()
        entries = matrix.astype(dtype)
        scipy.io.mmwrite(file, scipy.sparse.coo_matrix(entries) if sparse else entries, precision=3)
        yield file.getvalue()
        yield gzip.compress(file.getvalue(), compresslevel=0 if sparse else 9, mtime=0)
    yield b"%%MatrixMarket matrix array complex hermitian\n2 2\n1 0\n2 -3e1\n4 0\n"
    yield b"%%MatrixMarket matrix coordinate pattern symmetric\r\n\r\n3 3 2\r\n2\t1\r\n2 1\r\n"
    yield (b"%%matrixmarket MATRIX Coordinate Real General\n2 2 6\n"
           b"1 1 +1D-3\n1 1 1.5+300\n2 1 1e999\n2 2 nan\n1 2 -inf % note\n+2 2 1e-60")


def main() -> None:
    reader, folder = sys.argv[1], Path(sys.argv[2])
    folder.mkdir(parents=True)
    files = {"npy": npy_files, "matrix_market": matrix_market_files}[reader]
    for index, content in enumerate(files()):
        (folder / f"seed{index}").write_bytes(content)


if __name__ == "__main__":
    main()
