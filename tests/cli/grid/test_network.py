"""The bytes that cross a real network. Timing changes only what TCP sends twice."""

import json
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from program import PROGRAM, launch

sys.path.append(str(Path(__file__).resolve().parents[3] / "tools"))
from slow_network import slow_network  # noqa: E402

NODES = 4
# MPI's start, the figures of the result and the headers of TCP add this much.
FIXED_BYTES, HEADERS = 100_000, 1.05


@pytest.fixture(scope="module")
def network():
    if os.geteuid() != 0 or not shutil.which("tc") or not shutil.which("orted"):
        assert os.environ.get("ROWGEMM_NEED_NETWORK") != "1"
        pytest.skip("a network of namespaces needs root, iproute2 and Open MPI 4")
    with slow_network(NODES, 2000) as made:
        yield made


@dataclass
class Traffic:
    run: dict
    received: tuple  # by node
    sent: tuple
    resent: int

    @property
    def needed(self):
        """What the busiest port would have carried at least, had no packet been sent twice."""
        return max(self.received + self.sent) - self.resent


def traffic(network, shape, *options, ranks_per_node=1):
    before, resent = network.traffic(), network.resent()
    sides = [str(word) for pair in zip(["-m", "-n", "-k"], shape) for word in pair]
    done = launch([*network.mpirun(ranks_per_node), PROGRAM, "bench", *sides, "--repeat", "1",
                   "--threads", "1", "--backend", "openmp", "--json", *options])
    received, sent = zip(*((now[0] - then[0], now[1] - then[1])
                           for now, then in zip(network.traffic(), before)))
    return Traffic(json.loads(done.stdout)["runs"][0], received, sent, network.resent() - resent)


def without_and_with_verification(network, shape, *options):
    plain, verified = (traffic(network, shape, *options, "--verify", mode)
                       for mode in ("off", "fast"))
    assert verified.run["verification"]["products"] > 0
    return max(plain.received + plain.sent), verified.needed


@pytest.mark.parametrize("ranks_per_node", [1, 4])
@pytest.mark.parametrize("shape, grid, entries", [
    ((1024, 1024, 1024), "2x2x1", 2 * 512 * 512),
    ((8192, 512, 1024), "4x1x1", 512 * 1024 * 3 // 4),
    ((512, 8192, 1024), "1x4x1", 512 * 1024 * 3 // 4),
    ((512, 512, 16384), "1x1x4", 512 * 512)])
def test_a_node_moves_what_the_grid_needs_and_no_more(network, shape, grid, entries,
                                                      ranks_per_node):
    moved = traffic(network, shape, "--verify", "off", ranks_per_node=ranks_per_node)
    assert ranks_per_node > 1 or moved.run["grid"] == grid
    # The first depth group receives no C, and the last sends none.
    idle = 1 if grid.endswith("x4") else 0
    for side in moved.received, moved.sent:
        assert sorted(side)[idle] >= 8 * entries
    assert moved.needed <= 8 * entries * HEADERS + FIXED_BYTES * ranks_per_node


@pytest.mark.parametrize("grid", ["4x1", "2x2", "1x2x2"])
def test_verification_adds_little(network, grid):
    plain, verified = without_and_with_verification(network, (1024, 1024, 1024), "--grid", grid)
    assert verified < 1.15 * plain


@pytest.mark.parametrize("shape, grid, precision", [
    ((64, 2, 200_000), "4x1", "fp32"), ((3, 64, 100_000), "1x4", "fp64"),
    ((400_000, 8, 1), "1x4", "fp32"), ((400_000, 1, 8), "1x1x4", "fp32")])
def test_verification_at_most_doubles_the_traffic_of_a_thin_grid(network, shape, grid, precision):
    plain, verified = without_and_with_verification(network, shape, "--grid", grid,
                                                    "--precision", precision)
    assert plain > 10 * FIXED_BYTES and verified < 2 * plain + FIXED_BYTES
