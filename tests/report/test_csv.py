"""The tables hold every figure, and no text that a spreadsheet would run or convert."""

import pytest

import widen
from program import run_json
from rowgemm_report.spreadsheet import as_text
from tool import tables


def test_runs_and_timings_have_the_stored_figures(real):
    stored = run_json("report", real.two_ranks)["runs"][0]
    written = tables(real.two_ranks)
    (row,) = written["runs"]
    assert float(row["gflops"]) == stored["gflops"]
    assert (row["precision"], row["timed"], row["ranks"]) == ("fp64", "host-to-host", "2")
    assert row["checksum"].lstrip("'") == stored["checksum"]
    assert {(each["phase"], int(each["repeat"]), int(each["rank"])): float(each["seconds"])
            for each in written["timings"]} == {
        (phase, repeat, rank): seconds for phase, repeats in stored["timings"].items()
        for repeat, ranks in enumerate(repeats) for rank, seconds in enumerate(ranks)}


def test_no_row_is_left_out_at_2000_ranks(large):
    written = tables(large.soak, code=10)
    assert len(written["rates"]) == 2000 * 6 and len(written["measurements"]) == 2000 * 6 * 3
    assert len(written["telemetry"]) == 2000 * 40
    assert written["telemetry"][0]["power_watts"] == ""  # the GPU did not say
    assert {row["host"] for row in written["findings"]} == {"gpu020", "gpu309"}
    assert {row["rank"] for row in written["rates"] if row["blamed"] == "1"} == {"77", "1234"}
    assert {(row["host"], row["check"]) for row in written["checks"] if row["result"] != "pass"
            } == {("gpu020", "telemetry"), ("gpu309", "compute")}


@pytest.mark.parametrize("text", [
    "=1+1", "+1", "-1", "@SUM(A1)", " =1+1", "\uff1d1+1", "0012", "1654321098765432", "12e4", "1-2",
    "0000:18:00.0", "dec1", "MAR-01", "TRUE", "'quoted", "#N/A"])
def test_text_that_a_spreadsheet_would_convert_is_marked(text):
    assert as_text(text) == f"'{text}"


def test_other_text_is_left_alone():
    for text in ("", "gpu017", "decoder", "GPU-8f6c", "a, b; c"):
        assert as_text(text) == text
    assert as_text("a;=1+1") == "a;'=1+1"


def test_text_from_the_file_is_marked_in_every_table(real):
    widen.on_gpus(real.slow, "=a.h5", 2, slow=[1], stem='=1+1,"\n=2')
    written = tables("=a.h5", code=10)
    for name in ("findings", "checks", "rates", "measurements", "telemetry", "timings"):
        assert {row["host"][:-3] for row in written[name]} == {"'=1+1,\"\\x0a=2"}
    assert written["files"][0]["file"] == "'=a.h5"
    assert written["rates"][0]["serial"] == "'1654321098765"
