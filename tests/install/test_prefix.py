"""`cmake --install` of this build, after the prefix has been moved."""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from installed import (MPIRUN, SOURCE, assert_complete, assert_example_runs, assert_multiplies,
                       install_and_move, run)

BUILD = Path(os.environ["ROWGEMM_BUILD"])


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    return install_and_move(BUILD, tmp_path_factory.mktemp("install"))


@pytest.fixture(scope="module")
def options(prefix):
    """Each command's long options, as its --help lists them."""
    program = prefix / "bin/rowgemm"
    listing = re.search(r"(?is)\nsubcommands:\n(.*?)\n\n", run(program, "--help")).group(1)
    commands = re.findall(r"(?m)^  (\w+)", listing)
    assert {"multiply", "bench", "accept"} <= set(commands)
    return {command: set(re.findall(r"(?m)^ {2,10}(?:-\w, *)?(--[\w-]+)",
                                    run(program, command, "--help"))) for command in commands}


def needs(program):
    return shutil.which(program) or pytest.skip(f"{program} is not installed")


def test_it_is_complete_and_multiplies(prefix, tmp_path):
    assert_complete(prefix)
    assert_multiplies(prefix, tmp_path)


def test_it_runs_with_an_empty_environment(prefix):
    assert "pass" in run(prefix / "bin/rowgemm", "bench", "--size", 64, env={})


def test_the_example_builds_against_it(prefix, tmp_path):
    assert_example_runs(prefix, tmp_path)


@pytest.mark.parametrize("finder", ["pkg-config", "cmake"])
def test_the_c_example_builds_against_it(prefix, tmp_path, finder):
    source = next(prefix.glob("share/doc/**/examples/general.c"))
    if finder == "cmake":
        (tmp_path / "CMakeLists.txt").write_text(
            "cmake_minimum_required(VERSION 3.25)\nproject(caller C)\n"
            f'find_package(rowgemm REQUIRED)\nadd_executable(general "{source}")\n'
            "target_link_libraries(general rowgemm::rowgemm)\n")
        run("cmake", "-S", tmp_path, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
        run("cmake", "--build", tmp_path)
    else:
        flags = run(needs(finder), "--cflags", "--libs", "rowgemm",
                    env={"PKG_CONFIG_PATH": next(prefix.glob("lib*/**/pkgconfig"))})
        run("mpicc", "-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", source,
            *shlex.split(flags), "-o", tmp_path / "general")
    assert "C[0][0] = 101" in run(MPIRUN, "-np", 2, tmp_path / "general")


@pytest.mark.parametrize("finder", ["pkg-config", "cmake"])
def test_the_fortran_example_builds_against_it(prefix, tmp_path, finder):
    if not list(prefix.glob("include/rowgemm/rowgemm.mod")):
        pytest.skip("built without Fortran")
    source = next(prefix.glob("share/doc/**/examples/general.f90"))
    if finder == "cmake":
        (tmp_path / "CMakeLists.txt").write_text(
            "cmake_minimum_required(VERSION 3.25)\nproject(caller Fortran)\n"
            f'find_package(rowgemm REQUIRED)\nadd_executable(general "{source}")\n'
            "target_link_libraries(general rowgemm::fortran)\n")
        run("cmake", "-S", tmp_path, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
        run("cmake", "--build", tmp_path)
    else:
        flags = run(needs(finder), "--cflags", "--libs", "rowgemm-fortran",
                    env={"PKG_CONFIG_PATH": next(prefix.glob("lib*/**/pkgconfig"))})
        run("mpifort", source, *shlex.split(flags), "-o", tmp_path / "general")
    assert "C(1, 1) = 101.0" in run(MPIRUN, "-np", 2, tmp_path / "general")


def test_the_python_examples_run_from_it(prefix):
    package = next(prefix.glob("lib*/**/rowgemm/py.typed")).parent
    environment = {**os.environ, "PYTHONPATH": str(package.parent)}
    for page in SOURCE / "README.md", next(prefix.glob("share/doc/**/languages.md")):
        snippet = re.search(r"(?ms)^```python\n(.*?)^```", page.read_text())[1]
        assert "40.0" in run(sys.executable, "-Bc", snippet + "print(c[0, 0])", env=environment)
    pytest.importorskip("mpi4py")
    assert "C[0, 0] = 101.0" in run(MPIRUN, "-np", 2, sys.executable, "-B",
                                    *prefix.glob("share/doc/**/general.py"), env=environment)


def test_nothing_names_the_first_prefix_or_the_checkout(prefix):
    for path in filter(Path.is_file, prefix.rglob("*")):
        content = path.read_bytes()
        if content.startswith(b"\x7fELF"):
            content = run("readelf", "--dynamic", path).encode()
        # gfortran's run-time errors name their source file, which nothing then opens.
        content = content.replace(f"{SOURCE}/src/api/fortran/rowgemm.f90".encode(), b"")
        for place in ["first place", f"{SOURCE}/", f"{BUILD}/"]:
            assert place.encode() not in content, path


def test_the_library_shows_nothing_internal(prefix):
    headers = {path.name: path for path in prefix.glob("include/**/*.*")}
    assert set(headers) - {"rowgemm.mod"} == {"rowgemm.f90", "rowgemm.h", "rowgemm.hpp"}
    library = next(prefix.glob("lib*/**/librowgemm.so"))
    symbols = run("nm", "--dynamic", "--demangle", "--defined-only", library).splitlines()
    declared = "|".join(re.findall(r"(rowgemm_\w+)\(", headers["rowgemm.h"].read_text()))
    assert symbols and all(re.search(rf" (rowgemm::(multiply\(|Failure$)|({declared})$)", each)
                           for each in symbols)
    needed = "".join(re.findall(r"NEEDED.*", run("readelf", "--dynamic", library)))
    assert "mpi" in needed and not re.search("hdf5|fmt|toml|cuda", needed)


def test_the_scalapack_library_shows_its_routines_and_finds_the_library(prefix):
    library = next(prefix.glob("lib*/**/librowgemm_scalapack.so"))
    symbols = run("nm", "--dynamic", "--defined-only", "--format=just-symbols", library).split()
    assert set(symbols) == {name for x in "sdcz" for name in (f"p{x}gemm_", f"rowgemm_p{x}gemm")}
    assert f"librowgemm.so.0.1 => {library.parent}/" in run("ldd", library)


def test_the_library_keeps_the_soname_of_the_first_release(prefix):
    library = next(prefix.glob("lib*/**/librowgemm.so"))
    assert "soname: [librowgemm.so.0.1]" in run("readelf", "--dynamic", library)


@pytest.mark.parametrize("later", ["0.2.0", "1.0.0", "7.3.1"])
def test_a_later_version_serves_a_project_that_asks_for_the_first(prefix, tmp_path, later):
    stored = next(prefix.glob("lib*/**/rowgemm-config-version.cmake")).read_text()
    version = re.search(r'set\(PACKAGE_VERSION "(.*)"\)', stored).group(1)
    (tmp_path / "rowgemm-config-version.cmake").write_text(stored.replace(version, later))
    (tmp_path / "rowgemm-config.cmake").write_text("")
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.25)\nproject(caller CXX)\n"
        'find_package(rowgemm 0.1 REQUIRED)\nmessage("found ${rowgemm_VERSION}")\n')
    assert f"found {later}" in run("cmake", "-S", tmp_path, "-B", tmp_path / "build",
                                   f"-Drowgemm_DIR={tmp_path}")


def test_the_man_page_has_every_option(prefix, options):
    text = run(needs("man"), "--warnings", "rowgemm",
               env={"PATH": f"{prefix}/bin:{os.environ['PATH']}", "MANWIDTH": "80", "LC_ALL": "C"})
    assert "warning" not in text and "EXIT CODES" in text
    sections = re.split(r"(?m)^   rowgemm (\w+)$", text)
    listed = {command: set(re.findall(r"(?m)^ {5,7}(?:-\w, )?(--[\w-]+)", section))
              for command, section in zip(sections[1::2], sections[2::2])}
    for command, names in options.items():
        assert "--json" in names and names <= listed[command], command


def completions(prefix, *words):
    script = prefix / "share/bash-completion/completions/rowgemm"
    return run("bash", "-uc", f"""
        . {shlex.quote(str(script))}
        COMP_WORDS=(rowgemm {shlex.join(words)}) COMP_CWORD={len(words)}
        [[ $(complete -p rowgemm) =~ -F\\ ([^ ]+) ]] && ${{BASH_REMATCH[1]}}
        echo "${{COMPREPLY[@]}}"
    """).split()


def test_completion_offers_commands_options_and_choices(prefix, options):
    assert completions(prefix, "") == list(options)
    for command, names in options.items():
        assert set(completions(prefix, command, "--")) == names
    assert completions(prefix, "--v") == ["--version"]
    assert completions(prefix, "multiply", "--verify", "f") == ["fast", "full"]
    assert completions(prefix, "multiply", "--verify", "=") == ["fast", "full", "off"]
    assert completions(prefix, "multiply", "--verify", "=", "o") == ["off"]
    assert completions(prefix, "bench", "--backend", "serial,op") == ["serial,openmp"]
    assert completions(prefix, "multiply", "-o", "") == []  # bash then offers files


@pytest.mark.parametrize("linked", [False, True])
def test_the_module_file_finds_its_own_prefix(prefix, tmp_path, linked):
    modules = prefix / "share/modulefiles"
    if linked:
        (tmp_path / "rowgemm").mkdir()
        for file in modules.glob("rowgemm/*"):
            (tmp_path / "rowgemm" / file.name).symlink_to(file)
    output = run("bash", "-ec", f"""
        eval "$({needs("modulecmd")} bash load rowgemm)"
        command -v rowgemm && echo "$CMAKE_PREFIX_PATH" && echo "$ROWGEMM_ROOT"
    """, env={"PATH": os.defpath, "MODULEPATH": tmp_path if linked else modules})
    assert output.split() == [f"{prefix}/bin/rowgemm", str(prefix), str(prefix)]


@pytest.mark.parametrize("manpath", [{}, {"MANPATH": ""}, {"MANPATH": "/usr/share/man"}])
def test_the_module_adds_its_man_page_and_hides_no_other(prefix, manpath):
    output = run("bash", "-ec", f"""
        eval "$({needs("modulecmd")} bash load rowgemm)"
        {needs("man")} --where rowgemm && manpath --quiet
        eval "$(modulecmd bash unload rowgemm)"
        echo "left:$MANPATH"
    """, env={"PATH": os.defpath, "MODULEPATH": prefix / "share/modulefiles", **manpath})
    page, searched, left = output.split()
    assert page == f"{prefix}/share/man/man1/rowgemm.1" and "/usr/share/man" in searched.split(":")
    assert left == "left:" + manpath.get("MANPATH", "")
