"""With no reference, a fit keeps the stated accuracy unless the data show the errors to be white."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from filterpy.kalman import KalmanFilter
from hypothesis import given, settings
from hypothesis import strategies as st

import gating as g
from gating.fitting.rows.slow_error import unclaimed_variance
from trials import real_logs
from trials.real_logs import PLAIN_GATE, is_harmed, score, white_log

GUESS = g.Model(g.ConstantVelocity(2, 0.5), {"gps": g.Position(std=3)})


def slow_log(seed=0, rows=600):
    return white_log(np.random.default_rng(seed), rows, std=0.3, slow=3.0)


def std_of(model):
    return float(np.sqrt(model.sensors["gps"].cov[0, 0]))


def inside(model, z, path, **options):
    truth = g.Reference(np.arange(len(z)), path)
    return g.check(g.estimate(model, z, **options), truth=truth).accuracy.coverage


def test_slow_error_is_covered_where_the_plain_fit_is_overconfident():
    logs = [slow_log(seed) for seed in range(20)]
    safe, plain = (
        [inside(g.tune(GUESS, z, white=own).model, z, x) for z, x in logs] for own in (False, True)
    )
    assert np.median(safe) > 0.9
    assert np.mean(np.less(safe, 0.75)) <= 0.05
    assert max(plain) < 0.3


@pytest.mark.parametrize("std", [1.0, 3.0])
def test_white_errors_let_r_fall_to_the_plain_fit(std):
    guess, found = g.Model(GUESS.motion, {"gps": g.Position(std=3 * std)}), []
    for seed in range(30):
        z, _ = white_log(np.random.default_rng(seed), std=std)
        if (model := g.tune(guess, z).model).margin == 1:
            found.append(std_of(model))
            assert found[-1] == pytest.approx(std_of(g.tune(guess, z, white=True).model), rel=1e-3)
    assert len(found) >= 27
    assert np.mean(found) == pytest.approx(std, rel=0.02)


def test_a_short_log_cannot_show_that_it_is_white():
    z, _ = white_log(np.random.default_rng(0), 100, std=1.0)
    assert std_of(g.tune(GUESS, z).model) >= 3
    assert std_of(g.tune(GUESS, z, white=True).model) == pytest.approx(1, rel=0.2)


def test_the_unclaimed_variance_is_that_of_simulated_slow_error():
    rng, model = np.random.default_rng(0), g.Model(g.ConstantVelocity(2, 0.01), {"gps": g.Position(std=1)})
    wander, path = white_log(rng, 20_000, q=0.0, std=0.0, slow=2.0, tau=30.0)
    run = g.estimate(model, wander)
    expected = np.mean((run.x)[50:, :2] ** 2 / run.P[50:, :1, 0])
    found = unclaimed_variance([g.estimate(model, path[:600])._problem], model, {"gps": np.full(2, 4.0)})
    assert found == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize("free", ["scale", "diagonal"])
def test_what_is_shown_is_what_is_run(free):
    z, _ = slow_log()
    fit = g.tune(GUESS, z, Q=free, R=free)
    values = np.array([own.value for own in fit.parameters.values()])
    q, R = np.broadcast_to(fit.model.motion.q, 2), fit.model.sensors["gps"].cov.diagonal()
    assert values == pytest.approx([q[0] / 0.5, R[0] / 9] if free == "scale" else [*q, *R])
    assert all(
        own.interval[0] * 0.999 <= own.value <= own.interval[1] * 1.001 for own in fit.parameters.values()
    )
    assert fit.to_dict()["margin"] == pickle.loads(pickle.dumps(fit)).model.margin == fit.model.margin > 10


def test_the_values_work_in_a_textbook_filter():
    z, _ = slow_log()
    model, kf = g.tune(GUESS, z).model, KalmanFilter(4, 2)
    kf.F, kf.H, kf.R = np.kron([[1, 1], [0, 1]], np.eye(2)), np.eye(2, 4), model.sensors["gps"].cov
    kf.Q, kf.P = model.motion.q * np.kron([[1 / 3, 1 / 2], [1 / 2, 1]], np.eye(2)), 100 * np.eye(4)
    x, P = kf.batch_filter(z[..., None])[:2]
    run = g.estimate(model, z, t=np.arange(1, 601), prior=g.Gaussian(np.zeros(4), 100 * np.eye(4)), t0=0)
    assert run.x == pytest.approx(x[..., 0])
    assert pytest.approx(P) == run.P


def test_margins_do_not_pile_up():
    z, _ = slow_log()
    first = model = g.tune(GUESS, z).model
    for _ in range(3):
        model = g.tune(model, z).model
    assert (model.margin, std_of(model), model.motion.q) == pytest.approx(
        (first.margin, std_of(first), first.motion.q), rel=0.01
    )
    assert std_of(g.tune(first, z, white=True).model) == pytest.approx(
        std_of(g.tune(GUESS, z, white=True).model), rel=1e-3
    )


@pytest.mark.parametrize("limits", [{"Q": "fixed"}, {"bounds": {"Q": (None, 2.0)}}])
def test_where_no_margin_may_be_added_r_stays(limits):
    model = g.tune(GUESS, slow_log()[0], **limits).model
    assert (model.margin, std_of(model)) == pytest.approx((1, 3))
    assert model.motion.q <= 1


@settings(max_examples=4)
@given(unit=st.sampled_from([1e-3, 1e3]), origin=st.floats(-1e5, 1e5), flipped=st.booleans())
def test_the_margin_depends_on_neither_units_origin_nor_the_order_of_the_sensors(unit, origin, flipped):
    z, path = slow_log(rows=300)
    readings = {"gps": z, "beacon": path + np.random.default_rng(1).normal(0, 5, path.shape)}

    def margin(unit, origin, step):
        stds = list({"gps": 3, "beacon": 5}.items())[::step]
        model = g.Model(g.ConstantVelocity(2, 0.5 * unit**2), {k: g.Position(std=s * unit) for k, s in stds})
        return g.tune(
            model, {k: (np.arange(300), (readings[k] + origin) * unit) for k, _ in stds}
        ).model.margin

    assert margin(unit, origin, -1 if flipped else 1) == pytest.approx(margin(1, 0, 1), rel=0.05)


def test_diagnose_advises_no_cut_and_does_not_ask_for_the_margin_back():
    z, _ = slow_log()
    assert min(own.factor or 1 for own in g.diagnose(GUESS, z, white=True).findings) < 0.1
    z = z - 0.9 * np.diff(z, 2, axis=0, prepend=z[:1].repeat(2, 0)) / 4  # as a receiver smooths
    assert all(own.factor is None for own in g.diagnose(GUESS, z).findings if own.cause == "r_too_large")
    causes = {own.cause for own in g.diagnose(g.tune(GUESS, z).model, z).findings}
    assert not causes & {"r_too_large", "q_too_large", "underconfident"}


def test_a_state_that_no_sensor_sees_keeps_its_noise():
    z, path = slow_log()
    model, prior = (
        g.Model(g.ConstantVelocity(3, 0.7), {"gps": g.Position(std=3)}),
        g.Gaussian(np.zeros(6), 100),
    )
    for options in ({}, {"truth": g.Reference(np.arange(600), path)}):
        fit = g.tune(model, np.c_[z, np.full(600, np.nan)], Q="diagonal", prior=prior, **options)
        assert fit.model.motion.q[2] == pytest.approx(0.7)
        assert fit.parameters["Q[z]"].value == pytest.approx(0.7)


@pytest.mark.parametrize(("copies", "spacing"), [(5, 0.2), (2, 0.0), (2, 0.5)])
@pytest.mark.parametrize("fit", [g.tune, g.diagnose])
def test_held_rows_count_once(copies, spacing, fit):
    z, _ = white_log(np.random.default_rng(0), 600)
    t = (np.arange(600)[:, None] + spacing * np.arange(copies)).ravel()
    clean, held = fit(GUESS, z), fit(GUESS, z.repeat(copies, 0), t=t)
    if fit is g.diagnose:
        assert (held.status, held.sensors["gps"].count) == (clean.status, clean.sensors["gps"].count)
    else:
        assert (held.model.motion.q, std_of(held.model)) == pytest.approx(
            (clean.model.motion.q, std_of(clean.model)), rel=1e-3
        )


@pytest.mark.parametrize("level", [0.0, 120.0])
def test_a_constant_column_is_left_out(level):
    z, _ = white_log(np.random.default_rng(0), 600)
    fit = g.tune(
        g.Model(g.ConstantVelocity(3, 1.0), {"gps": g.Position(std=1)}), np.c_[z, np.full(600, level)]
    )
    assert std_of(fit.model) == pytest.approx(std_of(g.tune(GUESS, z).model), rel=1e-3)


def test_a_placeholder_that_would_mislead_the_filter_is_ignored_by_the_model():
    rng, t = np.random.default_rng(0), np.arange(600)
    z, path = white_log(rng, 600)
    odometry = np.c_[np.gradient(path[:, 0]) + rng.normal(0, 1, 600), np.zeros(600)]
    model = replace(GUESS, sensors={"gps": g.Position(std=2), "wheels": g.Velocity(std=0.5)})
    both = {"gps": (t, z), "wheels": (t, odometry)}
    tuned = g.tune(model, both).model
    assert (tuned.motion.q, std_of(tuned)) == pytest.approx((0.5, 3), rel=0.2)
    assert g.check(g.estimate(tuned, both), truth=g.Reference(t, path)).accuracy.rmse < 3.2


@pytest.fixture(scope="module")
def followed(data):
    return [(log, g.tune(log.guess, log.z, **log.given).model) for log in real_logs.every(data)]


@pytest.mark.parametrize("gate", [{}, {"gate": PLAIN_GATE}], ids=["own gate", "plain gate"])
def test_real_logs_become_honest_and_none_is_harmed(followed, gate):
    pairs = [(score(log, log.guess), score(log, model, **gate)) for log, model in followed]
    rmse, _, _, speed = np.transpose([np.divide(after, before) for before, after in pairs])
    assert not any(is_harmed(*pair) for pair in pairs)
    assert np.median([after.inside for _, after in pairs]) >= 0.88
    assert 0.3 <= np.median([after.nees for _, after in pairs]) <= 2
    assert np.median(rmse) <= 1
    assert rmse.max() <= 1.15
    assert np.median(speed) <= 3
    assert speed.max() <= 50


@pytest.mark.parametrize("name", ["gnss-ublox", "radio-mower"])
def test_improve_does_no_harm_and_runs_with_the_arguments_that_fitted_it(data, name):
    log = real_logs.load(data / "real" / name)
    before, after = (score(log, own) for own in (log.guess, g.improve(log.guess, log.z, **log.given).model))
    assert after.inside >= before.inside
    assert after.rmse <= 1.15 * before.rmse


def test_a_q_that_a_reference_leaves_open_is_kept(data):
    log = real_logs.load(data / "real/gnss-f9k")
    assert g.tune(log.guess, log.z, truth=log.truth, **log.given).model.motion.q == 1


def test_one_wild_fix_does_not_set_a_robots_q(data):
    gps, wheels = (
        np.loadtxt(data / f"victoria-park/{own}.csv", delimiter=",", skiprows=1)
        for own in ("gps", "odometry")
    )
    model = g.Model(g.Unicycle(0.05, 1e-3), g.Position(std=1))
    fit = g.tune(model, gps[:, 1:], t=gps[:, 0], u=g.Controls(wheels[:, 0], wheels[:, 1:]))
    assert 1244.251 in [own.t for own in fit.outliers]
    assert 1 < fit.parameters["Q"].value / fit.model.margin < 4
