import json
import os
import re
from pathlib import Path
from xml.etree import ElementTree

import h5py
import pytest

from acceptance import CONFIGS, SMALL, as_first_release, named, on_nodes
from program import MPIRUN, PROGRAM, command, launch, refusal, run, run_json

NODES = ["n01", "n02", "n03", "n04"]
SIMULATED = [*SMALL, "--simulated-clock"]


@pytest.fixture(autouse=True)
def no_gpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")


def config(text):
    Path("site.toml").write_bytes(text.encode())
    return ["--config", "site.toml"]


def test_twenty_healthy_runs_pass():
    for seed in range(20):
        assert run_json(*SMALL, "--seed", seed, ranks=2)["findings"] == []


def test_a_healthy_cluster_runs_every_check_and_says_what_it_left_out():
    text = launch(on_nodes(NODES, *SIMULATED, "-o", "out.h5", "--bad-hosts", "bad")).stdout
    result = run_json("report", "out.h5")
    evidence = result["acceptance"]
    assert {(tally["device"], tally["check"]) for tally in evidence["tallies"]} == \
        {(rank, check) for rank in range(4)
         for check in ("compute", "memory", "network", "fabric", "storage")}
    assert result["runs"][0]["verification"]["products"] == 2
    assert "NVLink" in text and len(text.splitlines()) < 24 and Path("bad").read_text() == ""
    assert sorted(path.name for path in Path().iterdir()) == ["bad", "out.h5"]


@pytest.mark.parametrize("kind, verdict, code", [
    ("bitflip", "wrong", 13), ("stuck-bit", "wrong", 13), ("nan", "wrong", 13),
    ("corrupt-message", "wrong", 13), ("slow", "slow", 10), ("slow-link", "slow", 10),
    ("device-error", "failed", 12)])
def test_an_injected_fault_names_its_rank_alone_in_every_output(kind, verdict, code):
    words = on_nodes(NODES, *SIMULATED, "--inject", f"{kind}:rank=1", "-o", "out.h5", "--json",
                     "--junit", "out.xml", "--bad-hosts", "bad", "--reason", "reason")
    result = json.loads(launch(words, code=code).stdout)
    assert result["verdict"] == verdict and named(result) == {1} and kind in result["injected"]
    assert Path("bad").read_text() == "n02\n"
    assert Path("reason").read_text() == \
        f"{verdict}: {result['acceptance']['rulings'][0]['summary']}\n"
    assert result["findings"][0]["part"] == "n02/cpu0"
    suite = ElementTree.parse("out.xml").getroot()
    assert {(case.get("classname"), failure.get("type")) for case in suite
            for failure in case.findall("failure")} == {("n02", verdict)}
    with h5py.File("out.h5") as file:
        assert file.attrs["verdict"] == verdict
        assert file["acceptance/measurements/time"].attrs["units"] == "s"
    assert f"verdict: {verdict} (injected: {kind}" in run("report", "out.h5", code=code).stdout


def test_a_lone_device_with_a_lasting_fault_gets_a_replay_that_finds_the_same_bits():
    first = run_json(*SMALL, "--only", "compute", "--precision", "fp32", "--seed", 5,
                     "--inject", "stuck-bit:rank=0", code=13)
    replay = first["findings"][0]["message"].split("Replay: ")[1]
    again = run_json(*replay.split("rowgemm ")[1].split(), "--inject", "stuck-bit:rank=0", code=13)
    bits = [[each["acceptance"]["incidents"][0][key] for key in ("row", "column", "found")]
            for each in (first, again)]
    assert bits[0] == bits[1]


def test_a_library_that_rounds_its_own_way_passes_and_can_fail():
    run(*SMALL, "--backend", "blas", ranks=2)
    assert named(run_json(*SMALL, "--backend", "blas", "--inject", "stuck-bit:rank=1", "--only",
                          "compute", ranks=2, code=13)) == {1}


@pytest.mark.skipif("avx2" not in Path("/proc/cpuinfo").read_text(), reason="needs x86's kernels")
def test_ranks_whose_library_chose_different_kernels_are_not_compared():
    ranks = [["-np", "1", "env", f"OPENBLAS_CORETYPE={core}", *command(*SMALL, "--backend", "blas")]
             for core in ["Haswell", "Sandybridge"]]
    launch([MPIRUN, *ranks[0], ":", *ranks[1]])


def test_missing_gpus_and_hosts_are_named():
    node = {"SLURMD_NODENAME": "gpu2"}
    assert re.search("found 0 GPUs .* on gpu2, but --expect-gpus expects 2",
                     run(*SMALL, "--expect-gpus", 2, env=node, code=11).stdout)
    site = config('[[class]]\nname = "h100"\nhosts = "gpu[1-3]"\ngpus = 4\n')
    run(*SMALL, *site, "--whole-machine", "--bad-hosts", "bad", env=node, code=11)
    assert Path("bad").read_text() == "gpu[1-3]\n"


def test_a_floor_and_a_baseline_make_a_lone_device_slow():
    site = config('[[class]]\nname = "all"\n[class.floors]\ncpu-fp64-gflops = 1e9\n')
    assert "its class's floor" in run(*SMALL, *site, code=10).stdout
    run(*SMALL, "-o", "new.h5")
    Path("old.h5").write_bytes(Path("new.h5").read_bytes())
    with h5py.File("old.h5", "r+") as file:
        file["acceptance/measurements/value"][...] = 1e9
    assert "its own baseline" in run(*SMALL, "--baseline", "old.h5", code=10).stdout
    run("report", "new.h5", "--baseline", "old.h5", code=10)


def test_report_signs_off_a_repair_and_exports_one_node():
    node = {"SLURMD_NODENAME": "n1"}
    longer = ["accept", "--duration", "0.3s", *SMALL[3:]]
    run(*longer, *config('[[class]]\nname = "a"\nfloors.cpu-fp64-gflops = 1e9'), "-o", "1.h5",
        env=node, code=10)
    run(*longer, "-o", "2.h5", env=node)
    assert "too little to clear" in run("report", "1.h5", "2.h5", code=10).stdout
    run(*longer, "-o", "3.h5", env=node)
    with h5py.File("3.h5", "r+") as repaired:
        repaired["acceptance/measurements/value"][...] = 2e9
    run(*SMALL, "--inject", "nan:rank=0", "-o", "4.h5", env=node, code=13)
    text = run("report", "1.h5", "2.h5", "3.h5", "4.h5", "--host", "n1", "-o", "n1.h5").stdout
    assert "slow in 1.h5, cleared by 3.h5" in text and "4.h5 does not count" in text
    assert "cleared by 3.h5" in run("report", "n1.h5").stdout
    assert "given twice" in refusal("report", "1.h5", "-o", "1.h5", "--force")


def test_a_fault_between_two_nodes_leaves_both_to_be_retested():
    site = config('[[class]]\nname = "a"\nfloors.network-gbs = 1e9')
    lists = ["--bad-hosts", "bad", "--retest-hosts", "retest", "--force"]
    launch(on_nodes(["n0", "n1"], *SMALL, *site, "-o", "1.h5", *lists), code=10)
    assert (Path("bad").read_text(), Path("retest").read_text()) == ("", "n[0-1]\n")
    run(*SMALL, "-o", "2.h5", env={"SLURMD_NODENAME": "n0"})
    result = run_json("report", "1.h5", "2.h5", *lists, code=10)
    assert (Path("bad").read_text(), Path("retest").read_text()) == ("", "n[0-1]\n")
    assert {each["host"]: each["result"] for each in result["acceptance"]["standings"]
            if each["check"] == "network" and each["host"]} == \
        {"n0": "incomplete", "n1": "incomplete"}


@pytest.mark.parametrize("rate", ["cpu-fp64-gflops", "cpu-memory-gbs"])
def test_the_replay_of_a_slow_finding_is_slow_under_the_same_load(rate):
    first = run_json(*SMALL, *config(f'[[class]]\nname = "a"\nfloors.{rate} = 1e9'),
                     "--cpu-kernel", "portable", code=10)
    replay = first["findings"][0]["message"].split("Replay: ")[1]
    path = {"PATH": f"{Path(PROGRAM).parent}:{os.environ['PATH']}"}
    again = json.loads(launch(["sh", "-c", replay + " --json"], env=path, code=10).stdout)
    assert rate in again["findings"][0]["message"]
    before, after = first["acceptance"], again["acceptance"]
    assert after["devices"][0]["group"] == before["devices"][0]["group"]
    covered = {tally["check"]: tally["bytes"] for tally in before["tallies"]}
    tally = after["tallies"][-1]
    assert 1 <= tally["bytes"] / covered[tally["check"]] < 1.2


def test_the_summary_of_2000_ranks_fits_a_screen():
    run(*SMALL, "-o", "out.h5")
    with h5py.File("out.h5", "r+") as file:
        evidence = file["acceptance"]
        for table in ("nodes", "devices", "measurements", "tallies"):
            for name, column in list(evidence[table].items()):
                values, kind = list(column[()]), column.dtype
                del evidence[table][name]
                evidence[table].create_dataset(name, dtype=kind, data=[
                    {"host": f"n{rank}", "rank": rank, "device": rank}.get(name, value)
                    for rank in range(2000) for value in values])
    text = run("report", "out.h5", "--baseline", "out.h5").stdout
    assert "2000 nodes" in text and len(text.splitlines()) < 24


@pytest.mark.parametrize("path", sorted(CONFIGS.glob("*.toml")), ids=lambda path: path.name)
def test_the_shipped_configs_are_read(path):
    lists_hosts = "\n[[class]]" in path.read_text()
    result = run_json(*SMALL, "--config", path, code=3 if lists_hosts else 0)
    assert result["acceptance"]["terms"]["duration_seconds"] == 0.2


def test_a_config_serves_any_command_and_flags_win():
    site = config('\ufeffsize =\u00a0[8, 16]\r\nprecision = "fp32"\r\n'
                  'json = true\r\nforce = false\r\n')
    runs = json.loads(run("bench", *site, "--precision", "fp64").stdout)["runs"]
    assert [(each["n"], each["precision"]) for each in runs] == [(8, "fp64"), (16, "fp64")]


@pytest.mark.parametrize("text, complaint", [
    ('\nduraton = "1s"', "site.toml:2: unknown key 'duraton': the nearest valid one is 'duration'"),
    ('[[class]]\nname = "a"\ngpu = 4', "site.toml:3: unknown key 'gpu'"),
    ('[[class]]\nname = "a"\nfloors.gpu-fp64-gflops = "x"', "site.toml:3: a floor"),
    ('[[class]]\nname = "a"\nhosts = "n[1-"', "site.toml:3: 'n[1-' is not a list"),
    ('[[class]]\nname = "a"\nadapter-rate = 400', "site.toml:3: adapter-rate needs its unit"),
    ('', "sets nothing"),
    ('duration = 30s', "site.toml:1: "),
    ('\n\nduration = "soon"', "site.toml:3: --duration"),
    ('tolerance = 0.12', "write it as 12%"),
    ('force = "yes"', "true or false")])
def test_a_bad_config_is_refused_with_its_line(text, complaint):
    assert complaint in refusal("accept", *config(text))


def test_requests_that_could_prove_nothing_are_refused_or_incomplete():
    assert "disturb nothing" in refusal(*SMALL, "--inject", "slow-link:rank=0")
    run(*SMALL, "--only", "network", code=3)
    Path("out.xml").write_text("older")
    assert "--force" in refusal(*SMALL, "--junit", "out.xml")
    assert Path("out.xml").read_text() == "older"


def test_there_is_no_reason_to_drain_a_node_that_passes_or_is_absent():
    node = {"SLURMD_NODENAME": "n1"}
    for hosts, code in (("n1", 0), ("n[1-2]", 11)):
        run("accept", "--only", "census", "--expect-hosts", hosts, "--reason", "reason", "--force",
            env=node, code=code)
        assert Path("reason").read_text() == ""


def test_settings_prints_what_the_flags_and_the_config_set_and_runs_nothing():
    site = config('duration = "2m"\nhost-memory = "1KiB"\nonly = ["compute", "link"]\nseed = 1\n'
                  'force = true\nclass = [{name = "a", gpus = 4}]')
    lines = run("accept", "--settings", *site, "--seed", 7, "-o", "a\nb=c").stdout.splitlines()
    assert set(lines) == {"config=site.toml", "settings=true", "duration=120", "host-memory=1024",
                          "only=compute,link", "seed=7", "force=true", "output=a\\x0ab=c",
                          "class.gpus=4"}
    assert [path.name for path in Path().iterdir()] == ["site.toml"]
    assert "unknown key" in refusal("accept", "--settings", *config("duraton = 1"))


def test_a_file_of_the_first_release_gains_the_fields_and_keeps_its_verdict():
    run(*SMALL, *config('class = [{name = "a", floors.cpu-fp64-gflops = 1e9}]'), "-o", "a.h5",
        code=10)
    new = run_json("report", "a.h5", code=10)
    with h5py.File("a.h5", "r+") as file:
        as_first_release(file)
    before = Path("a.h5").read_bytes()
    assert run_json("report", "a.h5", code=10) == new and Path("a.h5").read_bytes() == before

    with h5py.File("a.h5", "r+") as file:
        file["acceptance/floors/value"][...] = 1e-9
        file["acceptance/untested"][0] = "words that no release has written"
    old = run_json("report", "a.h5", code=10)
    assert old["findings"][0]["message"] == new["findings"][0]["message"]
    assert old["acceptance"]["gaps"] == new["acceptance"]["gaps"]
