"""Which files the page was made from, and room to sign for them."""

import hashlib
import os

from ..dossier import Dossier
from ..markup import Html, Section, badge, joined, omitted, table, tag
from ..model import Result

MOST_FILES = 20
MOST_HASHED_BYTES = 1 << 30  # beyond this a file is mostly matrices, and slow to read


def files(dossier: Dossier) -> Section:
    listed = [(file, "" if file in dossier.counted else "does not count") for file in dossier.files]
    listed.sort(key=lambda pair: (pair[0].verdict == "pass", pair[0].time))
    if dossier.baseline:
        listed.insert(0, (dossier.baseline, "the baseline"))
    rows = [(joined([file.name, " ", badge(file.verdict), tag("small", role)]), _origin(file))
            for file, role in listed[:MOST_FILES]]
    return Section("files", "Files", [
        table(("File, and its own verdict", "Made by"), rows),
        omitted(len(listed) - len(rows), "files are", "files")])


def _origin(file: Result) -> Html:
    facts = (file.time, file.slurm_job and f"Slurm job {file.slurm_job}",
             file.version and f"rowgemm {file.version}", file.build,
             file.injected and f"injected: {file.injected}")
    return joined([tag("code", file.command), tag("small", " · ".join(filter(None, facts))),
                   tag("small", _digest(file.path))])


def _digest(path: str) -> str:
    if os.path.getsize(path) > MOST_HASHED_BYTES:
        return ""
    digest = hashlib.sha256()
    with open(path, "rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return f"SHA-256 {digest.hexdigest()}"


def signatures(dossier: Dossier, title: str) -> Html:
    if not any(dossier.evidence()) or any(file.injected for file in dossier.counted):
        return Html()
    until = f", on the runs up to {time}" if (time := dossier.counted[-1].time) else ""
    lines = [tag("div", tag("b", party), *(tag("span", blank) for blank in
                                           ("Name", "Date", "Signature")))
             for party in ("For the centre", "For the supplier")]
    return tag("section", tag("h2", "Signatures"),
               tag("p", f"{title}{until}: the verdict is ", badge(dossier.verdict),
                   ". We have read the findings and the list of what was not tested."),
               *lines, id="signatures")
