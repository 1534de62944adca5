"""Shows how much the rates of like devices differ."""

from ..charts import strip_of, strips_chart
from ..grouping import grouped
from ..markup import Html, Section, omitted, remark, table, tag
from ..model import Rate
from ..report import Report
from ..text import device_text, rate_text

MOST_CLASSES = 12


def section(report: Report) -> Section:
    classes = sorted(grouped(report.rates, lambda rate: rate.peers).values(),
                     key=lambda rates: (not rates[0].device.gpu, -len(rates)))
    parts = [*map(_of_class, classes[:MOST_CLASSES]),
             omitted(len(classes) - MOST_CLASSES, "classes are", "rates")]
    if report.from_accept:
        parts.insert(0, remark("Each rate is the latest figure that the program judged: the worst "
                               "that lasted for three measurements, or for a link between nodes "
                               "the second best. The median is that of the devices' typical "
                               "rates."))
    return Section("spread", "Spread within each class", parts if classes else [])


def _of_class(of_class: list[Rate]) -> Html:
    quantities = sorted(grouped(of_class, lambda rate: rate.quantity).values(),
                        key=lambda rates: not rates[0].quantity.judged)
    strips = [strip_of(rates, lambda rate: rate.median) for rates in quantities
              if rates[0].quantity.compared and all(rate.like_devices > 1 for rate in rates)]
    rows = []
    for rates in quantities:
        quantity = rates[0].quantity
        ranked = sorted(rates, key=lambda rate: rate.value, reverse=not quantity.more_is_better)
        worst, best = ranked[0], ranked[-1]
        rows.append((quantity.label, f"{len(rates):,}",
                     *(rate_text(value, quantity.unit) if value else ""
                       for value in (worst.value, worst.median, best.value, worst.floor)),
                     device_text(worst.device)))
    heads = ("Measured", "Devices", "Worst", "Median", "Best", "Floor", "Worst on")
    if len(quantities) == len(of_class):
        heads = ("Measured", "", "Rate", "", "", "Floor", "Device")
    kept = [column for column, head in enumerate(heads) if head and any(r[column] for r in rows)]
    return tag("div", tag("h3", of_class[0].peers),
               strips_chart(strips, "speed against the median of the class") if strips else "",
               table([heads[column] for column in kept],
                     [[row[column] for column in kept] for row in rows],
                     figures=range(1, len(kept) - 1)), css="block")
