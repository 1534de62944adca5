"""A soak's rounds, which lie in a file each."""

import re
import shutil

import h5py
import pytest

import widen
from program import run
from tool import page, text_of

HOT = "gpu001, GPU 0000:18:00.0, rank 2"


def headings(made):
    return [text_of(each) for each in re.findall("<h3>(.*?)<small>", made.sections["soak"])]


def time_axis(made):
    """The label and the last tick of the first chart."""
    texts = re.findall("<text[^>]*>(.*?)</text>", made.sections["soak"])
    index = next(index for index, text in enumerate(texts) if text.startswith("time "))
    return texts[index], float(texts[index - 1])


def test_rounds_add_up_on_one_axis_with_a_line_and_a_row_for_each_gpu(soak):
    made = page(*reversed(soak), code=10)
    assert "Set duration 12 h in 12 rounds Started (UTC) 2030-01-01 00:00" in made.header
    assert headings(made) == ["4 × Simulated GPU, 12 h in 12 rounds"]
    assert time_axis(made) == ("time since the soak began (h)", 12)
    rows = made.rows("soak")
    assert len({row[0] for row in rows}) == len(rows) == 4
    assert all(made.sections["soak"].count(f">on {row[0]}<") == 1 for row in rows)
    assert [rows[0][0], *rows[0][-2:]] == [HOT, "40 of 480", "12"]


@pytest.mark.parametrize("job", ["4714", "5000"])
def test_a_retest_weeks_later_has_a_chart_of_its_own(real, soak, job):
    made = page(*soak, *widen.in_rounds(real.slow, "retest", [{}], job=job, day=28))
    assert headings(made) == ["4 × Simulated GPU, 12 h in 12 rounds",
                              "4 × Simulated GPU, run of 60 min"]
    assert time_axis(made)[1] == 12
    assert "12 h in 12 rounds on gpu001; 60 min on gpu001" in made.header


def test_a_retest_as_long_as_the_run_is_no_round_of_it(real):
    files = [widen.on_gpus(real.slow, f"{job}.h5", 1, job=job) for job in ("1", "2")]
    assert headings(page(*files)) == ["4 × Simulated GPU, run of 60 min"] * 2


@pytest.mark.parametrize("job", ["4714", "4715", ""])
def test_soaks_on_different_nodes_share_a_chart(real, job):
    made = page(*widen.in_rounds(real.slow, "a", [{}] * 2),
                *widen.in_rounds(real.slow, "b", [{}] * 2, job=job, first=2), code=3)
    assert headings(made) == ["8 × Simulated GPU, 2 h in 2 rounds"]
    assert "Set duration 2 h in 2 rounds Started" in made.header


def test_a_round_that_was_cut_short_or_copied_adds_no_time(real):
    files = widen.in_rounds(real.slow, "a", [{"nodes": 2}, {"nodes": 2, "cut_at": 900}, {}, {}])
    made = page(*files, shutil.copy(files[-1], "a.05.h5"), code=3)
    assert "3 h in 3 rounds, and 1 cut short (fewer on gpu002)" in made.header
    assert "a round that was cut short" in made.text("soak")
    assert {(row[0][:6], row[-1]) for row in made.rows("soak")} == {
        ("gpu001", "3"), ("gpu002", "1")}
    assert "Set duration 60 min, cut short" in page(files[1], code=3).header


@pytest.mark.parametrize("name, other", [("checks", "census"), ("precisions", "bf16")])
def test_runs_under_another_load_are_no_rounds_of_one_soak(real, name, other):
    files = widen.in_rounds(real.slow, "a", [{}] * 2)
    with h5py.File(files[1], "r+") as file:
        file["acceptance/terms"][name][0] = other
    assert "Set duration 60 min Started" in page(*files).header


def test_rounds_that_were_not_given_are_named_above_the_signatures(soak):
    made = page(*soak[1:4], *soak[5:8])
    for text in (made.header, made.text("signatures")):
        assert re.search(r"Rounds are missing: \S+\.01\.h5, \S+\.05\.h5\. Either", text)
    assert "missing" not in page(*soak[:3]).header


def test_a_stored_sign_off_of_one_node_has_its_runs_end_to_end(soak):
    run("report", *soak, "--host", "gpu001", "-o", "node.h5", code=10)
    made = page("node.h5", code=10)
    assert len(made.rows("soak")) == 4
    assert time_axis(made) == ("time under test, with the runs end to end (h)", 12)
