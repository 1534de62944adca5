"""The connections between a node's simulated GPUs, and their state before and after the load."""

import json
import re
from pathlib import Path

import pytest

from acceptance import on_nodes
from program import MPIRUN, PROGRAM, launch, refusal, run, run_json

PEERS = ["accept", "--only", "peers", "--duration", "0.01s", "--host-cores", "off"]
both_ways = pytest.mark.parametrize("ranks", [None, 4], ids=["one process", "four ranks"])


def node(faults="", gpus=4, model="H100"):
    return {"ROWGEMM_SIMULATED_GPUS": str(gpus), "ROWGEMM_SIMULATED_FAULTS": faults,
            "ROWGEMM_SIMULATED_MODEL": model}


def parts(result):
    return {each["part"] for each in result["findings"]}


def messages(result):
    return "\n".join(each["message"] for each in result["findings"])


def untested(result):
    return "\n".join(result["acceptance"]["untested"])


def contract(*lines):
    Path("site.toml").write_text("\n".join(["[[class]]", 'name = "all"', *lines]))
    return "site.toml"


@pytest.mark.parametrize("ranks", [None, 8], ids=["one process", "eight ranks"])
def test_every_pair_is_measured_each_way_and_the_all_reduce_as_bus_bandwidth(ranks):
    evidence = run_json(*PEERS, ranks=ranks)["acceptance"]
    copies = [each for each in evidence["measurements"] if each["quantity"] == "peer-gbs"]
    assert len({(each["device"], each["partner"]) for each in copies}) == 56
    # Eighteen links carry 9 GB/s, and starting any work takes 5 µs.
    size = 2**18
    assert [each["value"] for each in copies] == pytest.approx(
        [size / (size / 9 + 5000)] * 168)
    [rate] = [each["value"] for each in evidence["rates"] if each["quantity"] == "nccl-gbs"]
    assert rate == pytest.approx(size * 14 / 8 / (size * 14 / 8 / 9 + 5000))


@both_ways
@pytest.mark.parametrize("fault, code, words", [
    ("slow-nvlink", 10, "peer-gbs"),
    ("nvlink-down", 12, "NVLink 3 is down"),
    ("corrupt-nvlink", 13, "with each of 3 other GPUs, a copy between GPUs arrived damaged; entry"),
])
def test_a_faulty_nvlink_names_its_gpu_alone(gpus, ranks, fault, code, words):
    result = run_json(*PEERS, "--config", contract("floors.nccl-gbs = 7"), ranks=ranks, code=code,
                      env=node(f"{fault}:gpu=2"))
    [finding] = [each for each in result["findings"] if each["check"] != "floors"]
    assert finding["part"] == gpus[2]["uuid"] and words in finding["message"]
    assert set(re.findall(r"GPU-[-\w]{36}", finding["message"])) == {gpus[2]["uuid"]}


@pytest.mark.parametrize("fault, code, words", [
    ("remap-pending", 12, "waits to be remapped"),
    ("power-limit", 10, "lowered from 700 W to 400 W"),
    ("sram", 12, "2 uncorrectable errors"),
    ("pcie-replays", 10, "replayed 5000 packets"),
    ("nvlink-errors", 12, "4 on NVLink 3"),
    ("not-in-fabric", 12, "fabric manager"),
])
def test_a_faulty_state_names_its_gpu_alone(gpus, fault, code, words):
    [finding] = run_json(*PEERS, code=code, env=node(f"{fault}:gpu=1"))["findings"]
    assert finding["part"] == gpus[1]["uuid"] and words in finding["message"]


def test_two_slow_gpus_of_four_are_both_named(gpus):
    result = run_json(*PEERS, code=10, env=node("slow-nvlink:gpu=1,slow-nvlink:gpu=2"))
    assert parts(result) == {gpus[1]["uuid"], gpus[2]["uuid"]}


@pytest.mark.parametrize("fault, code", [("slow-nvlink", 10), ("corrupt-nvlink", 13)])
def test_a_fault_between_two_gpus_names_the_pair_and_its_replay_finds_it_again(gpus, fault, code):
    env = {**node(f"{fault}:gpu=1:peer=3"), "PATH": f"{Path.cwd()}:/usr/bin:/bin"}
    result = run_json(*PEERS, code=code, env=env)
    assert parts(result) == {",".join(sorted(gpus[each]["uuid"] for each in (1, 3)))}
    Path("rowgemm").symlink_to(PROGRAM)
    launch(["sh", "-c", result["acceptance"]["rulings"][0]["replay"]], code=code, env=env)


@pytest.mark.parametrize("kind, code, words", [
    ("corrupt-peer", 13, "a copy between GPUs"), ("corrupt-sum", 13, "gave wrong sums; entry"),
    ("slow-peer", 10, "peer-gbs")])
def test_an_injected_fault_is_caught(gpus, kind, code, words):
    result = run_json(*PEERS, "--inject", f"{kind}:rank=2", ranks=4, code=code, env=node())
    assert parts(result) == {gpus[2]["uuid"]} and words in messages(result)
    assert "disturb nothing" in refusal(*PEERS, "--inject", f"{kind}:rank=0", env=node(gpus=1))


def test_what_all_gpus_of_a_node_have_alike_gets_only_a_note():
    notes = "".join(run_json(*PEERS, env=node(
        "power-limit:gpu=0,power-limit:gpu=1,nvlink-down:gpu=0,nvlink-down:gpu=1", 2))["notes"])
    assert "the site's policy" in notes and "NVLink 3 is down" in notes


def test_pairs_on_pcie_are_held_only_to_the_same_pairs_of_other_nodes():
    assert "for peer-gbs, nccl-gbs there is no floor" in untested(
        run_json(*PEERS, env=node(model="L40S")))
    words = on_nodes("aabbccdd", *PEERS, "--json")
    result = json.loads(launch(words, code=10, env=node("slow:gpu=1:node=c", 2, "L40S")).stdout)
    assert {each["host"] for each in result["findings"]} == {"c"}


def test_a_slow_all_reduce_that_no_gpu_explains_names_none():
    result = run_json(*PEERS, "--config", contract("floors.nccl-gbs = 9"), env=node(), code=10)
    assert parts(result) == {"GPUs"} and "GPU-" not in messages(result)


def test_what_cannot_run_is_untested_and_says_why():
    assert "libnccl.so.2 cannot be loaded" in untested(run_json(*PEERS, env=node("no-nccl")))
    result = run_json(*PEERS, env=node("no-peer-access:gpu=0"))
    assert "no peer access" in untested(result) and "SRAM's lifetime" in untested(result)
    bound = [MPIRUN]
    for other in (1, 0):
        bound += ["-np", "1", "env", f"ROWGEMM_SIMULATED_FAULTS=hidden:gpu={other},no-nccl",
                  PROGRAM, *PEERS, "--json", ":"]
    assert "--gpu-bind=none" in untested(
        json.loads(launch(bound[:-1], code=3, env=node(gpus=2)).stdout))


def test_a_sign_off_needs_peers_only_if_a_contract_asks_for_them():
    small = ["accept", "--duration", "0.01s", "--size", 128, "--host-cores", "off"]
    run(*small, "--only", "compute,memory,link", "-o", "old.h5", env=node(gpus=2))
    run(*PEERS, "-o", "peers.h5", env=node(gpus=2))
    assert "peers (" in untested(run_json("report", "old.h5", "--sign-off"))
    for line in ("nvlinks = 18", "floors.peer-gbs = 5", "floors.nccl-gbs = 5"):
        run("report", "old.h5", "--contract", contract(line), code=3)
        run("report", "old.h5", "peers.h5", "--contract", contract(line))
    for line, code in (("nvlinks = 19", 11), ("floors.peer-gbs = 9", 10)):
        run("report", "old.h5", "peers.h5", "--contract", contract(line), code=code)
    run(*PEERS, "--config", contract("nvlinks = 19"), env=node(gpus=2), code=11)


def test_the_page_shows_each_pair_from_its_sender_to_its_receiver(gpus):
    run(*PEERS, "-o", "out.h5", env=node("slow:gpu=1"), code=10)
    tool = Path(__file__).resolve().parents[2] / "tools/report/rowgemm-report"
    launch([tool, "--program", PROGRAM, "out.h5", "-o", "page.html"], code=10)
    [table] = re.findall('<table class="pairs">.*?</table>', Path("page.html").read_text())
    assert re.findall('<td class="(s.)">([^<]*)', table) == [
        ("s0", "3.84") if to == 1 else ("s4", "7.68")
        for sender in range(4) for to in range(4) if sender != to]
    assert set(re.findall('title="([^"]*)">×', table)) == {gpus[1]["uuid"]}
