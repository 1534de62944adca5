"""Formats names and figures for people."""

import re
from collections.abc import Iterable
from itertools import groupby

from .model import Device, Run

# This matches control characters, marks that reorder text, and bytes that are not UTF-8.
_UNPRINTABLE = re.compile("[\0-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    def escape(found: re.Match[str]) -> str:
        code = ord(found[0])
        is_byte = code < 0x100 or 0xdc80 <= code <= 0xdcff
        return f"\\x{code & 0xff:02x}" if is_byte else f"\\u{code:04x}"
    return _UNPRINTABLE.sub(escape, text)


def shortened(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[:longest - 1] + "…"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def figure(value: float) -> str:
    """Gives at least three significant digits, and writes a large value without an exponent."""
    return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:#.3g}" if value else "0"


def rate_text(value: float, units: str = "GFLOP/s") -> str:
    if units == "GFLOP/s" and value >= 1e3:
        value, units = (value / 1e6, "PFLOP/s") if value >= 1e6 else (value / 1e3, "TFLOP/s")
    return f"{figure(value)}\xa0{units}"


def time_unit(seconds: float) -> tuple[float, str]:
    for least, length, name in ((7200, 3600, "h"), (180, 60, "min"), (1, 1, "s"),
                                (1e-3, 1e-3, "ms")):
        if seconds >= least:
            return length, name
    return 1e-6, "µs"


def seconds_text(seconds: float) -> str:
    length, name = time_unit(seconds)
    return f"{seconds / length:.3g}\xa0{name}".replace("1e+03", "1000") if seconds else "0"


def time_text(time: str) -> str:
    return time[:16].replace("T", " ")


def change_text(ratio: float) -> str:
    return f"{100 * (ratio - 1):+.1f}%".replace("-0.0", "+0.0").replace("-", "−")


def precision_text(precision: str) -> str:
    return precision.replace("-emulated", " (emulated)")


def timed_text(timed: str) -> str:
    return timed.replace("host-to-host", "host to host")


def shape_text(run: Run) -> str:
    return str(run.m) if run.m == run.n == run.k else f"{run.m}×{run.n}×{run.k}"


def method_text(run: Run) -> str:
    """Gives the label that every rate of a product carries."""
    return f"{precision_text(run.precision)}, {run.method}, {timed_text(run.timed)}"


def peer_text(run: Run) -> str:
    """The peer of an emulated product is called native, since it runs a real DGEMM."""
    name = run.peer.name if run.peer else ""
    return f"native {name}" if name and run.precision.endswith("-emulated") else name


def device_text(device: Device) -> str:
    part = f"GPU {device.pci_address}".strip() if device.gpu else device.adapter or "cores"
    return f"{device.host}, {part}" + (f", rank {device.rank}" if device.rank >= 0 else "")


def host_order(host: str) -> list[tuple[str, int]]:
    """A key that puts gpu9 before gpu10."""
    return [(stem, int(number or -1)) for stem, number in re.findall("([^0-9]*)([0-9]{0,9})", host)]


def fold_hosts(hosts: Iterable[str]) -> str:
    """Writes a list of hosts as Slurm does, such as gpu[001-004,017],login."""
    parts = []
    numbered: dict[str, list[tuple[int, int]]] = {}
    for host in sorted(set(hosts)):
        if found := re.fullmatch("(.*?)([0-9]{1,9})", host):
            numbered.setdefault(found[1], []).append((len(found[2]), int(found[2])))
        else:
            parts.append(host)
    for stem, numbers in numbered.items():
        ranges = []
        for _, consecutive in groupby(enumerate(sorted(numbers)),
                                      lambda each: (each[1][0], each[1][1] - each[0])):
            texts = [f"{number:0{width}}" for _, (width, number) in consecutive]
            ranges.append(texts[0] if len(texts) == 1 else f"{texts[0]}-{texts[-1]}")
        parts.append(stem + (ranges[0] if len(numbers) == 1 else f"[{','.join(ranges)}]"))
    return ",".join(parts)
