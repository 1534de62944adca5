"""Each adapter alone, on five nodes with two real but slow ports. MPI uses only the first port."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from ctypes.util import find_library
from pathlib import Path

import pytest

from acceptance import NO_GPU
from program import PROGRAM, launch

TOOLS = Path(__file__).resolve().parents[3] / "tools"
sys.path.append(str(TOOLS))
from slow_network import slow_network  # noqa: E402

NODES, MEGABITS = 5, 500
# What these tests look for does not depend on the time that anything takes.
UNTIMED = ["--only", "adapters", "--duration", "0.1s", "--simulated-clock"]


@pytest.fixture
def network():
    if (os.geteuid() != 0 or not shutil.which("tc") or not shutil.which("orted")
            or not find_library("fabric") or os.environ["ROWGEMM_WITH_LIBFABRIC"] != "ON"):
        assert os.environ.get("ROWGEMM_NEED_NETWORK") != "1"
        pytest.skip("it needs root, iproute2, Open MPI 4 and libfabric")
    with slow_network(NODES, MEGABITS, rails=2) as made:
        yield made


def accept(network, *options, code=0):
    words = [*network.mpirun(), PROGRAM, "accept", "--threads", "1", "--json", *options]
    return json.loads(launch(words, code=code, env=NO_GPU).stdout)


def parts(result):
    return {(each["verdict"], each["host"], each["part"]) for each in result["findings"]}


def rates(result, quantity):
    evidence = result["acceptance"]
    return {evidence["devices"][rate["device"]]["id"]: rate["value"]
            for rate in evidence["rates"] if rate["quantity"] == quantity}


def ip(space, words):
    subprocess.run(["ip", "-n", space, *words.split()], check=True)


def test_a_sound_network_passes_and_each_port_carries_its_own_bytes(network):
    # The tolerance is wide because the other tests compete for the cores.
    result = accept(network, "--only", "network,adapters,fabric", "--duration", "1s",
                    "--tolerance", "60%")
    evidence = result["acceptance"]
    sent = rates(result, "adapter-send-gbs")
    assert len(sent) == 2 * NODES == len(rates(result, "adapter-latency-us"))
    # Two ports together would be faster than this, even with a full token bucket.
    assert max(sent.values()) < 1.2 * MEGABITS / 8000
    moved = Counter()
    for tally in evidence["tallies"]:
        if tally["check"] == "adapters":
            moved[tally["device"]] += tally["repeats"] * tally["bytes"]
    resent = network.resent()
    for device, payload in moved.items():
        before, after = (each["sent_bytes"] + each["received_bytes"] for each in evidence["ports"]
                         if each["device"] == device)
        if evidence["devices"][device]["adapter"] == "port1":
            assert payload < after - before < 1.1 * payload + resent


def test_a_slow_port_and_one_that_is_down_are_named_in_every_output(network):
    network.limit(2, 1, MEGABITS / 5)
    ip(network.switch, "link set socket5-1 down")
    result = accept(network, "--only", "adapters", "--duration", "0.5s", "--tolerance", "60%",
                    "-o", "out.h5", "--bad-hosts", "bad", code=11)
    assert parts(result) == {("slow", "node2", "port1"), ("missing", "node5", "port1")}
    assert Path("bad").read_text() == "node[2,5]\n"
    launch([TOOLS / "report/rowgemm-report", "--program", PROGRAM, "out.h5", "-o", "page.html"],
           code=11)
    page = Path("page.html").read_text()
    adapters = re.search('(?s)<section id="adapters">.*?</section>', page)[0]
    assert adapters.count('class="cell ') == 2 * NODES and adapters.count(' blamed"') == 2


def test_a_port_that_dies_in_a_transfer_is_named_alone(network):
    pull_the_cable = ("until [ $(cat /sys/class/net/port1/statistics/tx_bytes) -gt 1500000 ]; "
                      "do sleep 0.01; done; ip link set port1 down")
    with subprocess.Popen(["ip", "netns", "exec", network.nodes[2], "timeout", "200", "sh", "-c",
                           pull_the_cable]):
        result = accept(network, *UNTIMED, code=12)
    assert {each for each in parts(result) if each[1]} == {("failed", "node3", "port1")}


def test_a_damaging_adapter_is_named_and_its_replay_finds_it_again(network):
    fault = ["--inject", "corrupt-adapter:rank=3"]
    result = accept(network, *UNTIMED, *fault, code=13)
    assert parts(result) == {("wrong", "node4", "port")}
    replay = result["acceptance"]["rulings"][0]["replay"]
    config, command = re.fullmatch(r"(.*) \| srun --nodelist='node\[.*\]' --ntasks-per-node=1 "
                                   "rowgemm accept (.*)", replay).groups()
    subprocess.run(f"{config} >replay.toml", shell=True, check=True)
    words = command.replace("/dev/stdin", "replay.toml").split()
    assert parts(accept(network, *words, "--simulated-clock", *fault, code=13)) == parts(result)


def test_bytes_that_take_another_port_are_no_measurement_and_no_fault(network):
    ip(network.nodes[0], "route add 10.91.1.0/25 dev port")
    result = accept(network, *UNTIMED)
    assert "node1/port1" not in rates(result, "adapter-send-gbs")
    assert any("port1: the counters" in line and line.endswith("(node1)")
               for line in result["acceptance"]["untested"])
