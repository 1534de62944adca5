"""Fetching the small libraries, from local archives that are laid out as their releases are."""

import hashlib
import os
import re
import shutil
import tarfile
from pathlib import Path

import pytest
from installed import SOURCE, run

NAMES = re.findall(r"set\((\w+)_release ", (SOURCE / "cmake/pinned_releases.cmake").read_text())
PROJECT = """
cmake_minimum_required(VERSION 3.25)
project(user LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 20)
set(ROWGEMM_SYSTEM_LIBRARIES ON)
include(cmake/small_libraries.cmake)
add_executable(user user.cpp)
target_link_libraries(user PRIVATE fmt::fmt-header-only ZLIB::ZLIB)
"""
PROGRAM = """
#include <fmt/format.h>
#include <zlib.h>
int main() { fmt::print("{:x}", crc32(0, reinterpret_cast<const Bytef*>("123456789"), 9)); }
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(SOURCE / "cmake", "cmake")
    Path("CMakeLists.txt").write_text(PROJECT)
    Path("user.cpp").write_text(PROGRAM)
    Path("licence").write_text("terms")
    pins = ""
    for name in NAMES:
        archive = tmp_path / f"{name}-release.tar.gz"
        with tarfile.open(archive, "w:gz", compresslevel=1, dereference=True) as tar:
            for header in map(Path, os.environ[f"ROWGEMM_HEADERS_{name}"].split(":")):
                tar.add(header, f"{name}-1/{'' if name == 'ZLIB' else 'include/'}{header.name}")
            tar.add("licence", f"{name}-1/LICENSE{'.MIT' if name == 'nlohmann_json' else ''}")
        digest = hashlib.sha256(archive.read_bytes()).hexdigest()
        pins += f"set({name}_release file://{archive} {digest})\n"
    Path("cmake/pinned_releases.cmake").write_text(pins)


def configure(absent=NAMES, **options):
    hidden = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in absent]
    return " ".join(run("cmake", "-S", ".", "-B", "build", *hidden, **options).split())


def test_absent_libraries_are_fetched_once_and_used():
    assert configure().count("rowgemm: fetching") == len(NAMES) == 5
    for name in NAMES:
        assert Path(f"build/third_party/{name}/LICENSE").read_text() == "terms"
        assert list(Path(f"build/third_party/{name}/include").iterdir())
    assert "third_party/fmt/include" in run("cmake", "--build", "build", "--verbose")
    assert run("build/user") == "cbf43926"
    shutil.rmtree("build/downloads")
    assert "fetching" not in configure()


def test_an_archive_with_another_hash_is_refused():
    with open("fmt-release.tar.gz", "ab") as archive:
        archive.write(b"\0")
    assert "is pinned to" in configure(code=1)
    assert not Path("build/third_party/fmt").exists()


def test_without_a_network_it_says_where_to_put_the_archive():
    shutil.move("fmt-release.tar.gz", "brought")
    place = re.search(r"or copy that file to (\S+)", configure(code=1)).group(1)
    shutil.move("brought", place)
    assert "third_party/fmt/include" in configure()
