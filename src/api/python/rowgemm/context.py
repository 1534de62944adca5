"""The context and its product."""

import os
import threading
import weakref
from contextlib import nullcontext
from ctypes import c_void_p
from enum import IntEnum
from typing import Any, Callable, ContextManager, Literal, Optional, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from .matrices import Block, Operand
from .native import OPS, Scalar, Settings, fitting, library

Op = Literal["N", "T", "C", "R"]
T = TypeVar("T")

# The library takes one call at a time, so threads that work alone take turns. Collective calls
# cannot, since two ranks might give their threads the turns in different orders.
_TURN = threading.RLock()
# The process that made the first context. OpenMP, CUDA and MPI do not survive a fork of it.
_first_process: Optional[int] = None


class Communicator(Protocol):
    """What is used of an mpi4py communicator."""

    def py2f(self) -> int: ...
    def allgather(self, sendobj: Any) -> list[Any]: ...


class Status(IntEnum):
    INTERNAL = 1
    INVALID = 2
    DEVICE = 12
    WRONG_BITS = 13


class Error(Exception):
    """Every rank raises the same one. `rank` is where it arose, if that was on one rank."""

    def __init__(self, message: str, status: Status = Status.INVALID,
                 rank: Optional[int] = None) -> None:
        super().__init__(message)
        self.status = status
        self.rank = rank


def _text(letters: bytes) -> str:
    return letters.decode(errors="replace")


def _check(status: int) -> None:
    if status != 0:
        rank = library.rowgemm_failed_rank()
        raise Error(_text(library.rowgemm_message()), Status(status), None if rank < 0 else rank)


def _require_unforked() -> None:
    global _first_process
    _first_process = _first_process or os.getpid()
    if _first_process != os.getpid():
        raise Error("this process was forked from one that had used rowgemm: give multiprocessing "
                    'the start method "spawn"')


def _destroy(handle: c_void_p, turn: ContextManager[Any]) -> None:
    if _first_process != os.getpid():
        return
    with turn:
        library.rowgemm_destroy(handle)
        handle.value = None


class Context:
    """Keeps the ranks' placement and workspace from one product to the next.

    Making it is collective over `comm`, which must outlive it. Without `comm` this process works
    alone, needs no launcher, and may use the context from any threads.
    """

    def __init__(self, comm: Optional[Communicator] = None, *, precision: str = "",
                 backend: str = "auto", verify: str = "fast", threads: int = 0,
                 device_memory: int = 0, share_gpus: bool = False) -> None:
        self._comm = comm
        self._turn: ContextManager[Any] = nullcontext()
        if comm is None:
            self._turn = _TURN
        settings, _ = self._together(lambda: (Settings(
            *(str(each).encode() for each in (precision, backend, verify)),
            fitting("device_memory", device_memory), fitting("threads", threads, 31),
            bool(share_gpus)), None))
        self._handle = c_void_p()
        with self._turn:
            _check(library.rowgemm_create_alone(settings, self._handle) if comm is None
                   else library.rowgemm_create_fortran(comm.py2f(), settings, self._handle))
        self._destroy = weakref.finalize(self, _destroy, self._handle, self._turn)

    def close(self) -> None:
        """Frees the workspace now. It waits for no other rank."""
        self._destroy()

    def __enter__(self) -> "Context":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> str:
        raise TypeError("a Context cannot be copied or pickled")

    @property
    def backend(self) -> str:
        """What this rank computed the latest product with, such as "openmp" or "cuda"."""
        with self._turn:
            return _text(library.rowgemm_backend(self._handle))

    @property
    def notes(self) -> list[str]:
        """Advice on the latest product, such as how to use idle GPUs."""
        with self._turn:
            return _text(library.rowgemm_notes(self._handle)).splitlines()

    def matmul(self, a: Operand, b: Operand) -> NDArray[Any]:
        """Collective. Takes this rank's rows of A and of B, and returns its rows of A·B."""
        def allocate() -> tuple[NDArray[Any], None]:
            left, right = Block("A", a), Block("B", b)
            if any(each.layout or each.on_device for each in (left, right)):
                raise TypeError("matmul takes row blocks in host memory: use gemm, and give it C")
            dtype = np.result_type(left.dtype, right.dtype, np.float32)
            return np.empty((left.shape[0], right.shape[1]), dtype), None

        c, _ = self._together(allocate)
        self.gemm(a, b, c)
        return c

    def gemm(self, a: Operand, b: Operand, c: Operand, *, alpha: complex = 1, beta: complex = 0,
             op_a: Op = "N", op_b: Op = "N") -> None:
        """Collective. Sets C = alpha·op(A)·op(B) + beta·C, in the type of C.

        A plain array is this rank's block of rows. An op is "N" for nothing, "T" to transpose, "R"
        to conjugate, or "C" for both.
        """
        def prepare() -> tuple[Any, list[set[int]]]:
            if self._handle.value is None:
                raise ValueError("the context has been closed")
            if op_a not in OPS or op_b not in OPS:
                raise ValueError(f"an op must be N, T, C or R, not {op_a!r} and {op_b!r}")
            blocks = [Block("A", a), Block("B", b), Block("C", c, written=True)]
            for block in blocks:
                block.convert(blocks[2].dtype)
            scalars = [Scalar(each.real, each.imag) for each in map(complex, (alpha, beta))]
            own = blocks, [block.sides() for block in blocks], scalars
            return own, [block.orders() for block in blocks]

        (blocks, sides, scalars), orders = self._together(prepare)
        matrices = []
        for block, own_sides, by_rank in zip(blocks, sides, zip(*orders)):
            shared = set.intersection(*by_rank)
            if not shared:
                raise Error(f"{block.name} is in C order on one rank and in Fortran order on "
                            "another: it must be alike on all")
            matrices.append(block.described(own_sides, min(shared)))
        with self._turn:
            _check(library.rowgemm_gemm(self._handle, OPS[op_a], OPS[op_b], scalars[0],
                                        *matrices[:2], scalars[1], matrices[2]))

    def _together(self, work: Callable[[], tuple[T, Any]]) -> tuple[T, list[Any]]:
        """Returns the first thing that `work` gives here, and the second from every rank.

        If it raises on one rank, all raise, so that none is left waiting in the library.
        """
        _require_unforked()
        failure = told = None
        try:
            own, told = work()
        except Exception as error:
            failure = error
        report = (None if failure is None else str(failure) or repr(failure), told)
        reports = [report] if self._comm is None else self._comm.allgather(report)
        for rank, (message, _) in enumerate(reports):
            if message is not None:
                raise Error(message, Status.INVALID, rank) from failure
        return own, [each for _, each in reports]
