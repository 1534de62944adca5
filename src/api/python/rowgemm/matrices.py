"""Describes a rank's arrays to the library. A wrong argument raises ValueError or TypeError."""

from dataclasses import dataclass
from typing import Any, Literal, Mapping, Optional, Protocol, Union

import numpy as np
from numpy.typing import ArrayLike

from .native import ALL, COLUMN_MAJOR, ROW_MAJOR, TYPES, Matrix, Side, fitting


class DeviceArray(Protocol):
    """An array on a GPU, such as CuPy, Numba and PyTorch make."""

    @property
    def __cuda_array_interface__(self) -> Mapping[str, Any]: ...


Array = Union[ArrayLike, DeviceArray]


@dataclass(frozen=True)
class ColumnBlocks:
    """This rank's columns of a matrix whose blocks lie side by side in the order of the ranks."""

    array: Array


@dataclass(frozen=True)
class BlockCyclic:
    """This rank's entries of a matrix that is dealt to a grid in blocks, as in ScaLAPACK.

    Each pair gives the rows and then the columns. `shape` is that of the whole matrix, and `part`
    is the submatrix that takes part in the product. The ranks fill the grid by rows unless
    `grid_order` is "F".
    """

    array: Array
    shape: tuple[int, int]
    block: tuple[int, int]
    grid: tuple[int, int]
    grid_order: Literal["C", "F"] = "C"
    part: tuple[slice, slice] = (slice(None), slice(None))


Operand = Union[Array, ColumnBlocks, BlockCyclic]


class Block:
    """One rank's memory of one matrix."""

    def __init__(self, name: str, operand: Operand, written: bool = False) -> None:
        self.name = name
        self.layout = operand if isinstance(operand, (ColumnBlocks, BlockCyclic)) else None
        array: Any = self.layout.array if self.layout else operand
        self.on_device = hasattr(array, "__cuda_array_interface__")
        self.may_copy = not written and not self.on_device
        if written and not self.on_device and not isinstance(array, np.ndarray):
            raise TypeError(f"{name} must be a NumPy array or a GPU's, not {type(array).__name__}")
        self._take(array if self.on_device else np.asarray(array))
        masked = isinstance(array, np.ma.MaskedArray) and np.any(array.mask)
        if masked or self.interface.get("mask") is not None:
            raise ValueError(f"{name} has a mask: fill its masked entries first")
        if len(self.shape) != 2:
            raise ValueError(f"{name} has the shape {self.shape}, but a matrix has two dimensions")
        if written and self.interface["data"][1]:
            raise ValueError(f"{name} is read-only")

    def _take(self, array: Any) -> None:
        self.array = array  # This keeps a copy alive.
        self.interface = (array.__cuda_array_interface__ if self.on_device
                          else array.__array_interface__)
        self.shape: tuple[int, ...] = tuple(self.interface["shape"])
        self.dtype = np.dtype(self.interface["typestr"])

    def stride(self, order: int) -> Optional[int]:
        """The entries between its rows or columns, or None unless it lies in memory in `order`."""
        size = self.dtype.itemsize
        strides = self.interface.get("strides") or (self.shape[1] * size, size)
        lines, length = self.shape[order], self.shape[1 - order]
        if lines == 0 or length == 0:
            return 0
        step = strides[order] if lines > 1 else length * size
        sound = step >= length * size and step % size == 0
        aligned = self.interface["data"][0] % self.dtype.alignment == 0
        together = length == 1 or strides[1 - order] == size
        return step // size if sound and aligned and together else None

    def orders(self) -> set[int]:
        """An array of one row or one column may lie in both orders."""
        return {order for order in (ROW_MAJOR, COLUMN_MAJOR) if self.stride(order) is not None}

    def convert(self, dtype: "np.dtype[Any]") -> None:
        """Copies the array if the library could not use it as it is."""
        if dtype not in TYPES:
            raise TypeError(f"the product would be in {dtype}, but it must be in float32, float64, "
                            "complex64 or complex128")
        if self.dtype != dtype:
            if not self.may_copy or not np.can_cast(self.dtype, dtype):
                raise TypeError(f"{self.name} holds {self.dtype}, but the product is in {dtype}: "
                                "convert it first")
            self._take(self.array.astype(dtype))
        if not self.orders():
            if not self.may_copy:
                raise ValueError(f"neither the rows nor the columns of {self.name} are contiguous "
                                 "and in order: give a copy")
            self._take(self.array.copy(order="K"))

    def sides(self) -> list[Side]:
        layout = self.layout
        if not isinstance(layout, BlockCyclic):
            groups = (1, 0) if layout else (0, 1)
            return [Side(self.shape[axis], 0, groups[axis], count=ALL) for axis in (0, 1)]
        if layout.grid_order not in ("C", "F") or min(*layout.block, *layout.grid) < 1:
            raise ValueError(f"{self.name} needs a block and a grid of at least 1×1, and the "
                             'grid_order "C" or "F"')
        sides = []
        for axis in (0, 1):
            size, block, count = (fitting(f"{self.name}'s {field}", getattr(layout, field)[axis])
                                  for field in ("shape", "block", "grid"))
            part = range(size)[layout.part[axis]]
            if not isinstance(part, range) or part.step != 1:
                raise ValueError(f"the part of {self.name} must be two slices without a step")
            sides.append(Side(size, block, count, offset=part.start, count=len(part),
                              room=self.shape[axis]))
        return sides

    def described(self, sides: list[Side], order: int) -> Matrix:
        by_columns = isinstance(self.layout, BlockCyclic) and self.layout.grid_order == "F"
        # An empty array may have an address, and its room of 0 would not be checked.
        address = self.interface["data"][0] if all(self.shape) else None
        return Matrix(address, self.stride(order), *sides, TYPES[self.dtype],
                      order, by_columns, self.on_device)
