"""The soak reads a duration as the program does."""

import pytest

from cluster import CHECKOUT, call


def length_of_a_round(folder, text, code=0):
    config = folder / "soak.toml"
    config.write_bytes(text.encode())
    return call("bash", "-c", '. "$0/settings.sh"; . "$0/config.sh"; . "$0/duration.sh"; '
                'total=$(configured_duration "$1") && round_length "$total" 2',
                CHECKOUT / "jobs/lib", config, code=code)


@pytest.mark.parametrize("text", [
    *(f"duration = {value}\nsize = 64\n" for value in (
        '"1h"', '"1 h"', "'1  H '", '"60 Min" # "2h"', '"1.h"', '".1e1h"', '"3.6E+6 ms"',
        '"1\u00a0h"', r'"1\u0068"', '"""1 h"""', "'''\n60m'''", '["1 h"]', "[ # one\n 3600,\n]",
        "3600", "+3_600", "3.6e3", "3600# s", "0xe10", "0o7020", "0b111000010000")),
    '\t"duration"\t=\t"1h"', "'duration'='1h'\r\n", '\ufeffduration = "1h"',
    '# duration = "2h"\nduration = "1h"'])
def test_every_way_to_write_an_hour(tmp_path, text):
    assert length_of_a_round(tmp_path, text) == "1800.000s"


def test_without_the_key_a_soak_takes_twelve_hours(tmp_path):
    assert length_of_a_round(tmp_path, '# duration = "1s"\nsize = 64') == "21600.000s"


@pytest.mark.parametrize("value", ['""', "", '"1 day"', '"1h 30m"', '"1,5h"', "1 h", '"-1h"',
                                   '"1h', '["1h", "2h"]', "01:00:00", "true"])
def test_anything_else_is_refused(tmp_path, value):
    assert "duration" in length_of_a_round(tmp_path, f"duration = {value}\n", code=2)
