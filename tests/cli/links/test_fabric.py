"""The fabric check, on simulated nodes and a simulated clock."""

import json
import os

import pytest

from acceptance import NO_GPU, SMALL, on_nodes
from program import launch, refusal

FABRIC = [*SMALL, "--simulated-clock", "--json"]


def accept(hosts, *options, code=0):
    return json.loads(launch(on_nodes(hosts, *FABRIC, *options), code=code, env=NO_GPU).stdout)


def test_every_rank_takes_part_and_nodes_in_one_namespace_open_no_endpoint():
    evidence = accept("aabbcc", "--only", "fabric")["acceptance"]
    assert {tally["device"] for tally in evidence["tallies"]} == set(range(6))
    rates = {(rate["quantity"], rate["device"]): rate["value"] for rate in evidence["rates"]}
    # The simulated clock gives each of a node's two ranks 1 GB/s.
    assert [round(rates["fabric-gbs", device], 6) for device in (0, 2, 4)] == [2, 2, 2]
    assert round(rates["all-reduce-gbs", 0], 3) == round(2 * 5 / 6, 3)
    assert round(rates["all-to-all-gbs", 0], 3) == round(5 / 6, 3)
    result = accept("ab", "--only", "adapters", code=3)
    assert "network namespace" in result["findings"][0]["message"]
    assert not any(device["adapter"] for device in result["acceptance"]["devices"])


def test_a_node_with_fewer_ranks_is_not_slow_for_that():
    assert accept("aabbccdde", "--only", "fabric")["verdict"] == "pass"


@pytest.mark.parametrize("call, name",
                         [("MPI_Allreduce", "all-reduce"), ("MPI_Alltoall", "all-to-all")])
def test_one_wrong_bit_in_a_collective_is_caught_and_blames_no_node(call, name):
    words = on_nodes("ab", *FABRIC, "--only", "fabric")
    first = words.index("env") + 1
    words[first:first] = [f"LD_PRELOAD={os.environ['ROWGEMM_FAULTY_ADAPTER']}",
                          f"ADAPTER_FAULT=flip-received {call} 3 2000003"]
    [finding] = json.loads(launch(words, code=13, env=NO_GPU).stdout)["findings"]
    assert finding["host"] is None and f"{name} left wrong data on 1 rank" in finding["message"]


def test_a_group_behind_a_slow_uplink_is_named_and_no_node_is_blamed():
    hosts = [f"n{number}" for number in range(5)]
    findings = accept(hosts, "--only", "network,fabric", "--inject", "slow-uplink:rank=1",
                      code=10)["findings"]
    assert [(each["check"], each["host"]) for each in findings] == \
        [("network", None), ("fabric", None)]
    assert all("the group n[0-1] is slow only towards the rest" in each["message"]
               for each in findings)


def test_a_fault_that_would_disturb_nothing_is_refused():
    for kind in ("slow-uplink", "slow-adapter", "corrupt-adapter"):
        assert "disturb nothing" in refusal(*SMALL, "--inject", f"{kind}:rank=0")
