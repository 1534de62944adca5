"""The top of the page: the verdict, what qualifies it, and what was tested."""

from collections import Counter

from ..dossier import Dossier
from ..fleet import Fleet
from ..markup import Html, tag, tone
from ..text import counted, fold_hosts, seconds_text, shortened
from ..verdicts import CODES, MEANINGS


def heading(dossier: Dossier, fleet: Fleet, title: str) -> Html:
    blamed = {each.host for each in dossier.findings if each.blames}
    lines = [tag("p", MEANINGS[dossier.verdict], css="meaning")]
    if blamed:
        lines.append(tag("p", tag("b", f"{counted(len(blamed), 'node')} blamed: "),
                         shortened(fold_hosts(blamed), 400), id="blamed"))
    elif dossier.verdict != "pass":
        lines.append(tag("p", "No node is blamed."))
    if dossier.untested:
        lines.append(tag("p", "Before signing, read ",
                         tag("a", "what was not tested", href="#checks"), "."))
    return tag(
        "header", tag("p", "rowgemm", css="brand"), tag("h1", title),
        tag("div", tag("div", tag("strong", dossier.verdict, id="verdict"),
                       tag("small", f"exit code {CODES[dossier.verdict]}")),
            tag("div", *lines), css=f"verdict {tone(dossier.verdict)}"),
        *(tag("p", each, css="caution") for each in _cautions(dossier)),
        tag("dl", *(tag("div", tag("dt", name), tag("dd", value))
                    for name, value in _facts(dossier, fleet) if value)))


def _cautions(dossier: Dossier) -> list[str]:
    cautions = []
    if injected := sorted({file.injected for file in dossier.counted if file.injected}):
        cautions.append(f"Injected: {'; '.join(injected)}. This page is no evidence about the "
                        "hardware, and is not to be signed.")
    if unverified := sum(run.verification == "off" for run in dossier.runs):
        cautions.append(f"Not verified: {counted(unverified, 'product')} ran with --verify off.")
    return cautions


def _facts(dossier: Dossier, fleet: Fleet) -> list[tuple[str, str]]:
    """A node that only ran a bench has not been accepted, so it is not counted with those."""
    files = [file for file, _ in dossier.evidence()] or dossier.counted
    hosts = {rank.host for file in files for rank in file.ranks}
    hosts |= {node.host for _, evidence in dossier.evidence() for node in evidence.nodes}
    gpus = Counter(device.model for device in fleet.devices if device.gpu)
    cpus = {rank.cpu_model for file in files for rank in file.ranks}
    ranks = sorted(len(file.ranks) for file in files if file.ranks)
    durations = sorted(evidence.terms.duration_seconds
                       for file, evidence in dossier.evidence() if file.from_accept)
    times = sorted(file.time[:16].replace("T", " ") for file in files if file.time)
    return [
        ("Nodes", f"{len(hosts):,}"), ("Ranks", _span([f"{count:,}" for count in ranks])),
        ("GPUs", ", ".join(f"{count:,} × {model}" for model, count in gpus.most_common())),
        ("CPUs", ", ".join(sorted(cpus))),
        ("Set duration", _span([seconds_text(each) for each in durations])),
        ("Started (UTC)", _span(times))]


def _span(ascending: list[str]) -> str:
    return " to ".join(dict.fromkeys(ascending[:1] + ascending[-1:]))
