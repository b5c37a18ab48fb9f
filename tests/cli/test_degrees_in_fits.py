"""A fit is printed, and bounded, in the units of its model file."""

import re
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from trials.simulate import positions

TUNE = "tune log.csv --model m.toml --fit-r radar=diagonal --free offset[radar] --no-robust --out n.toml"


@pytest.fixture(autouse=True)
def radar(cli):
    """Its bearings are 2° off, with a deviation of 0.5°."""
    rng = np.random.default_rng(0)
    x = positions(rng, 300, r=0) + 1e4
    bearing = np.degrees(np.arctan2(x[:, 1], x[:, 0])) + 2
    frame = pd.DataFrame({"range": np.hypot(*x.T), "bearing": bearing, "x": x[:, 0], "y": x[:, 1]})
    (frame + rng.normal(size=(300, 4)) * [3, 0.5, 2, 2]).assign(t=np.arange(300)).to_csv(
        "log.csv", index=False
    )
    Path("m.toml").write_text(
        'motion = {type = "constant-velocity", q = 1}\n'
        'sensors.radar = {type = "range-bearing", std = [1, 1], degrees = true}\n'
        'sensors.gps = {type = "position", std = 1}\n'
    )


def written():
    return tomllib.loads(Path("n.toml").read_text())["sensors"]["radar"]


def test_tune_prints_what_it_writes(cli):
    text = cli(TUNE)
    std = re.search(r"radar std = \(\S+, (\S+)\) \(angles in degrees\)", " ".join(text.split()))[1]
    variance = re.search(r"R\[radar\]\[bearing\] +(\S+) .*variance, in degrees²", text)[1]
    offset = re.search(r"offset\[radar\]\[bearing\] +(\S+) +(\S+) to (\S+) +offset, in degrees", text)
    assert [float(std), float(variance) ** 0.5] == pytest.approx([written()["std"][1]] * 2, rel=0.01)
    assert float(offset[1]) == pytest.approx(written()["offset"][1], rel=0.001)
    assert float(offset[2]) < float(offset[1]) < float(offset[3])
    assert [float(std), float(offset[1])] == pytest.approx([0.5, 2], rel=0.15)


def test_json_stays_in_radians(cli):
    (fit,) = cli(f"{TUNE} --json")["fits"]
    offset = fit["parameters"]["offset[radar][bearing]"]["value"]
    assert offset == pytest.approx(np.radians(written()["offset"][1]))


@pytest.mark.parametrize("name", ["offset", "offset[radar][bearing]"])
def test_a_bound_is_in_degrees(cli, name):
    text = cli(f"{TUNE} --bound {name}=-1.5,1.5")
    assert written()["offset"][1] == pytest.approx(1.5)
    assert "0.0262" not in text


def test_improve_words_its_model_in_degrees(cli):
    text = " ".join(cli(TUNE.replace("tune", "improve")).split())
    assert float(re.search(r"radar: std = \(\S+, (\S+)\)", text)[1]) == pytest.approx(
        written()["std"][1], rel=0.01
    )
    assert "The angles of radar are in degrees." in text
