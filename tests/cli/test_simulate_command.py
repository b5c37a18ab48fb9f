"""``gating simulate``."""

import pandas as pd
import pytest


def test_an_exported_run_can_be_tracked_and_tuned(cli):
    assert cli("simulate crossing --out z.csv --out-truth x.csv --json")["as_expected"]
    assert list(pd.read_csv("x.csv")) == ["t", "target", "x", "y", "vx", "vy"]
    (fit,) = cli("tune z.csv --birth-speed 12 --white --out m.toml --json")["fits"]
    assert fit["sensors"]["sensor"]["cov"][0][0] == pytest.approx(9, rel=0.25)
    scores = "--detection-probability 0.95 --clutter-density 4e-6"
    assert cli(f"track z.csv --model m.toml --truth target {scores} --json")["tracks"] == 3


def test_a_study(cli):
    study = cli("simulate crossing --runs 2 --workers 1 --sweep tracker.max_misses=3,5 --json")
    assert [result["setting"] for result in study["results"]] == [
        {"tracker.max_misses": 3},
        {"tracker.max_misses": 5},
    ]
    assert "Did you mean 'crossing'" in cli("simulate crosing", code=2)
    assert "cannot be swept" in cli("simulate crossing --sweep duration=1", code=2)


def test_two_keys_at_once(cli):
    grid = "--sweep sensors.clutter=1,5 --sweep tracker.on=1"
    assert "With sensors.clutter = 1, tracker.on = 1" in cli(f"simulate crossing {grid}", code=2)
    study = cli("simulate crossing --runs 1 --sweep sensors.clutter=1,5 --sweep method=extended --json")
    assert [own["setting"] for own in study["results"]] == [
        {"sensors.clutter": clutter, "method": "extended"} for clutter in (1, 5)
    ]
    assert "once for each" in cli("simulate crossing --sweep q=1 --sweep q=2", code=2)


def test_a_region_frames_the_reports_tracks(cli, monkeypatch):
    framed = []
    monkeypatch.setattr("gating.plots.scenes.tracks", lambda *_, region, **__: framed.append(region.tolist()))
    cli("simulate crossing --report r.html --region -100,100,-50,50")
    assert framed == [[[-100, 100], [-50, 50]]]
    assert "needs --report" in cli("simulate crossing --region 0,1,0,1", code=2)
    assert "X0 below X1" in cli("simulate crossing --report s.html --region 1,0,0,1", code=2)
