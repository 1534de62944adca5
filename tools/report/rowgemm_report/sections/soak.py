"""The GPUs' clock, power and temperature over a run."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..charts import BLUE, COLOURS, PALE, RED, finished, legend_above, new_chart
from ..dossier import Dossier
from ..fleet import Fleet
from ..grouping import grouped, rows_by
from ..markup import Html, Section, omitted, remark, table, tag
from ..model import Array, Columns, Device
from ..text import counted, device_text, seconds_text, shortened, time_unit

SENSORS = {"clock_mhz": "clock (MHz)", "power_watts": "power (W)",
           "temperature_celsius": "temperature (°C)"}
SLOWDOWNS = 0x08 | 0x20 | 0x40 | 0x80  # NVML's bits for hardware, heat and the power brake
MOST_LINES = 8
MOST_SINGLED_OUT = 3
MOST_CHARTS = 3


@dataclass(frozen=True, eq=False)
class Trace:
    device: Device
    duration_seconds: float  # 0 in a stored sign-off, which mixes runs
    samples: Columns

    def readings(self, sensor: str) -> tuple[Array, Array]:
        """Times and values, without the −1 of a GPU that does not say."""
        known = self.samples[sensor] >= 0
        return self.samples["time"][known], self.samples[sensor][known]

    def summary(self, sensor: str, statistic: Any) -> float:
        values = self.readings(sensor)[1]
        return float(statistic(values)) if len(values) else -1

    @property
    def slowed(self) -> Array:
        times: Array = self.samples["time"][self.samples["throttle_reasons"] & SLOWDOWNS != 0]
        return times


def section(dossier: Dossier, fleet: Fleet) -> Section:
    traces = [Trace(evidence.devices[index],
                    evidence.terms.duration_seconds if file.from_accept else 0,
                    {name: column[rows] for name, column in evidence.telemetry.items()})
              for file, evidence in dossier.evidence()
              for index, rows in rows_by(evidence.telemetry["device"]).items()]
    # Runs of the same length share a chart, as those of one job for each node do.
    traces.sort(key=lambda each: -each.duration_seconds)
    groups = list(grouped(traces, lambda each: (each.duration_seconds, each.device.model)).values())
    parts = [_of_group(alike, fleet.blamed) for alike in groups[:MOST_CHARTS]]
    if parts:
        parts = [remark("The load changes as the checks follow one another. A clock that the "
                        "power cap lowers is normal; heat, the power brake and a hardware "
                        "slowdown are not, and count as slowed."),
                 *parts, omitted(len(groups) - MOST_CHARTS, "sets of runs are", "telemetry")]
    return Section("soak", "Clock, power and temperature", parts, "a run of accept on GPUs")


def _of_group(traces: list[Trace], blamed: set[str]) -> Html:
    traces = sorted(traces, reverse=True, key=lambda trace: (
        trace.device.id in blamed, len(trace.slowed), trace.summary("temperature_celsius", np.max)))
    statistics = (("clock_mhz", np.min, "MHz"), ("clock_mhz", np.median, "MHz"),
                  ("power_watts", np.max, "W"), ("temperature_celsius", np.max, "°C"))
    rows = [(device_text(trace.device),
             *(f"{value:.0f}\xa0{units}" if (value := trace.summary(sensor, statistic)) >= 0 else ""
               for sensor, statistic, units in statistics),
             f"{len(trace.slowed)} of {len(trace.samples['time'])}")
            for trace in traces[:MOST_LINES]]
    gpus = len({trace.device.id for trace in traces})
    first = traces[0]
    length = f", run of {seconds_text(first.duration_seconds)}" if first.duration_seconds else ""
    return tag("div", tag("h3", f"{gpus:,} × {first.device.model}{length}"), _chart(traces),
               table(("GPU", "Lowest clock", "Median clock", "Peak power", "Peak temperature",
                      "Samples slowed"), rows, range(1, 6)),
               remark(f"Of {counted(gpus, 'GPU')}, the blamed are listed first, then the slowed, "
                      "then the hottest.") if len(traces) > MOST_LINES else "", css="block")


def _chart(traces: list[Trace]) -> Html:
    crowd = len(traces) > MOST_LINES
    end = max(float(trace.samples["time"].max()) for trace in traces)
    length, unit = time_unit(max(end, 1))
    chart, panels = new_chart(4.6, len(SENSORS), sharex=True)
    for axes, (sensor, label) in zip(panels, SENSORS.items()):
        if crowd:
            _band(axes, traces, sensor, length)
        lines = zip(traces[:MOST_SINGLED_OUT], COLOURS[1:]) if crowd else zip(traces, COLOURS)
        for (trace, colour), dashes in zip(lines, ("-", "--", "-.", ":") * 2):
            times, values = trace.readings(sensor)
            axes.plot(times / length, values, color=colour, ls=dashes, lw=1.3,
                      label=shortened(f"on {device_text(trace.device)}", 48))
        axes.set_ylabel(label)
        if sensor != "temperature_celsius":
            axes.set_ylim(0, 1.06 * axes.get_ylim()[1])
        if not any(len(trace.readings(sensor)[0]) for trace in traces):
            axes.text(0.5, 0.5, "not reported", ha="center", transform=axes.transAxes)
            axes.set_yticks([])
    slowed = np.concatenate([trace.slowed for trace in traces]) / length
    if len(slowed):
        marks = np.unique(np.round(slowed / (end / length or 1) * 300)) * end / length / 300
        panels[0].plot(marks, np.full(len(marks), 0.04), "|", color=RED, label="a GPU was slowed",
                       transform=panels[0].get_xaxis_transform())
    if len(traces) > 1 or len(slowed):
        legend_above(panels[0], 2)
    panels[-1].set(xlabel=f"time since the run began ({unit})", xlim=(0, end / length or 1))
    chart.align_ylabels()
    return finished(chart, "clock, power and temperature over time")


def _band(axes: Any, traces: list[Trace], sensor: str, length: float) -> None:
    """The range takes in every sample, so that no GPU's spike is lost."""
    readings = [trace.readings(sensor) for trace in traces]
    times: Array = np.concatenate([each[0] for each in readings])
    values: Array = np.concatenate([each[1] for each in readings])
    if not len(times):
        return
    slots = min(150, max(1, len(times) // len(traces)))
    by_slot = rows_by((times / (times.max() or 1) * slots).astype(int).clip(0, slots - 1)).values()
    middles = [times[rows].mean() / length for rows in by_slot]
    low, median, high = np.array([np.quantile(values[rows], (0, 0.5, 1)) for rows in by_slot]).T
    axes.fill_between(middles, low, high, color=PALE, lw=0, label="range of all GPUs")
    axes.plot(middles, median, color=BLUE, label="median")
