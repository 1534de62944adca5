"""Limits on the job are planned for, or refused at once with their name."""

import json
import os
import resource
import shutil
import tempfile

import numpy as np
import pytest

from acceptance import NO_GPU, SMALL
from program import PROGRAM, launch, refusal, run, run_json

BENCH = ["bench", "--size", 300, "--repeat", 1]
MIB = 1 << 20
needs_room = pytest.mark.skipif(b"__asan_init" in open(shutil.which(PROGRAM), "rb").read(),
                                reason="AddressSanitizer maps terabytes")


def under(limit, value):
    return {"preexec_fn": lambda: resource.setrlimit(limit, (value, value)), "env": NO_GPU}


@needs_room
@pytest.mark.parametrize("limit", [resource.RLIMIT_AS, resource.RLIMIT_DATA])
def test_memory_and_threads_are_planned_within_the_address_space(limit):
    np.save("a.npy", np.ones((7000, 2), "u1"))
    product = ["multiply", "a.npy", "a.npy", "--transpose-b", "--precision", "fp64", "-o", "c.h5"]
    result = run_json(*product, "--threads", 200, **under(limit, 400 * MIB))
    assert result["runs"][0]["passes"] > 1 and result["ranks"][0]["threads"] < 200
    assert any("ulimit -v" in note for note in result["notes"])
    assert "ulimit -v" in refusal("bench", "--size", 5000, **under(limit, 400 * MIB))
    assert "ulimit -v" in refusal(*BENCH, "--backend", "blas", "--threads", 4,
                                  **under(limit, 400 * MIB))


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can become a user without processes")
def test_a_limit_on_processes_gives_fewer_threads_but_never_a_slow_node():
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        program = shutil.copy(shutil.which(PROGRAM), folder)

        def limited(processes, *arguments, code=0):
            words = [program, *map(str, arguments), "--json"]
            done = launch(words, code, user=54321, cwd=folder,
                          **under(resource.RLIMIT_NPROC, processes))
            return json.loads(done.stdout)

        result = limited(20, *BENCH, "--threads", 64)
        assert 1 < result["ranks"][0]["threads"] < 20 and "ulimit -u" in str(result["notes"])
        for refused in [limited(2, *BENCH, code=2), limited(20, *SMALL[:-1], 64, code=2)]:
            [finding] = refused["findings"]
            assert "ulimit -u" in finding["message"] and finding["host"] is None


def test_openmps_variables_are_held_to_the_same_limits():
    for words in [BENCH, ["plan", "--size", 300]]:
        assert "OMP_NUM_THREADS" in refusal(*words, env={"OMP_NUM_THREADS": "100000"})
    result = run_json(*BENCH, "--threads", 4, env={"OMP_THREAD_LIMIT": "2"})
    assert result["ranks"][0]["threads"] == 2


def test_too_few_open_files_are_refused():
    assert "ulimit -n" in refusal(*BENCH, **under(resource.RLIMIT_NOFILE, 8))


def test_a_limit_on_cpu_time_stops_the_run_in_order():
    done = run("bench", "--size", 300, "--repeat", 1_000_000, "--threads", 1, code=3,
               **under(resource.RLIMIT_CPU, 2))
    assert "ulimit -t" in done.stdout


def test_a_tmpdir_that_cannot_be_made_is_passed_over():
    run(*BENCH, env={"TMPDIR": "/dev/null/job", "OMPI_MCA_orte_create_session_dirs": "1"})


def test_a_lone_process_needs_no_folder_that_another_could_remove(tmp_path):
    (tmp_path / f"ompi.{os.uname().nodename.split('.')[0]}.{os.geteuid()}").touch()
    run(*BENCH, "-o", "c.h5", env={"TMPDIR": str(tmp_path)})
