"""Sorts things into groups, which keep the order of their first members."""

from collections.abc import Callable, Iterable
from typing import TypeVar

import numpy as np

from .model import Array

T = TypeVar("T")
Key = TypeVar("Key")


def grouped(things: Iterable[T], key: Callable[[T], Key]) -> dict[Key, list[T]]:
    groups: dict[Key, list[T]] = {}
    for thing in things:
        groups.setdefault(key(thing), []).append(thing)
    return groups


def rows_by(keys: Array) -> dict[int, Array]:
    """The rows that have each whole number, in ascending order of both."""
    order = np.argsort(keys, kind="stable")
    distinct, starts = np.unique(keys[order], return_index=True)
    return dict(zip(distinct.tolist(), np.split(order, starts[1:])))
