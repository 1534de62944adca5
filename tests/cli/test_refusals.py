import os
from pathlib import Path

import numpy as np
import pytest

from program import MPIRUN, PROGRAM, launch, refusal, run, run_json, save

MULTIPLY = ["multiply", "in.h5:/a", "in.h5:/b"]


@pytest.fixture(autouse=True)
def files(in_a_fresh_folder):
    save("in.h5", a=np.ones((30, 4)), b=np.ones((4, 2)))
    Path("old.h5").write_text("precious")
    os.mkfifo("pipe")
    yield
    assert sorted(os.listdir()) == ["in.h5", "old.h5", "pipe"]
    assert Path("old.h5").read_text() == "precious"


@pytest.mark.parametrize("ranks", [None, 3])
@pytest.mark.parametrize("arguments, message", [
    (["multiply", "in.h5:/a", "in.h5:/a", "-o", "old.h5", "--force"],
     "A (in.h5:/a) is 30×4 but B (in.h5:/a) is 30×4"),
    (["multiply", "absent.h5", "in.h5:/b", "-o", "c.h5"], "absent.h5"),
    (["multiply", "in.h5:/a", "in.h5:/absent", "-o", "c.h5"], "/absent"),
    ([*MULTIPLY, "-o", "c.h5", "--fast"], "unknown option '--fast'"),
    ([*MULTIPLY, "-o", "old.h5"], "old.h5 exists"),
    ([*MULTIPLY, "-o", "absent/c.h5"], "folder does not exist"),
    ([*MULTIPLY, "-o", "old.h5", "--force", "--backend", "cuda"], "needs a GPU"),
    (["bench", "--size", "8,3000000", "-o", "old.h5", "--force"], "available"),
])
def test_bad_input_gets_one_message_on_any_ranks(arguments, message, ranks):
    assert message in refusal(*arguments, ranks=ranks, env={"CUDA_VISIBLE_DEVICES": ""})


@pytest.mark.parametrize("arguments, message", [
    ([], "give a command"),
    (["multipy"], "unknown command 'multipy'"),
    (MULTIPLY, "--output is required"),
    (["multiply", "in.h5:/a", "-o", "c.h5"], "two operands"),
    ([*MULTIPLY, "-o", "."], "a folder"),
    ([*MULTIPLY, "-o", "pipe", "--force"], "a pipe"),
    ([*MULTIPLY, "-o", "/proc/c.h5"], "cannot write /proc/c.h5"),
    ([*MULTIPLY, "-o", "c.h5", "--precision", "fp64,fp32"], "must be one of"),
    ([*MULTIPLY, "-o", "c.h5", "--host-memory", "100"], "raise --host-memory"),
    ([*MULTIPLY, "-o", "in.h5", "--force"], "holds an operand"),
    ([*MULTIPLY, "-o", "c.mtx"], "the outputs are HDF5, .npy and .mat"),
    ([*MULTIPLY, "-o", "c.h5", "--inject", "corrupt-message:rank=0"], "two nodes"),
    (["bench"], "--size"),
    (["bench", "-m", 3, "-n", 3], "all of -m, -n and -k"),
    (["bench", "--size", "0"], "not '0'"),
    (["bench", "--size", "4,1e3"], "not '1e3'"),
    (["bench", "--size", 4, "--seed=-1"], "not '-1'"),
    (["bench", "--size", 4, "--device-memory", "lots"], "--device-memory: 'lots'"),
    (["bench", "--size", 4, "--balance", "1,2"], "1 weight"),
    (["bench", "--size", 4, "--inject", "nan:rank=1"], "from 0 to 0"),
    (["bench", "--size", "4,5", "-o", "c.h5", "--save-matrices"], "one product"),
    (["report", "absent.h5"], "No such file"),
    (["report", "in.h5"], "not a result"),
    (["report", "old.h5"], "cannot read old.h5"),
    (["report", "pipe"], "not a result"),
])
def test_bad_usage_says_what_is_wrong(arguments, message):
    assert message in refusal(*arguments)


def test_a_refusal_is_json_too():
    result = run_json("bench", "--bogus", ranks=2, code=2)
    assert result["verdict"] == "invalid" and "--bogus" in result["findings"][0]["message"]


def test_a_missing_blas_is_named():
    assert "libnone.so" in refusal("bench", "--size", 4, "--backend", "blas",
                                   env={"ROWGEMM_BLAS": "libnone.so"})


def test_ranks_with_different_requests_are_refused_and_do_not_hang():
    done = launch([MPIRUN, "-np", "1", PROGRAM, "bench", "--size", "8", ":",
                   "-np", "1", PROGRAM, "bench", "--size", "9"], code=2)
    assert "rank 1 on " in done.stderr and "other arguments" in done.stderr


def test_a_slurm_step_without_pmi_is_refused_unless_it_has_one_task():
    step = {"SLURM_STEP_ID": "0", "SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "4"}
    assert "--mpi=pmix" in refusal("devices", env=step)
    assert "pass" in run("devices", env={**step, "SLURM_STEP_NUM_TASKS": "1"}).stdout
