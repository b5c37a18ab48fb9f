"""A reference, and the checks, assertions, baselines and pictures that use it."""

import json
import pickle

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

import gating as g
from gating.diagnostics.effective import degrees_of_freedom
from trials import reference as trials

T = np.arange(2000.0)


def dates(t, unit="ns"):
    return (np.datetime64("2024-01-01", "ms") + np.round(1000 * np.asarray(t)).astype("m8[ms]")).astype(
        f"M8[{unit}]"
    )


def slow_sensor(std, q=1.0, seed=0):
    """A filter that takes a sensor's slow error, of 1, and its white noise, of 0.3, for white noise of ``std``."""
    rng = np.random.default_rng(seed)
    x = trials.path(rng, len(T), 1.0)
    z = x + trials.markov(rng, len(T), 1, 20) + 0.3 * rng.normal(size=x.shape)
    return g.estimate(g.Model(g.ConstantVelocity(2, q), g.Position(std=std)), z, t=T), g.Reference(T, x)


def test_it_interpolates_like_numpy_and_leaves_gaps_open():
    rng = np.random.default_rng(0)
    t = np.r_[0:20, 40:60] + rng.uniform(0, 0.3, 40)
    values, asked = rng.normal(size=(40, 2)), rng.uniform(-5, 65, 500)
    expected = np.column_stack([np.interp(asked, t, v, np.nan, np.nan) for v in values.T])
    expected[(asked > t[19]) & (asked < t[20])] = np.nan
    found, cov = g.Reference(t[::-1], values[::-1], cov=t[::-1])._at(asked)
    np.testing.assert_allclose(found, expected, atol=1e-9)
    known = ~np.isnan(found[:, 0])
    np.testing.assert_allclose(cov[known, 1, 1], asked[known])


def test_datetimes_and_angles():
    reference = g.Reference(dates(T[:10], "ms"), np.tile([3.1, -3.1], 5), "heading")
    assert reference._at(dates([0.5]), [0])[0] == pytest.approx(np.pi)
    assert str(pickle.loads(pickle.dumps(reference))).startswith("Reference: 10 rows of heading, from 2024")


def test_a_few_points_count_at_their_own_times_and_a_still_point_throughout():
    asked = np.array([0.1 + 0.2, 5, 100, 101])
    points = g.Reference([0.3, 100], [[1, 2], [3, 4]])._at(asked)[0]
    np.testing.assert_allclose(points[:, 0], [1, np.nan, 3, np.nan])
    np.testing.assert_allclose(g.Reference([0, 100], [1, 2])._at(asked)[0][:, 1], [2, 2, 2, np.nan])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: g.Reference(T, np.zeros((2000, 3))), "shape"),
        (lambda: g.Reference(T, np.zeros((5, 2))), "2,000 times"),
        (lambda: g.Reference([0], [np.nan, 1]), "at least one row"),
        (lambda: g.Reference([0], [0, 1], ("x", "x")), "different names"),
        (lambda: g.Reference([0], [0, 1], cov=-1), "negative variance"),
        (lambda: g.Reference([0], [0, 1], ("x", "north")), "'north', but the model's are x, y"),
        (lambda: g.Reference(T + 5000, [0, 1]), "covers no row"),
        (lambda: g.Reference(dates(T), [0, 1]), "are datetimes.* but the run's are numbers"),
    ],
)
def test_a_bad_reference_is_refused(make, message):
    with pytest.raises(g.GatingError, match=message):
        g.check(slow_sensor(1)[0], truth=make())


def test_what_has_no_states_by_row_is_refused():
    run, reference = slow_sensor(1)
    live = g.Filter(run.model, g.Gaussian(np.zeros(4), 1))
    live.update([0, 0])
    for subject in (run.innovations, live):
        with pytest.raises(g.GatingError, match="as estimate"):
            g.check(subject, truth=reference)


def test_the_figures_agree_with_brute_force():
    run, reference = slow_sensor(1)
    found = g.check(run, truth=g.Reference(T[9:], reference.values[9:, ::-1], ("y", "x"), cov=[0.2, 0.1]))
    error = (run.x[:, :2] - reference.values)[9:]
    nees = np.array(
        [
            e @ np.linalg.solve(P[:2, :2] + np.diag([0.1, 0.2]), e)
            for e, P in zip(error, run.P[9:], strict=True)
        ]
    )
    data = json.loads(json.dumps(found.to_dict()))["accuracy"]
    assert data["rmse"] == pytest.approx(np.sqrt((error**2).sum(axis=1).mean()))
    assert data["rmse_by_state"]["x"] == pytest.approx(np.sqrt((error[:, 0] ** 2).mean()))
    assert data["coverage"] == pytest.approx(np.mean(nees <= stats.chi2.ppf(0.95, 2)))
    assert data["factor"] == pytest.approx(nees.mean() / 2)
    assert "Truth: RMSE is" in str(found)


def test_a_heading_that_wraps_is_no_error():
    model = g.Model(g.Unicycle(1e-4, 1e-4), g.Heading(std=0.01))
    heading = np.angle(np.exp(0.2j * T[:100]))
    run = g.estimate(model, heading[:-1], t=T[:99], u=[1, 0.2], prior=g.Gaussian(np.zeros(3), 1e-4))
    between = g.Reference(T[:100] - 0.5, np.angle(np.exp(0.2j * (T[:100] - 0.5))), ["heading"])
    assert g.check(run, truth=between).accuracy.rmse < 1e-9


@pytest.mark.parametrize("tau", [5, 30])
def test_degrees_of_freedom_of_a_markov_process(tau):
    rng, a2 = np.random.default_rng(0), np.exp(-2 / tau)
    found = np.median([degrees_of_freedom(trials.markov(rng, 4000, 1, tau)) for _ in range(30)])
    assert 0.6 < found / (2 * 4000 * (1 - a2) / (1 + a2)) < 1


@pytest.mark.parametrize("kind", trials.KINDS)
def test_false_alarms_and_power(kind):
    anything, truth, covered, found = trials.rates(np.random.default_rng(1), kind, 100)
    assert truth <= stats.binom.ppf(0.99, 100, 0.015) / 100
    assert covered >= stats.binom.ppf(0.01, 100, 0.95) / 100
    assert (anything > stats.binom.ppf(0.99, 100, 0.05) / 100) == (kind == "heavy tails")
    assert found >= (0.05 if kind in ("constant offset", "wander of 1,000 rows") else 0.95)


def test_an_array_may_leave_out_the_wander_and_gets_the_same_test():
    run, x = trials.correct(np.random.default_rng(0), "wander of 60 rows")
    states = np.c_[x, run.x[:, 2:4]]
    by_array = g.check(run, truth=states).accuracy
    by_reference = g.check(run, truth=g.Reference(run.t, states, run.model.state_names[:4])).accuracy
    assert by_array.interval == pytest.approx(by_reference.interval)


def test_overconfidence_leads_though_the_innovations_ask_for_less_noise():
    run, reference = slow_sensor(0.7)
    assert g.check(run).findings[0].size < 1
    first, *rest = g.check([run, run], truth=reference).findings
    assert (first.cause, first.sensor) == ("overconfident", None)
    assert all(found.factor is None for found in rest)
    with pytest.raises(AssertionError, match="Against the truth"):
        g.testing.assert_consistent(run, truth=reference)


def test_an_honest_filter_with_small_innovations_passes():
    run, reference = slow_sensor(1.2)
    assert g.check(run).findings[0].size < 1
    verdict = g.testing.assert_consistent(run, truth=reference)
    assert (verdict.status, verdict.findings) == ("consistent", ())
    assert verdict.accuracy.interval[0] < 1 < verdict.accuracy.interval[1]
    assert "Keep Q and R" in verdict.notes[0]


def test_one_point_cannot_vouch_for_a_filter():
    run, _ = slow_sensor(1.2)
    verdict = g.check(run, truth=g.Reference(T[500], run.x[500, :2] + 1))
    assert (verdict.status, verdict.accuracy.count) == ("inconclusive", 1)


def test_a_baseline_catches_a_rise_in_rmse_or_overconfidence(tmp_path):
    (run, reference), path = slow_sensor(1.2), tmp_path / "baseline.json"
    g.testing.assert_no_worse(run, path, truth=reference, update=True)
    assert json.loads(path.read_text())["format"] == 3
    g.testing.assert_no_worse(run, path, truth=reference)
    for seed in range(1, 20):
        fresh, truth = slow_sensor(1.2, seed=seed)
        g.testing.assert_no_worse(fresh, path, truth=truth)
    for subject, truth, message in [
        (slow_sensor(1.2, q=0.1)[0], reference, "RMSE of position"),
        (slow_sensor(0.9)[0], reference, "variance that P claims"),
        (run, None, "none is given now"),
        (run, g.Reference(T, reference.values[:, 0], "x"), "where it covered x, y"),
        (run, g.Reference(T[:500], reference.values[:500]), "only 500 rows"),
    ]:
        with pytest.raises(AssertionError, match=message):
            g.testing.assert_no_worse(subject, path, truth=truth)


def test_a_baseline_with_no_truth_cannot_be_compared_with_one(tmp_path):
    (run, reference), path = slow_sensor(1.2), tmp_path / "baseline.json"
    g.testing.assert_no_worse(run, path, update=True)
    with pytest.raises(AssertionError, match="made without the truth"):
        g.testing.assert_no_worse(run, path, truth=reference)


def test_the_picture_and_the_report(tmp_path):
    run, reference = slow_sensor(0.3)
    ax = g.plots.errors(run, reference, "y", ax=Figure().subplots())
    assert ax.lines[0].get_ydata()[-1] == pytest.approx(run.x[-1, 1] - reference.values[-1, 1])
    edge = ax.collections[0].get_paths()[0].vertices
    assert edge[edge[:, 0] == T[-1], 1].max() == pytest.approx(1.96 * np.sqrt(run.P[-1, 1, 1]), rel=1e-4)
    verdict = g.check(run, truth=reference)
    assert verdict.plot(ax=Figure().subplots()).get_ylabel().startswith("error in")
    g.report(verdict, tmp_path / "report.html")
    assert "RMSE is" in (tmp_path / "report.html").read_text(encoding="utf-8")
