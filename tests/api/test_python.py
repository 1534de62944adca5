"""The Python package in one process. Entries are small integers, so NumPy's results are exact."""

import copy
import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import rowgemm

OPS = {"N": lambda x: x, "T": np.transpose, "R": np.conj, "C": lambda x: x.conj().T}
# Each of these gives the same entries in other memory.
STORAGE = [np.ascontiguousarray, np.asfortranarray,
           lambda x: np.pad(x, 2)[2:-2, 2:-2], lambda x: np.pad(x.T, 2)[2:-2, 2:-2].T]
NEEDS_A_COPY = [lambda x: x[::-1].copy()[::-1], lambda x: x.repeat(2, 1)[:, ::2],
                lambda x: x.astype(x.dtype.newbyteorder()),
                lambda x: np.frombuffer(b"." + x.tobytes(), x.dtype, offset=1).reshape(x.shape)]
EYE = np.eye(3)


def integers(rng, shape, dtype):
    real, imaginary = rng.integers(-9, 10, (2, *shape))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


@pytest.fixture(scope="module")
def context():
    with rowgemm.Context(backend="openmp", threads=1) as made:
        yield made


def test_any_storage_type_and_op_gives_numpys_product(context):
    for seed in range(200):
        rng = np.random.default_rng(seed)
        m, n, k = rng.choice([0, 1, 1, 2, 7, 20], 3)
        dtype = rng.choice(["f4", "f8", "c8", "c16"])
        op_a, op_b = rng.choice(list(OPS), 2)
        a, b, c, scalars = (integers(rng, shape, dtype) for shape in [(m, k), (k, n), (m, n), (2,)])
        alpha, beta = scalars
        stored_a, stored_b = (rng.choice(STORAGE + NEEDS_A_COPY)(OPS[op](x))
                              for op, x in [(op_a, a), (op_b, b)])
        found = rng.choice(STORAGE)(c.copy())
        context.gemm(stored_a, stored_b, found, alpha=alpha, beta=beta, op_a=op_a, op_b=op_b)
        assert np.array_equal(found, alpha * a @ b + beta * c), seed
    assert context.backend == "openmp"


@pytest.mark.parametrize("a, b, dtype", [
    ([[1, 2]], [[3], [4]], "f8"), (EYE.astype("f4"), EYE.astype("i1"), "f4"),
    (EYE, (1j * EYE).astype("c8"), "c16"), (np.broadcast_to(2.0, (3, 3)), EYE, "f8")])
def test_matmul_takes_the_type_that_holds_both(context, a, b, dtype):
    c = context.matmul(a, b)
    assert c.dtype == dtype and np.array_equal(c, np.matmul(a, b))


class NotOnAGpu:
    __cuda_array_interface__ = EYE.__array_interface__


@pytest.mark.parametrize("change, phrase", [
    ({"a": np.ones((3, 4))}, "columns must equal"), ({"a": np.ones(3)}, "two dimensions"),
    ({"a": 1j * EYE}, "A holds complex128"), ({"b": np.ma.masked_equal(EYE, 0)}, "mask"),
    ({"c": EYE.tolist()}, "not list"), ({"c": np.broadcast_to(EYE, (3, 3))}, "read-only"),
    ({"c": np.ones((6, 6))[::2, ::2]}, "contiguous"), ({"c": EYE.astype(int)}, "int64"),
    ({"c": EYE}, "overlaps"), ({"op_a": "H"}, "'H'"), ({"alpha": 1j}, "imaginary"),
    ({"a": NotOnAGpu()}, "device memory"),
    ({"a": rowgemm.BlockCyclic(EYE[:, :2], (3, 3), (2, 2), (1, 1))}, "dealt 3 columns"),
    ({"a": rowgemm.BlockCyclic(EYE[:0], (3, 3), (2, 2), (1, 1))}, "has no data"),
    ({"a": rowgemm.BlockCyclic(EYE, (3, 3), (0, 2), (1, 1))}, "at least 1×1")])
def test_a_wrong_argument_is_refused_and_leaves_c(context, change, phrase):
    arguments = {"a": EYE, "b": EYE, "c": np.full((3, 3), 7.0)} | change
    before = np.array(arguments["c"])
    with pytest.raises(rowgemm.Error, match=phrase) as refused:
        context.gemm(**arguments)
    assert refused.value.status == rowgemm.Status.INVALID
    assert np.array_equal(arguments["c"], before)


def test_a_context_is_checked_and_cannot_outlive_its_memory():
    for settings in {"backend": "abacus"}, {"threads": 2**32 + 1}:
        with pytest.raises(rowgemm.Error, match=next(iter(settings))):
            rowgemm.Context(**settings)
    with rowgemm.Context() as closed, pytest.raises(TypeError):
        copy.copy(closed)
    closed.close()
    with pytest.raises(rowgemm.Error, match="closed"):
        closed.matmul(EYE, EYE)


def test_threads_may_share_a_context_or_have_their_own(context):
    def is_right(seed):
        a, b = integers(np.random.default_rng(seed), (2, 150, 150), "f8")
        chosen = context if seed % 4 else rowgemm.Context(backend="openmp", threads=1)
        return np.array_equal(chosen.matmul(a.T, b), a.T @ b)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(is_right, range(100)))


def square_in_a_child(_):
    with rowgemm.Context() as context:
        return context.matmul(np.ones((200, 200)), np.ones((200, 200)))[0, 0]


def test_a_spawned_child_multiplies_and_a_forked_one_is_told_why_it_cannot(context):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply_async(square_in_a_child, [0]).get(100) == 200
    with multiprocessing.get_context("fork").Pool(1) as pool:
        with pytest.raises(rowgemm.Error, match="spawn"):
            pool.apply_async(square_in_a_child, [0]).get(100)


def test_a_narrow_precision_leaves_complex_products_alone():
    a = np.full((3, 3), 1 + 2**-20, "c8")
    with rowgemm.Context(precision="bf16") as context:
        assert np.array_equal(context.matmul(a, EYE.astype("c8")), a)
        assert np.all(context.matmul(a.real, EYE.astype("f4")) == 1)


def test_four_ranks_from_a_process_that_has_a_context(context):
    pytest.importorskip("mpi4py")
    subprocess.run([os.environ["ROWGEMM_MPIRUN"], "-np", "4", sys.executable, "-B", "-m", "mpi4py",
                    Path(__file__).with_name("python_ranks.py")],
                   check=True, timeout=300)
