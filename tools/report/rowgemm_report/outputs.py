"""Writes files as the program does: whole or not at all, and over nothing unasked."""

import os
import secrets
from collections.abc import Iterable

import h5py

from .verdicts import Refusal


def require_free(paths: list[str], force: bool) -> None:
    if len({os.path.realpath(path) for path in paths}) < len(paths):
        raise Refusal("two outputs have the same name: each needs its own")
    for path in filter(os.path.lexists, paths):
        if not os.path.isfile(path):
            raise Refusal(f"{path} is not a plain file: give another name")
        if os.access(path, os.R_OK) and h5py.is_hdf5(path):
            raise Refusal(f"{path} is an HDF5 file, which is never replaced: give another name")
        if not force:
            raise Refusal(f"{path} exists: give another name, or --force to replace it")


def write_all(texts: Iterable[tuple[str, str]]) -> None:
    """Nothing is replaced until every text, given after its path, is on the disk."""
    staged = {}
    path = ""
    try:
        for path, text in texts:
            partial = f"{os.path.realpath(path)}.partial-{secrets.token_hex(4)}"
            with open(partial, "x", encoding="utf-8", newline="") as file:
                staged[path] = partial
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
        for path in list(staged):
            os.replace(staged[path], os.path.realpath(path))
            del staged[path]
    except OSError as error:
        raise Refusal(f"cannot write {path}: {error.strerror}") from error
    finally:
        for partial in staged.values():
            os.unlink(partial)
