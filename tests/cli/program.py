"""Runs the program as a user does."""

import json
import os
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest

PROGRAM = os.environ.get("ROWGEMM", "rowgemm")
MPIRUN = os.environ.get("ROWGEMM_MPIRUN", "mpirun")


def command(*arguments, ranks=None):
    launcher = [] if ranks is None else [MPIRUN, "-np", str(ranks)]
    return [*launcher, PROGRAM, *map(str, arguments)]


def launch(words, code=0, env=None, **options):
    # Open MPI would otherwise wait a second for ranks that have already exited with an error.
    environment = {**os.environ, "OMPI_MCA_odls_base_sigkill_timeout": "0", **(env or {})}
    done = subprocess.run(words, capture_output=True, encoding="utf-8", errors="replace",
                          timeout=300, env=environment, stdin=subprocess.DEVNULL, **options)
    assert done.returncode == code, done.stdout + done.stderr
    return done


def run(*arguments, ranks=None, **options):
    return launch(command(*arguments, ranks=ranks), **options)


def run_json(*arguments, **options):
    return json.loads(run(*arguments, "--json", **options).stdout)


def refusal(*arguments, **options):
    """The one message of a request that must be refused, and must print nothing else."""
    done = run(*arguments, code=2, **options)
    messages = [line for line in done.stderr.splitlines() if line.startswith("rowgemm: ")]
    assert len(messages) == 1 and done.stdout == "" and "HDF5-DIAG" not in done.stderr, done
    return messages[0]


def save(path, **datasets):
    with h5py.File(path, "w") as file:
        for name, values in datasets.items():
            file[name] = values
    return path


def load(path, name="C"):
    with h5py.File(path, "r") as file:
        return file[name][()]


def random_matrix(rows, columns, dtype="f8", seed=1):
    scale = 100 if np.dtype(dtype).kind in "iu" else 1
    low = 0 if np.dtype(dtype).kind == "u" else -1
    return (np.random.default_rng(seed).uniform(low, 1, (rows, columns)) * scale).astype(dtype)


def assert_agrees_with_numpy(c, a, b):
    a, b = a.astype(c.dtype).astype("f8"), b.astype(c.dtype).astype("f8")
    bound = (a.shape[1] + 1) * np.finfo(c.dtype).eps * (np.abs(a) @ np.abs(b))
    assert c.shape == bound.shape and np.all(np.abs(c - a @ b) <= bound)


def samples():
    if "ROWGEMM_SAMPLES" not in os.environ:
        pytest.skip("ROWGEMM_SAMPLES does not name the folder of real files")
    return Path(os.environ["ROWGEMM_SAMPLES"])
