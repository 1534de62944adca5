"""The program on nodes of eight simulated GPUs."""

import json
import os
import re
from pathlib import Path

import h5py
import pytest

from acceptance import on_nodes
from program import command, launch, refusal, run, run_json

FAULTS = "ROWGEMM_SIMULATED_FAULTS"
PRODUCT = ["bench", "-m", 1000, "-n", 700, "-k", 1100, "--repeat", 2]
ON_GPUS = [*PRODUCT, "--backend", "cuda"]


def checksums(result):
    return [each["checksum"] for each in result["runs"]]


def uuids(result):
    return [rank["gpu_uuid"] for rank in result["ranks"]]


@pytest.fixture(scope="module")
def serial():
    return checksums(run_json(*PRODUCT, "--backend", "serial"))


def test_a_node_has_eight_gpus_like_a_real_one(gpus):
    assert len({gpu["uuid"] for gpu in gpus}) == len({gpu["pci_address"] for gpu in gpus}) == 8
    assert all(re.fullmatch(r"GPU-\w{8}(-\w{4}){3}-\w{12}", gpu["uuid"]) for gpu in gpus)


def test_without_the_variable_there_is_no_gpu(monkeypatch):
    monkeypatch.delenv("ROWGEMM_SIMULATED_GPUS")
    assert run_json("devices")["gpus"] == []
    assert "no NVIDIA driver" in refusal(*ON_GPUS)


@pytest.mark.parametrize("name, value, advice", [
    ("GPUS", "eight", "a whole number from 0 to 16"),
    ("GPUS", "-1", "a whole number from 0 to 16"),
    ("MEMORY", "much", "much"),
    ("FAULTS", "fire:gpu=1", "ecc, falls-off, "),
    ("FAULTS", "slow", "name the GPU"),
    ("FAULTS", "slow:gpu=8", "this node has 8 GPUs"),
    ("FAULTS", "slow:gpu=1:code=3", "does not take 'code=3'"),
])
def test_a_bad_variable_is_refused(name, value, advice):
    message = refusal("devices", env={f"ROWGEMM_SIMULATED_{name}": value})
    assert f"ROWGEMM_SIMULATED_{name} is '{value}': " in message and advice in message


def test_cuda_visible_devices_takes_indices_and_uuids(gpus):
    chosen = f"6,{gpus[1]['uuid']},{gpus[4]['uuid'][:12]}"
    shown = run_json("devices", env={"CUDA_VISIBLE_DEVICES": chosen})["gpus"]
    assert [gpu["uuid"] for gpu in shown] == [gpus[index]["uuid"] for index in (6, 1, 4)]


def test_every_output_says_that_it_is_simulated():
    text = run("accept", "--duration", "0.1s", "--size", 128, "--only", "compute", "-o", "run.h5",
               "--junit", "run.xml").stdout
    assert "simulated GPUs" in text and "simulated GPUs" in Path("run.xml").read_text()
    assert "simulated GPUs" in run_json("bench", "--size", 8)["injected"]
    with h5py.File("run.h5") as file:
        assert "simulated GPUs" in str(file.attrs["injected"])


def test_eight_ranks_use_eight_gpus_and_give_the_serial_checksum(gpus):
    arguments = ["bench", "--size", 1024, "--precision", "fp64,fp32", "--repeat", 1]
    result = run_json(*arguments, "--backend", "cuda", ranks=8)
    assert uuids(result) == [gpu["uuid"] for gpu in gpus]
    assert all(share["rows"] == 128 for share in result["runs"][0]["ranks"])
    assert checksums(result) == checksums(run_json(*arguments, "--backend", "serial", ranks=2))


def test_eight_gpus_give_one_gpus_checksum_on_their_tensor_cores():
    arguments = ["bench", "--size", 512, "--precision", "tf32,bf16,fp16,fp8", "--backend", "cuda"]
    assert checksums(run_json(*arguments, ranks=8)) == checksums(run_json(*arguments))


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("options", [
    [], ["--pageable"], ["--device-memory", "2MiB"], ["--device-memory", "2MiB", "--pageable"],
    ["--resident", "--sustain", "0.1s"]], ids=" ".join)
def test_every_way_of_holding_the_matrices_gives_the_serial_checksum(serial, options, ranks):
    result = run_json(*ON_GPUS, *options, ranks=ranks,
                      env={"CUDA_VISIBLE_DEVICES": "5,2,7", "ROWGEMM_SIMULATED_MEMORY": "1GiB"})
    assert checksums(result) == serial


def test_ranks_beyond_the_gpus_use_their_cores_or_share(serial, gpus):
    own = [gpu["uuid"] for gpu in gpus]
    words = [*command(*ON_GPUS, "--json", ranks=8), ":", "-np", "2",
             *command(*PRODUCT, "--backend", "openmp", "--json")]
    assert checksums(json.loads(launch(words).stdout)) == serial
    assert uuids(run_json("devices", ranks=10)) == [*own, "", ""]
    assert "--share-gpus" in refusal(*ON_GPUS, ranks=10)
    shared = run_json(*ON_GPUS, "--share-gpus", ranks=10)
    assert uuids(shared) == own + own[:2] and checksums(shared) == serial


def test_nodes_have_gpus_of_their_own(serial):
    result = json.loads(launch(on_nodes("aabbcc", *ON_GPUS, "--json")).stdout)
    assert len(set(uuids(result))) == 6 and len(result["gpus"]) == 24
    assert checksums(result) == serial


@pytest.mark.parametrize("fault, code", [("wrong-bits", 13), ("falls-off", 12), ("hang", 12)])
def test_a_faulty_gpu_fails_a_product_on_its_own_rank(fault, code):
    result = run_json(*ON_GPUS, "--timeout", 8, ranks=3, env={FAULTS: f"{fault}:gpu=1"}, code=code)
    assert {finding["rank"] for finding in result["findings"]} == {1}


def test_what_is_not_simulated_is_refused_or_done_natively():
    assert "cuBLAS does not run on simulated" in refusal(*PRODUCT, "--backend", "cublas")
    emulated = [*ON_GPUS, "--precision", "fp64-emulated"]
    assert "do not run on simulated" in run(*emulated, "--always-emulate", code=2).stderr
    [route] = run_json(*emulated)["runs"][0]["routes"]
    assert route["moduli"] == 0 and route["reason"]


@pytest.mark.parametrize("count, need, status, code", [
    ("0", "", 1, 77), ("0", "1", 0, 1), ("1", "", 1, 1), ("1", "1", 0, 0)])
def test_a_gpu_test_is_skipped_only_where_there_is_no_gpu(count, need, status, code):
    launch([os.environ["ROWGEMM_WITH_GPU"], "sh", "-c", f"exit {status}"], code=code,
           env={"ROWGEMM_SIMULATED_GPUS": count, "ROWGEMM_NEED_GPU": need})
