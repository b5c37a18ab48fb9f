"""``gating filter``."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import gating as g

WALK = '[motion]\ntype = "random-walk"\nndim = 1\nq = 0\n'
LIDAR_RADAR = """
[motion]
type = "constant-velocity"
noise = "discrete"
q = 9
[data]
sensor = 1
time_unit = "us"
[sensors.lidar]
type = "position"
std = 0.15
label = "L"
columns = [2, 3]
time = 4
[sensors.radar]
type = "radar"
std = [0.3, 0.03, 0.3]
label = "R"
columns = [2, 3, 4]
time = 5
"""


@pytest.fixture
def log(cli):
    rng = np.random.default_rng(0)
    t = np.cumsum(rng.uniform(0.5, 1.5, 40))
    z = t[:, None] * [3, -1] + rng.normal(0, 2, (40, 2))
    z[20] += 100
    pd.DataFrame({"t": t, "x": z[:, 0], "y": z[:, 1]}).to_csv("log.csv", index=False)
    return t, z


@pytest.mark.parametrize(("flags", "gate"), [("", None), ("--gate 0.99", 0.99), ("--smooth", None)])
def test_flags_give_the_library_s_result(cli, log, flags, gate):
    t, z = log
    run = g.estimate(g.Model(g.ConstantVelocity(2, 0.5), g.Position(std=2.0)), z, t=t, gate=gate)
    result = cli(f"filter log.csv --q 0.5 --std 2 --out out.csv --json {flags}")
    assert (result["format"], result["rows"]) == (1, 40)
    assert result["runs"][0]["log_likelihood"] == pytest.approx(run.log_likelihood)
    out = pd.read_csv("out.csv")
    assert_allclose(out[["x", "y", "vx", "vy"]], (g.smooth(run) if flags == "--smooth" else run).x)
    assert out.line.tolist() == list(range(2, 42))


def test_each_row_may_carry_its_accuracy(cli):
    Path("log.csv").write_text("t,x,acc\n0,0,1\n1,10,\n")
    Path("m.toml").write_text(WALK + '[sensors.a]\ntype = "position"\nstd = 2\nstd_columns = ["acc"]')
    cli("filter log.csv --model m.toml --out out.csv")
    assert pd.read_csv("out.csv").x[1] == pytest.approx(2)


def test_a_wide_file_feeds_two_sensors(cli):
    Path("log.csv").write_text("t,a,b\n0,3,\n1,,6\n2,9,2\n")
    sensors = (f'[sensors.{name}]\ntype = "position"\nstd = 1\ncolumns = ["{name}"]\n' for name in "ab")
    Path("m.toml").write_text(WALK + "".join(sensors))
    cli("filter log.csv --model m.toml --out out.csv")
    assert_allclose(pd.read_csv("out.csv").x, [3, 4.5, 6, 5])


def test_bearings_in_degrees(cli):
    Path("log.csv").write_text("t,range,bearing\n0,100,90\n")
    sensor = '[sensors.r]\ntype = "range-bearing"\nstd = [1, 1]\ndegrees = true'
    Path("m.toml").write_text(WALK.replace("ndim = 1", "") + sensor)
    cli("filter log.csv --model m.toml --out out.csv")
    assert_allclose(pd.read_csv("out.csv").loc[0, ["x", "y"]].astype(float), [0, 100], atol=1e-6)


def test_names_stay_text(cli):
    Path("log.csv").write_text("t,id,x\n0,[red]\x1b[2J,1\n0,=A1,5\n1,=A1,6\n")
    text = cli("filter log.csv --q 1 --std 1 --by ID --out out.csv")
    assert "[red]\\x1b[2J" in text
    assert pd.read_csv("out.csv").id.tolist() == ["[red]\\x1b[2J", "'=A1", "'=A1"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "no default noise"),
        ("--q x --std 1", "--q should be a number"),
        ("--q 1,2,3 --std 1", "--q has 3 values for 2"),
        ("--q 1 --std 1 --gate 9.21", "9.21"),
        ("--q 1 --std 1 --gate nan", "--gate"),
        ("--q 1 --std 1 --time-unit weeks", "--time-unit should be"),
        ("--q 1 --std 1 --columns x,yy", "Did you mean 'y'"),
        ("--q 1 --std 1 --lat x", "together"),
        ("--q 1 --std 1 --lat x --lon y", "line 22, column 'x'"),
        ("--q 1 --model m.toml", "not in both"),
        ("--model m.toml", "m.toml: cannot read"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(cli, log, flags, message):
    assert message in cli(f"filter log.csv --out out.csv {flags}", code=2)
    assert [path.name for path in Path().iterdir()] == ["log.csv"]


def test_output_is_checked_before_the_input_is_read(cli, log):
    Path("out.csv").write_text("mine")
    assert "--force" in cli("filter absent.csv --q 1 --std 1 --out out.csv", code=2)
    assert "is an input" in cli("filter log.csv --q 1 --std 1 --out log.csv --force", code=2)
    assert "does not exist" in cli("filter log.csv --q 1 --std 1 --out no/out.csv", code=2)
    cli("filter log.csv --q 1 --std 1 --out out.csv --force")
    assert len(pd.read_csv("out.csv")) == 40


def test_the_nile(cli, data):
    flags = f"--motion random-walk --q 1469.1 --std {15099**0.5} --time year --columns volume"
    (run,) = cli(f"filter --json {flags}", data / "classic/nile.csv")["runs"]
    assert run["log_likelihood"] == pytest.approx(-632.545625, abs=1e-5)


def test_lidar_and_radar(cli, data):
    Path("m.toml").write_text(LIDAR_RADAR)
    cli("filter --model m.toml --out out.csv", data / "lidar-radar/obj_pose-laser-radar-synthetic-input.txt")
    means = pd.read_csv("out.csv").groupby("sensor").nis.mean()
    assert_allclose(means[["lidar", "radar"]], [1.9665, 3.2020], rtol=0.03)


def test_every_ship_gets_a_verdict(cli, data):
    path = data / "ais/SolentAIS_20160112_130211.csv"
    text = cli("filter --by mmsi --q 0.1 --std 5 --gate 0.99 --out out.csv", path)
    assert "91 runs" in text
    assert "line 8209" in text
    out = pd.read_csv("out.csv").set_index("line")
    assert (len(out), out.MMSI.nunique()) == (18_623, 91)
    assert not out.accepted[8209]
    assert_allclose(out.loc[8209, ["latitude", "longitude"]].astype(float), [50.8141, -1.09], atol=0.01)
