"""Runs the read_operand program, which READ_OPERAND names, for all tests of this folder."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pytest

# More threads than this would mostly wait, on the small machines that run tests.
ENVIRONMENT = {"OMP_NUM_THREADS": "3", "OMP_WAIT_POLICY": "passive"}


class Reader:
    """Keywords are read_operand's settings: fp32, transpose, column, missing, boxes."""

    def __init__(self, folder: Path) -> None:
        self.dump = folder / "entries.dump"

    def run(self, operand: object, **settings: object) -> "subprocess.CompletedProcess[str]":
        words = [f"{key}={value}" for key, value in settings.items() if value is not False]
        return subprocess.run([os.environ["READ_OPERAND"], str(operand), *words], timeout=120,
                              env=os.environ | ENVIRONMENT, capture_output=True, encoding="utf-8")

    def read(self, operand: object, **settings: object) -> tuple[Any, dict[str, Any]]:
        """The matrix, and the header and counts."""
        result = self.run(operand, out=self.dump, **settings)
        assert (result.returncode, result.stderr) == (0, "")
        report = json.loads(result.stdout)
        entries = np.fromfile(self.dump, np.float32 if settings.get("fp32") else np.float64)
        if report["complex"]:
            entries = entries.view(np.result_type(entries, np.complex64))
        return entries.reshape(report["rows"], report["columns"]), report

    def expect(self, operand: object, matrix: Any, **settings: object) -> dict[str, Any]:
        """Checks the entries against NumPy's astype, and returns the header and counts."""
        found, report = self.read(operand, **settings)
        with np.errstate(over="ignore", invalid="ignore"):
            expected = np.asarray(matrix).astype(found.dtype)
        expected = expected.T if settings.get("transpose") else expected
        assert found.shape == expected.shape
        np.testing.assert_array_equal(found, expected)
        return report

    def refusal(self, operand: object, *phrases: str) -> str:
        """Checks for exit code 2 and one line that names the file and has all the phrases."""
        result = self.run(operand)
        assert result.returncode == 2, result
        assert result.stderr.count("\n") == 1, result.stderr
        assert str(operand).split(":/")[0] in result.stderr
        for phrase in phrases:
            assert phrase in result.stderr
        return result.stderr

    def convert(self, operand: object, *phrases: str) -> None:
        """Runs the command that a refusal offers, with the Python that runs the tests."""
        command = self.refusal(operand, *phrases).split("Convert it with: ")[1]
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        subprocess.run(command, shell=True, check=True, env=os.environ | {"PATH": path})


@pytest.fixture
def reader(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Reader:
    """Also makes an empty folder the working directory."""
    monkeypatch.chdir(tmp_path)
    return Reader(tmp_path)
