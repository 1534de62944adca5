"""What a result file holds. Members have the names of docs/results.md."""

from dataclasses import dataclass, field
from statistics import median
from typing import Any, Optional

import numpy as np
from numpy.typing import NDArray

from .verdicts import of_hardware

Array = NDArray[Any]
Columns = dict[str, Array]  # for tables that are too long to make an object of each row


@dataclass(frozen=True)
class Finding:
    """A row of `findings` or of `acceptance/rulings`. Only a ruling has all of the members."""
    verdict: str
    check: str
    rank: int
    host: str
    message: str
    device: str = ""
    quantity: str = ""
    summary: str = ""
    replay: str = ""
    waiver: str = ""  # why wrong bits were accepted, which makes the verdict a pass

    @property
    def blames(self) -> bool:
        return of_hardware(self.verdict) and bool(self.host)


@dataclass(frozen=True)
class Standing:
    host: str
    check: str
    result: str
    history: str


@dataclass(frozen=True)
class Requirement:
    name: str
    quantity: str
    required: str
    worst: str
    host: str
    device: str
    has_margin: bool
    margin: float
    met: bool
    waived: bool
    unmet: str
    node_class: str = field(metadata={"stored": "class"})


@dataclass(frozen=True)
class Rank:
    rank: int
    host: str
    device: str
    threads: int
    cpu_model: str


def flops_per_step(precision: str) -> float:
    """A complex multiply-add is four real ones."""
    return 8.0 if precision.startswith("complex-") else 2.0


@dataclass(frozen=True)
class Share:
    rank: int
    backend: str
    kernel: str
    flops: float

    @property
    def on_gpu(self) -> bool:
        return self.backend in ("cuda", "cublas", "textbook")


@dataclass(frozen=True)
class Peer:
    name: str
    gflops: float
    ratio: float


@dataclass(frozen=True)
class BreakEven:
    precision: str
    backend: str
    kernel: int
    with_copies: int
    with_startup: int


@dataclass(frozen=True, eq=False)
class Run:
    file: str
    index: int
    ranks: list[Rank]
    shares: list[Share]
    timings: dict[str, Array]  # seconds by phase, as repeats × ranks
    peer: Optional[Peer]
    grid: str
    forecast_seconds: Optional[float]
    verification: str
    m: int
    n: int
    k: int
    precision: str
    backend: str
    timed: str
    seconds: float
    gflops: float
    checksum: str
    verdict: str

    @property
    def flops(self) -> float:
        return flops_per_step(self.precision) * self.m * self.n * self.k

    @property
    def size(self) -> int:
        """The side of the square product with as many operations."""
        return int(round((self.m * self.n * self.k) ** (1 / 3)))

    @property
    def extent(self) -> tuple[int, float, float]:
        """A sort key. The product that comes last by it says most about a machine."""
        return len(self.shares), self.flops, self.gflops

    @property
    def sound(self) -> bool:
        """Whether its rate is worth comparing with another."""
        return self.verdict == "pass" and 0 < self.gflops < np.inf

    @property
    def on_gpu(self) -> bool:
        return any(share.on_gpu for share in self.shares)

    @property
    def method(self) -> str:
        textbook = any(share.kernel == "textbook" for share in self.shares)
        return "textbook" if textbook else self.backend

    @property
    def hardware(self) -> str:
        return " + ".join(sorted({self.model_of(share) for share in self.shares}))

    def model_of(self, share: Share) -> str:
        rank = self.ranks[share.rank]
        return rank.device if share.on_gpu else rank.cpu_model

    def phase_seconds(self, phase: str) -> Array:
        """Gives each rank's median time in a phase. Repeats that skipped the phase are left out,
        because only the first repeat reads the operands."""
        seconds = self.timings.get(phase, np.zeros((1, len(self.shares))))
        return np.array([median([each for each in repeats if each > 0] or [0])
                         for repeats in seconds.T.tolist()], dtype=float)


@dataclass(frozen=True)
class Device:
    id: str
    host: str
    rank: int
    gpu: bool
    model: str
    pci_address: str = ""
    serial: str = ""
    crowding: str = ""
    replaced_by: str = ""
    nvswitch: bool = False
    adapter: str = ""  # the name of a network port


@dataclass(frozen=True)
class Quantity:
    key: str
    check: str
    label: str
    unit: str
    more_is_better: bool
    judged: bool
    compared: bool = True  # if not, it is held only to a floor

    def speed(self, value: float, reference: float) -> float:
        """Compares two figures so that a ratio under 1 is worse, whichever way is better."""
        over, under = (value, reference) if self.more_is_better else (reference, value)
        return over / under if under else 1


@dataclass(frozen=True)
class Rate:
    """One device's figure for one quantity. A figure to compare with is 0 where there is none."""
    file: str
    device: Device
    quantity: Quantity
    value: float
    setting: str
    node_class: str = field(default="", metadata={"stored": "class"})
    typical: float = 0
    like_devices: int = 0
    median: float = 0
    floor: float = 0
    baseline: float = 0
    limit: float = 0
    slow: bool = False

    @property
    def peers(self) -> str:
        crowded = " (crowded, so not judged)" if self.device.crowding else ""
        return ": ".join(filter(None, (self.node_class, self.setting))) + crowded

    def against(self, reference: float) -> float:
        return self.quantity.speed(self.value, reference)


@dataclass(frozen=True)
class Terms:
    run: str
    checks: list[str]
    precisions: list[str]
    duration_seconds: float
    finished: bool
    contract: str


@dataclass(frozen=True, eq=False)
class Evidence:
    terms: Terms
    hosts: frozenset[str]
    devices: list[Device]
    checks: dict[str, str]  # each check's description, by its name
    rates: list[Rate]
    measurements: Columns
    telemetry: Columns
    rulings: list[Finding]
    standings: list[Standing]
    requirements: list[Requirement]
    untested: list[str]


@dataclass(frozen=True, eq=False)
class Result:
    path: str
    name: str  # the path as it is shown
    ranks: list[Rank]
    runs: list[Run]
    break_even: list[BreakEven]
    findings: list[Finding]
    notes: list[str]
    acceptance: Optional[Evidence]
    killed: bool  # a run of accept that did not end in order, so its journals know more
    outdated: bool  # a file of accept from the first release, whose `acceptance` is left unread
    verdict: str
    command: str
    version: str
    build: str
    time: str
    slurm_job: str
    injected: str

    @property
    def from_accept(self) -> bool:
        """Whether this is one run of accept. A stored sign-off is not, and is not judged again."""
        return self.acceptance is not None and not self.acceptance.standings
