"""``gating tune``."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from trials import datasets
from trials.simulate import positions


def test_filter_runs_the_model_that_tune_writes(cli):
    z = positions(np.random.default_rng(0))
    pd.DataFrame({"ms": np.arange(1000) * 1000, "a": z[:, 0], "b": z[:, 1]}).to_csv("log.csv", index=False)
    flags = "--columns a,b --time ms --time-unit ms --fit-r full --no-robust"
    (fit,) = cli(f"tune log.csv {flags} --out m.toml --json")["fits"]
    (run,) = cli("filter log.csv --model m.toml --json")["runs"]
    assert run["log_likelihood"] == pytest.approx(fit["log_likelihood"])
    assert fit["motion"]["q"] == pytest.approx(0.5, rel=0.25)
    assert "exists" in cli(f"tune log.csv {flags} --out m.toml", code=2)


def test_degrees_and_reported_accuracies_survive_the_file(cli):
    rng = np.random.default_rng(0)
    x = positions(rng, 300, r=0) + 1e4
    columns = {
        "range": np.hypot(*x.T),
        "bearing": np.degrees(np.arctan2(x[:, 1], x[:, 0])),
        "x": x[:, 0],
        "y": x[:, 1],
    }
    frame = pd.DataFrame(columns) + rng.normal(size=(300, 4)) * [3, 0.02, 2, 2]
    frame.assign(t=np.arange(300), acc=1.0).to_csv("log.csv", index=False)
    Path("m.toml").write_text(
        'motion = {type = "constant-velocity", q = 1}\n'
        'sensors.radar = {type = "range-bearing", std = [1, 1], degrees = true}\n'
        'sensors.gps = {type = "position", std = 1, std_columns = ["acc"]}\n'
    )
    (fit,) = cli("tune log.csv --model m.toml --fit-r radar=diagonal --no-robust --out n.toml --json")["fits"]
    (run,) = cli("filter log.csv --model n.toml --json")["runs"]
    assert run["log_likelihood"] == pytest.approx(fit["log_likelihood"])


def test_the_wild_longitude_is_named_by_its_line(cli, data):
    lines = (data / datasets.AIS).read_text().splitlines()
    Path("one.csv").write_text(
        "\n".join(v if i == 0 or "245188000" in v else "" for i, v in enumerate(lines))
    )
    assert "line 8209" in cli("tune one.csv")


def test_held_readings_can_be_skipped(cli):
    frame = pd.DataFrame(positions(np.random.default_rng(0), 200), columns=["x", "y"]).assign(
        t=np.arange(200.0)
    )
    frame.to_csv("fresh.csv", index=False)
    pd.concat([frame.assign(t=frame.t + k / 4) for k in range(4)]).to_csv("held.csv", index=False)
    assert "--skip-held" in cli("filter held.csv --q 0.5 --std 2")
    skipped = cli("tune held.csv --skip-held --white --out m.toml --json")
    assert skipped["notes"] == ["Left out 600 held readings."]
    assert skipped["fits"][0]["parameters"] == cli("tune fresh.csv --white --json")["fits"][0]["parameters"]
    assert "600 held" in cli("filter held.csv --model m.toml")


def test_the_advised_gate_is_tried_and_made_to_recover(cli):
    z = positions(np.random.default_rng(0), 600)
    z[100::150] += 60
    z[450:] += 40 * np.arange(150)[:, None]
    pd.DataFrame(z, columns=["x", "y"]).assign(t=range(600)).to_csv("turn.csv", index=False)
    said = cli("tune turn.csv --white --out m.toml")
    assert "locks the tuned filter out" in said
    assert "--gate" not in said
    assert (
        cli("filter turn.csv --model m.toml --json")["runs"][0]["verdict"]["sensors"]["sensor"]["rejected"]
        < 30
    )
