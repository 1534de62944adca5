"""What the tests of accept share."""

import os
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from program import MPIRUN, PROGRAM

CONFIGS = Path(__file__).resolve().parents[2] / "configs"
SMALL = ["accept", "--duration", "0.2s", "--size", 256, "--host-memory", "8MiB", "--threads", 1]
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


def named(result):
    return {finding["rank"] for finding in result["findings"]}


def on_nodes(hosts, *arguments):
    """A command with one rank under each of these node names."""
    words = [MPIRUN]
    for host in hosts:
        words += ["-np", "1", "env", f"SLURMD_NODENAME={host}", PROGRAM, *map(str, arguments), ":"]
    return words[:-1]


def launcher():
    """Of these three, only the first lets the other ranks live for a while after it loses one."""
    version = subprocess.check_output([MPIRUN, "--version"], text=True)
    return "MPICH" if "HYDRA" in version else "Open MPI 4" if ") 4." in version else "Open MPI 5"


def children(pid):
    found = []
    for task in Path(f"/proc/{pid}/task").iterdir():
        with suppress(FileNotFoundError, ProcessLookupError):  # the thread has ended meanwhile
            found += map(int, (task / "children").read_text().split())
    return found


def pid_of_rank(job, rank):
    marks = {f"{name}={rank}".encode() for name in ["OMPI_COMM_WORLD_RANK", "PMI_RANK"]}
    started = children(job.pid)
    started += [pid for proxy in started for pid in children(proxy)]  # MPICH has one between
    return next(pid for pid in started
                if marks & set(Path(f"/proc/{pid}/environ").read_bytes().split(b"\0")))


@contextmanager
def running(words, until):
    """Starts a command, and yields it once `until` holds."""
    with subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True,
                          env={**os.environ, **NO_GPU}) as process:
        try:
            while not until():
                assert process.poll() is None
                time.sleep(0.05)
            yield process
        finally:
            process.terminate()


def has_measured(output, ranks):
    journals = [Path(f"{output}.evidence/{rank}.journal") for rank in range(ranks)]
    return lambda: all(path.exists() and b"-gflops" in path.read_bytes() for path in journals)


def as_first_release(file):
    """Removes the tables and the columns that the first release did not write."""
    for name in ("checks", "quantities", "rates", "gaps", "rulings/quantity", "rulings/time",
                 "rulings/detail", "rulings/summary", "rulings/replay", "devices/kernel",
                 "devices/replaced_by"):
        del file["acceptance"][name]
    del file["findings/part"], file["findings/quantity"]
