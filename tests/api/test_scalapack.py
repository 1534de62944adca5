"""ScaLAPACK's own testers with librowgemm_scalapack.so preloaded, and a program that links it.

ROWGEMM_TESTERS names the testers to run on the input that comes with them, such as "xzlu xdsvd".
"""

import os
import random
import re
import subprocess
from pathlib import Path

import pytest

LIBRARY = os.environ["ROWGEMM_SCALAPACK_LIBRARY"]
TESTERS = Path(os.environ.get("ROWGEMM_TESTERS_FOLDER", os.devnull))
needs_testers = pytest.mark.skipif(
    not TESTERS.is_dir() and "ROWGEMM_NEED_SCALAPACK" not in os.environ,
    reason="Debian's scalapack-mpi-test is not installed")


def launch(ranks, program, folder, preload=True, **settings):
    environment = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
    environment |= {"ROWGEMM_SUMMARY": "1", "OPENBLAS_NUM_THREADS": "1", **settings}
    if preload:
        environment["LD_PRELOAD"] = LIBRARY
    return subprocess.run(
        [os.environ["ROWGEMM_MPIRUN"], "-n", str(ranks), "--bind-to", "none", program],
        cwd=folder, env=environment, text=True, capture_output=True, timeout=500)


def calls_of(routine, done):
    assert done.returncode == 0, done.stdout + done.stderr
    line = rf"rowgemm: rank \d+: {routine} on openmp: (\d+) call"
    return sum(map(int, re.findall(line, done.stderr)))


def pblas_input(letter, problems):
    """Random products on four grids, in the format that the level 3 testers read."""
    dice = random.Random(letter)

    def line(*choices):
        return " ".join(str(dice.choice(choices)) for _ in range(problems))

    ops = ["'N'", "'T'", "'C'"]
    scalars = ["(0.7,-1.5)", "(-0.3,0.4)"] if letter in "cz" else ["0.7", "-0.3"]
    lines = ["'GEMM'", "'rowgemm'", "'unused'", "6", "F", "T", "0", "3", "16.0", "8",
             "4", "2 1 3 1", "2 4 1 1", *scalars, str(problems),
             line("'N'"), line("'L'"), line(*ops), line(*ops), line("'U'")]
    lines += [line(*range(1, 31)) for _ in "MNK"]
    for _ in "ABC":
        lines += [line(42, 45), line(42, 45)]
        lines += [line(1, 2, 3, 7, 50) for _ in range(4)]
        lines += [line(0, 0, -1), line(0, 0, -1), line(*range(1, 13)), line(*range(1, 13))]
    others = ["SYMM", "HEMM", "SYRK", "HERK", "SYR2K", "HER2K", "TRMM", "TRSM", "GEADD", "TRADD"]
    lines += [f"P{letter.upper()}GEMM  T"]
    lines += [f"P{letter.upper()}{name:6}F" for name in others if letter in "cz" or name[0] != "H"]
    return "\n".join(lines) + "\n"


@needs_testers
@pytest.mark.parametrize("letter", "sdcz")
def test_the_pblas_tester_passes_with_its_error_exits(letter, tmp_path):
    problems = 12
    routine = f"P{letter.upper()}GEMM"
    (tmp_path / f"P{letter.upper()}BLAS3TST.dat").write_text(pblas_input(letter, problems))
    done = launch(4, TESTERS / f"PBLAS/{letter}pb3tst", tmp_path)
    assert calls_of(routine, done) == 4 * problems
    assert "Error-exit tests completed" in done.stdout and "ERROR" not in done.stdout
    assert re.search(rf"{routine}\s+{4 * problems}\s+{4 * problems}\s+0\s+0", done.stdout)


@needs_testers
@pytest.mark.parametrize("tester", os.environ.get("ROWGEMM_TESTERS", "xdlu").split())
def test_a_solvers_tester_passes(tester, tmp_path):
    for file in TESTERS.glob("*.dat"):
        (tmp_path / file.name).write_text(file.read_text())
    done = launch(4, TESTERS / tester, tmp_path)
    calls = calls_of(f"P{tester[1].upper()}GEMM", done)
    assert calls > 0 or tester[2:] != "lu"  # Cholesky and QR, for two, have no use for p?gemm
    assert re.search(r"[1-9]\d* tests completed and passed", done.stdout)
    assert set(re.findall(r"(\d+) tests completed and failed", done.stdout)) == {"0"}


@pytest.fixture
def solver():
    return os.environ.get("ROWGEMM_SOLVER") or pytest.skip("ScaLAPACK is not installed")


def test_a_linked_solver_uses_it_on_grid_after_grid_and_gains_no_threads(solver, tmp_path):
    done = launch(2, solver, tmp_path, preload=False, ROWGEMM_VERIFY="fast")
    assert calls_of("PDGEMM", done) == 3 * 6
    assert re.findall(r"(\dx\d): (.*)", done.stdout) == [("2x1", "1"), ("1x2", "1"), ("1x1", "1")]
    share = max(1, len(os.sched_getaffinity(0)) // 2)
    gained = [int(count) for count in re.findall(r"new threads: (\d+)", done.stdout)]
    assert len(gained) == 2 and max(gained) < share


def test_it_is_silent_unless_asked(solver, tmp_path):
    done = launch(2, solver, tmp_path, preload=False, ROWGEMM_SUMMARY="")
    assert done.returncode == 0 and "rowgemm" not in done.stderr


@pytest.mark.parametrize("name, message", [("ROWGEMM_BACKEND", "backend must be one of"),
                                           ("ROWGEMM_THREADS", "ROWGEMM_THREADS must be")])
def test_a_bad_setting_ends_the_job_with_its_name(solver, tmp_path, name, message):
    done = launch(2, solver, tmp_path, preload=False, **{name: "many"})
    assert done.returncode != 0 and f"rowgemm: PDGEMM: {message}" in done.stderr
