"""The IMM against filterpy's, and the robust filter; quantile residuals against scipy."""

import numpy as np
import pytest
from filterpy.kalman import IMMEstimator, KalmanFilter
from scipy import special, stats
from scipy.linalg import block_diag, expm

import gating as g
from gating.io.formats.log_format import with_format
from gating.testing import assert_no_worse
from trials import oracles
from trials.mode import (
    DWELL,
    OUTLIERS,
    QS,
    SHARE,
    rates,
    smoothing,
    switching_model,
    switching_truth,
    turning,
    with_modes,
    with_outliers,
)
from trials.oracles import assert_close
from trials.simulate import wander

TRANSITION, SCALES = np.array([[0.9, 0.07, 0.03], [0.1, 0.8, 0.1], [0.05, 0.15, 0.8]]), [0.5, 1, 2]
R, PRIOR = np.array([[1, 0.3], [0.3, 2]]), g.Gaussian([0, 0, 1, 0, 0, 0], 4)
MODES = [g.RandomWalk(2, 0.1), g.ConstantVelocity(2, 0.2), g.ConstantAcceleration(2, 0.3)]
DYNAMICS = [oracles.kinematic(order, order / 10 * np.eye(2)) for order in (1, 2, 3)]
POSITION = {"sensor": oracles.linear_observation(np.eye(2, 6), R)}


def by_filterpy(rows, transition_at, share):
    """A mode's matrices are padded with zeros for the states that it lacks."""
    filters = [KalmanFilter(6, 2) for _ in MODES]
    for kf, scale in zip(filters, SCALES, strict=True):
        kf.x, kf.P, kf.H, kf.R = PRIOR.mean.copy(), PRIOR.cov.copy(), np.eye(2, 6), scale * R
    imm, t, found = IMMEstimator(filters, share, np.eye(3)), 0.0, []
    for row in rows:
        dt, t = row.t - t, row.t
        for kf, own in zip(filters, DYNAMICS, strict=True):
            rest = np.zeros((6 - len(own.Q(dt)),) * 2)
            kf.F, kf.Q = block_diag(own.F(None, dt), rest), block_diag(own.Q(dt), rest)
        imm.M = transition_at(dt)
        imm._compute_mixing_probabilities()
        imm.predict()
        before = imm.cbar.copy()
        imm.update(row.z)
        found.append(
            (
                imm.x.copy(),
                imm.P.copy(),
                imm.mu.copy(),
                quantile_nis(before, [(kf.y, kf.S) for kf in filters]),
            )
        )
    return map(np.array, zip(*found, strict=True))


def quantile_nis(weights, innovations):
    """For two components, by the conditional law of the second."""
    y, S = map(np.array, zip(*innovations, strict=True))
    first = stats.norm(0, np.sqrt(S[:, 0, 0]))
    slope, given = S[:, 0, 1] / S[:, 0, 0], weights * first.pdf(y[:, 0])
    second = stats.norm.cdf(y[:, 1], slope * y[:, 0], np.sqrt(S[:, 1, 1] - slope * S[:, 0, 1]))
    return (stats.norm.ppf([weights @ first.cdf(y[:, 0]), given @ second / given.sum()]) ** 2).sum()


@pytest.mark.parametrize("timed", [False, True])
def test_three_kinds_of_mode_equal_filterpy(timed):
    share = np.array([0.5, 0.3, 0.2])
    chain = {"dwell": 5, "share": share} if timed else {"transition": TRANSITION}
    model = g.Model(g.Switching(MODES, sensor_scale=SCALES, **chain), g.Position(cov=R))
    rows = oracles.draw_rows(np.random.default_rng(0), DYNAMICS[2], POSITION, PRIOR.mean, missing=0)
    x, P, modes, nis = by_filterpy(
        rows,
        lambda dt: expm((share - np.eye(3)) * dt / 5) if timed else TRANSITION,
        share if timed else np.linalg.matrix_power(TRANSITION, 1000)[0],
    )
    run = oracles.by_estimate(model, PRIOR, rows)
    for ours, theirs in ((run.x, x), (run.P, P), (run.modes, modes), (run.innovations.nis, nis)):
        assert_close(ours, theirs, 1e-8)
    assert_close(g.nis(run.innovations.residual, run.innovations.S), nis, 1e-8)
    oracles.assert_same_runs(oracles.by_steps(model, PRIOR, rows), run)


@pytest.mark.parametrize("method", ["extended", "unscented"])
@pytest.mark.parametrize("prior", [None, g.Gaussian([0, 0, 1, 0], 4)])
def test_equal_modes_are_one_filter(prior, method):
    q, R = np.eye(2) / 5, np.diag([0.5, 1e-4])
    sensors = {"a": g.Position(cov=R), "b": g.RangeBearing((90, 0), cov=R, offset=[1, 0])}
    observations = {"a": oracles.linear_observation(np.eye(2, 4), R), "b": oracles.polar(R, (90, 0))}
    rows = oracles.draw_rows(np.random.default_rng(0), oracles.kinematic(2, q), observations, [0, 0, 1, 0])
    one = g.ConstantVelocity(2, q)
    run, expected = (
        oracles.by_estimate(g.Model(motion, sensors, method=method), prior, rows)
        for motion in (g.Switching([one, one], dwell=[3, 9], share=[0.2, 0.8]), one)
    )
    oracles.assert_same_runs(run, expected)
    oracles.assert_same_states(g.smooth(run), g.smooth(expected), 1e-8)
    assert_close(run.modes, np.tile([0.2, 0.8], (len(rows), 1)))


def test_a_row_with_no_measurement_teaches_nothing_about_the_mode():
    model, z = with_modes(np.random.default_rng(0), steps=60)
    z[30:] = np.nan
    modes = g.estimate(model, z).modes
    assert_close(modes[30:, 0] - 0.7, (modes[29, 0] - 0.7) * np.exp(-np.arange(1, 31) / 30))


def test_the_smoother_is_nearer_the_truth_and_honest():
    rng, errors = np.random.default_rng(0), []
    for _ in range(10):
        modes, x = switching_truth(rng, 500)
        run = g.estimate(switching_model(), x[:, :2] + rng.normal(0, 2, (500, 2)))
        errors.append(
            [
                (
                    ((own.x - x)[5:, :2] ** 2).mean(),
                    (own.P[5:, 0, 0] + own.P[5:, 1, 1]).mean() / 2,
                    (own.modes.argmax(axis=1) != modes).mean(),
                )
                for own in (run, g.smooth(run))
            ]
        )
    filtered, smoothed = np.mean(errors, axis=0)
    assert smoothed[0] < filtered[0] / 2
    assert smoothed[0] / smoothed[1] == pytest.approx(1, abs=0.2)
    assert smoothed[2] < filtered[2]


def test_the_smoother_keeps_the_whole_of_a_straight_leg():
    filtered, smoothed, one_mode = smoothing(np.random.default_rng(0), turning, 10)
    assert smoothed[0] < min(filtered[0], one_mode[0]) / 2
    assert 0.5 < smoothed[0] / smoothed[1] < 1.5


@pytest.mark.parametrize("z", [0.3, -4, 60, 3e4])
def test_a_robust_update_is_exact_far_into_the_tail(z):
    model = g.Model(g.RandomWalk(1, 1), g.Position(cov=1, outliers=g.Outliers(0.1, 50)))
    kf = g.Filter(model, g.Gaussian(0, 3))
    nis, S, weights = kf.update(z).nis, np.array([4.0, 53]), np.log([0.9, 0.1])
    assert_close(nis, special.ndtri_exp(special.logsumexp(weights + special.log_ndtr(-abs(z) / S**0.5))) ** 2)
    chances, means = special.softmax(weights + stats.norm.logpdf(z, 0, S**0.5)), 3 / S * z
    assert_close(
        [kf.x[0], kf.P[0, 0]], [chances @ means, chances @ (3 - 9 / S + (means - chances @ means) ** 2)]
    )


@pytest.mark.parametrize("row", [0, 1])
def test_an_outlier_that_starts_the_state_does_not_lock_the_gate_out(row):
    model, z = with_outliers(np.random.default_rng(0), steps=200)
    z[row] += 40
    assert g.estimate(model, z, gate=0.99).innovations.rejected.mean() < 0.05


def test_jitter_adds_noise_along_the_velocity():
    model = g.Model(g.ConstantVelocity(2, 1), g.Position(std=1, jitter=0.5))
    S = g.Filter(model, g.Gaussian([0, 0, 6, 8], 1)).update([0, 0]).S
    assert_close(S, 2 * np.eye(2) + np.outer([3, 4], [3, 4]))


@pytest.mark.parametrize("make", [with_modes, with_outliers])
def test_the_log_is_chi_square_when_the_model_is_right(make):
    rng = np.random.default_rng(0)
    alarms, rejected = rates(rng, make, 400, gate=0.99)
    assert alarms <= stats.binom.ppf(0.99, 400, 0.05) / 400
    assert 0.008 < rejected < 0.013
    assert rates(rng, make, 20, true_r=1.5)[0] >= 0.9


def fused(rng, count=3000):
    """Modes and outliers at once, at irregular times, from two sensors that each lack a tenth of their values."""
    dt, mode, modes = rng.uniform(0.2, 1.5, count), 0, []
    for step in dt:
        mode = rng.choice(2, p=SHARE) if rng.random() > np.exp(-step / DWELL) else mode
        modes.append(mode)
    t, x = np.cumsum(dt), wander(rng, dt, QS[modes][:, None])[:, :2]
    away = x - (site := (-1e5, 0))
    sensors = {
        "gps": g.Position(cov=4 * np.eye(2), outliers=g.Outliers(0.1, 100)),
        "radar": g.RangeBearing(site, cov=np.diag([4, 4e-10]), outliers=g.Outliers(0.02, 400)),
    }
    exact = {"gps": x, "radar": np.column_stack([np.hypot(*away.T), np.arctan2(away[:, 1], away[:, 0])])}
    streams = {}
    for k, (name, own) in enumerate(sensors.items()):
        variance = np.where(rng.random((count, 1)) < own.outliers.share, own.outliers.factor, 1)
        z = exact[name] + rng.normal(0, np.sqrt(variance * own.cov.diagonal()))
        streams[name] = t[k::2], np.where(rng.random(z.shape) < 0.1, np.nan, z)[k::2]
    return g.Model(switching_model().motion, sensors), g.Measurements(streams)


@pytest.mark.parametrize("prior", [None, g.Gaussian(np.zeros(4), 1)])
def test_several_sensors_with_gaps_and_outliers_are_each_chi_square(prior):
    log = g.estimate(*fused(np.random.default_rng(0)), prior=prior).innovations
    for name in log.sensors:
        for dof in (1, 2):
            assert stats.kstest(log[name].nis[log[name].dof == dof], stats.chi2(dof).cdf).pvalue > 0.001


def test_a_missing_component_is_a_sensor_without_it():
    model, z = with_modes(np.random.default_rng(0), steps=50)
    z[:, 0], prior = np.nan, g.Gaussian(np.zeros(4), 9)
    whole = g.estimate(g.Model(model.motion, g.Position(cov=R, outliers=OUTLIERS)), z, prior=prior)
    narrow = g.LinearSensor([[0, 1, 0, 0]], cov=R[1, 1], outliers=OUTLIERS)
    part = g.estimate(g.Model(model.motion, narrow), z[:, 1], prior=prior)
    oracles.assert_same_states(whole, part)
    assert_close(whole.modes, part.modes)
    assert_close(whole.innovations.nis, part.innovations.nis)
    assert_close(whole.log_likelihood, part.log_likelihood)


@pytest.mark.parametrize(("name", "share", "factor"), [("a", 0.2, 9), ("b", 0.01, 400), ("c", 0, 1)])
def test_each_sensor_has_its_own_outliers(name, share, factor):
    given = {"a": g.Outliers(0.2, 9), "b": g.Outliers(0.01, 400), "c": None}
    model = g.Model(g.RandomWalk(1, 1), {key: g.Position(cov=1, outliers=own) for key, own in given.items()})
    kf, S = g.Filter(model, g.Gaussian(0, 3)), 3.0 + np.array([1, factor])
    nis, weights = kf.update(7.0, name).nis, np.array([1 - share, share])
    chances = weights * stats.norm.pdf(7, 0, S**0.5)
    assert_close(nis, stats.norm.isf(weights @ stats.norm.sf(7 / S**0.5)) ** 2)
    assert_close(kf.x[0], chances @ (21 / S) / chances.sum())


@pytest.mark.parametrize("gate", [None, 0.99])
@pytest.mark.parametrize("kind", ["modes", "outliers", "both"])
def test_a_row_a_million_sigmas_off_leaves_no_nan(kind, gate):
    model, z = (with_outliers if kind == "outliers" else with_modes)(np.random.default_rng(0), steps=200)
    model = switching_model(outliers=OUTLIERS) if kind == "both" else model
    z[100] += 2e6
    run = g.estimate(model, z, gate=gate)
    assert 1e8 < run.innovations.nis[100] < np.inf
    assert np.isfinite([*run.innovations.nis[2:], run.log_likelihood]).all()
    for own in (run, g.smooth(run)):
        assert np.isfinite([own.x[2:].sum(), own.P[2:].sum()]).all()
        if kind != "outliers":
            assert_close(own.modes.sum(axis=1), 1, 1e-6)
    if gate:
        z[100] = np.nan
        assert_close(run.x[2:], g.estimate(model, z, gate=gate).x[2:])


@pytest.mark.parametrize("make", [with_modes, with_outliers])
def test_monitors_baselines_and_stored_logs_work_as_they_are(make, tmp_path):
    rng = np.random.default_rng(0)
    log, again, worse = (g.estimate(*make(rng, r, 2000), gate=0.99).innovations for r in (1, 1, 3))
    np.testing.assert_array_equal(log.rejected, log.nis > stats.chi2.ppf(0.99, 2))

    def alarms(own):
        return [
            alarm.cause for alarm in map(g.Monitor(2, run_length=1e6, gate=0.99).update, own.nis) if alarm
        ]

    assert not alarms(log)
    assert "overconfident" in alarms(worse)

    assert_no_worse(log, tmp_path / "baseline.json", update=True)
    assert_no_worse(again, tmp_path / "baseline.json")
    with pytest.raises(AssertionError, match="overconfident"):
        assert_no_worse(worse, tmp_path / "baseline.json")

    with_format(log.to_frame().assign(line=range(len(log))), log).to_csv(tmp_path / "log.csv", index=False)
    stored = g.read_innovations(tmp_path / "log.csv")
    for column in ("nis", "accepted", "residual", "S"):
        assert_close(getattr(stored, column), getattr(log, column))
    assert g.check(stored).status == g.check(log).status


def test_a_tracker_takes_modes():
    model, z = with_modes(np.random.default_rng(0), steps=200)
    result = g.Tracker(model, birth=g.Gaussian(np.zeros(4), 100), gate=None).run(enumerate(z[:, None]))
    assert_close(result.to_frame()[["x", "y"]].to_numpy()[-1], g.estimate(model, z).x[-1, :2], 1e-6)


@pytest.mark.parametrize(
    ("motions", "options", "message"),
    [
        (MODES[:1], {"dwell": 1}, "two or more"),
        (MODES, {}, "either dwell"),
        (MODES, {"dwell": [1, 2]}, "each of the 3 modes"),
        (MODES, {"transition": np.ones((3, 3))}, "add up to 1"),
        ([MODES[1], g.CTRV(1, 1)], {"dwell": 1}, "one way to write the velocity"),
        ([MODES[1], g.RandomWalk(3, 1)], {"dwell": 1}, "same axes"),
    ],
)
def test_bad_arguments_are_explained(motions, options, message):
    with pytest.raises(g.GatingError, match=message):
        g.Switching(motions, **options)
