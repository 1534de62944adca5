"""Draws the rate of copies between each two GPUs of a node, as a matrix."""

from bisect import bisect_right
from dataclasses import dataclass, field
from statistics import median

from ..markup import Html, Section, remark, tag
from ..model import Device
from ..report import Report
from ..text import counted, figure, host_order
from .node_map import STEPS

MOST_NODES = 4


@dataclass
class Pairs:
    """One node's latest run of `peers`."""
    host: str
    file: str
    gpus: dict[int, Device]  # by their numbers in that run
    rates: dict[tuple[int, int], float] = field(default_factory=dict)  # by sender and receiver


def _nodes(report: Report) -> list[Pairs]:
    latest: dict[str, Pairs] = {}
    for file, evidence in report.evidence():
        columns = evidence.measurements
        copies = (columns["partner"] >= 0).nonzero()[0]
        nodes: dict[str, Pairs] = {}
        for to, sender, quantity, value in zip(*(columns[name][copies].tolist() for name in (
                "device", "partner", "quantity", "value"))):
            if quantity.key == "peer-gbs":
                host = evidence.devices[to].host
                rates = nodes.setdefault(host, Pairs(host, file.name, {})).rates
                rates[sender, to] = max(value, rates.get((sender, to), 0))
        for number, device in enumerate(evidence.devices):
            if device.gpu and device.host in nodes:
                nodes[device.host].gpus[number] = device
        latest |= nodes
    return list(latest.values())


def _matrix(node: Pairs, blamed: set[str]) -> Html:
    order = sorted(node.gpus, key=lambda number: node.gpus[number].pci_address)
    usual = median(node.rates.values())
    alike = all(gpu.nvswitch for gpu in node.gpus.values())

    def head(number: int) -> Html:
        gpu = node.gpus[number]
        return tag("th", "× " * (gpu.id in blamed), gpu.pci_address.removeprefix("0000:"),
                   title=gpu.id)

    def cell(sender: int, to: int) -> Html:
        rate = node.rates.get((sender, to))
        if rate is None:
            return tag("td", "" if sender == to else "–", css="" if sender == to else "unrated")
        shade = f"s{bisect_right(STEPS, rate / usual)}" if alike and usual else "alone"
        return tag("td", figure(rate), css=shade)

    return tag("table", tag("caption", tag("b", node.host), f", in {node.file}"),
               tag("tr", tag("th", "from \\ to"), *map(head, order)),
               *(tag("tr", head(sender), *(cell(sender, to) for to in order))
                 for sender in order), css="pairs")


def section(report: Report) -> Section:
    findings = [each for each in report.findings if each.blames and each.check == "peers"]
    hosts = {each.host for each in findings}
    nodes = sorted(_nodes(report), key=lambda node: (
        node.host not in hosts, min(node.rates.values()), host_order(node.host)))
    parts = [_matrix(node, {each.device for each in findings}) for node in nodes[:MOST_NODES]]
    if parts:
        more = (f" Of {counted(len(nodes), 'node')}, the blamed and then the slowest are shown."
                if len(nodes) > MOST_NODES else "")
        parts.insert(0, remark(
            "Each cell is the best rate in GB/s of copies from the GPU of its row to that of its "
            "column, which are named by their PCI addresses. Behind an NVSwitch, colour compares "
            "it with the node's median, as on the map of nodes. A cross marks a blamed GPU, and a "
            f"dash a pair whose copies were damaged or could not run.{more}"))
    return Section("pairs", "GPU pairs", parts, "accept on a node with several GPUs")
