"""Nothing passes without proof, and no node is blamed without proof."""

import json
import os
import re
import resource
import signal
import time
from pathlib import Path
from xml.etree import ElementTree

import h5py
import pytest

from acceptance import SMALL, has_measured, launcher, on_nodes, pid_of_rank, running
from program import command, launch, refusal, run, run_json

LONG = ["accept", "--duration", "24s", *SMALL[3:], "--timeout", "20s", "-o", "out.h5"]
N1 = {"SLURMD_NODENAME": "n1"}


@pytest.fixture(autouse=True)
def in_a_fresh_folder_without_gpus(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")


def site(text):
    Path("site.toml").write_text(text)
    return "site.toml"


def wrong_run(name):
    """Stores a run with wrong bits on n1, as if nobody had injected them."""
    run(*SMALL, "--inject", "bitflip:rank=0", "-o", name, env=N1, code=13)
    with h5py.File(name, "r+") as file:
        file.attrs["injected"] = ""
    return name


def blamed(code):
    run("report", "out.h5", "--bad-hosts", "bad", "--force", code=code)
    return Path("bad").read_text().strip()


@pytest.mark.parametrize("check", ["link", "network", "storage"])
def test_a_named_check_that_cannot_run_is_named_beside_one_that_can(check):
    result = run_json(*SMALL, "--only", f"memory,{check}", code=3)
    assert [(each["check"], each["host"]) for each in result["findings"]] == [(check, None)]


def test_a_floor_that_a_check_did_not_measure_is_incomplete_and_any_other_is_listed():
    config = site('[[class]]\nname = "a"\n[class.floors]\ncpu-bf16-gflops = 1\nnetwork-gbs = 1')
    result = run_json(*SMALL, "--config", config, code=3)
    assert [each["quantity"] for each in result["findings"]] == ["cpu-bf16-gflops"]
    text = run(*SMALL, "--config", config, "--only", "memory", "-o", "a.h5").stdout
    assert "the floors cpu-bf16-gflops, network-gbs: nothing measured them" in text
    assert "network-gbs" in run("report", "a.h5", "--contract", config, code=3).stdout


def test_a_census_passes_as_a_run_but_signs_nothing_off():
    run("accept", "--only", "census", "-o", "a.h5")
    run("report", "a.h5")
    run("report", "a.h5", "--sign-off", code=3)
    run("report", "a.h5", "--contract", site('[[class]]\nname = "all"'), code=3)
    run("report", "a.h5", "--contract", site('only = "census"'))


def test_runs_add_up_towards_a_contract_whatever_their_host_is_called():
    contract = site('duration = "0.4s"\nprecision = "fp32"\n[[class]]\nname = "a"\n'
                    'hosts = "N1.site"\nfloors.cpu-fp64-gflops = 1e-6')
    run(*SMALL, "-o", "1.h5", "--expect-hosts", "n1.site.example", env=N1)
    run(*SMALL, "-o", "2.h5", env={"SLURMD_NODENAME": "n1.site.example"})
    text = run("report", "1.h5", "1.h5", "--contract", contract, code=3).stdout
    assert re.search(r"duration +at least 0.4 s +0.2 s +n1 +-50.0% +NOT MET", text)
    signed = run_json("report", "2.h5", "1.h5", "--contract", contract)["acceptance"]
    assert [node["host"] for node in signed["nodes"]] == ["n1"]
    assert signed["requirements"][-1]["quantity"] == "cpu-fp64-gflops"
    assert "given twice" in refusal("report", "1.h5", "--contract", contract, "--junit", contract,
                                    "--force")
    assert "site.toml:1: unknown key" in refusal("report", "1.h5", "--contract", site("time = 1"))
    assert "needs the name" in refusal("report", "1.h5", "--contract", "")


def test_no_option_replaces_or_overrides_the_baseline_of_a_contract():
    for name in ("old.h5", "new.h5"):
        run(*SMALL, "-o", name)
    contract = ["--contract", site('baseline = "old.h5"\ntolerance = "90%"')]
    text = run("report", "new.h5", *contract).stdout
    assert re.search(r"baseline +within 90% of old.h5 +CPU", text)
    run("report", "new.h5", *contract, "--baseline", "./old.h5")
    assert "has the baseline" in refusal("report", "new.h5", *contract, "--baseline", "new.h5")
    assert "given twice" in refusal("report", "new.h5", *contract, "-o", "old.h5", "--force")


def test_a_waiver_closes_wrong_bits_and_is_shown_in_every_output():
    files = [wrong_run("1.h5"), "2.h5"]
    run(*SMALL, "-o", "2.h5", env=N1)
    assert "does not explain wrong bits" in run("report", *files, code=13).stdout
    reason = 'DIMM 3, "A=B" <swapped>'
    text = run("report", "--waive", f"n1={reason}", *files, "-o", "all.h5", "--junit", "all.xml",
               "--bad-hosts", "bad").stdout
    assert reason in text and Path("bad").read_text() == ""
    (finding,) = run_json("report", "all.h5")["findings"]
    assert finding["verdict"] == "pass" and reason in finding["message"]
    assert any(reason in each.get("message", "") for each in ElementTree.parse("all.xml").iter())
    for waivers, complaint in ((["n2=why"], "blames n2"), (["n1"], "a reason"),
                               (["n1= "], "a reason"), (["=why"], "a host"),
                               (["n1=a", "n1=b"], "twice")):
        assert complaint in refusal("report", *files, *(f"--waive={each}" for each in waivers))


def test_an_output_that_cannot_be_written_does_not_cost_the_others():
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000))

    done = run("report", wrong_run("a.h5"), "-o", "b.h5", "--bad-hosts", "bad", "--junit", "b.xml",
               "--reason", "reason", code=13, preexec_fn=small_disk)
    assert "cannot write b.h5" in done.stdout + done.stderr and not Path("b.h5").exists()
    assert Path("bad").read_text() == "n1\n" and Path("reason").read_text().startswith("wrong")
    suite = ElementTree.parse("b.xml").getroot()
    assert (suite.get("failures"), suite.get("errors")) == ("1", "1")


def test_the_table_gives_each_class_the_median_that_its_findings_quote():
    config = site('class = [{name = "odd", hosts = "n4"}, {name = "rest"}]')
    launch(on_nodes([f"n{node}" for node in range(5)], *SMALL, "--simulated-clock", "--only",
                    "compute", "--precision", "fp64", "--config", config, "-o", "a.h5"))
    with h5py.File("a.h5", "r+") as file:
        table = file["acceptance/measurements"]
        table["value"][...] = [[2, 9, 10, 11, 50][device] + index % 3
                               for index, device in enumerate(table["device"])]
        file["acceptance/terms"].attrs["closed"] = 0  # The program then judges it again.
    text = run("report", "a.h5", code=10).stdout
    assert re.search(r"GFLOP/s +4 +4.00 +10.50 +13.00 +n0, rank 0 +rest", text)
    assert "its class's median of 10.5 " in text


def test_a_node_whose_ranks_all_die_is_blamed():
    if launcher() != "Open MPI 4":
        pytest.skip("this launcher kills the other ranks at once")
    with running(on_nodes("aabbcc", *LONG), has_measured("out.h5", 6)) as job:
        for pid in [pid_of_rank(job, rank) for rank in (2, 3)]:
            os.kill(pid, signal.SIGKILL)
        job.wait(timeout=120)
    assert blamed(12) == "b"


@pytest.mark.parametrize("fault, host, code", [("file system", "", 3), ("node", "b", 12)])
def test_a_journal_that_ends_early_blames_its_node_only_if_that_fell_silent(fault, host, code):
    words = on_nodes("abc", *LONG)
    words.insert(words.index("SLURMD_NODENAME=b"),
                 f"LD_PRELOAD={os.environ['ROWGEMM_STALLED_JOURNAL']}")
    with running(words, has_measured("out.h5", 3)) as job:
        pids = [pid_of_rank(job, rank) for rank in range(3)]
        if fault == "node":
            os.kill(pids[1], signal.SIGSTOP)
        else:
            Path("stall").touch()
        time.sleep(4.5)
        assert blamed(code) == host
        for pid in pids:
            os.kill(pid, signal.SIGKILL)
        job.wait(timeout=120)
    assert blamed(code) == host


def test_a_cpu_quota_is_named_and_blames_no_hardware():
    version_1 = Path("/sys/fs/cgroup/cpu/cpu.cfs_quota_us").exists()
    group = Path("/sys/fs/cgroup", "cpu" if version_1 else "", f"rowgemm-test-{os.getpid()}")
    config = site('class = [{name = "a", floors.cpu-fp64-gflops = 1e9}]')
    try:
        try:
            group.mkdir()
            (group / ("cpu.cfs_quota_us" if version_1 else "cpu.max")).write_text("50000")
        except OSError:
            pytest.skip("no cgroup with a CPU quota can be made here")
        done = run(*SMALL, "--only", "compute", "--config", config, "--bad-hosts", "bad", "--json",
                   code=3, preexec_fn=lambda: (group / "cgroup.procs").write_text("0"))
    finally:
        if group.exists():
            group.rmdir()
    assert "CPU quota" in json.loads(done.stdout)["findings"][0]["message"]
    assert Path("bad").read_text() == ""


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="one core cannot be confined")
def test_a_cpuset_is_named_and_blames_no_hardware_unless_its_threads_were_asked_for():
    config = site('class = [{name = "a", floors.cpu-fp64-gflops = 1e9}]')
    confined = ["taskset", "-c", str(min(os.sched_getaffinity(0))),
                *command(*SMALL[:-2], "--only", "compute", "--config", config, "--json")]
    done = launch([*confined, "--bad-hosts", "bad"], code=3)
    assert "given only 1 of the node's" in json.loads(done.stdout)["findings"][0]["message"]
    assert Path("bad").read_text() == ""
    launch([*confined, "--threads", "1"], code=10)
