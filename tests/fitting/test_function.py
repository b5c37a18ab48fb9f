"""`tune` for a filter that can only be run."""

import json
import time

import numpy as np
import pytest
from filterpy.common import Q_continuous_white_noise, Q_discrete_white_noise, kinematic_kf
from scipy import stats

import gating as g
from gating._base.notes import About, about
from trials import real_logs
from trials import shipped as trials
from trials.simulate import base_model, positions

START = {"q": 0.02, "std": 0.5}


@pytest.fixture
def z():
    return positions(np.random.default_rng(0))


def subjects(fit):
    return set(map(about, fit.warnings))


@pytest.mark.parametrize("start", [START, {"q": 20.0, "std": 6.0}])
def test_the_values_are_those_of_the_models_own_fit(z, start, tmp_path):
    own, fit = g.tune(base_model(), z, white=True), g.tune(trials.wrapped(z), start, holdout=None)
    expected = {"q": own.model.motion.q, "std": own.model.sensors["sensor"].cov[0, 0] ** 0.5}
    assert fit.values == pytest.approx(expected, rel=0.05)
    assert fit.log_likelihood == pytest.approx(own.log_likelihood, abs=0.5)
    assert (fit.before.status, fit.after.status) == ("inconsistent", "consistent")
    assert json.loads(json.dumps(fit.to_dict(), allow_nan=False))["runs"] == fit.runs < 40
    g.report(fit, tmp_path / "r.html")


def test_the_intervals_cover():
    assert trials.coverage(np.random.default_rng(1), 60)[:2].min() >= stats.binom.ppf(0.01, 60, 0.95) / 60


def test_slow_error_lowers_nothing_unless_that_is_allowed():
    run = trials.wrapped(real_logs.white_log(np.random.default_rng(0), std=0.1, slow=3)[0])
    start = {"q": 0.1, "std": 3.0}
    assert g.tune(run, start).values["std"] == 3
    assert g.tune(run, start, white=True).values["std"] < 1
    assert g.tune(run, start, bounds={"std": (1.5, None)}).values["std"] == 1.5


def test_no_real_log_is_harmed(data):
    for log in real_logs.every(data):
        run, start, model = trials.as_function(log)
        before, after = (real_logs.score(log, own) for own in (log.guess, model(g.tune(run, start).values)))
        assert not real_logs.is_harmed(before, after), log.name


@pytest.mark.parametrize("trace", [True, False])
def test_turning_hard_rows_away_gains_nothing(z, trace):
    log = g.estimate(base_model(), z).innovations

    def run(values):
        kept = log.nis[2:] < values["gate"]
        rows = kept | trace
        return g.Innovations.from_arrays(
            log.residual[2:][rows], log.S[2:][rows] * values["scale"], t=log.t[2:][rows], accepted=kept[rows]
        )

    fit = g.tune(run, {"gate": 12.0, "scale": 2.0}, white=True)
    assert fit.values["gate"] >= 12
    assert fit.values["scale"] == pytest.approx(1, rel=0.1)


def test_estimates_are_fitted_to_a_reference_on_several_logs():
    rng, t = np.random.default_rng(2), np.arange(600.0)
    logs = [real_logs.white_log(rng, 600) for _ in range(2)]

    def run(values):
        found = (trials.wrapped(z + np.array([2, 0]) - [values["east"], 0])(values) for z, _ in logs)
        return [g.Estimates(t[2:], own.x[2:, :2], own.P[2:, :2, :2]) for own in found]

    truth = [g.Reference(t, x) for _, x in logs]
    fit = g.tune(
        run, {"q": 2.0, "std": 1.0, "east": 0.0}, bounds={"east": (-5, 5)}, truth=truth, holdout=0.25
    )
    for name, true in {"q": 0.5, "std": 3, "east": 2}.items():
        assert fit.parameters[name].interval[0] < true < fit.parameters[name].interval[1] < 3 * true
    assert fit.held_out.accuracy.coverage > 0.9 > fit.before.accuracy.coverage


@pytest.mark.parametrize("how", ["crash", "nan", "hang"])
def test_a_bad_run_is_a_bad_point(z, how):
    def run(values):
        if values["std"] < 1.9:
            return trials.wrapped(z)(values)
        time.sleep(60 * (how == "hang"))
        return g.Innovations.from_arrays(np.full((900, 2), np.nan if how == "nan" else 1 / 0), 1.0)

    trials.wrapped(z)(START)
    fit = g.tune(run, START, timeout=0.3, max_runs=25)
    assert 1 < fit.values["std"] < 1.9


def test_a_first_run_that_fails_shows_its_error():
    with pytest.raises(g.GatingError, match=r"(?s)first run.*KeyError: 'gyro'"):
        g.tune(lambda values: values["gyro"], START)


def test_an_idle_parameter_and_a_random_filter_are_named(z):
    fit = g.tune(trials.wrapped(z), START | {"unused": 3.0})
    assert (fit.values["unused"], subjects(fit)) == (3, {About.DISUSE})
    rng = np.random.default_rng(0)
    fit = g.tune(lambda values: trials.wrapped(z + rng.normal(0, 0.001, z.shape))(values), START)
    assert About.UNCONVERGED in subjects(fit)


@pytest.mark.parametrize("limit", [{"max_runs": 1}, {"max_runs": 6}, {"max_time": 0}])
def test_a_fit_that_is_cut_short_gives_its_best(z, limit):
    fit = g.tune(trials.wrapped(z), START, **limit)
    assert fit.runs <= limit.get("max_runs", 1)
    assert About.STOPPED in subjects(fit)
    assert (fit.values != START) == (fit.runs > 1)
    assert str(fit)


def test_workers_change_nothing(z):
    assert g.tune(trials.wrapped(z), START, workers=2).values == g.tune(trials.wrapped(z), START).values


def test_the_inertial_example_becomes_honest_on_a_real_drive(data):
    module, loaded, run = trials.drive(data)
    fit = g.tune(run, module.DATA_SHEET)
    before, after = (
        module.drift(module.run(*loaded, own, outages=True)) for own in (module.DATA_SHEET, fit.values)
    )
    assert all(fit.values[name] >= own for name, own in module.DATA_SHEET.items())
    assert after[0] < before[0]
    assert after[1] >= 0.85


@pytest.mark.parametrize(("motion", "order"), [(g.ConstantVelocity, 2), (g.ConstantAcceleration, 3)])
@pytest.mark.parametrize(
    ("noise", "oracle"), [("continuous", Q_continuous_white_noise), ("discrete", Q_discrete_white_noise)]
)
def test_matrices_are_filterpys(motion, order, noise, oracle):
    F, Q = g.Model(motion(2, q=3, noise=noise), g.Position(std=1)).matrices(0.4)
    assert pytest.approx(kinematic_kf(2, order - 1, 0.4, order_by_dim=False).F) == F
    assert pytest.approx(oracle(order, 0.4, 3, 2, False)) == Q


def test_matrices_of_other_motions():
    linear = g.LinearMotion(lambda dt: [[1, dt], [0, 1]], lambda dt: dt * np.eye(2))
    F, Q = g.Model(linear, g.LinearSensor([[1, 0]], std=1)).matrices(2)
    assert (F.tolist(), Q.tolist()) == ([[1, 2], [0, 1]], [[2, 0], [0, 2]])
    with pytest.raises(g.GatingError, match="CoordinatedTurn"):
        g.Model(g.CoordinatedTurn(1, 0.1), g.Position(std=1)).matrices(1)
