import json
import os
import subprocess
from collections import Counter

import pytest

from acceptance import named
from program import MPIRUN, PROGRAM, run, run_json

SIZE = 512 if "ROWGEMM_SIMULATED_GPUS" in os.environ else 2048  # A simulated GPU has 80 MiB.
BRIEF = ["accept", "--duration", "0.5s", "--size", SIZE, "--host-cores", "off"]
COMPUTE = [*BRIEF, "--only", "compute", "--precision", "fp64"]
pytestmark = pytest.mark.usefixtures("gpu")


def test_a_healthy_gpu_is_covered_and_gives_its_own_telemetry(gpu):
    evidence = run_json(*BRIEF)["acceptance"]
    [device] = evidence["devices"]
    assert device["id"] == gpu["uuid"] and device["vbios"] and device["driver"]
    covered = {tally["check"]: tally["bytes"] for tally in evidence["tallies"]}
    assert covered["memory"] > 0.85 * gpu["memory_bytes"] and covered["link"] > 0
    assert all(sample["clock_mhz"] > 0 for sample in evidence["telemetry"])


@pytest.mark.parametrize("kind", ["bitflip", "stuck-bit", "nan"])
def test_wrong_bits_name_the_gpu_and_its_multiprocessor(gpu, kind):
    [finding] = run_json(*COMPUTE, "--inject", f"{kind}:rank=0", code=13)["findings"]
    assert all(part in finding["message"] for part in (gpu["uuid"], gpu["pci_address"], "from SM"))


def test_a_stalled_gpu_is_named(gpu):
    assert gpu["uuid"] in run(*COMPUTE, "--inject", "stall:rank=0", "--timeout", 5, code=12).stdout


@pytest.mark.real_gpu
def test_cublas_passes_and_can_fail():
    run(*BRIEF, "--backend", "cublas", "--device-memory", "1GiB")
    run(*COMPUTE, "--backend", "cublas", "--inject", "stuck-bit:rank=0", code=13)


def test_a_gpu_that_nothing_tested_is_incomplete(gpu):
    assert gpu["uuid"] in run(*COMPUTE, "--backend", "openmp", code=3).stdout


def test_a_gpu_among_cpu_ranks_is_blamed_alone():
    assert named(run_json(*BRIEF, "--device-memory", "1GiB", "--host-memory", "16MiB",
                          "--inject", "bitflip:rank=0", ranks=3, code=13)) == {0}


@pytest.mark.parametrize("kind, code", [("", 0), ("corrupt-peer", 13), ("corrupt-sum", 13)])
def test_four_ranks_on_one_gpu_copy_through_ipc_and_add_up_through_nccl(kind, code):
    # NCCL takes two ranks on one GPU only if each claims to be on a host of its own.
    words = [MPIRUN]
    for rank in range(4):
        words += ["-np", "1", "env", f"NCCL_HOSTID=rank{rank}", PROGRAM, *map(str, BRIEF), "--only",
                  "peers", "--share-gpus", "--json", *(["--inject", f"{kind}:rank=2"] * bool(kind)),
                  ":"]
    done = subprocess.run(words[:-1], capture_output=True, text=True, timeout=300)
    result = json.loads(done.stdout)
    if any("libnccl" in each["reason"] for each in result["acceptance"]["omissions"]):
        pytest.skip("NCCL is not installed")
    assert done.returncode == code and named(result) == ({2} if kind else set()), result["findings"]
    measured = Counter(each["quantity"] for each in result["acceptance"]["measurements"])
    assert kind or measured == {"peer-gbs": 36, "nccl-gbs": 3}
