"""The prolog and the health check: installed in Slurm, and by hand under env -i."""

import os
import re
import signal
import socket
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from cluster import PROGRAM, SMALL, Job, call, drained, script, until

NVML = f"export LD_LIBRARY_PATH={os.environ.get('ROWGEMM_FAKE_NVML')}"  # which has two GPUs
LOST = "missing: census: NVML counts 1 GPU on node2, but --node-gpus expects 2"
SLOW = "echo 'slow: rank 0 on node2: link: too slow'; exit 10"


class Syslog:
    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.socket.bind(path)
        self.socket.setblocking(False)

    def take(self):
        lines = []
        try:
            while True:
                lines.append(self.socket.recv(65536).decode())
        except BlockingIOError:
            return "\n".join(lines)


@pytest.fixture(scope="module")
def folder():
    with tempfile.TemporaryDirectory(prefix="checks") as name:
        yield Path(name)


@pytest.fixture(scope="module")
def listener(folder):
    return Syslog(f"{folder}/log")


@pytest.fixture
def syslog(listener):
    listener.take()
    return listener


@pytest.fixture(scope="module")
def slurm_conf(installed, folder, listener):
    installed.always += [f"logger=(logger --socket {folder}/log) check_folder={folder}/state",
                         f"[[ ! -e {folder}/conf ]] || export SLURM_CONF=$(<{folder}/conf)",
                         "nvidia_smi=true",
                         # Slurm's own calls of the health check act only where a test wants them.
                         f"[[ $0 != {folder}/health-check || -e {folder}/on-$node ]] || exit 0"]
    installed.configure()
    for name in ("prolog", "health-check"):
        (folder / name).symlink_to(installed.jobs / name)
    return [f"Prolog={folder}/prolog", f"HealthCheckProgram={folder}/health-check",
            "HealthCheckInterval=3"]


@pytest.fixture(autouse=True)
def known_cluster(cluster, folder):
    (folder / "conf").write_text(os.environ["SLURM_CONF"])


def check(site, name, *variables, code=0):
    call("env", "-i", "SLURMD_NODENAME=node2", *variables, site.jobs / name, code=code)


def spy(load=f'exec {PROGRAM} "$@"'):
    """A setting for a program that notes what it may use, and runs `load` for all but the count."""
    body = f'''cd '{Path.cwd()}'
echo "gpus=${{CUDA_VISIBLE_DEVICES-all}} cpus=$(taskset -cp $$ | sed 's/.* //') $*" >>calls
[[ $* != *"--only census"* ]] || exec {PROGRAM} "$@"
{load}'''
    return f"rowgemm='{script('spy', body)}'"


def loads():
    lines = Path("calls").read_text().splitlines()
    Path("calls").unlink()
    assert lines[0].startswith("gpus= ") and "--only census" in lines[0]
    return lines[1:]


def occupy(node, *prefix):
    words = " ".join(map(str, prefix))
    job = Job(call("sbatch", "--parsable", f"--nodelist={node}", "--job-name=sleep",
                   f"--wrap=exec {words} sh -c 'touch started; exec sleep 600'"))
    until(Path("started").exists)
    return job


def test_the_installed_prolog_tests_the_jobs_gpu_alone_and_logs_what_blames_nobody(site, syslog):
    site.configure(NVML, "check_gpus=2", spy(f'CUDA_VISIBLE_DEVICES= exec {PROGRAM} "$@"'))
    given = call("srun", "--nodelist=node2", "--gres=gpu:1", "--quiet", "printenv",
                 "CUDA_VISIBLE_DEVICES")
    (load,) = loads()
    assert re.fullmatch(r"\d", given) and load.startswith(f"gpus={given} ")
    assert load.endswith("--backend cuda --host-cores off --node-gpus 2 --expect-gpus 1")
    assert re.search("rowgemm-prolog: node2: not drained: exit 2: .*needs a GPU", syslog.take())
    call("srun", "--nodelist=node2", "true")
    assert loads() == [] and drained() == {} and syslog.take() == ""


def test_the_installed_prolog_drains_a_node_that_has_lost_a_gpu(site, syslog):
    site.configure(NVML, "check_gpus=2", "[[ $node == node2 ]] && export FAKE_NVML_LOST=1")
    call("srun", "--nodelist=node1", "true")
    call("sbatch", "--nodelist=node2", "--wrap=touch ran")
    assert list(until(drained)) == ["node2"] and not Path("ran").exists()
    assert LOST in syslog.take()


def test_the_installed_health_check_drains_with_the_finding_as_the_reason(site, folder, syslog):
    scontrol = script("scontrol", f"echo $1 >>'{Path.cwd()}/asked'; exec scontrol \"$@\"")
    site.configure(NVML, "check_gpus=2", "export FAKE_NVML_LOST=1", f"scontrol='{scontrol}'")
    (folder / "on-node2").touch()
    try:
        assert until(drained) == {"node2": f"rowgemm: {LOST}"}
    finally:
        (folder / "on-node2").unlink()
    call("flock", folder / "state/node2.health.lock", "true")
    assert "update" in Path("asked").read_text() and LOST in syslog.take()


def test_the_health_check_loads_an_idle_node_and_drains_it_only_for_its_own_fault(site, syslog):
    site.configure(spy())
    check(site, "health-check")
    assert [line.split()[0] for line in loads()] == ["gpus=all"] and syslog.take() == ""
    site.configure(spy(f'exec {PROGRAM} "$@" --inject nan:rank=0'))
    check(site, "health-check", code=1)
    reason = drained()["node2"]
    assert reason.startswith("rowgemm: wrong: compute: ") and "Replay" not in reason
    assert "Replay" in syslog.take()
    call("scontrol", "update", "nodename=node2", "reason=an admin's")
    check(site, "health-check")
    assert drained() == {"node2": "an admin's"}


@pytest.mark.parametrize("name", ["prolog", "health-check"])
def test_no_other_failure_drains_and_each_is_logged(site, syslog, name):
    Path("others.toml").write_text(SMALL + 'expect-hosts = "node1"\n')
    crash, hang = script("crash", "kill -SEGV $$"), script("hang", "exec sleep 600")
    cases = {
        "cannot find the program": ["rowgemm=/absent"],
        "cannot read absent.toml": ["check_config=absent.toml"],
        "not valid bash": ["modules=("],
        "exit 139": [f"rowgemm='{crash}'"],
        "ended after 2 s": [f"rowgemm='{hang}' check_seconds=2"],
        "GPUs cannot be counted": [NVML, "check_gpus=2", "export FAKE_NVML_INIT=4"],
        "exit 11: missing: census: node1": ["check_config=others.toml"],
    }
    for message, lines in cases.items():
        Path("mine.sh").write_text("\n".join(lines) + "\n")
        check(site, name, "ROWGEMM_SITE=mine.sh")
        assert re.search(f"rowgemm-{name}: node2: .*{message}", syslog.take()), message
    assert drained() == {}


@pytest.mark.parametrize("name", ["prolog", "health-check"])
def test_a_check_goes_on_without_modules_that_it_cannot_load(site, syslog, name):
    site.configure(NVML, "check_gpus=2 modules=(only/for-users)", "export FAKE_NVML_LOST=1")
    check(site, name, code=1)
    logged = syslog.take()
    assert "cannot load the modules only/for-users" in logged and LOST in logged


def test_a_check_loads_real_modules_from_the_path_in_the_settings(site, syslog, modules):
    site.configure(f"modules=(mpi/4); export MODULEPATH='{modules}'",
                   spy('echo "$FROM_MODULE" >seen'))
    check(site, "prolog", "CUDA_VISIBLE_DEVICES=0")
    assert Path("seen").read_text() == "yes\n" and syslog.take() == ""


def test_a_driver_that_does_not_start_blames_the_node_and_a_failed_drain_is_logged(site, syslog):
    site.configure(NVML, "check_gpus=2 scontrol=/absent", "export FAKE_NVML_INIT=9")
    check(site, "prolog", code=1)
    assert "NVML counts 0 GPUs" in syslog.take()
    check(site, "health-check", code=1)
    assert "cannot drain through /absent" in syslog.take()


def test_both_leave_a_jobs_cores_and_gpus_alone(site, syslog):
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        pytest.skip("needs two CPUs")
    job = occupy("node2", "taskset", "-c", ",".join(map(str, cpus[1:])))
    in_use = script("smi", "[[ $1 != --id=0 ]] || echo 4711")
    site.configure(NVML, f"check_gpus=2 nvidia_smi='{in_use}'", spy(SLOW))
    check(site, "health-check")
    assert f" cpus={cpus[0]} " in Path("calls").read_text() and loads() == []
    check(site, "prolog", "CUDA_VISIBLE_DEVICES=0,1")
    assert [line.split()[:2] for line in loads()] == [["gpus=1", f"cpus={cpus[0]}"]]
    assert "other jobs may have slowed it" in syslog.take()
    call("scancel", job.number)
    until(lambda: call("squeue", "-h") == "")
    check(site, "prolog", "CUDA_VISIBLE_DEVICES=1", code=1)


def test_prologs_that_overlap_excuse_slowness_and_nothing_else(site, syslog):
    # The first to start is the last to end, so each is alone at one end of its run.
    wait = "[[ $CUDA_VISIBLE_DEVICES == 1 ]] || { touch loading; " \
           "until [[ -e over ]]; do sleep 0.1; done; }\n"
    for load, code in (SLOW, 0), (SLOW.replace("slow:", "wrong:"), 1):
        site.configure(spy(wait + load))
        with ThreadPoolExecutor() as pool:
            first = pool.submit(check, site, "prolog", "CUDA_VISIBLE_DEVICES=0", code=code)
            try:
                until(Path("loading").exists)
                check(site, "prolog", "CUDA_VISIBLE_DEVICES=1", code=code)
            finally:
                Path("loading").rename("over")
            first.result()
        Path("over").unlink()
        assert syslog.take().count("another check may have slowed it") == (0 if code else 2)


def test_a_job_that_ends_during_the_prolog_excuses_slowness(site, syslog):
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        pytest.skip("needs two CPUs")
    job = occupy("node2", "taskset", "-c", cpus[0])
    site.configure(spy(f"scancel {job.number}; while [[ -n $(squeue -h) ]]; do sleep 0.1; done\n"
                       + SLOW))
    check(site, "prolog", "CUDA_VISIBLE_DEVICES=1")
    assert "other jobs may have slowed it" in syslog.take()


def test_a_prolog_that_comes_as_the_health_check_ends_excuses_slowness(site, folder):
    site.configure(spy(f"exec 5<{folder}/state/node2.prolog.lock; sleep 60 & echo $! >pid\n"
                       f"flock --shared 5; {SLOW}"))
    try:
        check(site, "health-check")
    finally:
        os.kill(int(Path("pid").read_text()), signal.SIGKILL)
    assert drained() == {}


def test_a_gpu_that_may_be_in_use_is_skipped_and_logged(site, syslog):
    smi = script("smi", "case $1 in --id=0) exit 9 ;; --id=1) echo '[N/A]' ;; esac")
    site.configure(f"nvidia_smi='{smi}'", spy("true"))
    check(site, "prolog", "CUDA_VISIBLE_DEVICES=0,1,2")
    assert [line.split()[0] for line in loads()] == ["gpus=2"]
    assert re.findall(r"GPU (\d) was not tested", syslog.take()) == ["0", "1"]


def test_a_refusal_ends_a_check_even_if_it_cannot_be_logged(site):
    site.configure(spy(), "logger=(false)", "check_folder=/dev/null/state")
    for name in ("prolog", "health-check"):
        check(site, name)
    assert not Path("calls").exists()


def test_what_was_bought_is_held_to_the_node_and_not_to_the_jobs_part(site, syslog):
    site.configure(NVML, "check_config=bought.toml")
    for gpus, code in (2, 0), (3, 1):
        Path("bought.toml").write_text(f'expect-gpus = 2\n[[class]]\nname = "a"\ngpus = {gpus}\n'
                                       'floors.gpu-fp64-gflops = 1e9\n')
        check(site, "prolog", code=code)
    assert re.fullmatch(".*NVML counts 2 GPUs on node2, but class a expects 3", syslog.take())


def test_the_prolog_only_counts_beside_a_job_that_may_use_every_core(site, syslog):
    occupy("node2")
    site.configure(spy())
    check(site, "prolog", "CUDA_VISIBLE_DEVICES=1")
    assert loads() == [] and "only counted" in syslog.take()
    check(site, "health-check")
    assert loads() == [] and "nothing was tested: the node is busy" in syslog.take()
    Path("bought.toml").write_text('[[class]]\nname = "a"\ngpus = 2\n')
    site.configure(NVML, "check_config=bought.toml")
    check(site, "health-check")
    assert syslog.take() == ""


def test_the_health_check_gives_way_to_a_job(site, folder, syslog):
    site.configure(spy("echo $$ >pid.new; mv pid.new pid; exec sleep 600"))
    (folder / "on-node2").touch()
    try:
        until(Path("pid").exists)
    finally:
        (folder / "on-node2").unlink()
    load = Path("/proc", Path("pid").read_text().strip())
    call("srun", "--nodelist=node2", "test", "!", "-e", load)
    assert drained() == {} and syslog.take() == ""
