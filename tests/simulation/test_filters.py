"""Named filters, and the truth's part in a simulation's verdict."""

import numpy as np
import pytest
from scipy import stats
from typer.testing import CliRunner

import gating as g
from gating.cli import app
from gating.simulation.scenario import shipped
from gating.simulation.trial import evaluated


def test_filters_are_compared_run_by_run():
    scene, study = g.load_scenario("turns"), g.monte_carlo("turns", 10, rng=3, workers=1)
    cv, imm = study.results
    worlds = [scene.simulate(seed) for seed in np.random.default_rng(3).integers(2**53, size=10).tolist()]
    gospa = [
        [evaluated(own, one, own.run(one)).summary["gospa"] for one in worlds]
        for own in scene.filters.values()
    ]
    assert imm.differences["gospa"].interval == pytest.approx(
        stats.ttest_rel(*gospa[::-1]).confidence_interval()
    )
    assert imm.differences["gospa"].interval[1] < 0
    assert not cv.differences
    assert cv.verdicts["manoeuvres"] >= 0.9 > 0.2 >= imm.verdicts.get("manoeuvres", 0)


def test_a_filter_may_have_more_states_than_the_truth(tmp_path):
    extra = '\n[filters.ct.motion]\ntype = "coordinated-turn"\nq = 10.0\nq_turn = 1e-4\n'
    (path := tmp_path / "s.toml").write_text(shipped()["turns"].read_text() + extra)
    study = g.monte_carlo(path, 3, workers=1)
    assert not study.failures
    assert study.results[2].differences["rmse"].mean < 0


def test_a_verdict_that_was_not_expected_fails(tmp_path):
    (path := tmp_path / "s.toml").write_text(
        shipped()["straight"].read_text().replace('"consistent"', '"inconsistent"')
    )
    for more in ([], ["--runs", "5", "--workers", "1"]):
        assert CliRunner().invoke(app, ["simulate", str(path), *more]).exit_code == 1
