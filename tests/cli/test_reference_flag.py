"""--reference, --free and --bound."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pymap3d
import pytest

import gating as g

FILTER = "filter log.csv --q 1 --std 1"
MODEL = '[motion]\ntype = "constant-velocity"\nq = 1\n[sensors.gps]\ntype = "position"\nstd = 1\n'


@pytest.fixture
def drive(cli):
    """Measurements that are 0.3 s late, and the truth."""

    def path(t):
        return pd.DataFrame({"t": t, "x": 50 * np.cos(t / 10), "y": 50 * np.sin(t / 10)})

    t, truth = np.arange(1.0, 200), path(np.arange(0, 201, 0.25))
    log = path(t - 0.3).assign(t=t)
    log[["x", "y"]] += np.random.default_rng(0).normal(size=(len(t), 2))
    log.to_csv("log.csv", index=False)
    truth.to_csv("truth.csv", index=False)
    return log, truth


def against_truth(cli, command):
    return [run["verdict"]["nees"]["mean"] for run in cli(f"{command} --json")["runs"]]


def by_hand(log, truth):
    run = g.estimate(g.Model(g.ConstantVelocity(2, 1.0), g.Position(std=1)), log[["x", "y"]], t=log["t"])
    return g.check(run, truth=g.Reference(truth["t"], truth[["x", "y"]])).nees.mean


def in_degrees(frame):
    lat, lon, _ = pymap3d.enu2geodetic(frame["x"].to_numpy(), frame["y"].to_numpy(), 0.0, 35.0, 137.0, 0.0)
    return pd.DataFrame({"t": frame["t"], "lat": lat, "lon": lon})


def test_usual_names_other_names_and_groups(cli, drive):
    log, truth = drive
    expected = pytest.approx([by_hand(log, truth)])
    assert against_truth(cli, f"{FILTER} --reference truth.csv") == expected
    truth.set_axis(["when", "E", "N"], axis=1)[::-1].to_csv("other.csv", index=False)
    assert (
        against_truth(cli, f"{FILTER} --reference other.csv --reference-columns time=when,x=E,y=N")
        == expected
    )
    for name, own in (("log", log), ("truth", truth)):
        pd.concat([own.assign(car="a"), own.assign(car="b", x=own["x"] + 1000)]).to_csv(
            f"{name}.csv", index=False
        )
    assert against_truth(cli, f"{FILTER} --reference truth.csv --by car") == pytest.approx(
        expected.expected * 2
    )
    assert "give --by" in cli(f"{FILTER} --reference truth.csv", code=2)


def test_degrees_share_a_plane_and_seconds_take_an_epoch(cli, drive):
    log, truth = drive
    in_degrees(truth).to_csv("degrees.csv", index=False)
    assert "Give origin under [data]" in cli(f"{FILTER} --reference degrees.csv", code=2)
    dates = pd.Timestamp("2024-01-31") + pd.to_timedelta(log["t"], "s")
    in_degrees(log).assign(t=dates).to_csv("log.csv", index=False)
    assert "is in metres" in cli(f"{FILTER} --reference truth.csv", code=2)
    assert "--reference-epoch" in cli(f"{FILTER} --reference degrees.csv", code=2)
    command = f"{FILTER} --reference degrees.csv --reference-epoch"
    assert "covers no measurement" in cli(f"{command} 2024-02-01", code=2)
    assert against_truth(cli, f"{command} 2024-01-31") == pytest.approx([by_hand(log, truth)], rel=1e-3)


def test_a_compass_heading_in_degrees_is_the_same_heading(cli, drive):
    _, truth = drive
    model = MODEL.replace('"constant-velocity"', '"ctrv"\nq_turn = 0.01') + "[reference]\n"
    heading, found = truth["t"] / 10 + np.pi / 2, []
    for keys, column in (
        ("", {"heading": heading}),
        ("compass = true", {"heading_degrees": (90 - np.degrees(heading)) % 360}),
    ):
        Path("model.toml").write_text(model + keys)
        truth.assign(**column).to_csv("truth.csv", index=False)
        assert "x, y, heading from" in cli("filter log.csv --model model.toml --reference truth.csv")
        found += against_truth(cli, "filter log.csv --model model.toml --reference truth.csv")
    assert found[0] == pytest.approx(found[1])


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("check log.csv --align clock", "need --reference"),
        (f"{FILTER} --reference truth.csv --reference-columns w=x", "the states are"),
        (f"{FILTER} --reference truth.csv --out truth.csv --force", "truth.csv"),
        (f"{FILTER} --reference-columns x=E", "need --reference FILE"),
        ("tune log.csv --bound Q=1", "--bound should be like"),
    ],
)
def test_refusals(cli, drive, command, message):
    assert message in cli(command, code=2)


def test_tune_fits_a_delay_to_the_reference_and_writes_it(cli, drive):
    cli(
        "tune log.csv --reference truth.csv --free delay --bound R[sensor]=2, --out fit.toml --report fit.html"
    )
    sensor = g.load_model("fit.toml").sensors["sensor"]
    assert sensor.delay == pytest.approx(0.3, abs=0.06)
    assert sensor.cov[0, 0] >= 2 - 1e-9


def test_out_has_the_wander_states_and_the_true_times(cli, drive):
    Path("model.toml").write_text(MODEL + "delay = 0.3\nwander = { std = 1, tau = 20 }")
    for command in ("filter --smooth", "track --birth-speed 10"):
        cli(f"{command} log.csv --model model.toml --out out.csv --force")
        frame = pd.read_csv("out.csv")
        np.testing.assert_allclose(frame["t"], drive[0]["t"] - 0.3)
        assert frame["wander_gps_x"][5:].notna().all()


def test_track_out_keeps_each_line_with_its_scan_when_delays_reorder_them(cli):
    t = np.arange(30.0)
    frames = [
        pd.DataFrame({"t": t + lag, "s": s, "x": 10 * (t + lag - delay), "y": 0.0})
        for s, lag, delay in (("gps", 0, 0), ("late", 0.2, 1.7))
    ]
    pd.concat(frames).sort_values("t").to_csv("log.csv", index=False)
    Path("model.toml").write_text(
        MODEL + '[sensors.late]\ntype = "position"\nstd = 1\ndelay = 1.7\n[data]\nsensor = "s"'
    )
    cli("track log.csv --model model.toml --birth-speed 30 --out out.csv")
    out = pd.read_csv("out.csv")[5:]
    np.testing.assert_allclose(out["x"], 10 * out["t"], atol=0.5)
    np.testing.assert_allclose(out["x"], pd.read_csv("log.csv")["x"].to_numpy()[out["line"] - 2], atol=0.5)


def test_half_a_position_gets_a_note(cli, drive):
    drive[1].drop(columns="y").to_csv("truth.csv", index=False)
    assert "no column holds y" in " ".join(cli(f"{FILTER} --reference truth.csv --json")["notes"])


@pytest.mark.parametrize("command", ["tune", "improve"])
def test_the_start_is_scored_on_the_held_out_rows_too(cli, drive, command):
    log, truth = drive
    said = cli(f"{command} log.csv --q 1 --std 1 --reference truth.csv --holdout 0.3")
    (rows, rmse), after = re.findall(r"on the held-out rows +(\d+) +([\d.]+)", said)
    run = g.estimate(g.Model(g.ConstantVelocity(2, 1.0), g.Position(std=1)), log[["x", "y"]], t=log["t"])
    error = (run.x[:, :2] - truth.set_index("t").loc[log["t"]].to_numpy())[-int(rows) :]
    assert float(rmse) == pytest.approx(np.sqrt((error**2).sum(axis=1).mean()), rel=0.005)
    assert after[0] == rows
