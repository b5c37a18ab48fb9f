"""A small version of benchmarks/calibration.py. Each bound is a binomial 0.1% tail of the stated rate."""

import numpy as np
import pytest
from scipy.stats import binom

import gating as g
from trials import check as trials

RUNS = 150


def at_most(rate, runs=RUNS):
    return binom.isf(0.001, runs, rate) / runs


def at_least(rate, runs=RUNS):
    return binom.ppf(0.001, runs, rate) / runs


@pytest.mark.parametrize("gate", trials.GATES)
@pytest.mark.parametrize(("m", "steps", "q"), [(1, 50, 50), (2, 1000, 0.5), (6, 200, 0.005)])
def test_correct_filter(m, steps, q, gate):
    def make(rng):
        return trials.correct(rng, m, steps, q, trials.GATES[gate])

    assert trials.share(np.random.default_rng(0), make, trials.flagged, RUNS) <= at_most(0.05)


@pytest.mark.parametrize("name", trials.FALSE_ALARMS)
def test_false_alarms(name):
    make, judge, target = trials.FALSE_ALARMS[name]
    assert trials.share(np.random.default_rng(0), make, judge, RUNS) <= at_most(target)


@pytest.mark.parametrize("name", trials.POWER)
def test_power(name):
    make, judge, target = trials.POWER[name]
    assert trials.share(np.random.default_rng(0), make, judge, 50) >= at_least(target, 50)


def correlated_pairs(rng, scale):
    S = np.array([[1, 0.8], [0.8, 1]])
    return rng.multivariate_normal([0, 0], scale * S, 500), S


def flagged_only(residuals, S):
    accepted = g.nis(residuals, S) < g.Gate(0.95).threshold(2)
    values = np.where(accepted[:, None], residuals, np.nan)
    return g.Innovations.from_arrays(values, S, accepted=accepted, gate=0.95)


def mixed(residuals, S):
    residuals[::3, 0] = np.nan
    return g.Innovations.from_arrays(residuals, S, gate=0.95)


LOGS = {
    "bare NIS": lambda v, S: g.Innovations.from_nis(g.nis(v, S), 2),
    "diagonal S": lambda v, S: g.Innovations.from_arrays(v, S.diagonal()),
    "per-axis gate": lambda v, S: g.Innovations.from_arrays(v, S, gate=g.Gate.per_axis(2.5)),
    "rejections flagged, values gone": flagged_only,
    "flags with no stated gate": lambda v, S: g.Innovations.from_arrays(v, S, accepted=g.nis(v, S) < 7),
    "rejections dropped": lambda v, S: g.Innovations.from_arrays(v[g.nis(v, S) < 5.99], S, gate=0.95),
    "mixed degrees of freedom": mixed,
}


@pytest.mark.parametrize("kind", LOGS)
def test_each_kind_of_log_gets_a_valid_test(kind):
    def share(scale):
        rng = np.random.default_rng(0)
        return trials.share(rng, lambda rng: LOGS[kind](*correlated_pairs(rng, scale)), trials.flagged, RUNS)

    assert share(1) <= at_most(0.05)
    assert share(2) >= at_least(0.9)


def test_interval_covers_the_factor_when_errors_are_correlated():
    from scipy.signal import lfilter

    rng, covered = np.random.default_rng(0), 0
    for _ in range(RUNS):
        residuals = np.sqrt(3 * (1 - 0.8**2)) * lfilter([1], [1, -0.8], rng.normal(size=2100))[100:]
        findings = g.check(g.Innovations.from_arrays(residuals[:, None], 1.0)).findings
        covered += any(f.factor and f.interval[0] < 3 < f.interval[1] for f in findings)
    assert covered / RUNS >= at_least(0.93)


def test_the_stated_detectable_error_is_caught():
    rng = np.random.default_rng(0)
    size = g.check(g.Innovations.from_nis(rng.chisquare(2, 200), 2)).sensors["sensor"].detectable

    def make(rng):
        return g.Innovations.from_nis(size * rng.chisquare(2, 200), 2)

    assert trials.share(rng, make, trials.flagged, RUNS) >= at_least(0.9)


def test_nees_across_runs_shows_an_offset_that_nis_cannot():
    rng, model = np.random.default_rng(0), trials.base_model()

    def flagged(offset):
        truth = [trials.wander(rng, np.ones(40)) for _ in range(12)]
        runs = [g.estimate(model, x[:, :2] + offset + 2 * rng.normal(size=(40, 2))) for x in truth]
        return trials.flagged(g.check(runs, truth=truth))

    assert np.mean([flagged(0) for _ in range(100)]) <= at_most(0.05, 100)
    assert all(flagged(2) for _ in range(10))
