"""examples/mini.cu on a GPU rank, alone and beside CPU ranks."""

import pytest
from mini import assert_matches_the_program
from program import run_json


@pytest.fixture(autouse=True)
def with_one_gpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", run_json("devices")["gpus"][0]["uuid"])


# In the last case the GPU's rank has no rows.
@pytest.mark.parametrize("size, seed, ranks", [(1, 0, 1), (256, 1, 1), (1001, 7, 3), (2, 3, 3)])
def test_it_gives_the_programs_checksum_and_product(tmp_path, size, seed, ranks):
    assert_matches_the_program(tmp_path, size, seed, ["GPU"] + ["CPU"] * (ranks - 1))
