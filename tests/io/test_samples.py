"""Files that other software wrote, from the folder that ROWGEMM_SAMPLES names."""

import csv
import os
import re
from pathlib import Path

import numpy as np
import pytest

FOLDER = os.environ.get("ROWGEMM_SAMPLES", "")
pytestmark = pytest.mark.skipif(not FOLDER, reason="ROWGEMM_SAMPLES is not set")

# A row's note gives the cause of its refusal. The message must name these where the note does.
CAUSES = ["several matrices", "LZF", "pandas table", "MATLAB sparse", "full(x)",
          "text, not numbers", "netCDF-3", "nccopy", "three dimensions", "text table"]


def rows(outcome):
    if not FOLDER:
        return []
    return [pytest.param(Path(FOLDER, row["operand"]).absolute(), row, id=row["operand"])
            for name in ("expected.tsv", "wanted.tsv") if Path(FOLDER, name).exists()
            for row in csv.DictReader(Path(FOLDER, name).read_text("utf-8").splitlines(),
                                      delimiter="\t") if row["outcome"] == outcome]


@pytest.mark.parametrize("boxes", [1, 3])
@pytest.mark.parametrize("operand, row", rows("read"))
def test_sample_is_read(reader, operand, row, boxes):
    if operand.name.startswith("matlab5") and os.environ["ROWGEMM_WITH_MATIO"] != "ON":
        pytest.skip("this build has no matio")
    matrix, report = reader.read(operand, boxes=boxes)
    assert matrix.shape == (int(row["rows"]), int(row["columns"]))
    i, j = np.indices(matrix.shape)
    weighted = np.sum((i + 1) * (2 * j + 1) * matrix, where=np.isfinite(matrix))
    # The table's sum for packed entries may come from arithmetic in float32.
    tolerance = 1e-7 if report["element"].startswith("packed") else 1e-9
    assert weighted == pytest.approx(complex(row["weighted_sum"]), rel=tolerance)
    assert report["not_finite"] == np.sum(~np.isfinite(matrix))
    assert report["lost_range"] == report["lost_digits"] == 0
    assert (report["missing"] > 0) == ("--missing" in row["note"])


@pytest.mark.parametrize("operand, row", rows("refused"))
def test_sample_is_refused(reader, monkeypatch, operand, row):
    monkeypatch.setenv("HDF5_PLUGIN_PRELOAD", "::")  # turns plugins off
    if missing := re.search(r"(\d+) missing entries", row["note"]):
        # The reader counts them, and its caller refuses.
        assert reader.read(operand, boxes=3)[1]["missing"] == int(missing[1])
        return
    causes = [cause for cause in CAUSES if cause in row["note"]]
    assert causes
    reader.refusal(operand, *causes)
