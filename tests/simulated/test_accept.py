"""accept on nodes of eight simulated GPUs, of which one may have a fault."""

import json
import re

import pytest

from acceptance import on_nodes
from program import launch, run_json

FAULTS = "ROWGEMM_SIMULATED_FAULTS"
BRIEF = ["accept", "--duration", "0.1s", "--size", 256, "--host-memory", "8MiB", "--device-memory",
         "8MiB"]
EIGHT = [*BRIEF, "--expect-gpus", 8]
both_ways = pytest.mark.parametrize("ranks", [None, 8], ids=["one process", "eight ranks"])


def named_gpus(result):
    """The UUIDs in each finding."""
    return [set(re.findall(r"GPU-[-\w]{36}", each["message"])) for each in result["findings"]]


def test_a_healthy_node_passes_with_no_further_option(gpus):
    evidence = run_json("accept", "--expect-gpus", 8)["acceptance"]
    for check in ("compute", "memory", "link"):
        tested = {evidence["devices"][each["device"]]["id"] for each in evidence["tallies"]
                  if each["check"] == check}
        assert tested >= {gpu["uuid"] for gpu in gpus}


def test_a_healthy_node_passes_on_eight_ranks(gpus):
    result = run_json(*EIGHT, ranks=8)
    devices = [each for each in result["acceptance"]["devices"] if each["gpu"]]
    assert [(each["rank"], each["id"]) for each in devices] == \
        [(rank, gpu["uuid"]) for rank, gpu in enumerate(gpus)]
    assert result["runs"][0]["backend"] == "cuda"


@both_ways
@pytest.mark.parametrize("fault, code, words", [
    ("wrong-bits", 13, "from SM 0"),
    ("slow", 10, "median"),
    ("hang", 12, "no progress"),
    ("xid", 12, "Xid 62"),
    ("ecc", 12, "uncorrectable ECC errors"),
    ("falls-off", 12, "Xid 79"),
])
def test_a_fault_names_its_gpu_alone(gpus, ranks, fault, code, words):
    timeout = ["--timeout", 8] if fault == "hang" else []
    checks = "compute,memory,network" if ranks else "compute,memory"
    result = run_json(*EIGHT, "--only", checks, *timeout, ranks=ranks, code=code,
                      env={FAULTS: f"{fault}:gpu=5"})
    assert all(named == {gpus[5]["uuid"]} for named in named_gpus(result))
    assert {each["rank"] for each in result["findings"]} == {5 if ranks else 0}
    assert any(words in each["message"] for each in result["findings"])


@pytest.mark.parametrize("fault, words", [
    ("hang", "no progress"), ("xid", "Xid 62"), ("ecc", "uncorrectable"), ("falls-off", "Xid 79")])
def test_a_fault_in_the_trial_of_the_tensor_cores_names_its_gpu(gpus, fault, words):
    timeout = ["--timeout", 8] if fault == "hang" else []
    result = run_json(*EIGHT, "--only", "compute", "--precision", "bf16", *timeout,
                      code=12, env={FAULTS: f"{fault}:gpu=5"})
    assert all(named == {gpus[5]["uuid"]} for named in named_gpus(result))
    assert any(words in each["message"] for each in result["findings"])


def test_what_simpler_kernels_leave_out_stays_untested_until_others_test_it():
    def untested(*words):
        lines = run_json(*words)["acceptance"]["untested"]
        return sorted(line for line in lines if line.startswith(("compute:", "gpu-")))

    def accept(name, precisions, *options):
        return untested(*BRIEF, "--precision", precisions, "-o", name, *options)

    load, rounding = accept("simple.h5", "bf16,fp8", "--gpu-kernel", "sm80")
    assert "cuBLAS could not take turns" in load
    assert rounding.startswith("gpu-fp8-gflops: the rounding of tensor cores, since the kernel "
                               "sm80-widened uses those for fp16")
    assert "portable uses none" in accept("plain.h5", "bf16", "--gpu-kernel", "portable")[1]
    assert accept("bf16.h5", "bf16") == accept("fp8.h5", "fp8") == []
    assert untested("report", "simple.h5", "bf16.h5") == [rounding]
    assert untested("report", "simple.h5", "fp8.h5") == []


@both_ways
def test_a_gpu_that_was_off_the_bus_before_the_run_is_missing(ranks):
    result = run_json(*EIGHT, "--only", "compute", ranks=ranks, code=11, env={FAULTS: "lost:gpu=5"})
    [finding] = result["findings"]
    assert "found 7 GPUs (NVML has lost GPU 5)" in finding["message"]


@pytest.mark.parametrize("fault, code, words", [
    ("lost:gpu=5", 11, "NVML counts 7 GPUs"),
    ("no-driver", 11, "NVML counts 0 GPUs"),
    ("no-permission", 3, "cannot be counted"),
])
def test_a_job_with_a_part_of_the_node_counts_all_of_its_gpus(fault, code, words):
    census = ["accept", "--only", "census", "--node-gpus", 8]
    run_json(*census, env={"CUDA_VISIBLE_DEVICES": "2"})
    [finding] = run_json(*census, env={"CUDA_VISIBLE_DEVICES": "2", FAULTS: fault},
                         code=code)["findings"]
    assert words in finding["message"]


def test_a_fault_on_one_of_several_nodes_blames_that_node():
    words = on_nodes("aabbcc", *BRIEF, "--only", "compute,network", "--expect-gpus", 2, "--json")
    result = json.loads(launch(words, code=10, env={
        "ROWGEMM_SIMULATED_GPUS": "2", FAULTS: "slow:gpu=1:node=b"}).stdout)
    assert {(each["host"], each["rank"]) for each in result["findings"]} == {("b", 3)}


@pytest.mark.parametrize("sharing", [[], ["--share-gpus"]], ids=["own", "shared"])
def test_more_ranks_than_gpus_pass(sharing):
    devices = run_json(*BRIEF, "--expect-gpus", 2, *sharing, ranks=3,
                       env={"ROWGEMM_SIMULATED_GPUS": "2"})["acceptance"]["devices"]
    assert [each["rank"] for each in devices if each["gpu"]] == ([0, 1, 2] if sharing else [0, 1])


def test_gpus_without_a_rank_leave_the_run_incomplete(gpus):
    result = run_json(*EIGHT, "--only", "compute", ranks=6, code=3)
    assert sorted(set.union(*named_gpus(result))) == sorted(gpu["uuid"] for gpu in gpus[6:])
