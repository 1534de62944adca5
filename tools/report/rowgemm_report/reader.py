"""Reads a result file into the model, without reading its matrices."""

import dataclasses
import math
import os
from functools import lru_cache
from typing import Any, TypeVar, cast

import h5py
import numpy as np

from .model import (Array, BreakEven, Columns, Device, Evidence, Finding, Peer, Quantity, Rank,
                    Rate, Requirement, Result, Run, Share, Standing, Terms, flops_per_step)
from .text import printable
from .verdicts import ABSURDITIES, CODES, Refusal

FORMAT_VERSION = 1
MATRICES = (".npy", ".mat")  # these hold only C, and the results are in NAME.h5 beside them
MEASUREMENTS = ("device", "quantity", "value", "time", "partner")
RATES = ("device", "quantity", "value", "median", "floor", "baseline", "limit")
SENSORS = ("device", "time", "clock_mhz", "power_watts", "temperature_celsius", "throttle_reasons")

T = TypeVar("T")


def read(path: str, name: str = "") -> Result:
    """`name` is what the report calls the file, if that is not its path."""
    if path.endswith(MATRICES):
        path += ".h5"
    try:
        # A pipe would block until someone wrote to it.
        with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)):
            pass
    except OSError as error:
        raise Refusal(f"cannot read {path}: {error.strerror}") from error
    foreign = Refusal(f"{path} is not a result: give a file that multiply, bench or accept wrote")
    if not os.path.isfile(path) or not h5py.is_hdf5(path):
        raise foreign
    try:
        # Locks fail on Lustre and NFS.
        with h5py.File(path, "r", locking=False) as file:
            if "format_version" not in file.attrs:
                raise foreign
            if (version := int(file.attrs["format_version"])) != FORMAT_VERSION:
                raise Refusal(f"{path} has format version {version}, and this tool reads "
                              f"{FORMAT_VERSION}: use the rowgemm-report that came with its writer")
            _require_plausible(file, os.path.getsize(path))
            return _result(file, path, name or printable(path))
    except (OSError, *ABSURDITIES) as error:
        raise Refusal(f"{path} is damaged: {error}") from error


def _require(holds: Any, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)


def _require_plausible(file: Any, file_bytes: int) -> None:
    """Only matrices are stored compressed, so no other table can be larger than its file."""
    def check(name: str, item: Any) -> None:
        _require(name in ("A", "B", "C") or not isinstance(item, h5py.Dataset)
                 or math.prod(max(side, 1) for side in item.shape or ()) <= file_bytes,
                 f"{name} is larger than the file")
    file.visititems(check)


@lru_cache(maxsize=4096)
def _text(stored: Any) -> str:
    return printable(os.fsdecode(stored))


def _value(member: "dataclasses.Field[Any]", stored: Any) -> Any:
    convert: Any = _text if member.type is str else member.type
    value = convert(stored)
    _require(member.name != "verdict" or value in CODES, f"it has the unknown verdict {value!r}")
    return value


def _record(kind: type[T], group: Any, **given: Any) -> T:
    """Reads one record. The file holds text and flags as attributes, and numbers as datasets."""
    for member in dataclasses.fields(cast(Any, kind)):
        if (name := member.name) not in given:
            given[name] = _value(
                member, group.attrs[name] if name in group.attrs else group[name][()])
    return kind(**given)


def _rows(kind: type[T], group: Any, **given: Any) -> list[T]:
    """Reads a table, but for the columns that are `given`. One with a default may be absent."""
    columns = dict(given)
    for member in dataclasses.fields(cast(Any, kind)):
        name = member.metadata.get("stored", member.name)
        if member.name not in given and (name in group or member.default is dataclasses.MISSING):
            columns[member.name] = [_value(member, stored) for stored in group[name][()]]
    _require(len(set(map(len, columns.values()))) == 1,
             f"the columns of {group.name} differ in length")
    return [kind(**dict(zip(columns, row))) for row in zip(*columns.values())]


def _lines(stored: Any) -> list[str]:
    return [_text(line) for line in stored[()]]


def _evidence(group: Any, file: str) -> Evidence:
    devices = _rows(Device, group["devices"])
    quantities = {each.key: each for each in _rows(Quantity, group["quantities"])}

    def series(table: str, names: tuple[str, ...]) -> Columns:
        columns = {name: group[table][name][()] for name in names}
        _require(len({column.shape for column in columns.values()}) == 1,
                 f"the columns of {group[table].name} differ in length")
        for name, column in columns.items():
            if name == "quantity":
                _require(set(map(_text, column)) <= set(quantities),
                         "it names a quantity that it does not list")
                columns[name] = np.array([quantities[_text(key)] for key in column])
            else:
                _require(np.isfinite(column).all(), f"{group[table].name}/{name} is not finite")
        _require(((0 <= columns["device"]) & (columns["device"] < len(devices))).all()
                 and (columns.get("partner", columns["device"]) < len(devices)).all(),
                 "it names a device that it does not list")
        return columns

    rated = series("rates", RATES)
    rates = _rows(Rate, group["rates"], device=[devices[index] for index in rated["device"]],
                  quantity=rated["quantity"],
                  file=[name or file for name in _lines(group["rates/file"])])
    listed = list(quantities)
    rates.sort(key=lambda each: (each.device.host, each.device.rank,
                                 listed.index(each.quantity.key)))
    terms = _record(Terms, group["terms"], checks=_lines(group["terms/checks"]),
                    precisions=_lines(group["terms/precisions"]),
                    contract=_text(group["terms"].attrs.get("contract", "")))
    return Evidence(
        terms=terms, hosts=frozenset(_lines(group["nodes/host"])), devices=devices, rates=rates,
        checks=dict(zip(_lines(group["checks/name"]), _lines(group["checks/description"]))),
        measurements=series("measurements", MEASUREMENTS), telemetry=series("telemetry", SENSORS),
        rulings=_rows(Finding, group["rulings"]), standings=_rows(Standing, group["standings"]),
        requirements=_rows(Requirement, group["requirements"]) if "requirements" in group else [],
        untested=_lines(group["untested"]))


def _run(group: Any, file: str, index: int, ranks: list[Rank]) -> Run:
    # The first release stored no grid, since it knew only row blocks.
    block = group["ranks"].get("block") or {"rows": group["ranks/rows"], "columns": group["n"],
                                            "depth": group["k"]}
    step = flops_per_step(_text(group.attrs["precision"]))
    flops = step * block["rows"][()] * block["columns"][()] * block["depth"][()]
    shares = _rows(Share, group["ranks"], flops=flops.tolist())
    _require(all(0 <= share.rank < len(ranks) for share in shares),
             "it names a rank that it does not list")
    timings: dict[str, Array] = {_text(phase): seconds[()].astype(float)
                                 for phase, seconds in group["timings"].items() if seconds.size}
    _require(all(each.shape[1:] == (len(shares),) and np.isfinite(each).all()
                 for each in timings.values()), f"{group.name}/timings does not fit its ranks")
    run = _record(Run, group, file=file, index=index, ranks=ranks, shares=shares, timings=timings,
                  peer=_record(Peer, group["peer"]) if "peer" in group else None,
                  grid=_text(group.attrs.get("grid", f"{len(shares)}x1x1")),
                  forecast_seconds=float(group["forecast/seconds"][()]) if "forecast" in group
                  else None,
                  verification=_text(group["verification"].attrs["mode"]))
    _require(min(run.m, run.n, run.k) >= 0, f"{group.name} has a negative size")
    return run


def _result(file: Any, path: str, name: str) -> Result:
    ranks = _rows(Rank, file["ranks"])
    runs = [_run(file[f"runs/{index}"], name, index, ranks) for index in range(len(file["runs"]))]
    accept = file.get("acceptance", None)
    outdated = accept is not None and "checks" not in accept
    evidence = None if accept is None or outdated else _evidence(accept, name)
    # A finding's ruling has the same message, and also gives its parts as fields.
    rulings = {(each.verdict, each.host, each.rank, each.message): each
               for each in (evidence.rulings if evidence else [])}
    findings = [rulings.get((each.verdict, each.host, each.rank, each.message), each)
                for each in _rows(Finding, file["findings"])]
    return _record(Result, file, path=path, name=name, ranks=ranks, runs=runs, findings=findings,
                   break_even=_rows(BreakEven, file["break_even"]), notes=_lines(file["notes"]),
                   acceptance=evidence, outdated=outdated,
                   killed=accept is not None and not accept["terms"].attrs["closed"])
