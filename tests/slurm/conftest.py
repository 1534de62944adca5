import os

import pytest

from cluster import Site, enter_private_network, obstacle, running_cluster

SKIPPED = 77


def pytest_sessionstart(session):
    reason = obstacle()
    if reason:
        required = os.environ.get("ROWGEMM_NEED_SLURM")
        pytest.exit(f"the Slurm tests cannot run: {reason}", 1 if required else SKIPPED)
    enter_private_network()
    # The tests may themselves run in a job, or for a user of a real cluster.
    for name in list(os.environ):
        if name.startswith(("SLURM", "SBATCH_", "SALLOC_", "SRUN_", "SINFO_", "SQUEUE_")) or \
                name in ("ROWGEMM_JOBS", "ROWGEMM_SITE", "CUDA_VISIBLE_DEVICES"):
            del os.environ[name]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    return Site(tmp_path_factory.mktemp("site") / "a prefix")


@pytest.fixture(scope="module")
def slurm_conf():
    return []


@pytest.fixture(scope="module")
def cluster(slurm_conf):
    with running_cluster(slurm_conf) as started:
        yield started


@pytest.fixture
def site(installed, cluster, tmp_path, monkeypatch):
    """The installed scripts, an idle cluster, and an empty working folder."""
    folder = tmp_path / "a folder"
    folder.mkdir()
    monkeypatch.chdir(folder)
    installed.configure()
    yield installed
    installed.configure()
    cluster.reset()


@pytest.fixture
def modules(tmp_path):
    """A MODULEPATH whose mpi/4 sets FROM_MODULE."""
    if not os.path.exists("/etc/profile.d/modules.sh"):
        pytest.skip("Environment Modules is not installed")
    (tmp_path / "modules/mpi").mkdir(parents=True)
    (tmp_path / "modules/mpi/4").write_text("#%Module1.0\nsetenv FROM_MODULE yes\n")
    return tmp_path / "modules"
