"""`tune` and `diagnose` with a reference."""

import json
import pickle
import re

import numpy as np
import pytest
from scipy import stats

import gating as g
from gating.fitting.objectives.reference import nees_and_log_det
from trials import datasets
from trials import truth_fit as trials


def last_part(model, z, reference, **options):
    """The share of the last 40% inside the 95% ellipse, and their RMSE."""
    run = g.estimate(model, z, **options)
    t, own = ((a - reference.t[0]).astype(float) for a in (run.t, reference.t))
    rows = (np.arange(len(t)) >= 0.6 * len(t)) & (t <= own[-1])
    e = (run.x[:, :2] - np.column_stack([np.interp(t, own, v) for v in reference.values.T]))[rows]
    nees = np.einsum("ni,nij,nj->n", e, np.linalg.inv(run.P[rows, :2, :2]), e)
    return np.mean(nees < stats.chi2.ppf(0.95, 2)), np.sqrt((e**2).sum(axis=1).mean())


@pytest.fixture(scope="module")
def wandering():
    z, t, reference = trials.drive(np.random.default_rng(0), wander=2.0)
    return z, t, reference, g.tune(trials.model(), z, t=t, truth=reference)


@pytest.mark.parametrize("k", [1, 2, 5])
def test_elimination_agrees_with_numpy(k):
    rng = np.random.default_rng(k)
    e, root = rng.normal(size=(30, k)), rng.normal(size=(30, k, 2 * k))
    P = root @ root.transpose(0, 2, 1)
    nees, log_det = nees_and_log_det(e, P)
    np.testing.assert_allclose(nees, np.einsum("ni,nij,nj->n", e, np.linalg.inv(P), e))
    np.testing.assert_allclose(log_det, np.linalg.slogdet(P)[1])


def test_the_fit_is_the_top_of_the_gated_filters_likelihood():
    z, t, reference = trials.drive(np.random.default_rng(1), rows=300)
    z[50::60] += 40
    options = {"t": t, "gate": 0.999, "prior": g.Gaussian([*z[0], 0, 0], 25)}
    true = np.column_stack([np.interp(t, reference.t, v) for v in reference.values.T])

    def height(model):
        run = g.estimate(model, z, **options)
        return sum(map(stats.multivariate_normal.logpdf, true, run.x[:, :2], run.P[:, :2, :2]))

    fit = g.tune(trials.model(5, 3), z, truth=reference, **options)
    assert fit.log_likelihood == pytest.approx(height(fit.model))
    q, std = 5 * fit.parameters["Q"].value, 3 * fit.parameters["R[gps]"].value ** 0.5
    for a, b in [(1.3, 1), (0.7, 1), (1, 1.1), (1, 0.9)]:
        assert height(trials.model(q * a, std * b)) < fit.log_likelihood
    assert "gate=0.999" in g.tune(trials.model(), z, t=t, truth=reference).warnings[0]


def test_slow_error_raises_r_and_the_cost_is_named(wandering):
    *_, fit = wandering
    assert fit.parameters["R[gps]"].interval[0] > 2
    assert fit.before.findings[0].cause == "overconfident"
    assert any("times as wide" in warning for warning in fit.warnings)
    assert not any("at fault" in warning for warning in fit.warnings)
    assert json.dumps(pickle.loads(pickle.dumps(fit)).to_dict())


def test_diagnose_leads_with_overconfidence_and_never_undoes_the_fit(wandering):
    z, t, reference, fit = wandering
    verdict = g.diagnose(trials.model(), z, t=t, truth=reference)
    assert verdict.findings[0].cause == "overconfident"
    factor = next(f.factor for f in verdict.findings if f.cause == "r_too_small")
    assert factor == pytest.approx(fit.parameters["R[gps]"].value)
    again = g.diagnose(fit.model, z, t=t, truth=reference)
    assert not {f.cause for f in again.findings} & {
        "r_too_large",
        "q_too_large",
        "underconfident",
        "overconfident",
    }


def test_held_out_rows_do_not_reach_the_fit(wandering):
    z, t, reference, _ = wandering
    spoilt = g.Reference(reference.t, reference.values + 30 * (reference.t > t[605])[:, None])
    fit, other = (g.tune(trials.model(), z, t=t, truth=own, holdout=0.4) for own in (reference, spoilt))
    assert other.log_likelihood == fit.log_likelihood
    assert other.held_out.findings[0].cause == "overconfident"
    assert any("does not carry over" in warning for warning in other.warnings)


def test_bounds_hold(wandering):
    z, t, reference, _ = wandering
    fit = g.tune(trials.model(), z, t=t, truth=reference, bounds={"R[gps]": (None, 1.5)})
    assert fit.parameters["R[gps]"].value == pytest.approx(1.5)


def test_arrays_and_pooled_runs():
    rng, t = np.random.default_rng(2), np.arange(400.0)
    x = np.cumsum(rng.normal(size=(400, 2)), axis=0)
    z, model = x + rng.normal(0, 2, x.shape), g.Model(g.RandomWalk(2, 1), g.Position(std=1))
    fit = g.tune(model, z, truth=x)
    assert fit.log_likelihood == pytest.approx(g.tune(model, z, truth=g.Reference(t, x)).log_likelihood)
    assert g.tune(model, [z, z], truth=[x, x]).log_likelihood == pytest.approx(2 * fit.log_likelihood)
    assert "may not be real" in g.tune(model, z, truth=x, free=["delay"]).warnings[0]
    assert "delay" not in [f.cause for f in g.diagnose(model, z, truth=x).findings]
    for log, truth, message in [
        (z, x[1:], "399 rows"),
        ([z, z], [x], "one item for each"),
        (z, g.Reference(t[:12], x[:12]), "a fit needs"),
        (z, g.Reference(t + 1e4, x), "covers no row"),
        ([(0.0, z[:2]), (1.0, z[2:4])], x, "needs birth="),
    ]:
        with pytest.raises(g.GatingError, match=message):
            g.tune(model, log, truth=truth)


def test_a_delay_is_named_with_its_size():
    z, t, reference = trials.drive(np.random.default_rng(3), delay=0.2)
    first = g.diagnose(trials.model(), z, t=t, truth=reference).findings[0]
    assert (first.cause, first.sensor) == ("delay", "gps")
    assert first.size == pytest.approx(0.2, abs=0.02)


def test_error_rates():
    """Each bound is passed 99 times in 100 at the nominal rate."""
    assert min(trials.coverage(10).values()) >= 0.7
    assert trials.first_causes(10).count(None) >= 7
    assert trials.first_causes(4, wander=2.0).count("overconfident") >= 3


@pytest.mark.parametrize(("name", "least"), [("uwb", 0.90), ("gnss", 0.85)])
def test_real_logs_are_honest_on_the_rows_held_out(data, name, least):
    model, z, options = (
        datasets.uwb_problem(data, one_sensor=True) if name == "uwb" else datasets.gnss_problem(data)
    )
    reference = g.Reference(*getattr(datasets, f"{name}_reference")(data))
    fit = g.tune(model, z, truth=reference, holdout=0.4, **options)
    (guessed, old), (inside, new) = (last_part(own, z, reference, **options) for own in (model, fit.model))
    assert guessed < least <= inside
    assert new <= old


def test_uwb_ranges_trail_their_reference(data):
    model, z, options = datasets.uwb_problem(data, one_sensor=True)
    fit = g.tune(model, z, truth=g.Reference(*datasets.uwb_reference(data)), free=["delay[uwb]"], **options)
    assert fit.parameters["delay[uwb]"].value == pytest.approx(0.18, abs=0.02)
    assert not any("may not be real" in warning for warning in fit.warnings)


@pytest.mark.parametrize(("kind", "size"), [("offset", [2.0, 0.0]), ("scale", 1.002)])
def test_an_offset_or_a_scale_is_named_and_the_advice_mends_it(kind, size):
    rng = np.random.default_rng(4)
    for _ in range(3):
        z, t, reference = trials.drive(rng, **{kind: size})
        before = g.diagnose(trials.model(), z, t=t, truth=reference)
        assert (before.findings[0].cause, before.findings[0].sensor) == ("bias", "gps")
        written = json.loads(re.search(rf"{kind}=(\[.*?\])", before.findings[0].advice)[1])
        mended = g.Model(trials.model().motion, {"gps": g.Position(std=trials.STD, **{kind: written})})
        assert g.check(g.estimate(mended, z, t=t), truth=reference).accuracy.coverage > 0.88
