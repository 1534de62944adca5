"""The C interface of rowgemm.h, for ctypes."""

import os
from ctypes import CDLL, POINTER, Structure, c_char_p, c_double, c_int, c_int64, c_void_p
from pathlib import Path

import numpy as np

ALL = -1
ROW_MAJOR, COLUMN_MAJOR = 0, 1
TYPES = {np.dtype(name): code for code, name in enumerate(["f8", "f4", "c16", "c8"], start=1)}
OPS = {"N": 0, "T": 1, "R": 2, "C": 3}


class Side(Structure):
    _fields_ = [(name, c_int64) for name in (
        "size", "block", "groups", "first_group", "first_block", "offset", "count", "room")]


class Matrix(Structure):
    _fields_ = [("data", c_void_p), ("stride", c_int64), ("rows", Side), ("columns", Side),
                ("type", c_int), ("order", c_int), ("grid_order", c_int), ("memory", c_int)]


class Scalar(Structure):
    _fields_ = [("real", c_double), ("imaginary", c_double)]


class Settings(Structure):
    _fields_ = [("precision", c_char_p), ("backend", c_char_p), ("verify", c_char_p),
                ("device_memory", c_int64), ("threads", c_int), ("share_gpus", c_int)]


# An installation puts a link to its library beside this file.
library = CDLL(os.environ.get("ROWGEMM_LIBRARY") or str(Path(__file__).with_name("librowgemm.so")))
library.rowgemm_create_fortran.argtypes = [c_int, POINTER(Settings), POINTER(c_void_p)]
library.rowgemm_create_alone.argtypes = [POINTER(Settings), POINTER(c_void_p)]
library.rowgemm_destroy.argtypes = [c_void_p]
library.rowgemm_destroy.restype = None
library.rowgemm_gemm.argtypes = [c_void_p, c_int, c_int, Scalar, POINTER(Matrix), POINTER(Matrix),
                                 Scalar, POINTER(Matrix)]
library.rowgemm_message.restype = c_char_p
for function in library.rowgemm_backend, library.rowgemm_notes:
    function.argtypes = [c_void_p]
    function.restype = c_char_p


def fitting(name: str, value: int, bits: int = 63) -> int:
    """Refuses what ctypes would cut short without a word."""
    if not isinstance(value, (int, np.integer)) or not 0 <= value < 2**bits:
        raise ValueError(f"{name} must be an integer from 0 to 2^{bits} - 1, not {value!r}")
    return int(value)
