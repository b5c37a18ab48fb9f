"""What the commands that fit write is all that is needed, and safe to run."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import gating as g
from gating.cli import app
from trials.real_logs import white_log


def run(line, code=0):
    done = CliRunner().invoke(app, line.split(), catch_exceptions=False)
    assert done.exit_code == code, done.output
    return json.loads(done.stdout) if "--json" in line else done


def write(name, z, t=None, columns=("x", "y")):
    pd.DataFrame(z, columns=columns).assign(t=np.arange(len(z)) if t is None else t).to_csv(name, index=False)


def accuracy(log="log.csv", truth="truth.csv"):
    return run(f"filter {log} --model model.toml --reference {truth} --json")["runs"][0]["verdict"][
        "accuracy"
    ]


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("command", ["tune", "improve"])
def test_slow_error_with_no_stated_accuracy_gives_no_file(command):
    write("log.csv", white_log(np.random.default_rng(0), 400, std=0.3, slow=3.0)[0])
    error = run(f"{command} log.csv --out model.toml", 2).stderr
    assert (error.count("\n"), "--std" in error, "--white" in error) == (1, True, True)
    assert not Path("model.toml").exists()
    run(f"{command} log.csv --white --out model.toml")
    assert g.load_model("model.toml").margin == 1


def test_the_margin_goes_through_the_model_file_the_log_and_a_scenario():
    z, path = white_log(np.random.default_rng(0), 600, std=0.3, slow=3.0)
    write("log.csv", z)
    write("truth.csv", path)
    margin = run("tune log.csv --std 3 --out model.toml --json")["fits"][0]["margin"]
    assert g.load_model("model.toml").margin == margin > 10
    assert accuracy()["coverage"] > 0.85
    run("filter log.csv --model model.toml --out out.csv")
    assert g.check(g.read_innovations("out.csv")).margin == margin
    scenario = g.load_scenario("model.toml")
    result = scenario.run(scenario.simulate(0))
    assert np.nanmean(result.innovations.nis) * margin == pytest.approx(2, rel=0.1)
    pd.DataFrame({"nis": result.innovations.nis[2:]}).to_csv("nis.csv", index=False)
    run("check nis.csv --dof 2", 1)
    run(f"check nis.csv --dof 2 --margin {margin}")


def test_latitudes_take_a_consumer_receivers_accuracy():
    z, _ = white_log(np.random.default_rng(0), 600, std=0.3, slow=3.0)
    write("log.csv", z / 111_000, columns=("latitude", "longitude"))
    assert run("tune log.csv --out model.toml --json")["notes"]
    assert 3 <= np.sqrt(g.load_model("model.toml").sensors["sensor"].cov[0, 0]) < 5


@pytest.mark.parametrize("fault", ["wild", "held"])
def test_the_file_is_all_that_is_needed(fault):
    z, path = white_log(np.random.default_rng(0), 600)
    write("truth.csv", path)
    if fault == "wild":
        z[[100, 300, 450], 0] += 500
    write("log.csv", *((z,) if fault == "wild" else (z.repeat(5, 0), np.arange(3000) / 5)))
    run("tune log.csv --out model.toml")
    assert accuracy()["rmse"] < 3.3
    assert accuracy()["coverage"] > 0.92


def test_a_phones_track_gives_an_honest_filter(data):
    folder = data / "real/phone-highway"
    run(f"tune {folder}/measurements.csv --std 3 --out model.toml")
    found = accuracy(folder / "measurements.csv", folder / "reference.csv")
    assert found["coverage"] > 0.95
    assert found["rmse"] < 1.43


def test_a_bags_fit_prints_the_std_that_it_uses_and_its_outliers_by_topic(data):
    run(f"tune {data}/ros/test1.bag --topic /fix --out model.toml")
    printed = " ".join(run(f"tune {data}/ros/test1.bag --topic /fix --white").stdout.split())
    fit = run(f"tune {data}/ros/test1.bag --topic /fix --white --json")["fits"][0]
    std = float(printed.split("std = ")[1].split(" m ")[0])
    assert std == pytest.approx(0.8 * fit["sensors"]["sensor"]["row_scale"] ** 0.5, rel=0.02)
    assert f"/fix at {fit['outliers'][0]['t']}" in printed
