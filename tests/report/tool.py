"""Runs the tool, and reads what it wrote."""

import csv
import re
from html import unescape
from pathlib import Path

from program import PROGRAM, launch
from rowgemm_report.command import main

SOURCE = Path(__file__).resolve().parents[2] / "tools" / "report"


def call(*arguments):
    """In this process, which spares a second of imports."""
    return main(["--program", PROGRAM, *map(str, arguments)], "")


def start(*arguments, launcher=SOURCE / "rowgemm-report", **options):
    return launch([launcher, *map(str, arguments)], **options)


def page(*arguments, code=0, output="page.html"):
    assert call(*arguments, "-o", output, "--force") == code
    return Page(output)


def tables(*arguments, code=0):
    assert call(*arguments, "--csv", "tables", "--force") == code
    return {path.stem: rows_of(path) for path in Path("tables").iterdir()}


def rows_of(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def text_of(html):
    bare = re.sub("<[^>]*>", " ", re.sub("<style.*?</style>", "", html, flags=re.S))
    return " ".join(unescape(bare).split())


class Page:
    def __init__(self, path):
        self.path = Path(path).resolve()
        self.html = self.path.read_text(encoding="utf-8")
        self.sections = dict(re.findall('<section id="(\\w+)">(.*?)</section>', self.html, re.S))
        self.header = text_of(re.search("<header>.*</header>", self.html, re.S)[0])

    def text(self, section):
        return text_of(self.sections[section])

    def rows(self, section):
        return [[text_of(cell) for cell in re.findall("<td.*?</td>", row)]
                for row in re.findall("<tr><td.*?</tr>", self.sections[section])]

    def cells(self):
        """The map's CSS classes, by the device that each cell names."""
        return {unescape(title).split(";")[0]: set(classes.split()) for title, classes in
                re.findall('<span title="([^"]*)" class="cell ([^"]*)"', self.sections["map"])}
