"""Full disks, missing locks, signals and kills."""

import os
import random
import resource
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

from program import command, load, random_matrix, refusal, run, run_json, save

MULTIPLY = ["multiply", "in.h5:/a", "in.h5:/b", "-o", "c.h5", "--force", "--backend", "openmp"]


@pytest.fixture(autouse=True)
def operands(in_a_fresh_folder):
    save("in.h5", a=random_matrix(900, 300), b=random_matrix(300, 900, seed=2))
    Path("c.h5").write_text("older")


def broken(how):
    return {"LD_PRELOAD": os.environ["ROWGEMM_BROKEN_SYSTEM"], "BROKEN": how}


def assert_nothing_changed():
    assert sorted(os.listdir()) == ["c.h5", "in.h5"] and Path("c.h5").read_text() == "older"


def start(*arguments, **options):
    return subprocess.Popen(command(*arguments, **options), stdin=subprocess.DEVNULL,
                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


@pytest.mark.parametrize("error", [37, 524])
def test_a_file_system_without_locks_works(error):
    run(*MULTIPLY, ranks=2, env=broken(f"locks:{error}"))
    run("report", "c.h5", "--check", env=broken(f"locks:{error}"))


def test_a_small_dev_shm_works_and_is_named():
    result = run_json(*MULTIPLY, ranks=3, env=broken("shm"))
    assert any("/dev/shm" in note for note in result["notes"])
    assert result["runs"][0]["checksum"] == run_json(*MULTIPLY)["runs"][0]["checksum"]


@pytest.mark.parametrize("how, options", [
    ("full:0", []), ("full:5000000", []), ("large:100000", []), ("full:5000000", ["--compress"]),
    ("full:6490000", []),
])
def test_a_disk_that_fills_up_at_any_stage_loses_nothing(how, options):
    done = run(*MULTIPLY, *options, ranks=2, env=broken(how), code=2)
    assert done.stderr.count("cannot write c.h5: No space left") == 1, done.stderr
    assert "HDF5" not in done.stderr
    assert_nothing_changed()


def test_too_large_an_output_is_refused_before_the_multiply():
    np.save("long.npy", np.zeros(10**7, "u1"))
    assert "it needs 364 TiB" in refusal("multiply", "long.npy", "long.npy", "--transpose-a",
                                         "--transpose-b", "-o", "c.h5", "--force")
    os.remove("long.npy")
    limit = (6_000_000, 6_000_000)
    assert "File too large" in refusal(
        *MULTIPLY, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit))
    assert_nothing_changed()


@pytest.mark.parametrize("number, ranks", [
    (signal.SIGTERM, None), (signal.SIGINT, None), (signal.SIGUSR1, None), (signal.SIGUSR1, 3),
])
@pytest.mark.parametrize("timing", [["--repeat", 100_000], ["--resident", "--sustain", "1h"]])
def test_a_signal_stops_every_rank_and_keeps_the_older_file(number, ranks, timing):
    with start("bench", "--size", 700, *timing, "-o", "c.h5", "--force", "--backend", "openmp",
               ranks=ranks) as process:
        process.stdout.readline()
        process.send_signal(number)
        assert f"stopped by {number.name}" in process.communicate(timeout=60)[0]
    assert process.returncode == 3
    assert_nothing_changed()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_bench_keeps_the_runs_that_finished(number):
    def saved_runs():
        return len(run_json("report", "new.h5", code=3)["runs"]) if os.path.exists("new.h5") else 0

    with start("bench", "--size", "8,9,5000", "--backend", "serial", "-o", "new.h5") as process:
        while process.poll() is None and saved_runs() < 2:
            time.sleep(0.05)
        process.send_signal(number)
    stored = run_json("report", "new.h5", code=3)
    assert stored["verdict"] == "incomplete" and [each["m"] for each in stored["runs"]] == [8, 9]


def test_50_kills_at_random_moments_leave_the_older_file_or_the_whole_new_one():
    def begin():
        """Starts a run, and returns when it first touches the disk."""
        Path("c.h5").write_text("older")
        process = start(*MULTIPLY)
        while len(os.listdir()) == 2 and process.poll() is None:
            time.sleep(0.0005)
        return process

    with begin() as process:
        began = time.monotonic()
        while len(os.listdir()) > 2:
            time.sleep(0.0005)
        length = time.monotonic() - began
        assert process.wait() == 0
    expected = load("c.h5")

    moments = random.Random(5)
    interrupted = 0
    for _ in range(50):
        with begin() as process:
            time.sleep(moments.uniform(0, 1.3 * length))
            process.kill()
        if Path("c.h5").read_bytes() == b"older":
            interrupted += 1
        else:
            assert np.array_equal(load("c.h5"), expected)
            run("report", "c.h5", "--check")
        for leftover in Path().glob("c.h5.partial-*"):
            leftover.unlink()
    assert interrupted > 0


def test_a_wrong_product_replaces_nothing_and_is_no_operand():
    done = run(*MULTIPLY, "--inject", "zero-tile:rank=0", code=13)
    assert "c.wrong.h5" in done.stdout and Path("c.h5").read_text() == "older"
    run("report", "c.wrong.h5", code=13)
    run(*MULTIPLY[:3], "-o", "new.npy", "--inject", "nan:rank=0", code=13)
    assert not os.path.exists("new.npy")
    for wrong in ("c.wrong.h5", "new.wrong.npy"):
        assert "failed its verification" in refusal("multiply", wrong, "in.h5:/a", "-o", "d.h5")


def test_wrong_bits_outrank_what_ends_the_run_afterwards():
    done = run(*MULTIPLY, "--inject", "zero-tile:rank=0", env=broken("large:100000"), code=13)
    assert "wrong bits" in done.stdout and "No space left" in done.stdout
    assert_nothing_changed()


def test_a_cap_that_cannot_be_kept_is_named():
    notes = run_json(*MULTIPLY, "--host-memory", "1MiB")["notes"]
    assert any("--host-memory could not be kept" in note for note in notes)


def test_a_closed_standard_output_is_reported_and_loses_no_result():
    with start(*MULTIPLY) as process:
        process.stdout.close()
    assert process.returncode == 2
    run("report", "c.h5", "--check")
