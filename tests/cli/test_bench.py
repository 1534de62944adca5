import json
import os
import re

import numpy as np
import pytest

from program import PROGRAM, assert_agrees_with_numpy, command, launch, load, run, run_json

NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


def test_json_keeps_the_contract():
    result = run_json("bench", "-m", 30, "-n", 20, "-k", 10, "--repeat", 5, ranks=2, env=NO_GPU)
    assert (result["verdict"], result["findings"]) == ("pass", [])
    assert [rank["rank"] for rank in result["ranks"]] == [0, 1]
    assert all(rank["host"] and rank["device"] and rank["threads"] >= 1
               and rank["backend"] == "openmp" and rank["reason"] for rank in result["ranks"])
    [only] = result["runs"]
    assert [only[key] for key in ("m", "n", "k", "precision", "backend")] == \
        [30, 20, 10, "fp64", "openmp"]
    assert re.fullmatch("[0-9a-f]{16}", only["checksum"]) and "peer" not in only
    assert only["seconds"] == np.median(np.max(only["timings"]["multiply"], axis=1))
    assert only["gflops"] == pytest.approx(2 * 30 * 20 * 10 / only["seconds"] / 1e9)


def mix(bits):
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9 % 2**64
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb % 2**64
    return bits ^ bits >> 31


def test_saved_matrices_multiply_to_c_and_the_checksum_is_the_documented_one():
    result = run_json("bench", "-m", 7, "-n", 9, "-k", 300, "--seed", 5, "-o", "out.h5",
                      "--save-matrices", ranks=3)
    a, b, c = (load("out.h5", name) for name in "ABC")
    assert_agrees_with_numpy(c, a, b)
    step = 0x9e3779b97f4a7c15
    total = sum(mix((mix((i + 1) * step % 2**64) + j * step) % 2**64 ^ int(bits))
                for (i, j), bits in np.ndenumerate(c.view("u8")))
    assert result["runs"][0]["checksum"] == f"{total % 2**64:016x}"


def test_lists_run_every_combination_and_only_the_seed_changes_the_checksum():
    arguments = ["bench", "--size", "1,130", "--precision", "fp64,fp32"]
    runs = run_json(*arguments, "--backend", "serial,openmp", ranks=2)["runs"]
    assert [(each["backend"], each["precision"], each["m"]) for each in runs] == [
        (backend, precision, size) for backend in ("serial", "openmp")
        for precision in ("fp64", "fp32") for size in (1, 130)]
    sums = [each["checksum"] for each in runs]
    assert sums[:4] == sums[4:]
    assert not {each["checksum"] for each in run_json(*arguments, "--seed", 1)["runs"]} & set(sums)


@pytest.mark.parametrize("timing", [[], ["--resident", "--sustain", "20ms"]])
def test_compare_times_and_verifies_the_vendors_library(timing):
    [only] = run_json("bench", "--size", 200, "--compare", *timing, ranks=2, env=NO_GPU)["runs"]
    assert only["timed"] == ("resident" if timing else "host-to-host")
    assert "BLAS" in only["peer"]["name"].upper()
    assert only["peer"]["ratio"] == pytest.approx(only["gflops"] / only["peer"]["gflops"])
    assert np.shape(only["timings"]["peer_multiply"]) == (3, 2)


def test_the_blas_back_end_is_checked_within_rounding():
    text = run("bench", "--size", 300, "--backend", "blas", "--precision", "fp32", ranks=2).stdout
    assert "recomputed within rounding" in text and text.endswith("verdict: pass\n")


@pytest.mark.parametrize("timing", [[], ["--resident", "--sustain", "0"]])
def test_one_zeroed_fp32_tile_at_k_16384_is_wrong(timing):
    result = run_json("bench", "-m", 256, "-n", 4096, "-k", 16384, "--precision", "fp32",
                      "--repeat", 1, "--inject", "zero-tile:rank=1", "-o", "out.h5", *timing,
                      ranks=2, code=13)
    assert result["verdict"] == "wrong" and result["injected"] == "zero-tile:rank=1"
    assert [(each["check"], each["rank"]) for each in result["findings"]] == [("samples", 1)]
    assert "is 0 (0x00000000)" in result["findings"][0]["message"]
    assert run_json("report", "out.h5", code=13) == result


def test_a_nan_is_wrong_unless_verification_is_off():
    arguments = ["bench", "--size", 200, "--inject", "nan:rank=2"]
    assert {each["rank"] for each in run_json(*arguments, ranks=4, code=13)["findings"]} == {2}
    assert "pass (not verified)" in run(*arguments, "--verify", "off", ranks=4).stdout


def test_full_verification_catches_the_passing_bit_flip_that_fast_says_it_may_miss():
    arguments = ["bench", "--size", 200, "--repeat", 1, "--inject", "bitflip:rank=0"]
    assert re.search("unseen +an error outside those entries, if below", run(*arguments).stdout)
    [finding] = run_json(*arguments, "--verify", "full", code=13)["findings"]
    assert finding["check"] == "repeat"


def test_an_error_on_one_rank_ends_all_with_one_message():
    done = run("bench", "--size", 500, "--inject", "device-error:rank=1", ranks=3, code=12)
    assert (done.stdout + done.stderr).count("injected error") == 1
    assert "failed: rank 1 on " in done.stdout


def test_report_of_several_files_gives_the_gravest_verdict():
    run("bench", "--size", "1,2,3,4,5,6,7,8,9,10,11", "-o", "good.h5")
    run("bench", "--size", 9, "-o", "bad.h5", "--inject", "nan:rank=0", code=13)
    result = run_json("report", "bad.h5", "good.h5", code=13)
    assert [(each["file"], each["m"]) for each in result["runs"]] == \
        [("bad.h5", 9)] + [("good.h5", size) for size in range(1, 12)]
    assert run("report", "good.h5", "bad.h5", code=13).stdout.endswith("2 files: wrong\n")


def test_devices_says_what_each_rank_would_use_and_why():
    result = run_json("devices", ranks=3, env=NO_GPU)
    assert result["gpus"] == [] and len(result["ranks"]) == 3
    for rank in result["ranks"]:
        assert rank["cpu_model"] and rank["instruction_set"] and rank["memory_bytes"] > 0
        assert 1 <= rank["threads"] <= rank["cores"]
    assert result["ranks"][0]["reason"] in run("devices", env=NO_GPU).stdout


def test_a_rank_bound_to_one_core_runs_one_thread_and_says_how_to_use_the_rest():
    if run_json("devices")["ranks"][0]["cores"] < 2:
        pytest.skip("needs two cores")
    first = min(os.sched_getaffinity(0))
    result = json.loads(launch(["taskset", "-c", str(first), *command("devices", "--json")]).stdout)
    assert result["ranks"][0]["threads"] == 1
    assert any("--bind-to none" in note for note in result["notes"])


def test_it_runs_without_any_environment():
    assert "verdict: pass" in launch(["env", "-i", PROGRAM, "bench", "--size", "8"]).stdout


@pytest.mark.parametrize("words", [[], ["multiply"], ["bench"], ["devices"], ["report"]])
def test_help_has_examples_and_is_printed_once(words):
    assert run(*words, "--help", ranks=2).stdout.count("Examples:") == 1


def test_weak_scaling_gives_every_rank_its_rows():
    [only] = run_json("bench", "--size", 20, "--rows-per-rank", 7, ranks=3)["runs"]
    assert (only["m"], only["n"], [share["rows"] for share in only["ranks"]]) == (21, 20, [7] * 3)


def test_a_back_end_that_would_take_too_long_is_dropped():
    text = run("bench", "--size", "8,16,32", "--backend", "serial,openmp", "--time-limit", 0).stdout
    assert "serial was dropped in fp64 after 8" in text and "Speed-ups" in text
    assert "\n16 " not in text


def test_unlike_ranks_are_measured_and_still_give_the_same_checksum():
    words = ["bench", "--size", "1800", "--repeat", "1", "--json", "--backend"]
    done = launch([*command(*words, "serial", ranks=1), ":", "-np", "1", PROGRAM, *words, "openmp"])
    [mixed] = json.loads(done.stdout)["runs"]
    assert [share["backend"] for share in mixed["ranks"]] == ["serial", "openmp"]
    assert mixed["checksum"] == json.loads(run(*words, "openmp").stdout)["runs"][0]["checksum"]
