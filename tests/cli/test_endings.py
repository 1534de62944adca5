"""Every run ends, with a verdict that can be read, and replaces nothing with something worse."""

import json
import os
import signal
import subprocess
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import numpy as np

from acceptance import NO_GPU, SMALL, has_measured, pid_of_rank, running
from program import command, load, refusal, run, run_json, save

ENDLESS = ["accept", "--duration", "1h", "--size", 256, "--threads", 1, "--only", "compute"]


def start(*arguments, broken=None):
    shim = {"LD_PRELOAD": os.environ["ROWGEMM_BROKEN_SYSTEM"], "BROKEN": broken} if broken else {}
    return subprocess.Popen(command(*arguments), env={**os.environ, **NO_GPU, **shim}, text=True,
                            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                            stderr=subprocess.PIPE)


def forced_endless_run():
    return running(command(*ENDLESS, "-o", "out.h5", "--force"), Path("out.h5.evidence").exists)


def test_a_hang_at_the_start_or_the_end_of_mpi_ends_the_run_and_blames_nobody():
    early = start(*SMALL, "--timeout", "2s", "-o", "early.h5", "--junit", "early.xml", "--json",
                  broken="start")
    late = start("bench", "--size", 8, "--timeout", "5s", "-o", "late.h5", broken="end")
    [finding] = json.loads(early.communicate(timeout=120)[0])["findings"]
    assert early.returncode == 12 and finding["host"] is None and "not start" in finding["message"]
    assert run_json("report", "early.h5", code=12)["findings"] == [finding]
    assert ElementTree.parse("early.xml").getroot().get("failures") == "1"
    assert "did not end" in late.communicate(timeout=120)[1] and late.returncode == 3
    run("report", "late.h5")


def test_a_signal_to_one_rank_stops_them_all():
    with running(command(*ENDLESS, "-o", "out.h5", ranks=4),
                 Path("out.h5.evidence/3.journal").exists) as job:
        os.kill(pid_of_rank(job, 3), signal.SIGUSR1)
        assert "stopped by SIGUSR1" in job.communicate(timeout=60)[0] and job.returncode == 3


def test_a_run_that_does_not_pass_is_stored_beside_an_older_result():
    a = save("a.h5", a=np.eye(300))
    run("multiply", a, a, "-o", "c.npy")
    run("bench", "--size", 4, "--save-matrices", "-o", "b.h5")
    older = {path: path.read_bytes() for path in Path().iterdir()}
    hung = run("multiply", a, a, "-o", "c.npy", "--force", "--inject", "stall:rank=0", "--timeout",
               "2s", code=12)
    assert "stored in c.unfinished.npy.h5" in hung.stdout
    run("report", "c.unfinished.npy.h5", code=12)
    assert not list(Path().glob("*.partial-*"))
    for kind, code, name in [("nan", 13, "b.wrong.h5"), ("nan", 13, "b.wrong-2.h5"),
                             ("device-error", 12, "b.unfinished.h5")]:
        run("bench", "--size", 4, "-o", "b.h5", "--force", "--inject", f"{kind}:rank=0", code=code)
        run("report", name, code=code)
    assert {path: path.read_bytes() for path in older} == older


def test_a_sweep_replaces_an_older_result_only_once_it_has_passed():
    sweep = ["bench", "--backend", "serial", "-o", "b.h5", "--force", "--size"]
    run(*sweep, 7)
    run(*sweep, "8,9,10")
    assert os.listdir() == ["b.h5"]
    with running(command(*sweep, "11,5000"), Path("b.unfinished.h5").exists) as job:
        job.kill()
    assert [each["m"] for each in run_json("report", "b.h5")["runs"]] == [8, 9, 10]
    assert [each["m"] for each in run_json("report", "b.unfinished.h5", code=3)["runs"]] == [11]


def test_accept_keeps_the_file_that_it_replaces_until_it_has_finished():
    for _ in range(2):
        run("accept", "--only", "census", "-o", "out.h5", "--force", env=NO_GPU)
    assert os.listdir() == ["out.h5"]
    older = Path("out.h5").read_bytes()
    with forced_endless_run() as job:
        job.kill()
    assert Path("out.older.h5").read_bytes() == older
    run("report", "out.h5", code=3)


def test_accept_keeps_the_journals_of_a_killed_run_that_it_replaces():
    def measured(name):
        return run_json("report", name, code=3)["acceptance"]["measurements"]

    with running(command(*ENDLESS[:2], "3s", *ENDLESS[3:], "-o", "out.h5"),
                 has_measured("out.h5", 1)) as job:
        job.kill()
    before = measured("out.h5")
    with running(command(*ENDLESS, "-o", "out.h5", "--force"), lambda: Path(
            "out.older.h5.evidence").exists() and Path("out.h5.evidence").exists()) as job:
        job.kill()
    assert before and measured("out.older.h5") == before


def test_c_replaces_an_operand_only_once_it_is_verified_and_the_operand_is_kept():
    a = np.arange(90000.0).reshape(300, 300) % 7
    np.save("a.npy", a)
    square = ["multiply", "a.npy", "a.npy", "-o", "a.npy", "--force", "--verify", "off"]
    run(*square, "--inject", "zero-tile:rank=0", code=13)
    assert np.array_equal(np.load("a.npy"), a) and not Path("a.older.npy").exists()
    assert "kept as a.older.npy" in run(*square).stdout
    assert np.array_equal(np.load("a.npy"), a @ a) and np.array_equal(np.load("a.older.npy"), a)


def test_a_configuration_that_never_ends_is_refused():
    os.mkfifo("pipe.toml")
    assert "did not end within" in refusal("accept", "--config", "pipe.toml", "--timeout", "1s")
    assert "at most 16" in refusal("accept", "--config", "/dev/zero")


def test_a_file_that_another_run_wrote_meanwhile_is_not_replaced():
    with forced_endless_run() as job:
        run(*SMALL, "--only", "compute", "--inject", "nan:rank=0", "-o", "out.h5", "--force",
            env=NO_GPU, code=13)
        job.send_signal(signal.SIGUSR1)
        assert "another program has written" in job.communicate(timeout=60)[0]
    run("report", "out.h5", code=13)
    [kept] = Path().glob("out.h5.partial-*")
    run("report", kept, code=3)


def test_no_output_replaces_an_input_that_it_does_not_stand_for():
    run("bench", "--size", 4, "--save-matrices", "-o", "b.npy.h5")
    for output in ["b.npy.h5", "b.npy"]:
        assert "holds an operand" in refusal("multiply", "b.npy.h5:/A", "b.npy.h5:/B", "-o", output,
                                             "--force")
    assert load("b.npy.h5", "A").shape == (4, 4)
    assert "given twice" in refusal(*SMALL, "--baseline", "b.npy.h5", "-o", "b.npy.h5", "--force")
    Path("b.toml").write_text("size = 4")
    assert "given twice" in refusal("bench", "--config", "b.toml", "-o", "b.toml", "--force")


def test_junit_is_well_formed_whatever_bytes_a_name_has():
    host = os.fsdecode(b"pr\xfcf \xef\xbf\xbe \xed\xa0\x80 \xc2\x9b " + "行".encode())
    run("accept", "--only", "census", "--expect-gpus", 9, "--junit", "out.xml", code=11,
        env={**NO_GPU, "SLURMD_NODENAME": host})
    names = {case.get("classname") for case in ElementTree.parse("out.xml").iter("testcase")}
    assert r"pr\xfcf \xef\xbf\xbe \xed\xa0\x80 \xc2\x9b 行" in names
