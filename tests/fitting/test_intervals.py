"""Bounds, intervals on sensor errors, and parameters that the data cannot tell."""

import dataclasses
import math
import pickle

import numpy as np
import pytest

import gating as g
from gating.fitting.intervals import Uncertainty
from gating.fitting.objective import Objective, Optimum
from gating.fitting.parameters import Parameter
from trials import datasets
from trials.setting import TRUTH, covered, log, pair

EVERYTHING = (-math.inf, math.inf)


def said(fit, words):
    return any(words in warning for warning in fit.warnings)


@pytest.mark.parametrize("kind", TRUTH)
def test_intervals_cover_sensor_errors(kind):
    assert min(covered(np.random.default_rng(0), kind, 6).values()) >= 4 / 6


@pytest.mark.parametrize(
    ("name", "bounds", "end"),
    [("R[a]", (2, None), 0), ("R[a]", (None, 0.5), 1), ("Q", (3, 9), 0), ("offset[b]", (0, 1), 1)],
)
def test_a_bound_holds_the_value_and_its_interval(name, bounds, end):
    z = log(np.random.default_rng(0), "offset")
    fit = g.tune(pair(), z, free=["offset[b]"], bounds={name: bounds}, white=True)
    own = fit.parameters[name]
    assert own.value == pytest.approx(bounds[end]) == own.interval[end]
    assert 0.5 < own.interval[0] / own.interval[1] < 1
    assert said(fit, f"{name} is held at its {('lower', 'upper')[end]} bound")
    assert not said(fit, "collapses")
    assert not said(fit, "cannot")


def test_a_bound_that_does_not_bind_changes_nothing():
    z = log(np.random.default_rng(0))
    plain, bounded = (g.tune(pair(), z, bounds=own) for own in (None, {"R": (0.01, 100)}))
    assert bounded.warnings == plain.warnings
    assert bounded.parameters["R[a]"].interval == pytest.approx(plain.parameters["R[a]"].interval, rel=1e-3)


@pytest.mark.parametrize("kind", ["delay", "offset"])
def test_the_only_sensor_keeps_its_given_error(kind):
    model = g.Model(g.ConstantVelocity(1, 1), {"a": g.Position(std=1, **{kind: 0.1})})
    fit = g.tune(model, {"a": log(np.random.default_rng(0))["a"]}, free=[kind])
    assert (fit.parameters[f"{kind}[a]"].value, fit.parameters[f"{kind}[a]"].interval) == (0.1, EVERYTHING)
    assert said(fit, f"cannot tell {kind}[a]")
    assert 0.5 < fit.parameters["Q"].interval[0] < fit.parameters["Q"].interval[1] < 2


@pytest.mark.parametrize("kind", ["delay", "offset"])
def test_of_two_that_trade_off_one_is_kept_and_the_difference_fitted(kind):
    fit = g.tune(pair(), log(np.random.default_rng(0), kind), free=[kind])
    a, b = (fit.parameters[f"{kind}[{name}]"] for name in "ab")
    assert a.interval == b.interval == EVERYTHING
    assert (a.value, b.value) == (0, pytest.approx(TRUTH[kind][f"{kind}[b]"], rel=0.2))


def test_a_tau_beyond_the_log_has_no_upper_end():
    fit = g.tune(pair(), log(np.random.default_rng(0), "offset"), free=["wander[b]"])
    assert fit.parameters["wander[b][tau]"].interval[1] == math.inf
    assert said(fit, "cannot tell wander[b][tau]")


def test_ripples_do_not_hide_a_sharp_peak():
    """Rows of N(0, e^θ), under a ripple that makes the curvature negative at small steps."""
    z = np.random.default_rng(0).normal(size=2000)
    z /= np.sqrt(np.mean(z**2))

    def terms(theta):
        return -(theta[0] + z**2 * np.exp(-theta[0])) / 2 + 1e-4 * np.sin(150 * theta[0]) ** 2

    objective, top = Objective(terms, len(z), np.array([[-70.0, 70.0]]), []), np.zeros(1)
    uncertainty = Uncertainty.at(objective, Optimum(top, objective(top)), np.array([True]), True)
    assert uncertainty.interval(0, 0.05) == pytest.approx(np.array([-1.96, 1.96]) / np.sqrt(1000), rel=0.3)


def test_an_unread_interval_survives_pickling_and_copying():
    z = log(np.random.default_rng(0))
    first, second, third = (g.tune(pair(), z).parameters["Q"] for _ in range(3))
    assert Parameter._deferred(1.0, lambda: pytest.fail("computed too soon"), "factor").value == 1
    assert pickle.loads(pickle.dumps(first)) == second
    assert dataclasses.asdict(third) == {"value": first.value, "interval": first.interval, "kind": "factor"}


def test_four_anchors_fit_at_least_as_well_as_one_shared_sensor(data):
    problems = (datasets.uwb_problem(data, one_sensor=own) for own in (True, False))
    one, four = (g.tune(model, z, white=True, **options) for model, z, options in problems)
    assert four.log_likelihood >= one.log_likelihood
    assert all(p.value / 10 < p.interval[0] < p.interval[1] < 10 * p.value for p in four.parameters.values())
