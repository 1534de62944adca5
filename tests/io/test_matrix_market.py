import gzip
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from random_cases import assert_counts, random_matrix, random_settings

PLAIN = "%%MatrixMarket matrix coordinate real general\n% note\n2 3 2\n1 1 1.5e3\n2 3 -0.25\n"


def write(kind, body):
    Path("a.mtx").write_text(f"%%MatrixMarket matrix {kind}\n{body}")


@pytest.mark.parametrize("seed", range(60))
def test_random_matrices_come_back_exactly(reader, seed):
    rng = np.random.default_rng(seed)
    symmetry = ["general", "symmetric", "skew-symmetric"][seed % 3]
    rows, columns = (int(length) for length in rng.integers(2, rng.choice([9, 200]), 2))
    code = rng.choice(["f8", "i8"])
    matrix = random_matrix(rng, code, (rows, columns if symmetry == "general" else rows))
    matrix = np.where(rng.random(matrix.shape) < 0.6, matrix, 0).astype(code)
    if symmetry != "general":
        lower = np.tril(matrix, -1)
        matrix = np.tril(matrix) + lower.T if symmetry == "symmetric" else lower - lower.T
    stored = scipy.sparse.coo_matrix(matrix) if rng.integers(2) else matrix
    with (gzip.open if rng.integers(2) else open)("any name", "wb") as file:
        scipy.io.mmwrite(file, stored, symmetry=symmetry, precision=17)
    settings = random_settings(rng)
    assert_counts(reader.expect("any name", matrix, **settings), matrix, settings)


@pytest.mark.parametrize("text", [
    PLAIN.upper(),
    PLAIN.lower(),
    PLAIN.replace("\n", "\r\n"),
    PLAIN.replace("\n", "\r"),
    PLAIN.replace("\n", " \n\n  "),
    PLAIN.replace(" ", "\t"),
    PLAIN.replace("1.5e3", "+.15D+04"),
    PLAIN.replace("1.5e3", "1.5+003"),
    PLAIN.replace("e3\n", "e3 % note\n% another\n"),
    PLAIN.replace("note", "long " * 20000),
    PLAIN[:-1],
    PLAIN[1:],
    "\ufeff\n" + PLAIN,
], ids=range(13))
def test_spelling_does_not_matter(reader, text):
    Path("a.mtx").write_bytes(text.encode())
    reader.expect("a.mtx", [[1500, 0, 0], [0, 0, -0.25]])


def test_gzip_members_are_joined(reader):
    content = PLAIN.encode()
    Path("a.gz").write_bytes(gzip.compress(content[:60]) + gzip.compress(content[60:]))
    reader.expect("a.gz", [[1500, 0, 0], [0, 0, -0.25]])


@pytest.mark.parametrize("kind, body, expected", [
    ("coordinate pattern symmetric", "2 2 2\n2 1\n2 2\n", [[0, 1], [1, 1]]),
    ("coordinate real symmetric", "2 2 1\n1 2 5\n", [[0, 5], [5, 0]]),
    ("coordinate real general", "1 2 0\n", [[0, 0]]),
    ("array real skew-symmetric", "1 1\n", [[0]]),
    ("array integer general", "1 2\n3.0\n18446744073709551615\n", [[3, 2.0**64]]),
])
def test_corner_cases_are_read(reader, kind, body, expected):
    write(kind, body)
    reader.expect("a.mtx", expected)


@pytest.mark.parametrize("fp32", [False, True])
@pytest.mark.parametrize("field, terms", [
    ("real", [1.0, 2.0**-24, 2.0**-24]),
    ("real", [2.0**-150, 2.0**-150]),
    ("real", [1e300, -1e300, 2.0]),
    ("integer", [2**60 + 1, -2**60]),
])
def test_repeated_entries_are_summed_before_rounding(reader, field, terms, fp32):
    write(f"coordinate {field} general",
          f"2 2 {len(terms)}\n" + "".join(f"2 1 {term!r}\n" for term in terms))
    report = reader.expect("a.mtx", [[0, 0], [sum(terms), 0]], fp32=fp32)
    assert report["lost_range"] == report["lost_digits"] == 0


def test_repeats_in_a_box_larger_than_the_scratch_are_summed(reader):
    write("coordinate integer general", "2100 2000 4\n1 1 1\n2100 2000 2\n2100 2000 3\n1 1 3\n")
    expected = np.zeros((2100, 2000))
    expected[0, 0], expected[-1, -1] = 4, 5
    reader.expect("a.mtx", expected, fp32=True)


def test_numbers_beyond_fp64_are_counted(reader):
    write("array real general", "1 5\n-1e999\n1e-999\n5e-324\nNaN\n-Infinity\n")
    report = reader.expect("a.mtx", [[-np.inf, 0, 5e-324, np.nan, -np.inf]])
    assert (report["lost_range"], report["not_finite"]) == (2, 2)


@pytest.mark.parametrize("kind, body, line, phrase", [
    ("coordinate real", "1 1 0\n", 1, "general"),
    ("array pattern general", "1 1\n", 1, "coordinate"),
    ("array real general", "% note\n", 2, "truncated"),
    ("array real general", "2 -2\n", 2, "rows and columns"),
    ("array real general", "0 2\n", 2, "empty"),
    ("array real symmetric", "2 3\n", 2, "square"),
    ("array real general", "4294967296 4294967296\n", 2, "limit is 2^48"),
    ("array real general", "1000000 1000000\n1\n", 3, "truncated"),
    ("coordinate real general", "2 2 999999999999999999\n1 1 1\n", 3, "truncated"),
    ("array real general", "1 1\n1\n\n2\n", 5, "more entries"),
    ("array real general", "2 2\n1 2\n3 4\n", 3, "one number"),
    ("array real general", "1 1\n1,5\n", 3, "decimal mark"),
    ("array real general", "1 1\n1.5e\n", 3, "'1.5e'"),
    ("array real general", "1 1\n2024-101\n", 3, "'2024-101'"),
    ("array integer general", "1 1\n1.5\n", 3, "integer"),
    ("coordinate real general", "2 2 1\n0 1 1\n", 3, "start at 1"),
    ("coordinate real general", "2 2 1\n1 3 1\n", 3, "outside"),
    ("coordinate real general", "2 2 1\n1 1\n", 3, "a row, a column and one number"),
    ("coordinate pattern general", "2 2 1\n1 1 5\n", 3, "a row and a column"),
    ("coordinate real skew-symmetric", "2 2 1\n1 1 5\n", 3, "diagonal"),
    ("coordinate real symmetric", "2 2 2\n2 1 5\n1 2 5\n", 4, "both sides"),
])
def test_faults_are_refused_with_their_line(reader, kind, body, line, phrase):
    write(kind, body)
    reader.refusal("a.mtx", f"line {line}:", phrase)


def test_the_first_fault_of_a_long_file_is_the_one_named(reader):
    write("array real general", "500000 1\n" + "1\n" * 300000 + "x\n" * 200000)
    reader.refusal("a.mtx", "line 300003:")


def test_an_endless_line_is_refused(reader):
    write("array real general", "1 1\n" + "1" * 3000000)
    reader.refusal("a.mtx", "offset 45", "longer than")


def test_broken_gzip_is_refused(reader):
    write("array real general", "20000 1\n" + "".join(f"{n}\n" for n in range(20000)))
    content = gzip.compress(Path("a.mtx").read_bytes())
    Path("a.gz").write_bytes(content[:-3])
    reader.refusal("a.gz", "truncated at offset")
    Path("a.gz").write_bytes(content[:-8] + bytes(4) + content[-4:])
    reader.refusal("a.gz", "damaged at offset")


def test_a_short_gzipped_file_is_refused_before_its_huge_matrix_is_allocated(reader):
    write("array real general", "10000000 10000000\n1\n")
    Path("a.gz").write_bytes(gzip.compress(Path("a.mtx").read_bytes()))
    reader.refusal("a.gz", "line 3", "truncated")


@pytest.mark.parametrize("text", ["A title\n" + PLAIN, PLAIN.replace(" ", "\u00a0", 1)])
def test_a_spoilt_banner_is_not_taken_for_a_text_table(reader, text):
    Path("a.mtx").write_bytes(text.encode())
    reader.refusal("a.mtx", "must begin with %%MatrixMarket")
