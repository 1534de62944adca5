"""Draws each node's devices, and its adapters, coloured by their speed among like ones."""

from bisect import bisect_right

from ..grouping import grouped
from ..markup import Html, Section, remark, table, tag, tone
from ..model import Device, Rate
from ..report import Report
from ..text import change_text, counted, device_text, host_order, rate_text, shortened
from ..verdicts import worst

# A ratio under the first step gets the CSS class s0, and so on. The colours are in style.css.
STEPS = (0.8, 0.88, 0.94, 0.98, 1.02, 1.06)
KEYS = (("s0", "under −20%"), ("s1", "to −12%"), ("s2", "to −6%"), ("s3", "to −2%"),
        ("s4", "within 2%"), ("s5", "to +6%"), ("s6", "faster"), ("alone", "no like device"),
        ("unrated", "crowded, or no rate"))
MOST_CARDS = 24
MOST_ON_CARDS = 128
CELLS_IN_A_ROW = 64
SLOWEST_LISTED = 8


def _worst_first(rate: Rate) -> float:
    return rate.against(rate.median) if rate.like_devices > 1 else float("inf")


class NodeMap:
    def __init__(self, report: Report, devices: list[Device]):
        self.blamed = {each.id: report.blamed[each.id] for each in devices
                       if each.id in report.blamed}
        self.waived = {each.device: f"wrong bits waived in {each.check}" for each in report.waived}
        self.devices = grouped(
            sorted(devices, key=lambda each: (host_order(each.adapter), each.rank, each.id)),
            lambda device: device.host)
        self.findings = grouped(report.findings, lambda finding: finding.host)
        # A host that never appeared is known only from its findings.
        self.hosts = sorted({*self.devices, *self.findings} - {""}, key=host_order)
        ids = {device.id for device in devices}
        shown = (rate for rate in report.rates if rate.device.id in ids and rate.quantity.compared
                 and (rate.quantity.judged or not report.from_accept))
        self.rates = {key: min(rates, key=_worst_first)
                      for key, rates in grouped(shown, lambda rate: rate.device.id).items()}
        self.compared = sorted((rate for rate in self.rates.values() if rate.like_devices > 1),
                               key=_worst_first)
        self.small = len(self.hosts) <= MOST_CARDS and len(devices) <= MOST_ON_CARDS
        self.shades: set[str] = set()

    def cell(self, device: Device, on_card: bool) -> Html:
        rate = self.rates.get(device.id)
        shade, said, versus, check = "unrated", "no rate", "", ""
        if rate:
            said = f"{rate_text(rate.value, rate.quantity.unit)} in {rate.quantity.label}"
            if rate.like_devices > 1:
                shade = f"s{bisect_right(STEPS, rate.against(rate.median))}"
                versus = change_text(rate.against(rate.median))
                check = (rate_text(rate.value, rate.quantity.unit) if device.adapter
                         else rate.quantity.check)
            elif not device.crowding:
                shade = "alone"
        self.shades.add(shade)
        blamed = list(dict.fromkeys(f"{each.verdict} in {each.check}"
                                    for each in self.blamed.get(device.id, ())))
        waived = self.waived.get(device.id, "")
        content: list[object] = ["×" if blamed else "○" if waived else ""]
        if on_card:
            content = [tag("small", device.adapter or ("GPU" if device.gpu else "CPU"),
                           f" · rank {device.rank}" if device.rank >= 0 else ""),
                       tag("b", versus or said), f" {check}",
                       *(tag("small", f"× {fault}", css="fault") for fault in blamed),
                       waived and tag("small", f"○ {waived}", css="fault")]
        return tag("span", *content, css=f"cell {shade}" + (" blamed" if blamed else ""),
                   title="; ".join(filter(None, (device_text(device), said, versus,
                                                 device.crowding, *blamed, waived))))

    def node(self, host: str, on_card: bool) -> Html:
        verdict = worst(finding.verdict for finding in self.findings.get(host, []))
        kinds = grouped(self.devices.get(host, []), lambda device: device.gpu)
        lines = [tag("div", *(self.cell(device, on_card) for device in kinds[gpu]),
                     css="cells" if gpu or True not in kinds else "cells cores")
                 for gpu in (True, False) if gpu in kinds]
        name = tag("p", tag("b", host), "" if verdict == "pass" else f" {verdict}")
        return tag("div", name if on_card else "",
                   *(lines or [tag("div", "no device" if on_card else "", css="cells")]),
                   css=f"node {tone(verdict)}", title=f"{host}: {verdict}")

    def cards(self) -> Html:
        return tag("div", *(self.node(host, True) for host in self.hosts), css="cards")

    def rows(self) -> Html:
        widest = max((len(kind) for devices in self.devices.values()
                      for kind in grouped(devices, lambda each: each.gpu).values()), default=1)
        count = next((count for count in (50, 25, 20, 10, 8, 4, 2)
                      if count * widest <= CELLS_IN_A_ROW and count * 2 <= len(self.hosts)), 1)
        rows = []
        for start in range(0, len(self.hosts), count):
            hosts = self.hosts[start:start + count]
            rows.append(tag("div", tag("span", shortened(hosts[0], 40), css="end"),
                            tag("div", *(self.node(host, False) for host in hosts), css="nodes",
                                style=f"grid-template-columns:repeat({count},minmax(0,1fr))"),
                            tag("span", shortened(hosts[-1], 40), css="end"), css="row"))
        return tag("div", *rows, css="rows")

    def legend(self) -> Html:
        keys = [tag("span", tag("i", css=shade), label) for shade, label in KEYS
                if shade in self.shades or (shade[1].isdigit() and self.compared)]
        marks = [tag("span", tag("i", "×"), "blamed device, in any check")
                 ] if self.blamed else []
        marks += [tag("span", tag("i", "○"), "wrong bits waived")] if self.waived else []
        tones = {tone(each.verdict) for host in self.hosts for each in self.findings.get(host, [])}
        marks += [tag("span", tag("i", css=f"node {css}"), label) for css, label in
                  (("bad", "blamed node"), ("open", "node not settled")) if css in tones]
        return tag("p", *keys, *marks, css="legend")

    def parts(self, kind: str, what: str, layout: str) -> list[Html]:
        """`layout` ends the sentence on how the rows of a large machine are arranged."""
        drawn = self.cards() if self.small else self.rows()
        rows = "" if self.small else (" Each row runs from the host on its left to that on its "
                                      f"right, and {layout}.")
        cross = (" A cross marks blame, which can be for something other than speed, or from an "
                 "earlier run." if self.blamed else "")
        parts = [remark(f"{counted(len(self.hosts), 'node')}. Colour and percentage show each "
                        f"{kind}'s {what}, against the median of like {kind}s.{cross}{rows}"),
                 self.legend(), drawn]
        if not self.small and (slowest := self.compared[:SLOWEST_LISTED]):
            parts += [tag("h3", f"Slowest {kind}s"), table(
                (kind.capitalize(), "Measured", "Rate", "Against median"),
                [(device_text(rate.device), rate.quantity.label,
                  rate_text(rate.value, rate.quantity.unit), change_text(rate.against(rate.median)))
                 for rate in slowest], figures={2, 3})]
        return parts


def section(report: Report) -> Section:
    chart = NodeMap(report, [device for device in report.devices if not device.adapter])
    what = ("speed in the quantity where it does worst" if report.from_accept
            else "rate by kernel time, in its host's largest product")
    parts = chart.parts("device", what, "a node's cores lie under its GPUs") if chart.hosts else []
    return Section("map", "Nodes and GPUs", parts)


def adapters(report: Report) -> Section:
    """Leaves out the ports that no node uses."""
    used = {rate.device.adapter for rate in report.rates} | {
        device.adapter for device in report.devices if device.id in report.blamed}
    ports = [device for device in report.devices if device.adapter and device.adapter in used]
    parts = NodeMap(report, ports).parts(
        "adapter", "rate in the direction where it does worse",
        "a node's adapters are in the order of their names") if ports else []
    return Section("adapters", "Network adapters", parts)
