"""Small inputs with known answers, and input that must be refused."""

import datetime
import pickle

import numpy as np
import pandas as pd
import pytest

import gating as g
from trials.oracles import assert_close

nan = np.nan
WALK, START = g.Model(g.RandomWalk(1, 1), g.Position(cov=1)), g.Gaussian(0, 1)
PLANE = g.Model(g.ConstantVelocity(2, 1), g.Position(std=1))


def one_update(z, P, R, *, x=None, H=None):
    n = len(z) if H is None else len(H[0])
    model = g.Model(g.RandomWalk(n, 1), g.LinearSensor(np.eye(n) if H is None else H, cov=R))
    kf = g.Filter(model, g.Gaussian(np.zeros(n) if x is None else x, P), gate=0.99)
    return kf, kf.update(z)


@pytest.mark.parametrize("z", [[1, 2], [[1], [2]], np.array([1, 2], np.float32)])
def test_flat_and_column_vectors_mix(z):
    kf, update = one_update(z, 1, 1, x=np.zeros((2, 1)))
    assert kf.x.shape == update.residual.shape == (2,)
    assert_close([*kf.x, update.nis], [0.5, 1, 2.5])


@pytest.mark.parametrize(("R", "z", "nis"), [(4, [3, -3], 3.6), ([4, 9], [1, 2], 0.6)])
def test_a_scalar_or_vector_covariance_is_a_diagonal(R, z, nis):
    assert_close(one_update(z, 1, R)[1].nis, nis)


def test_a_missing_measurement_changes_and_scores_nothing():
    kf, _ = one_update([nan, nan], 1, 1)
    kf.update(None)
    assert_close(kf.x, 0)
    assert_close(kf.P, np.eye(2))
    log = kf.innovations
    assert np.isnan(log.nis).all()
    assert not np.any([log.dof, log.accepted, log.rejected])


def test_a_partly_missing_measurement_is_used():
    kf, update = one_update([3, nan], [[2, 1], [1, 2]], 1)
    assert_close([*kf.x, update.nis, update.dof], [2, 1, 3, 1])


def test_an_angle_goes_the_short_way_round_before_the_gate():
    std = np.radians(2)
    model = g.Model(g.RandomWalk(1, 1), g.Sensor(lambda x: x, angles=[0], std=std))
    update = g.Filter(model, g.Gaussian(np.radians(179), std**2), gate=0.99).update(np.radians(-179))
    assert update.accepted
    assert_close([*np.degrees(update.residual), update.nis], [2, 0.5])


def test_a_sharp_sensor_survives_a_vague_prior():
    kf, _ = one_update([1, 1], 1e8 * np.array([[3, 1], [1, 7]]), 1e-9)
    assert_close(np.linalg.eigvalsh(kf.P) / 1e-9, 1)


def test_an_innovation_covariance_that_rounds_to_singular_is_handled():
    d = 2.0**-30
    kf, update = one_update([1, 1], 1, d**2, H=[[1, 1, 1], [1, 1, 1 + d]])
    assert_close([*kf.x, update.nis], [0.375, 0.375, 0.25, 0.375], 1e-6)


def test_tiny_units_are_not_taken_for_zero():
    kf, update = one_update([2e-6], 1e-12, 1e-12)
    assert_close([kf.x[0] / 1e-6, update.nis], [1, 2])


def test_the_gate_tests_the_squared_distance():
    _, update = one_update([3, 4], 0.5, 0.5)
    assert_close(update.nis, 25)
    assert not update.accepted


def test_a_late_measurement_is_sorted_and_reported():
    with pytest.warns(g.GatingWarning, match="out of time order, the first at row 1"):
        run = g.estimate(WALK, [4, 0], t=[2, 1], prior=START, t0=0)
    assert_close([run.x[-1, 0], run.P[-1, 0, 0]], [2.5, 0.625])
    assert "sorted" in str(run)


@pytest.mark.parametrize("dt", [-1.0, -1, nan, np.inf, "1", datetime.timedelta(seconds=-1)])
def test_a_step_must_go_forward(dt):
    with pytest.raises(g.GatingError, match="dt must be"):
        g.Filter(WALK, START).predict(dt)


@pytest.mark.parametrize("motion", [WALK.motion, g.LinearMotion(2, 1), g.Motion(lambda x, dt: 2 * x, 1)])
def test_equal_times_add_no_noise(motion):
    run = g.estimate(g.Model(motion, g.Position(cov=1)), [3, 3], t=[5, 5], prior=START)
    assert_close([run.x[-1, 0], run.P[-1, 0, 0]], [2, 1 / 3])


@pytest.mark.parametrize("form", [np.asarray, pd.Series, lambda t: pd.to_datetime(t, utc=True)])
def test_nanosecond_steps_stay_exact(form):
    t = (1_700_000_000_000_000_000 + np.array([0, 1, 4])).astype("M8[ns]")
    model = g.Model(g.RandomWalk(1, 1e9), g.Position(cov=1))
    run = g.estimate(model, [nan] * 3, t=form(t), prior=START)
    assert_close(run.P.ravel(), [1, 2, 5])
    assert (run.t == t).all()


@pytest.mark.parametrize("dt", [np.timedelta64(1500, "ns"), pd.Timedelta(1500, "ns")])
def test_a_timedelta_keeps_its_nanoseconds(dt):
    kf = g.Filter(g.Model(g.RandomWalk(1, 1e9), g.Position(cov=1)), START)
    kf.predict(dt)
    assert_close(kf.P, 1501)


def test_fixed_matrices_on_irregular_time_are_reported():
    with pytest.warns(g.GatingWarning, match="Steps vary from 1 to 4"):
        g.estimate(g.Model(g.LinearMotion(1, 1), g.Position(cov=1)), [1, 2, 3], t=[0, 1, 5])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"z": []}, "no measurements"),
        ({"z": np.ones((2, 3))}, r"z must have shape \(N, 2\)"),
        ({"z": [[0, 0], [np.inf, 0]]}, "z must be finite, but holds inf in row 1"),
        ({"z": [["a", "b"]]}, "z must be real numbers"),
        ({"z": [[0, 0], [0, 0], [1e200, 0]]}, "row 2.*not finite"),
        ({"t": [0, 1]}, "2 times for 3 rows"),
        ({"t": [0, nan, 2]}, "t must be finite.*row 1"),
        ({"t": [datetime.datetime(2020, 1, 1), "noon?", 3]}, "t must be"),
        ({"t0": 0}, "needs prior="),
        ({"t0": 1, "prior": g.Gaussian(np.zeros(4), 1)}, "t0 is 1 s after"),
        ({"prior": START}, r"prior has 1 states, but the model has 4: \(x, y, vx, vy\)"),
        ({"prior": (0, 1)}, "prior must be a Gaussian"),
        ({"u": 1}, "no control input"),
        ({"gate": 9.21}, r"Gate\.from_nis"),
        ({"model": PLANE.motion}, "model must be a Model"),
        ({"model": g.Model(g.RandomWalk(2, 0), g.Position(std=0))}, "row 1, S is singular"),
        ({"model": g.Model(PLANE.motion, dict.fromkeys("ab", g.Position(std=1)))}, "give z as Measurements"),
    ],
)
def test_bad_input_is_explained(options, message):
    with pytest.raises(g.GatingError, match=message):
        g.estimate(**{"model": PLANE, "z": np.ones((3, 2)), **options})


@pytest.mark.parametrize("prior", [None, START])
@pytest.mark.parametrize(
    ("z", "sensor", "message"),
    [
        ([1, 2], None, "vector of 1"),
        ([np.inf], None, "finite"),
        (np.array([np.inf]), None, "finite"),
        (1, "gps", "no sensor 'gps'"),
    ],
)
def test_a_refused_update_leaves_the_filter_usable(prior, z, sensor, message):
    kf, untouched = g.Filter(WALK, prior), g.Filter(WALK, prior)
    with pytest.raises(g.GatingError, match=message):
        kf.update(z, sensor)
    assert_close(kf.update(1).nis, untouched.update(1).nis)
    assert_close(kf.x, untouched.x)
    assert len(kf.innovations) == 1


def test_history_can_be_bounded():
    kf = g.Filter(WALK, START, history=2)
    for z in range(5):
        kf.predict(1)
        kf.update(z)
    assert kf.innovations.t.tolist() == [4, 5]


def test_results_are_read_only_and_outlive_their_inputs():
    z, t, u, F = np.arange(4.0), np.arange(4.0), np.ones(4), np.eye(1)
    run = g.estimate(g.Model(g.LinearMotion(F, 1, 1), g.Position(cov=1)), z, t=t, u=u, prior=START)
    smoothed, table = g.smooth(run), run.to_frame()
    z[:], t[:], u[:], F[:] = 9, 9, 9, 9
    pd.testing.assert_frame_equal(run.to_frame(), table)
    assert_close(g.smooth(pickle.loads(pickle.dumps(run))).x, smoothed.x)
    for array in (run.t, run.x, run.P, smoothed.x, smoothed.P, run.innovations.nis, run.innovations.S):
        assert not array.flags.writeable


def test_one_control_input_for_all_steps_is_copied():
    u = np.ones(1)
    run = g.estimate(g.Model(g.LinearMotion(1, 1, 1), g.Position(cov=1)), [0, 1, 2], u=u, prior=START)
    u[:] = 9
    assert_close(g.smooth(run).x.ravel(), [0, 1, 2])


def test_what_a_filter_returned_does_not_change_as_it_goes_on():
    kf = g.Filter(WALK, START)
    update, x, P = kf.update(2), kf.x, kf.P
    kf.predict(1)
    kf.update(5)
    assert_close([x[0], P[0, 0], update.residual[0], update.S[0, 0]], [1, 0.5, 2, 2])
