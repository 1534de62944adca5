"""What a batch script gives the program, and makes of its end. srun is a stub."""

from pathlib import Path

import pytest

from cluster import CHECKOUT, PROGRAM, call, script

SIZES = {"bench-cpu": 8192, "bench-gpu": 32768, "mixed": 32768, "strong-scaling": 32768,
         "weak-scaling": 16384}

pytestmark = pytest.mark.usefixtures("allocation")


def added(job, flags, config):
    """The arguments that the script puts after the user's."""
    script("srun", 'echo "$*" >launched; exit 3')
    Path("v.toml").write_text(config)
    call(CHECKOUT / f"jobs/{job}.sbatch", *flags.split(), "--config", "v.toml", code=3)
    return Path("launched").read_text().split("v.toml")[1].strip()


@pytest.mark.parametrize("job", SIZES)
def test_the_default_size_holds_unless_the_config_has_one(job):
    assert f"--size {SIZES[job]}" in added(job, "", 'verify = "full"\n# size = 8\n')
    for config in ("size = 64", '\ufeff"size"=[64]\r\n', "seed = 1\n\t'size'\u00a0= 64"):
        assert "--size" not in added(job, "", config)


@pytest.mark.parametrize("job, flags, config, expected", [
    ("strong-scaling", "-m 8", "seed = 1", "--size 32768"),
    ("strong-scaling", "-m 8 -n 8 -k 8", "seed = 1", ""),
    ("strong-scaling", "", "m = 8\nn = 8\nk = 8", ""),
    ("strong-scaling", "-m 8", "k = 8", "--size 32768"),
    ("strong-scaling", "-n8 -k8", "rows-per-rank = 8", ""),
    ("strong-scaling", "--size=8", "seed = 1", ""),
    ("weak-scaling", "", "size = 8", "--rows-per-rank 16384"),
    ("weak-scaling", "-n 8", "rows-per-rank = 8", "--size 16384"),
    ("weak-scaling", "-n 8 -k 8", "seed = 1", "--rows-per-rank 16384"),
    ("strong-scaling", "--save-matrices --json", "seed = 1", "--size 32768"),
    ("strong-scaling", "", 'inject = """nan:rank=0\nsize=8"""', "--size 32768"),
    ("bench-gpu", "", "size = 8", "--backend cuda"),
    ("bench-gpu", "", 'backend = "cublas"', "--size 32768"),
    ("bench-cpu", "", 'backend = "blas"', "--size 8192")])
def test_defaults_fill_only_what_is_left_open(job, flags, config, expected):
    assert added(job, flags, config) == expected


@pytest.mark.parametrize("returned, code", [(0, 2), (1, 2), (2, 2), (12, 12), (127, 2), (137, 3)])
def test_the_code_of_a_job_that_stored_nothing(returned, code):
    script("srun", f"exit {returned}")
    said = call(CHECKOUT / "jobs/bench-cpu.sbatch", code=code)
    assert ("a failed launch, or a fault in rowgemm" in said) == (returned == 1)


def test_mpi_starts_behind_a_barrier_that_holds_unless_the_site_chooses_another():
    script("srun", 'echo "barrier: $SLURM_PMIX_FENCE"; exit 3')
    assert "barrier: ring" in call(CHECKOUT / "jobs/bench-cpu.sbatch", code=3)
    Path("site.sh").write_text(f"rowgemm={PROGRAM} modules=()\nexport SLURM_PMIX_FENCE=tree\n")
    assert "barrier: tree" in call(CHECKOUT / "jobs/bench-cpu.sbatch", code=3)


def test_a_job_needs_its_modules(modules, monkeypatch):
    monkeypatch.setenv("MODULEPATH", str(modules))
    script("srun", 'echo "launched: $FROM_MODULE"; exit 3')
    Path("site.sh").write_text(f"rowgemm={PROGRAM} modules=(mpi/4)\n")
    assert "launched: yes" in call(CHECKOUT / "jobs/bench-cpu.sbatch", code=3)
    Path("site.sh").write_text(f"rowgemm={PROGRAM} modules=(absent mpi/4)\n")
    said = call(CHECKOUT / "jobs/bench-cpu.sbatch", code=2)
    assert "cannot load the modules" in said and "launched" not in said


@pytest.mark.parametrize("job", [*SIZES, "soak"])
def test_a_config_that_the_program_refuses_ends_the_job_before_any_step(job):
    script("srun", "touch launched")
    Path("v.toml").write_text("seed = 1\nsizes = 8\n")
    said = call(CHECKOUT / f"jobs/{job}.sbatch", "--config", "v.toml", code=2)
    assert said.count("v.toml:2: unknown key 'sizes'") == 1 and not Path("launched").exists()
