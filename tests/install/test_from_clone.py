"""A new user's way: clone, type the README's commands, make the packages, and delete the clone.

The clone is built as .ci/run builds the checkout, so that ccache has every object already.
"""

import os
import re
import shutil
import tarfile

import h5py
import pytest
from installed import SOURCE, assert_complete, assert_example_runs, assert_multiplies, run


def clone(folder):
    """Through a repository of the files as they are now, committed or not."""
    origin = folder / "origin"
    for name in run("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=SOURCE).split("\0"):
        if (SOURCE / name).is_file():
            (origin / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(SOURCE / name, origin / name)
    for words in ["init", "add -A", "-c user.name=test -c user.email= commit -m files"]:
        run("git", *words.split(), cwd=origin)
    run("git", "clone", origin.as_uri(), folder / "clone")
    shutil.rmtree(origin)
    return folder / "clone"


def readme_commands(checkout):
    script = "".join(re.findall(r"(?ms)^```sh\n(.*?)^```", (checkout / "README.md").read_text()))
    # All of the tests have just run on these sources.
    script, count = re.subn(r"(?m)^tools/test\b", "tools/test -R '^unit$'", script)
    assert count == 1
    return script


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A home folder with all that the README and CPack leave, and without the clone."""
    home = tmp_path_factory.mktemp("home")
    checkout = clone(home)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CCACHE_DIR", run("ccache", "--get-config", "cache_dir").strip())
        patch.setenv("CCACHE_BASEDIR", str(checkout))
        patch.setenv("HOME", str(home))
        patch.setenv("OMPI_ALLOW_RUN_AS_ROOT", "1")
        patch.setenv("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1")
        patch.setenv("OMPI_MCA_rmaps_base_oversubscribe", "1")
        run("bash", "-c", ". tools/setup.sh && configure -DROWGEMM_WERROR=ON", cwd=checkout)
        run("bash", "-exc", readme_commands(checkout), cwd=checkout)
        assert run("git", "status", "--short", cwd=checkout) == ""
        run("cpack", "-B", home / "packages", cwd=checkout / "build")
        shutil.rmtree(checkout)
        yield home


@pytest.fixture(params=["prefix", "tarball", "deb"])
def prefix(request, home, tmp_path):
    if request.param == "prefix":
        return home / ".local/opt/rowgemm"
    if request.param == "tarball":
        with tarfile.open(*home.glob("packages/*.tar.gz")) as tar:
            tar.extractall(tmp_path)
        return next(tmp_path.glob("rowgemm-*"))
    run("dpkg-deb", "--extract", *home.glob("packages/*.deb"), tmp_path)
    return tmp_path / "usr"


def test_the_readme_leaves_what_it_says(home):
    folder = home / "rowgemm-demo"
    with h5py.File(folder / "ab.h5") as operands, h5py.File(folder / "c.h5") as product:
        assert (product["C"][()] == operands["C"][()]).all()
    assert "accept.h5" in (folder / "report.html").read_text()


def test_it_works_with_the_checkout_gone(prefix, tmp_path):
    assert_complete(prefix)
    assert_multiplies(prefix, tmp_path)
    run(prefix / "bin/rowgemm-report", "c.h5", "-o", "c.html", cwd=tmp_path)
    assert_example_runs(prefix, tmp_path)


def test_the_deb_names_what_it_needs(home):
    deb = next(home.glob("packages/*.deb"))
    depends = run("dpkg-deb", "--field", deb, "Depends").strip()
    assert all(name in depends for name in ["libhdf5", "libopenmpi", "libgomp1", "zlib1g"])
    run("dpkg-checkbuilddeps", "-I", "-d", depends, os.devnull)
