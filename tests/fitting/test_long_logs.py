"""Held-out rows, and the short cuts that long logs take."""

from dataclasses import replace

import numpy as np
import pytest

import gating as g
from gating.fitting import intervals
from gating.fitting.objective import Objective
from gating.fitting.optimiser import maximise


def sensors(rng, count, rows, stds=None):
    t, x = np.arange(float(rows)), np.cumsum(rng.normal(size=(rows, 1)), axis=0)
    z = {f"s{i}": (t, x + rng.normal(0, std, x.shape)) for i, std in enumerate(stds or [1] * count)}
    return g.Model(g.RandomWalk(1, 1), {name: g.Position(std=1) for name in z}), z


@pytest.mark.parametrize("delay", [0.0, 30.0])
def test_held_out_rows_are_not_called_missing(delay):
    model, z = sensors(np.random.default_rng(0), 2, 400)
    model = g.Model(model.motion, {"s0": g.Position(std=1), "s1": g.Position(std=1, delay=delay)})
    fit = g.tune(model, {**z, "s1": (z["s1"][0] + delay, z["s1"][1])}, holdout=0.4)
    assert "no measurement" not in str(fit)
    assert sum(own.count for own in fit.held_out.sensors.values()) == 320


def test_a_rationed_search_stops_at_the_best_point_that_it_saw():
    data, seen = np.random.default_rng(0).normal(0, 30, 200), []

    def terms(theta):
        found = -0.5 * (theta[0] + data**2 * np.exp(-theta[0]))
        seen.append(found.sum())
        return found

    objective = Objective(terms, len(data), np.array([[-20.0, 20.0]]), [np.ones(1)])
    short = maximise(objective, np.zeros(1), 3)
    assert (len(seen), short.log_likelihood, short.converged) == (3, max(seen), False)
    assert maximise(objective, np.zeros(1), 999).theta == maximise(objective, np.zeros(1)).theta


def test_walds_tests_keep_the_false_alarms_and_the_power(monkeypatch):
    monkeypatch.setattr(intervals.Uncertainty, "is_costly", True)
    rng = np.random.default_rng(1)
    alarms = [bool(g.diagnose(*sensors(rng, 3, 300)).findings) for _ in range(20)]
    assert sum(alarms) <= 4  # passed 99.7 times in 100 at a rate of 5%
    for _ in range(3):
        first = g.diagnose(*sensors(rng, 3, 300, [1, 2, 1])).findings[0]
        assert (first.cause, first.sensor) == ("r_too_small", "s1")


def test_a_further_finding_with_no_sensor_is_listed_by_its_cause():
    verdict = g.diagnose(*sensors(np.random.default_rng(2), 1, 300, [3]))
    findings = (replace(verdict.findings[0], sensor=None, cause="overconfident"),) * 4
    assert "Also: overconfident." in str(replace(verdict, findings=findings))
