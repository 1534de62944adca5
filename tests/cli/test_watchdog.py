import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from acceptance import NO_GPU, SMALL, has_measured, launcher, named, on_nodes, pid_of_rank, running
from program import command, launch, random_matrix, run, run_json, save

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


def test_a_hang_reaches_the_host_list_and_junit_without_an_output():
    result = run_json(*SMALL, *TIMEOUT, "--inject", "stall:rank=0", "--bad-hosts", "bad", "--junit",
                      "out.xml", code=12, env={**NO_GPU, "SLURMD_NODENAME": "n1"})
    assert [finding["check"] for finding in result["findings"]] == ["watchdog"]
    assert Path("bad").read_text() == "n1\n"
    assert '<failure type="failed"' in Path("out.xml").read_text()


def test_one_rank_alone_gives_the_verdict_while_the_launcher_takes_its_time():
    words = command(*SMALL, "--timeout", "3s", "--inject", "stall:rank=0", "--json", ranks=3)
    done = launch(words, code=12, env={**NO_GPU, "OMPI_MCA_odls_base_sigkill_timeout": "3"})
    assert named(json.loads(done.stdout)) == {0}


def test_a_rank_that_hears_a_minority_of_nodes_blames_none():
    words = on_nodes(["n0", "n1", "n2", "n3"], *LONG, *TIMEOUT, "--json", "--bad-hosts", "bad")
    with running(words, has_measured("out.h5", 4)) as job:
        for pid in [pid_of_rank(job, rank) for rank in (1, 2, 3)]:
            os.kill(pid, signal.SIGSTOP)
        result = json.loads(job.communicate(timeout=120)[0])
    assert result["verdict"] == "failed" and named(result) == {None}
    assert "ranks 1-3" in result["findings"][0]["message"] and Path("bad").read_text() == ""


def test_a_cpu_product_that_outlasts_the_timeout_is_no_hang():
    run("accept", "--size", 896, "--only", "compute", "--precision", "fp64", "--duration", "0.1s",
        "--threads", 1, "--cpu-kernel", "portable", "--timeout", "2s", env=NO_GPU)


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
    words = command(*SMALL, "--timeout", "10s", "--inject", f"crash:rank={rank}", "-o", "out.h5",
                    ranks=4)
    if launcher() == "Open MPI 5":
        words[1:1] = ["--runtime-options", "recoverable"]
    done = subprocess.run(words, env={**os.environ, **NO_GPU}, timeout=120,
                          stdin=subprocess.DEVNULL, capture_output=True)
    assert done.returncode != 0 or "recoverable" in words
    if launcher() == "MPICH":
        assert named(run_json("report", "out.h5", code=3)) == {None}
        return
    result = run_json("report", "out.h5", code=12)
    assert named(result) == {rank} and "silent" in result["findings"][0]["message"]


def test_a_lone_rank_that_crashed_cannot_be_told_from_a_killed_job():
    run(*SMALL, "--inject", "crash:rank=0", "-o", "out.h5", env=NO_GPU, code=-signal.SIGKILL)
    assert named(run_json("report", "out.h5", code=3)) == {None}


@pytest.mark.parametrize("stop", [signal.SIGUSR1, signal.SIGKILL])
def test_a_run_that_is_ended_keeps_its_evidence_and_blames_nobody(stop):
    with running(command(*LONG), has_measured("out.h5", 1)) as job:
        job.send_signal(stop)
        assert job.wait(timeout=120) == (3 if stop == signal.SIGUSR1 else -stop)
    for journal in Path().glob("out.h5.evidence/*"):
        journal.write_bytes(journal.read_bytes() + b"half of a frame that never ended")
    result = run_json("report", "out.h5", code=3)
    assert named(result) == {None} and result["acceptance"]["measurements"]
