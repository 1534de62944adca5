"""One MPI call on one of four nodes is damaged, delayed or hung, by faulty_adapter.cpp.

ROWGEMM_FAULT_CASES=500 makes the long run, and ROWGEMM_FAULT_SEED draws other cases."""

import json
import os
import random
import shutil
import signal
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pytest

from acceptance import NO_GPU
from program import MPIRUN, PROGRAM, load, random_matrix, run, save

CASES = int(os.environ.get("ROWGEMM_FAULT_CASES", 24))
SEED = int(os.environ.get("ROWGEMM_FAULT_SEED", 1))
NODES = 4
COMMON = "--threads 1 --backend openmp --timeout 5s --json -o out.h5 --force"
# MPI is given ten seconds to start and to end, however short the timeout is.
MOST_SECONDS = 20
# The simulated clock keeps a busy machine from making healthy nodes slow.
ACCEPT = ("accept --duration 0.05s --size 128 --host-memory 16MiB --precision fp64 "
          "--simulated-clock --bad-hosts bad")
MULTIPLY = "multiply ../a.h5 ../b.h5 --balance equal --panel-depth 64 --grid"
# Each command has its number of ranks, and its share of the cases.
COMMANDS = {f"{MULTIPLY} 4x1": (4, 3), f"{MULTIPLY} 2x2": (4, 3), f"{MULTIPLY} 1x4": (4, 2),
            f"{MULTIPLY} 2x1x2": (4, 3), f"{MULTIPLY} 1x1x4": (4, 2), f"{MULTIPLY} 4x2": (8, 1),
            ACCEPT: (4, 6)}
KINDS = {"flip-sent": 30, "flip-received": 30, "wipe-sent": 6, "wipe-received": 6, "delay": 16,
         "hang": 7, "freeze": 5}
CODES = {"pass": 0, "failed": 12, "wrong": 13}


@dataclass
class Case:
    command: str
    rank: int
    kind: str
    place: str
    call: int
    number: int = 0

    @property
    def node(self):
        return node_of(self.rank, self.command)


def node_of(rank, command):
    return f"n{rank * NODES // COMMANDS[command][0]}"


def start(command, settings, folder):
    """Runs a command with the adapter on each rank that has a setting for it."""
    words = [MPIRUN]
    for rank in range(COMMANDS[command][0]):
        adapter = [f"LD_PRELOAD={os.environ['ROWGEMM_FAULTY_ADAPTER']}", settings.get(rank)]
        words += ["-np", "1", "env", f"SLURMD_NODENAME={node_of(rank, command)}",
                  *(adapter if rank in settings else []), PROGRAM, *f"{command} {COMMON}".split(),
                  ":"]
    # Open MPI starts faster if it need not look for networks, and ends faster without its grace.
    quick = {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader",
             "OMPI_MCA_mpi_yield_when_idle": "1", "OMPI_MCA_odls_base_sigkill_timeout": "0"}
    return subprocess.run(["timeout", "150", *words[:-1]], cwd=folder, capture_output=True,
                          text=True, env={**os.environ, **NO_GPU, **quick},
                          stdin=subprocess.DEVNULL)


class Trials:
    def __init__(self, folder):
        self.folder = folder
        a = save(folder / "a.h5", a=random_matrix(150, 260))
        b = save(folder / "b.h5", b=random_matrix(260, 140, seed=2))
        run("multiply", a, b, "--backend", "serial", "-o", folder / "right.h5")
        self.right = load(folder / "right.h5")
        self.older = save(folder / "older.h5", C=np.ones((2, 2)))

    @cache
    def calls(self, command):
        """For each rank of a healthy run, how many calls, sends and receives each place has."""
        folder, ranks = Path(mkdtemp(dir=self.folder)), range(COMMANDS[command][0])
        done = start(command, {rank: f"ADAPTER_CALLS={rank}" for rank in ranks}, folder)
        assert done.returncode == 0, done
        lines = [(folder / str(rank)).read_text().splitlines() for rank in ranks]
        return [{place: list(map(int, counts)) for place, *counts in map(str.split, each)}
                for each in lines]

    def draw(self, index):
        choose = random.Random(f"{SEED} {index}")
        [command] = choose.choices(list(COMMANDS), [share for _, share in COMMANDS.values()])
        [kind] = choose.choices(list(KINDS), KINDS.values())
        rank = choose.randrange(COMMANDS[command][0])
        column = 1 if kind.endswith("sent") else 2 if kind.endswith("received") else 0
        counts = {place: each[column] for place, each in self.calls(command)[rank].items()}
        # Polls are by far the most frequent calls, and must not crowd out the others.
        [place] = choose.choices(list(counts), [min(count, 25) for count in counts.values()])
        number = choose.randrange(50, 500) if kind == "delay" else choose.getrandbits(32)
        return Case(command, rank, kind, place, int(choose.random() * counts[place]), number)

    def attempt(self, case):
        """Holds a case to the promises. Returns its outcome and its result, or None if the run
        made too few calls to meet the fault, as it can where their number depends on timing."""
        folder = Path(mkdtemp(dir=self.folder))
        shutil.copy(self.older, folder / "out.h5")
        fault = f"ADAPTER_FAULT={case.kind} {case.place} {case.call} {case.number}"
        done = start(case.command, {case.rank: fault}, folder)
        ended = time.time()
        try:
            if not (folder / "struck").exists():
                assert done.returncode == 0
                return None
            waited = ended - (folder / "struck").stat().st_mtime
            assert done.returncode == 0 or waited < MOST_SECONDS, f"it took {waited:.0f} s to end"
            result = json.loads(done.stdout)
            outcome = self.check_verdict(case, result, done.returncode)
            outcome += self.check_files(case, result, folder)
        except (AssertionError, ValueError) as error:
            raise AssertionError(f"{case} in {folder} exits {done.returncode}: {error}\n"
                                 f"{done.stderr}") from error
        shutil.rmtree(folder)
        return outcome, result

    def check_verdict(self, case, result, code):
        verdict = result["verdict"]
        # The first messages start the watchdog, so losing one of them is like a hang.
        hangs = case.kind in ("hang", "freeze") or (
            case.kind.startswith("wipe") and case.call == 0 and verdict == "failed")
        blamed = {finding["host"] for finding in result["findings"]} - {"", None}
        assert blamed <= {case.node}, f"it blames {blamed}"
        assert verdict in ("pass", "failed" if hangs else "pass" if case.kind == "delay"
                           else "wrong"), f"the verdict is {verdict}"
        if hangs and verdict == "pass":
            # Open MPI 4's mpirun can crash if a rank exits while others are in MPI_Finalize.
            assert code == 3 or (code == -signal.SIGSEGV and case.place == "MPI_Finalize")
            return "incomplete, after the verdict was printed"
        assert code == CODES[verdict]
        if verdict == "pass":
            return verdict
        assert len(result["findings"]) == 1, result["findings"]
        return f"{verdict}, blames {'that node' if blamed else 'nobody'}"

    def check_files(self, case, result, folder):
        files = list(folder.glob("out*.h5"))
        new = [file for file in files if file.read_bytes() != self.older.read_bytes()]
        assert len(new) == 1, f"it stores {new}"
        stored = json.loads(subprocess.run([PROGRAM, "report", new[0], "--json"],
                                           capture_output=True).stdout)
        passed = stored["verdict"] == "pass"
        assert passed or result["verdict"] != "pass", "no pass is stored"
        if case.command == ACCEPT:
            whole = stored["acceptance"]["terms"]["finished"]
            bad = folder / "bad"
            assert not bad.exists() or bad.read_text() in ("", f"{case.node}\n"), bad.read_text()
        else:
            whole = passed
            assert not passed or np.array_equal(load(new[0]), self.right), "a wrong C passes"
        assert whole or len(new) < len(files), "the older file is lost"
        return "" if stored["verdict"] == result["verdict"] else (
            f", after {stored['verdict']} was stored")


@pytest.fixture(scope="module")
def trials(tmp_path_factory):
    return Trials(tmp_path_factory.mktemp("trials"))


def test_damage_to_the_verifications_figures_in_accept_blames_no_healthy_node(trials):
    # Of the first thread's synchronous sends, only the figures have tag 0.
    outcome, result = trials.attempt(Case(ACCEPT, 2, "flip-sent", "MPI_Issend:0", 0, 40))
    assert outcome == "wrong, blames nobody"
    assert "figures were damaged on their way from rank 2 on n2" in result["findings"][0]["message"]


@pytest.mark.parametrize("kind, place, call", [
    ("flip-received", "MPI_Allgather", 0), ("flip-sent", "MPI_Gatherv", 0),
    ("flip-received", "MPI_Bcast", 1), ("flip-received", "MPI_Iallreduce", 9),
    ("flip-sent", "MPI_Issend:0", 0), ("wipe-received", "MPI_Iallreduce", 9),
    ("flip-sent", "MPI_Issend:0@watchdog", 0)])
def test_each_kind_of_message_is_checked(trials, kind, place, call):
    command = ACCEPT if "watchdog" in place else f"{MULTIPLY} 2x2"
    outcome, result = trials.attempt(Case(command, 3, kind, place, call, 30))
    assert outcome.startswith("wrong, blames nobody")
    # The watchdog's damage may be noticed within the network check, which then tells of it.
    checks = ["transfer", "network"] if command == ACCEPT else ["transfer"]
    assert result["findings"][0]["check"] in checks
    assert "damaged" in result["findings"][0]["message"]


def test_any_fault_ends_the_run_in_time_and_blames_that_node_or_nobody(trials, capsys):
    counts, failures, drawn = Counter(), [], 0
    with ThreadPoolExecutor(4) as pool:
        while (struck := sum(counts.values())) < CASES:
            cases = [trials.draw(index) for index in range(drawn, drawn + CASES - struck)]
            drawn += len(cases)
            assert drawn <= 3 * CASES, "most faults never strike"
            for case, attempt in zip(cases, [pool.submit(trials.attempt, each) for each in cases]):
                if attempt.exception():
                    failures.append(str(attempt.exception()))
                    counts[case.command.split()[0], case.kind, "BREAKS A PROMISE"] += 1
                elif attempt.result():
                    counts[case.command.split()[0], case.kind, attempt.result()[0]] += 1
    with capsys.disabled():
        print(f"\n{CASES} of {drawn} faults struck, with seed {SEED}")
        for (command, kind, outcome), count in sorted(counts.items()):
            print(f"{count:5}  {command:9} {kind:14} {outcome}")
    assert not failures, "\n".join(failures)
