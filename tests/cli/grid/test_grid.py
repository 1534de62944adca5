"""--grid, as a user meets it. tests/multiply has the seeded trials of the bits."""

import json
import os
import signal
from pathlib import Path

import h5py
import numpy as np
import pytest

from acceptance import NO_GPU, named, on_nodes, pid_of_rank, running
from program import (assert_agrees_with_numpy, launch, load, random_matrix, refusal, run, run_json,
                     save)

GRIDS = ["2x2", "1x4", "2x1x2", "1x1x4"]
CPU = ["--backend", "openmp", "--threads", 1]
SHAPE = ["-m", 301, "-n", 203, "-k", 257, "--repeat", 1]
TWO_NODES = ["a", "a", "b", "b"]


def on_two_nodes(*arguments, **options):
    return json.loads(launch(on_nodes(TWO_NODES, *arguments, "--json"), **options).stdout)


@pytest.mark.parametrize("grid", GRIDS)
def test_every_precision_gives_the_serial_checksum_beside_a_peer(grid):
    every = ["--precision", "fp64,fp32,tf32,bf16,fp16,fp8,fp64-emulated"]
    serial = run_json("bench", *SHAPE, *every, "--backend", "serial")["runs"]
    runs = on_two_nodes("bench", *SHAPE, *every, *CPU, "--grid", grid, "--compare")["runs"]
    assert [each["checksum"] for each in runs] == [each["checksum"] for each in serial]
    assert {each["grid"] for each in runs} == {grid if grid.count("x") == 2 else grid + "x1"}
    assert all(each["peer"]["ratio"] > 0 and each["forecast"]["seconds"] > 0 for each in runs)


def test_the_blocks_cover_the_product_once_and_are_stored():
    [done] = on_two_nodes("bench", *SHAPE, *CPU, "--grid", "2x1x2", "-o", "out.h5")["runs"]
    covered = np.zeros((301, 203, 257), "u1")
    for block in (rank["block"] for rank in done["ranks"]):
        covered[tuple(slice(block[f"first_{first}"], block[f"first_{first}"] + block[size])
                      for first, size in [("row", "rows"), ("column", "columns"),
                                          ("depth", "depth")])] += 1
    assert np.all(covered == 1)
    rows = sorted((rank["first_row"], rank["rows"]) for rank in done["ranks"])
    assert [first for first, _ in rows] + [301] == [0, *np.cumsum([count for _, count in rows])]
    assert run_json("report", "out.h5")["runs"][0]["ranks"] == done["ranks"]
    assert "grid      2x1x2" in run("report", "out.h5").stdout


def test_a_file_of_the_first_release_is_read_as_row_blocks():
    [done] = run_json("bench", *SHAPE, *CPU, "--balance", "1,0,2", "-o", "out.h5", ranks=3)["runs"]
    with h5py.File("out.h5", "r+") as file:
        del file["runs/0"].attrs["grid"], file["runs/0/ranks/block"], file["runs/0/forecast"]
    [read] = run_json("report", "out.h5")["runs"]
    assert (read["grid"], read["ranks"]) == ("3x1x1", done["ranks"]) and "forecast" not in read


@pytest.mark.parametrize("grid, output", zip(GRIDS, ["c.h5", "c.npy", "c.h5", "c.h5"]))
def test_files_go_through_many_passes(grid, output):
    a, b = random_matrix(700, 2500), random_matrix(2500, 650, seed=2)
    operands = ["multiply", save("a.h5", a=a), save("b.h5", b=b.T), "--transpose-b", *CPU]
    compress = ["--compress"] if output == "c.h5" else []
    [done] = on_two_nodes(*operands, "-o", output, *compress, "--grid", grid, "--host-memory",
                          "16MiB")["runs"]
    assert done["passes"] > 2
    assert done["checksum"] == run_json(*operands, "-o", "one.h5")["runs"][0]["checksum"]
    assert_agrees_with_numpy(load(output) if compress else np.load(output), a, b)
    run("report", output, "--check")


def test_saved_matrices_are_those_of_one_rank():
    saving = ["bench", *SHAPE, *CPU, "--save-matrices", "-o"]
    run(*saving, "one.h5")
    on_two_nodes(*saving, "grid.h5", "--grid", "1x2x2")
    assert all(np.array_equal(load("one.h5", name), load("grid.h5", name)) for name in "ABC")


def test_a_grid_that_does_not_fit_is_refused_with_those_that_do():
    assert "nearest that fit: 2x2x1" in refusal("bench", *SHAPE, "--grid", "3x2", ranks=4)
    assert "nearest that fit" in refusal("bench", *SHAPE, "--grid", "1x2", ranks=4)
    assert "RxC" in refusal("bench", *SHAPE, "--grid", "2×2")
    assert "--grid 2x1" in refusal("bench", *SHAPE, "--grid", "1x2", "--balance", "1,2", ranks=2)
    assert "depth groups" in refusal("bench", *SHAPE, "--grid", "1x1x2", "--resident", ranks=2)
    assert "idle: 7" in run("bench", *SHAPE, *CPU, "--grid", "7x1", "--inject", "nan:rank=7",
                            ranks=8, code=2).stderr


def test_a_resident_product_takes_column_groups():
    [done] = on_two_nodes("bench", *SHAPE, *CPU, "--grid", "2x2", "--resident", "--sustain",
                          "0.01s")["runs"]
    assert done["checksum"] == run_json("bench", *SHAPE, *CPU)["runs"][0]["checksum"]


@pytest.mark.parametrize("rank, grid", enumerate(GRIDS))
def test_a_hang_on_one_rank_ends_all_with_its_name(rank, grid):
    result = on_two_nodes("bench", *SHAPE, *CPU, "--grid", grid, "--timeout", "3s", "--inject",
                          f"stall:rank={rank}", code=12, env=NO_GPU)
    assert result["verdict"] == "failed" and named(result) == {rank}


@pytest.mark.parametrize("rank, grid", enumerate(reversed(GRIDS)))
def test_a_signal_to_one_rank_stops_all_in_the_middle_of_a_product(rank, grid):
    # The second product would take many minutes, and starts as soon as the first has been stored.
    words = on_nodes(TWO_NODES, "bench", "-k", 4000, "--size", "8,6000", "--backend", "openmp",
                     "--cpu-kernel", "portable", "--threads", 1, "--grid", grid, "--json", "-o",
                     "out.h5")
    with running(words, Path("out.h5").exists) as job:
        victim = pid_of_rank(job, rank)
        before = cpu_seconds(job)
        while cpu_seconds(job) < before + 2:
            assert job.poll() is None
        os.kill(victim, signal.SIGUSR1)
        result = json.loads(job.communicate(timeout=60)[0])
    assert job.returncode == 3 and [each["check"] for each in result["findings"]] == ["signal"]


def cpu_seconds(job):
    """The time that a job's ranks have spent in their own code."""
    fields = [Path(f"/proc/{pid_of_rank(job, rank)}/stat").read_text().split() for rank in range(4)]
    return sum(int(each[13]) for each in fields) / os.sysconf("SC_CLK_TCK")
