"""What submit asks for, on a machine of unlike nodes. Slurm's commands are stubs."""

import os
import re
from pathlib import Path

import pytest

from cluster import CHECKOUT, call, script

MACHINE = """a1 all* idle gpu:h100:4(S:0-1),nvme:800 old,ib
a2 all* idle gpu:4 old
b1 all* idle gpu:8 new,ib
b2 all* allocated gpu:8 new,ib2
b3 all* drained gpu:8 new
b4 all* idle gpu:8 new
c1 all* idle (null) (null)
c2 all* down* (null) (null)"""
SCONTROL = """case $2 in
  hostnames) tr , '\\n' <<<"$3" ;;
  hostlistsorted) echo "$3" ;;
  *) cat reservations ;;
esac"""


@pytest.fixture(autouse=True)
def stubs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("ROWGEMM_SITE", "site.sh")
    Path("site.sh").write_text("account= gpu_partition= gpus_per_node= sbatch_options=()\n")
    script("sinfo", f"echo '{MACHINE}'")
    script("scontrol", SCONTROL)
    Path("reservations").write_text("No reservations in the system\n")
    for name in ("sbatch", "salloc"):
        script(name, 'echo "asked $* expecting $ROWGEMM_GPUS_PER_NODE"')


def submit(line, code=0):
    return call(CHECKOUT / "jobs/submit", *line.split(), code=code)


def gpus_and_ranks(said):
    words = said.split("asked ")[1].split()
    return " ".join(word for word in words if word.startswith(("--gres", "--ntasks")))


@pytest.mark.parametrize("options, asked, gpus", [
    ("--gres=gpu:2,nvme:100", "--ntasks-per-node=2 --gres=gpu:2,nvme:100", 2),
    ("--gres=gpumem:9,gpu:h100", "--ntasks-per-node=1 --gres=gpumem:9,gpu:h100", 1),
    ("--gres=gpu:a:2,gpu:b:1", "--ntasks-per-node=3 --gres=gpu:a:2,gpu:b:1", 3),
    ("--gres=nvme:100", "--ntasks-per-node=4 --gres=nvme:100,gpu:4", 4),
    ("--gres=shard:10", "--ntasks-per-node=1 --gres=shard:10", 1),
    ("--gres=none", "--ntasks-per-node=1 --gres=none", 0),
    ("--gpus-per-node=a:2,b:1 --gres=nvme:100", "--ntasks-per-node=3 --gres=nvme:100", 3),
    ("--gpus=4", "--ntasks=4", 4),
    ("-Gh100:2", "--ntasks=2", 2),
    ("--gpus=4 --ntasks=2", "--ntasks=2", 4),
    ("--gpus=4 --gpus-per-task=2", "", 4),
    ("--gpus-per-task=2", "--ntasks-per-node=2", 4),
    ("--gpus-per-socket=1 --sockets-per-node=2", "--ntasks-per-node=2", 2),
    ("--cpu --gres=nvme:100", "--ntasks-per-node=1 --gres=nvme:100", 0)])
def test_each_way_to_ask_for_gpus_gives_a_rank_for_each(options, asked, gpus):
    said = submit(f"--attached {options} bench-gpu")
    assert gpus_and_ranks(said) == asked and said.endswith(f"expecting {gpus}")


def test_the_sites_other_resources_are_kept():
    Path("site.sh").write_text("sbatch_options=(--gres=nvme:10)\n")
    assert gpus_and_ranks(submit("bench-gpu")).endswith("--gres=nvme:10,gpu:4")


@pytest.mark.parametrize("line", [
    "--nodelist=b1,b2 accept", "--nodelist=b1,b2 soak", "--exclude=a1,a2 accept",
    "--nodes=2 --nodelist=b1,b2 accept", "--nodes=2 --exclude=a1,a2 soak", "-wb1 bench-gpu",
    "--nodefile=hosts accept"])
def test_gpus_are_counted_on_the_chosen_hosts(line):
    Path("hosts").write_text("b1\nb2\n")
    said = submit(line)
    assert gpus_and_ranks(said) == "--ntasks-per-node=8 --gres=gpu:8" and "only" not in said


def leave_b3_open():
    program = script("program", '''touch "$4"; echo b3 >"$6"
printf '"host": "%s"\\n' a1 a2 b1 b2 b3''')
    Path("site.sh").write_text(f"rowgemm='{program}'\n")


def test_a_retest_takes_good_nodes_with_as_many_gpus():
    leave_b3_open()
    said = submit("retest old.h5")
    assert "--nodelist=b3,b1,b2 " in said and "resume nodename=b3" in said
    assert gpus_and_ranks(said) == "--ntasks-per-node=8 --gres=gpu:8"


def test_unlike_hosts_get_a_warning_or_a_refusal():
    for line in ("accept", "--nodelist=a1,b1 soak", "--nodelist=b1 --nodes=2 accept"):
        said = submit(line)
        assert "from 4 to 8 GPUs" in said and gpus_and_ranks(said).endswith("--gres=gpu:4")
    said = submit("--nodelist=a1,c1 accept", code=2)
    assert "no GPU on c1" in said and "asked" not in said


def test_a_named_node_that_is_out_of_service_holds_up_no_acceptance():
    for job in ("accept", "soak", "accept-node"):
        said = submit(f"--nodelist=b1,b3,c2 {job}")
        assert "not tested: b3,c2" in said and said.count("asked") == 1
        assert "--nodelist=b1 --nodes=1" in said
        assert ("--expect-hosts b3,c2" in said) == (job != "accept-node")
    assert "no node is left" in submit("--nodelist=b3 accept", code=2)
    assert "the job waits for" in submit("--nodes=2 --nodelist=b1,b3 accept")


def test_a_refusal_holds_even_if_it_cannot_be_printed():
    for words in (["submit", "--nodes=2", "accept-node"], ["submit"], ["soak.sbatch"]):
        assert call("bash", "-c", '"$@" 2>/dev/full', "-", CHECKOUT / "jobs" / words[0], *words[1:],
                    code=2) == ""


def reserve(nodes, name="acc", state="ACTIVE", flags=""):
    with open("reservations", "a") as file:
        print(f"ReservationName={name} Nodes={nodes} Flags={flags} TRES=cpu=4 State={state}",
              file=file)


def nodelists(said):
    return " ".join(re.findall(r"(?m)^.*asked .*--nodelist=(\S+)", said))


def test_a_reservation_narrows_the_nodes_wherever_it_is_given(monkeypatch):
    reserve("a1", name="other")
    reserve("b1,b2,b3")
    said = submit("--reservation=acc accept")
    assert nodelists(said) == "b1,b2" and "--expect-hosts b3 " in said and "waits" not in said
    assert nodelists(submit("--reservation=acc accept-node")) == "b1 b2"
    assert gpus_and_ranks(submit("--reservation=acc bench-gpu")).endswith("gpu:8")
    monkeypatch.setenv("SBATCH_RESERVATION", "acc")
    said = submit("--attached soak")
    assert nodelists(said) == "b1,b2" and "--reservation=acc" in said
    Path("site.sh").write_text("sbatch_options=(--reservation other)\n")
    assert nodelists(submit("soak")) == "a1"
    assert nodelists(submit("--reservation=acc soak")) == "b1,b2"


@pytest.mark.parametrize("nodes, flags, taken", [
    ("c1", "", "c1"), ("(null)", "", "a1,a2,b1,b2,b4"), ("b1", "MAINT,FLEX", "a1,a2,b1,b2,b4")])
def test_a_reservation_without_gpus_or_without_bounds(nodes, flags, taken):
    reserve(nodes, flags=flags)
    assert nodelists(submit("--reservation=acc accept")) == taken


def test_a_retest_takes_good_nodes_that_it_can_have():
    leave_b3_open()
    reserve("a1,b1,b3")
    assert nodelists(submit("--reservation=acc retest old.h5")) == "b3,b1,a1"
    assert nodelists(submit("retest old.h5")) == "b3,b2,a2"
    assert nodelists(submit("-Cnew retest old.h5")) == "b3,b2"
    assert nodelists(submit("-C[old|new] -wb3,b4 retest old.h5")) == "b3,b4"
    assert "b3 cannot be had with --constraint=old" in submit("-Cold retest old.h5", code=2)


@pytest.mark.parametrize("line, waits", [
    ("accept", True), ("accept-node", True), ("-wb1 bench-gpu", True), ("--nodes=6 soak", True),
    ("--nodes=5-6 soak", False), ("--exclude=b1 accept", False), ("bench-gpu", False)])
def test_a_job_that_needs_a_reserved_node_gets_a_warning(line, waits):
    reserve("b1")
    reserve("a1", name="later", state="INACTIVE")
    assert re.findall(r"reservation of (\S+) ends: give --reservation=acc", submit(line)) == \
        ["b1"] * waits


@pytest.mark.parametrize("constraint, taken", [
    ("ib", "a1,b1"), ("new&ib", "b1"), ("new,ib", "b1"), ("old|ib2", "a1,a2,b2")])
def test_a_constraint_narrows_the_nodes(constraint, taken):
    assert nodelists(submit(f"--constraint={constraint} accept")) == taken


def test_nodes_that_the_site_excludes_are_not_asked_for():
    Path("site.sh").write_text("sbatch_options=(--exclude=a1,a2)\n")
    said = submit("--exclude=b1 accept")
    assert nodelists(said) == "b2,b4" and "site's sbatch_options: a1,a2" in said
    assert "site's sbatch_options: a1,a2" in submit("-wa1 accept", code=2)


def test_a_reservation_brings_its_partition_unless_one_is_set():
    reserve("b1", flags=" PartitionName=booster")
    reserve("b2", name="loose", flags=" PartitionName=(null)")
    assert "--partition=booster " in submit("--reservation=acc bench-gpu")
    assert "--partition=all " in submit("--reservation=acc --partition=all bench-gpu")
    assert "--partition" not in submit("--reservation=loose bench-gpu")


def test_limits_that_cannot_be_met_or_worked_out_are_refused():
    reserve("b1")
    assert "no reservation 'absent'" in submit("--reservation=absent accept", code=2)
    assert "no node of" in submit("--reservation=acc -Cold accept", code=2)
    assert "--exclude='b2'" in submit("--reservation=acc -wb1,b2 accept", code=2)
    for option in ("-C[old|new]", "-Cib*2", "-Cold|new&ib", "--reservation=acc,other"):
        assert "with --nodelist" in submit(f"{option} accept", code=2)
        assert nodelists(submit(f"{option} -wb1 accept")) == "b1"
        assert "asked" in submit(f"{option} --nodes=2 accept")


def test_nodes_without_gpus_are_named_with_the_way_to_test_them():
    for job in ("accept", "soak", "accept-node"):
        assert f"not tested: c1. For those: submit --cpu --partition=all --nodelist='c1' {job}" in \
            submit(f"--exclude=c2,a1,a2,b2,b4 {job}")
    assert "'c1,c2' accept '--config' 'site.toml'\n" in submit("accept --config site.toml")
    for options in ("--cpu", "-wb1", "-Cnew"):
        assert "without GPUs" not in submit(f"{options} accept")


@pytest.mark.parametrize("option, site", [("--wait", ""), ("-W", ""), ("--attached", ""),
                                          ("", "sbatch_options=(--wait)"),
                                          ("", "export SBATCH_WAIT=1")])
def test_jobs_that_are_waited_for_run_side_by_side(option, site):
    Path("site.sh").write_text(site)
    for name in ("sbatch", "salloc"):
        script(name, """[[ $* =~ --nodelist=(..) ]] && touch "${BASH_REMATCH[1]}"
timeout 20 sh -c 'until test -e b4; do sleep 0.1; done' || exit 99
case $* in *=b1*) echo late; exit 11 ;; *=b2*) exit 13 ;; esac""")
    said = submit(f"{option} -wb1,b2,b4 accept-node", code=13)
    assert said == ("b1: late" if option == "--attached" else "late")


def test_the_users_options_win_over_the_sites_in_both_parts_of_a_mixed_job():
    reserve("b1,c1")
    reserve("a1,c1", name="other")
    Path("site.sh").write_text("sbatch_options=(--qos=low --reservation=other --nice=9 --time=9)\n")
    said = submit("-qhigh --reservation=acc --nice=1 -t5 --mem=1G -Cnew : --time=7 mixed")
    last = dict(re.findall(r"--([\w-]+)=(\S+)", said.split(" : ")[1]))
    names = ("qos", "reservation", "nice", "time", "mem", "constraint")
    assert list(map(last.get, names)) == ["high", "acc", "1", "7", "0", None]


def test_no_attached_job_of_several_takes_the_terminal_from_the_others():
    script("salloc", "cat")
    assert call("bash", "-c", 'echo typed | "$0" --attached -wb1,b2 accept-node',
                CHECKOUT / "jobs/submit") == ""
