"""How the tables of measure.py run a program and print a row."""

import json
import os
import re
import subprocess
from pathlib import Path
from typing import Any

TOOLS = Path(__file__).resolve().parent
CORES = len(os.sched_getaffinity(0))


def output_of(words: list[str], **variables: str) -> str:
    # rowgemm finds OpenBLAS's best kernel only if the environment has not chosen one.
    environment = {name: value for name, value in os.environ.items()
                   if not name.startswith("OPENBLAS_")}
    environment["PATH"] = f"{TOOLS.parent / 'build'}:{environment['PATH']}"
    return subprocess.run(words, env={**environment, **variables}, check=True, text=True,
                          stdout=subprocess.PIPE, stdin=subprocess.DEVNULL).stdout


def mpirun(ranks: int) -> list[str]:
    return ["mpirun", "--oversubscribe", "--bind-to", "none", "-np", str(ranks)]


def rowgemm(arguments: str, ranks: int = 1) -> Any:
    launcher = mpirun(ranks) if ranks > 1 else []
    return json.loads(output_of([*launcher, "rowgemm", *arguments.split(), "--json"]))


def bench(arguments: str, ranks: int = 1) -> Any:
    return rowgemm(f"bench {arguments}", ranks)["runs"][0]


def fastest_openblas() -> tuple[str, str]:
    """Its name, and the OPENBLAS_CORETYPE that chooses its fastest kernel."""
    name = bench("--size 64 --backend openmp --compare")["peer"]["name"]
    [core] = re.findall(r"\((\w+)\)", name)
    return name, core


def heading(*cells: str) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
