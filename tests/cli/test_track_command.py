"""``gating track``, ``gating demo`` and ``--version``."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gating.jobs.identities import Score, score

FLAGS = "--q 0.01 --std 1 --birth-speed 10"


def test_purity_and_fragmentation():
    tracks, truth = np.array([0, 0, 0, 0, 1, 1, -1]), np.array(["a", "a", "b", "", "b", "b", "c"])
    assert score(tracks, truth) == Score(3, 2, 4 / 6, 1.5)
    assert score(np.array([-1]), np.array(["a"])) == Score(1, 0, None, None)


def test_each_detection_keeps_its_line(cli):
    rows = [f"{t},{5 * t},{y},{name}" for name, y in (("a", 0), ("b", 500)) for t in range(10)]
    Path("log.csv").write_text("\n".join(["t,x,y,id", *rows, "4,900,900,", "10,,,"]))
    result = cli(f"track log.csv {FLAGS} --truth id --out out.csv --json")
    assert [result[key] for key in ("scans", "detections", "tracks", "tracked")] == [11, 21, 2, 20]
    assert result["truth"] == {"identities": 2, "identities_tracked": 2, "purity": 1, "fragmentation": 1}
    out = pd.read_csv("out.csv").set_index("line")
    assert out.track[22] == -1
    assert out.loc[21, ["x", "y", "vx"]].tolist() == pytest.approx([45, 500, 5], abs=0.01)


def test_reports_in_turn_need_track_life_in_seconds(cli):
    Path("log.csv").write_text("t,x,y\n" + "".join(f"{i / 8},{1000 * (i % 8)},0\n" for i in range(80)))
    assert "--max-coast" in cli(f"track log.csv {FLAGS}")
    assert cli(f"track log.csv {FLAGS} --max-coast 3 --confirm-within 5 --json")["tracks"] == 8


def test_a_file_with_no_tracks(cli):
    Path("log.csv").write_text("t,lat,lon\n0,50,1\n")
    assert cli(f"track log.csv {FLAGS} --out out.csv --json")["tracks"] == 0
    assert "--birth-speed" in cli("track log.csv --q 1 --std 1", code=2)
    assert "--max-coast" in cli(f"track log.csv {FLAGS} --max-coast -1", code=2)


def test_the_demo(cli):
    result = cli("demo --json")
    assert (result["tracks"], result["verdict"]["status"]) == (3, "consistent")
    assert result["truth"]["purity"] > 0.98
    assert result["one_mode"]["after"]["status"] == "inconsistent"
    assert "modes" in result["improvement"]["added"][0]
    assert result["improvement"]["held_out"]["status"] != "inconsistent"
    picture = "".join(line for line in cli("demo").splitlines() if line.startswith("|"))
    assert set(picture) == set("|. ABC")


def test_the_version_needs_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "gating", "--version"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout.startswith("gating 0.")
    assert not {"pandas", "numba", "pydantic"} & set(done.stderr.split())


def test_ships_are_tracked_without_their_identities(cli, data):
    lines = (data / "ais/SolentAIS_20160112_130211.csv").read_text().splitlines()
    Path("ais.csv").write_text("\n".join(lines[:2001]))
    flags = "--q 0.05 --std 5 --birth-speed 5 --max-coast 60 --confirm-within 60"
    result = cli(f"track ais.csv {flags} --truth mmsi --json")
    assert result["tracked"] > 1800
    assert result["truth"]["purity"] > 0.95
    assert result["truth"]["fragmentation"] < 2


def test_a_radar_that_moves_and_states_its_accuracy(cli):
    t = np.repeat(np.arange(20.0), 2)
    x, y, east = 1000 + 5 * t, np.tile([300.0, -400], 20), 30 * t
    columns = {
        "t": t,
        "r": np.hypot(x - east, y),
        "b": np.arctan2(y, x - east),
        "e": east,
        "n": 0,
        "sr": 2,
        "sb": 0.002,
    }
    table = pd.DataFrame(columns)
    table.loc[7, "sr"] = np.nan
    table.to_csv("log.csv", index=False)
    Path("m.toml").write_text(
        'motion = {type = "constant-velocity", q = 0.01}\n[sensors.radar]\ntype = "range-bearing"\nstd = [5, 0.01]\n'
        'columns = ["r", "b"]\nat_columns = ["e", "n"]\nstd_columns = ["sr", "sb"]'
    )
    flags = "--birth-speed 10 --association jpda --detection-probability 0.9 --clutter-density 1e-4"
    assert cli(f"track log.csv --model m.toml {flags} --out out.csv --json")["tracks"] == 2
    last = pd.read_csv("out.csv").iloc[-1]
    assert last[["x", "y", "vx"]].tolist() == pytest.approx([1095, -400, 5], abs=0.1)
    table.assign(e=np.arange(40)).to_csv("log.csv", index=False)
    assert "several places at one time" in " ".join(
        cli(f"track log.csv --model m.toml {flags}", code=2).split()
    )


@pytest.mark.parametrize(
    ("fit", "flags"), [("improve", ""), ("tune --pool --gate 0.99", "--birth-speed 5 --max-coast 60")]
)
def test_a_fitted_model_goes_straight_into_track(cli, fit, flags):
    rng, parts = np.random.default_rng(0), []
    for ship in range(4):
        t = np.arange(ship, 600, 10.0)
        z = np.cumsum(np.cumsum(rng.normal(0, 1, (60, 2)), axis=0) + 20, axis=0) + rng.normal(0, 2, (60, 2))
        parts.append(pd.DataFrame({"t": t, "x": z[:, 0] + 2000 * ship, "y": z[:, 1], "ship": ship}))
    pd.concat(parts).sort_values("t").to_csv("log.csv", index=False)
    cli(f"{fit} log.csv --by ship --white --out m.toml")
    found = cli(f"track log.csv --model m.toml --truth ship {flags} --json")["truth"]
    assert (found["identities_tracked"], found["purity"]) == (4, 1)
    assert found["fragmentation"] < 1.5
