"""A file that cannot serve a command is told what it is. Several files feed one model."""

import numpy as np
import pandas as pd
import pytest

from trials import ulogs


@pytest.mark.parametrize(
    "command", ["tune", "improve", "filter --q 1 --std 1", "track --q 1 --std 1 --birth-speed 1", "outliers"]
)
def test_a_flight_log_is_sent_to_check(cli, tmp_path, command):
    topic = ulogs.aid_source("baro_hgt", np.arange(1.0, 50), np.ones(49), 1.0)
    (tmp_path / "flight.ulg").write_bytes(ulogs.ulog([topic]))
    message = cli(f"{command} flight.ulg", code=2)
    assert "a PX4 flight log" in message
    assert "gating check flight.ulg" in message


def test_two_files_give_what_one_does(cli, tmp_path):
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["x", "y"]).assign(
        t=range(200)
    )
    for name, part in {"all": rows, "odd": rows.iloc[1::2], "even": rows.iloc[::2]}.items():
        part.to_csv(tmp_path / f"{name}.csv", index=False)
    one, two = (cli(f"filter {files} --q 0.01 --std 1 --json") for files in ("all.csv", "odd.csv even.csv"))
    assert two["runs"][0]["log_likelihood"] == pytest.approx(one["runs"][0]["log_likelihood"], rel=1e-12)
