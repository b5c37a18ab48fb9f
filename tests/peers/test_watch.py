import copy
import pickle

import numpy as np
import pytest
from filterpy import kalman
from filterpy.common import Saver

import gating as g
from gating.filterpy import set_noise, to_innovations, to_model
from trials.simulate import base_model, positions, spoil

F, H = np.kron([[1.0, 1], [0, 1]], np.eye(2)), np.eye(2, 4)
Q = 0.5 * np.kron([[1 / 3, 1 / 2], [1 / 2, 1]], np.eye(2))
PRIOR = g.Gaussian(np.zeros(4), 100)


def make(kind="linear", column=False):
    if kind == "unscented":
        points = kalman.MerweScaledSigmaPoints(4, 0.5, 2, 0)
        kf = kalman.UnscentedKalmanFilter(4, 2, 1, lambda x: x[:2], lambda x, dt: F @ x, points)
    else:
        kf = (kalman.KalmanFilter if kind == "linear" else kalman.ExtendedKalmanFilter)(4, 2)
        kf.F, kf.H = F, H
    kf.x, kf.P, kf.Q, kf.R = np.zeros((4, 1) if column else 4), 100 * np.eye(4), Q, 4 * np.eye(2)
    return kf


def drive(kf, z, kind="linear", saver=None):
    for row in z:
        value = None if np.isnan(row[0]) else row.reshape(-1, *kf.x.shape[1:])
        if kind == "joint" and value is not None:
            kf.predict_update(value, lambda x: H, lambda x: H @ x)
            continue
        kf.predict()
        kf.update(value, *([lambda x: H, lambda x: H @ x] if kind in ("extended", "joint") else []))
        if saver is not None:
            saver.save()


def ukf_leaves_q_out():
    kf = make("unscented")
    drive(kf, np.zeros((1, 2)))
    return not np.allclose(kf.S, H @ kf.P_prior @ H.T + kf.R)


@pytest.fixture
def z():
    rng = np.random.default_rng(0)
    z = positions(rng, 300)
    z[rng.random(300) < 0.1] = np.nan
    return z


@pytest.mark.parametrize("gate", [None, 0.9, g.Gate(0.99, "coast"), g.Gate.per_axis(3)])
@pytest.mark.parametrize(
    ("kind", "column"),
    [
        ("linear", False),
        ("linear", True),
        ("extended", False),
        ("extended", True),
        ("unscented", False),
        ("joint", True),
    ],
)
def test_nis_equals_that_of_our_own_filter(z, kind, column, gate):
    z = spoil(np.random.default_rng(1), z, 0.02, 50)
    if kind == "joint":
        z = np.nan_to_num(z)[:20]
    if kind == "unscented" and ukf_leaves_q_out():
        pytest.skip("this filterpy's UKF leaves Q out of S, so it is no oracle")
    kf = make(kind, column)
    log = g.watch(kf, gate=gate)
    drive(kf, z, kind)
    ours = g.estimate(base_model(), z, prior=PRIOR, t0=-1, gate=gate).innovations
    np.testing.assert_allclose(log.nis, ours.nis, rtol=1e-6)
    np.testing.assert_array_equal(log.rejected, ours.rejected)


def test_watching_changes_nothing_and_can_be_undone(z):
    plain, kf = make(), make()
    rows = np.array([None if np.isnan(row[0]) else row for row in z], object)
    with g.watch(kf) as log:
        np.testing.assert_array_equal(kf.batch_filter(rows)[0], plain.batch_filter(rows)[0])
        assert vars(kf).keys() == vars(plain).keys()
        for twin in (copy.deepcopy(kf), pickle.loads(pickle.dumps(kf))):
            twin.update([0, 0])
    kf.update([0, 0])
    assert (len(log), type(kf)) == (300, kalman.KalmanFilter)


def test_sensors_are_told_apart():
    kf = make()
    log = g.watch(kf)
    for t in range(3):
        kf.update(np.zeros(2))
        kf.dim_z = 1  # filterpy 1.4.5 shapes every z by it
        kf.update(np.zeros(1), R=np.eye(1), H=np.eye(4)[[2]])
        kf.dim_z = 2
        log.label("backup")
        kf.update(np.full(2, t))
    assert log.sensors == ("sensor1", "sensor2", "backup")
    assert log.dof.tolist() == [2, 1, 2] * 3


def test_one_function_can_serve_two_sensors():
    kf = make("extended")
    log = g.watch(kf)
    for rows in (H, np.eye(4)[2:]) * 3:
        kf.update(np.ones(2), lambda x, A: A, lambda x, A: A @ x, args=(rows,), hx_args=(rows,))
    assert log.sensor.tolist() == ["sensor1", "sensor2"] * 3


def test_a_flat_z_beside_a_column_x_is_named():
    kf = make("extended", column=True)
    log = g.watch(kf)
    kf.update(np.ones((2, 1)), lambda x: H, lambda x: H @ x)
    with pytest.warns(g.GatingWarning, match="both flat or both columns"):
        kf.update(np.ones(2), lambda x: H, lambda x: H @ x)
    with pytest.raises(g.GatingError, match="At update 1"):
        g.check(log)


def test_traps_are_named():
    kf = make(column=True)
    kf.R = 4
    g.watch(kf)
    with pytest.warns(g.GatingWarning, match="every cell"):
        kf.update([1, 2])
    with pytest.raises(g.GatingError, match="update_steadystate"):
        kf.update_steadystate([1, 2])
    with pytest.raises(g.GatingError, match="InformationFilter"):
        g.watch(kalman.InformationFilter(2, 1))


@pytest.mark.parametrize("kind", ["linear", "extended", "unscented"])
def test_a_saver_gives_the_watched_log(z, kind):
    kf = make(kind)
    log, saver = g.watch(kf), Saver(kf, ignore=("mahalanobis", "likelihood", "log_likelihood"))
    drive(kf, z, kind, saver)
    np.testing.assert_array_equal(to_innovations(saver).nis, log.nis)


def test_tuned_noise_goes_back_into_the_filter(z):
    kf = make()
    kf.R, kf.Q = np.eye(2), Q * 10
    set_noise(kf, g.tune(to_model(kf), z).model)
    assert (kf.R[0, 0], kf.Q[2, 2]) == pytest.approx((4, 0.5), rel=0.3)


def test_a_state_of_nan_is_a_divergence_though_no_update_follows():
    kf = make()
    log = g.watch(kf)
    kf.update([0, 0])
    kf.x[0] = np.nan
    with pytest.warns(g.GatingWarning, match="diverged"):
        kf.update(None)
    with pytest.raises(g.GatingError, match="diverged"):
        g.check(log)
