"""What every installation must be able to do, however it was made."""

import os
import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np

SOURCE = Path(__file__).resolve().parents[2]
SITE_SETTINGS = SOURCE / "jobs/site.local.sh"
MPIRUN = os.environ.get("ROWGEMM_MPIRUN", "mpirun")


def run(*words, code=0, **options):
    """Both outputs of a command that must end with `code`."""
    done = subprocess.run([*map(str, words)], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, encoding="utf-8", errors="replace", **options)
    assert done.returncode == code, done.stdout
    return done.stdout


def install_and_move(build, folder):
    run("cmake", "--install", build, "--prefix", folder / "first place")
    return Path(shutil.move(folder / "first place", folder / "moved"))


def assert_complete(prefix):
    for pattern in ["bin/rowgemm", "bin/rowgemm-report", "lib*/**/librowgemm.so",
                    "include/rowgemm/rowgemm.hpp", "share/doc/rowgemm/docs/install.md",
                    "lib*/**/cmake/rowgemm/rowgemm-config.cmake", "share/man/man1/rowgemm.1",
                    "share/bash-completion/completions/rowgemm", "share/modulefiles/rowgemm/*"]:
        assert list(prefix.glob(pattern)), pattern
    for original in {*SOURCE.glob("configs/*"), *SOURCE.glob("jobs/**/*")} - {SITE_SETTINGS}:
        copy = prefix / "share/rowgemm" / original.relative_to(SOURCE)
        assert copy.exists() and os.access(copy, os.X_OK) == os.access(original, os.X_OK), copy


def assert_multiplies(prefix, folder):
    a, b = np.arange(35.0).reshape(5, 7), np.arange(21.0).reshape(7, 3)
    np.save(folder / "a.npy", a)
    np.save(folder / "b.npy", b)
    run(MPIRUN, "-np", 2, prefix / "bin/rowgemm", "multiply", "a.npy", "b.npy", "-o", "c.h5",
        cwd=folder)
    with h5py.File(folder / "c.h5") as file:
        assert np.array_equal(file["C"], a @ b)


def assert_example_runs(prefix, folder):
    run("cmake", "-S", prefix / "share/doc/rowgemm/examples", "-B", folder / "example",
        f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_CXX_FLAGS=-Wall -Wextra -Werror")
    run("cmake", "--build", folder / "example")
    # 50 terms of 0.5 from each rank's rows of B, which hold 1, 2 and 3.
    assert "C[0][0] = 150, checksum " in run(MPIRUN, "-np", 3, folder / "example/row_blocks")
