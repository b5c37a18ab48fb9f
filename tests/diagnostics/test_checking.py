import json

import numpy as np
import pytest
from scipy.stats import chi2

import gating as g


def test_ungated_bounds_are_the_exact_chi_square_ones():
    values = np.random.default_rng(0).chisquare(3, 200)
    summary = g.check(g.Innovations.from_nis(values, 3)).sensors["sensor"]
    assert summary.bounds == pytest.approx(chi2.ppf([0.025, 0.975], 600) / 200)
    assert (summary.count, summary.mean_nis) == (200, pytest.approx(values.mean()))


def test_accepted_rows_are_held_to_the_truncated_law():
    values = np.random.default_rng(0).chisquare(2, 20_000)
    verdict = g.check(g.Innovations.from_nis(values[values < chi2.ppf(0.95, 2)], 2, gate=0.95), alpha=0.001)
    assert verdict.sensors["sensor"].expected == pytest.approx(1.684660, abs=1e-6)
    assert not verdict.findings


def test_lockout_is_reported_with_its_start():
    z = np.r_[np.zeros(200), np.full(2000, 10.0)]
    run = g.estimate(g.Model(g.RandomWalk(1, 0.01), g.Position(cov=1)), z, gate=g.Gate(0.99, "coast"))
    first = g.check(run).findings[0]
    assert (first.cause, first.start, first.size) == ("lockout", 200, 1397)


def test_verdict_is_json_and_has_no_truth_value():
    verdict = g.check(g.Innovations.from_nis([np.nan], 2))
    assert json.loads(json.dumps(verdict.to_dict(), allow_nan=False))["status"] == "inconclusive"
    with pytest.raises(TypeError, match="status"):
        bool(verdict)
