"""``gating simulate``."""

import pandas as pd
import pytest


def test_an_exported_run_can_be_tracked_and_tuned(cli):
    assert cli("simulate crossing --out z.csv --out-truth x.csv --json")["as_expected"]
    assert list(pd.read_csv("x.csv")) == ["t", "target", "x", "y", "vx", "vy"]
    (fit,) = cli("tune z.csv --birth-speed 12 --out m.toml --json")["fits"]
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
