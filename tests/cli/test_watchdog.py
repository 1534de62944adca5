import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from acceptance import NO_GPU, SMALL, has_measured, named, pid_of_rank, running
from program import command, random_matrix, run, run_json, save

# The first measurement comes after about two seconds, and the end long after any test needs it.
LONG = ["accept", "--duration", "24s", "--size", 256, "--threads", 1, "--host-memory", "8MiB",
        "--tolerance", "90%", "-o", "out.h5"]
TIMEOUT = ["--timeout", "5s"]


def assert_hang_of(rank, phase, result):
    assert result["verdict"] == "failed" and named(result) == {rank}
    assert f"in phase {phase}" in result["findings"][0]["message"]
    assert run_json("report", "out.h5", code=12)["findings"] == result["findings"]


def test_a_stalled_rank_is_named_with_its_phase():
    assert_hang_of(2, "compute", run_json(*SMALL, *TIMEOUT, "--inject", "stall:rank=2", "-o",
                                          "out.h5", ranks=4, code=12, env=NO_GPU))


def test_bench_and_multiply_name_a_stalled_rank_too():
    common = [*TIMEOUT, "-o", "out.h5", "--force", "--balance", "equal", "--inject"]
    assert_hang_of(0, "multiply", run_json("bench", "--size", 300, *common, "stall:rank=0",
                                           code=12))
    a = save("a.h5", a=random_matrix(300, 300))
    assert_hang_of(1, "multiply", run_json("multiply", a, a, *common, "stall:rank=1", ranks=2,
                                           code=12))


def test_work_that_outlasts_the_timeout_is_no_hang():
    run("bench", "--size", 600, "--backend", "serial", "--resident", "--sustain", "6s", "--repeat",
        1, "--timeout", "4s", "--balance", "1,0", ranks=2)


def test_when_rank_0_is_stopped_from_outside_another_stores_the_verdict():
    with running(command(*LONG, *TIMEOUT, "--json", ranks=4), has_measured("out.h5", 4)) as job:
        os.kill(pid_of_rank(job, 0), signal.SIGSTOP)
        result = json.loads(job.communicate(timeout=120)[0])
    assert job.returncode == 12
    assert_hang_of(0, "compute", result)
    assert {each["device"] for each in result["acceptance"]["measurements"]} == {0, 1, 2, 3}


@pytest.mark.parametrize("rank", [0, 3])
def test_report_names_a_rank_that_crashed(rank):
    done = subprocess.run(command(*SMALL, "--inject", f"crash:rank={rank}", "-o", "out.h5",
                                  ranks=4), env={**os.environ, **NO_GPU}, timeout=120,
                          stdin=subprocess.DEVNULL, capture_output=True)
    assert done.returncode != 0
    result = run_json("report", "out.h5", code=12)
    assert named(result) == {rank} and "fell silent" in result["findings"][0]["message"]


@pytest.mark.parametrize("stop", [signal.SIGUSR1, signal.SIGKILL])
def test_a_run_that_is_ended_keeps_its_evidence_and_blames_nobody(stop):
    with running(command(*LONG), has_measured("out.h5", 1)) as job:
        job.send_signal(stop)
        assert job.wait(timeout=120) == (3 if stop == signal.SIGUSR1 else -stop)
    for journal in Path().glob("out.h5.evidence/*"):
        journal.write_bytes(journal.read_bytes() + b"half of a frame that never ended")
    result = run_json("report", "out.h5", code=3)
    assert named(result) == {None} and result["acceptance"]["measurements"]
