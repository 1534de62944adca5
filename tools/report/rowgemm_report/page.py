"""Joins the sections into one HTML file that loads nothing and runs no script."""

from pathlib import Path

from .markup import Html, joined, remark, tag
from .report import Report
from .sections import (baseline, contract, drift, files, findings, glossary, gpu_pairs, node_map,
                       phases, products, scaling, signatures, sizes, soak, spread, verdict)

POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def page(report: Report, title: str) -> str:
    sections = [
        contract.section(report),
        findings.section(report), findings.coverage(report), node_map.section(report),
        node_map.adapters(report),
        gpu_pairs.section(report), spread.section(report), phases.section(report),
        soak.section(report), drift.section(report), sizes.section(report), scaling.section(report),
        baseline.section(report), products.section(report), files.section(report),
        glossary.section(report)]
    shown = [each for each in sections if each.parts]
    absent = [f"{each.title} needs {each.needs}." for each in sections
              if each.needs and not each.parts]
    head = joined([
        Html('<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
             f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">'),
        tag("title", f"{title}: {report.verdict}"),
        tag("style", Html(Path(__file__).with_name("style.css").read_text(encoding="utf-8")))])
    body = [
        verdict.heading(report, title),
        tag("nav", *(tag("a", each.title, href=f"#{each.name}") for each in shown)),
        *(tag("section", tag("h2", each.title), *each.parts, id=each.name) for each in shown),
        remark("Not on this page: ", " ".join(absent)) if absent else Html(),
        signatures.section(report, title)]
    return "<!DOCTYPE html>\n" + tag("html", tag("head", head), tag("body", *body), lang="en")
