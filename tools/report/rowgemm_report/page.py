"""The page: its sections in order, in one file that loads nothing and runs nothing."""

from pathlib import Path

from .dossier import Dossier
from .fleet import Fleet
from .markup import Html, joined, remark, tag
from .sections import (baseline, findings, node_map, phases, products, record, scaling, signatures,
                       sizes, soak, spread, terms, verdict)

POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def page(dossier: Dossier, fleet: Fleet, title: str) -> str:
    sections = [
        findings.section(dossier), findings.coverage(dossier), node_map.section(dossier, fleet),
        spread.section(fleet), phases.section(dossier), soak.section(dossier, fleet),
        sizes.section(dossier), scaling.section(dossier), baseline.section(dossier, fleet),
        products.section(dossier), record.files(dossier)]
    heading = verdict.heading(dossier, fleet, title)
    sections.append(terms.section(joined([heading, *(
        tag("p", each.title, *each.parts) for each in sections if each.parts)])))
    shown = [each for each in sections if each.parts]
    absent = [f"{each.title} needs {each.needs}." for each in sections
              if each.needs and not each.parts]
    head = joined([
        Html('<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
             f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">'),
        tag("title", f"{title}: {dossier.verdict}"),
        tag("style", Html(Path(__file__).with_name("style.css").read_text(encoding="utf-8")))])
    body = [
        heading,
        tag("nav", *(tag("a", each.title, href=f"#{each.name}") for each in shown)),
        *(tag("section", tag("h2", each.title), *each.parts, id=each.name) for each in shown),
        remark("Not on this page: ", " ".join(absent)) if absent else Html(),
        signatures.section(dossier, fleet, title)]
    return "<!DOCTYPE html>\n" + tag("html", tag("head", head), tag("body", *body), lang="en")
