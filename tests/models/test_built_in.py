import numpy as np
import pytest

import gating as g
from trials import oracles

Q = np.array([[0.3, 0.1], [0.1, 0.2]])
MOTIONS = {
    "velocity": (g.ConstantVelocity(2, Q), oracles.kinematic(2, Q)),
    "discrete velocity": (g.ConstantVelocity(2, Q, "discrete"), oracles.kinematic(2, Q, "discrete")),
    "one quiet axis": (g.ConstantVelocity(2, [0, 0.3]), oracles.kinematic(2, np.diag([0, 0.3]))),
    "acceleration": (g.ConstantAcceleration(2, Q), oracles.kinematic(3, Q)),
    "discrete acceleration": (g.ConstantAcceleration(2, Q, "discrete"), oracles.kinematic(3, Q, "discrete")),
    "turn": (g.CoordinatedTurn(Q, 1e-3), oracles.turn(Q, 1e-3)),
    "slight turn": (g.CoordinatedTurn(Q, 1e-7), oracles.turn(Q, 1e-7)),
}


@pytest.mark.parametrize(("motion", "dynamics"), MOTIONS.values(), ids=MOTIONS)
def test_every_motion_with_every_sensor_matches_filterpy(motion, dynamics):
    rng, n = np.random.default_rng(0), len(dynamics.Q(1.0))
    R, polar_R, H = oracles.covariance(rng, 2), np.diag([0.5, 1e-4, 0.1]), rng.normal(size=(1, n))
    pairs = {
        "position": (g.Position(cov=R), oracles.linear_observation(np.eye(n)[:2], R)),
        "velocity": (g.Velocity(std=0.5), oracles.linear_observation(np.eye(n)[2:4], np.eye(2) / 4)),
        "linear": (g.LinearSensor(H, cov=2), oracles.linear_observation(H, np.array([[2.0]]))),
        "sonar": (g.RangeBearing((5, -90), cov=polar_R[:2, :2]), oracles.polar(polar_R[:2, :2], (5, -90))),
        "radar": (g.Radar((200, 0), cov=polar_R), oracles.polar(polar_R, (200, 0))),
    }
    model = g.Model(motion, {name: pair[0] for name, pair in pairs.items()})
    observations = {name: pair[1] for name, pair in pairs.items()}
    prior = g.Gaussian([0, 0, 2, 0, 0, 0][:n], [1, 1, 1, 1, 1e-5, 1e-5][:n])
    rows = oracles.draw_rows(rng, dynamics, observations, prior.mean, count=40)
    oracles.assert_matches_filterpy(model, dynamics, observations, prior, rows)


@pytest.mark.parametrize("ndim", [1, 3, 4])
@pytest.mark.parametrize(
    ("kind", "order"), [(g.RandomWalk, 1), (g.ConstantVelocity, 2), (g.ConstantAcceleration, 3)]
)
def test_any_number_of_axes_matches_filterpy(kind, order, ndim):
    rng, n = np.random.default_rng(0), order * ndim
    q, prior = oracles.covariance(rng, ndim), g.Gaussian(np.zeros(n), oracles.covariance(rng, n))
    dynamics = oracles.kinematic(order, q)
    observations = {"sensor": oracles.linear_observation(np.eye(n)[:ndim], 4 * np.eye(ndim))}
    rows = oracles.draw_rows(rng, dynamics, observations, prior.mean)
    model = g.Model(kind(ndim, q), g.Position(std=2))
    oracles.assert_matches_filterpy(model, dynamics, observations, prior, rows)


def test_a_moving_radar_whose_bearings_cross_the_cut_matches_filterpy():
    rng, R = np.random.default_rng(0), np.diag([0.5, 1e-2, 0.1])
    dynamics, observations = oracles.kinematic(2, Q / 100), {"sensor": oracles.polar(R)}
    prior = g.Gaussian(np.zeros(4), 1)
    rows = oracles.draw_rows(
        rng, dynamics, observations, prior.mean, extras=lambda name: {"args": rng.normal((100, 0), 3)}
    )
    bearings = [row.z[1] for row in rows]
    assert np.nanmin(bearings) < -3 < 3 < np.nanmax(bearings)
    model = g.Model(g.ConstantVelocity(2, Q / 100), g.Radar(cov=R))
    oracles.assert_matches_filterpy(model, dynamics, observations, prior, rows)


def test_a_model_shows_its_parts():
    model = g.Model(g.ConstantVelocity(ndim=2, q=0.5), g.Position(std=2.0))
    assert (model.state_names, model.motion.q) == (("x", "y", "vx", "vy"), 0.5)
    assert model.sensors["sensor"].cov.tolist() == [[4, 0], [0, 4]]


@pytest.mark.parametrize(
    ("owner", "name"),
    [
        (g.ConstantVelocity(2, 1), "q"),
        (g.Position(std=1), "cov"),
        (g.Radar(std=1), "at"),
        (g.Model(g.RandomWalk(1, 1), g.Position(std=1)), "motion"),
    ],
)
def test_models_are_frozen(owner, name):
    with pytest.raises(AttributeError):
        setattr(owner, name, 2)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: g.Position(), "std=.*cov=.*neither"),
        (lambda: g.Position(std=1, cov=1), "both"),
        (lambda: g.Position(std=-1), "none negative"),
        (lambda: g.Radar(at=(1, 2, 3, 4), std=1), "at must be a vector of 2 or 3"),
        (lambda: g.ConstantVelocity(0, 1), "ndim must be a whole number"),
        (lambda: g.ConstantVelocity(2, -1), "q .*negative variance"),
        (lambda: g.ConstantVelocity(2, [1, 2, 3]), "q must be a scalar, 2 variances"),
        (lambda: g.ConstantVelocity(2, 1, "white"), "noise must be one of"),
        (lambda: g.LinearMotion(np.ones((2, 3)), 1), "F must be a 2×2"),
        (lambda: g.LinearMotion(np.eye(2), 1, np.ones((3, 1))), "B must have 2 rows"),
        (lambda: g.Motion(np.eye(2), 1), "f must be a function"),
        (lambda: g.Sensor(abs, angles=[2], std=[1, 1]), "indices below 2"),
        (lambda: g.Model(g.Position(std=1), g.RandomWalk(1, 1)), "motion must be a motion model"),
        (lambda: g.Model(g.RandomWalk(1, 1), {}), "at least one sensor"),
        (lambda: g.Model(g.RandomWalk(2, 1), g.Velocity(std=1)), "too few states"),
        (lambda: g.Model(g.ConstantVelocity(1, 1), g.Radar(std=1)), "2 or 3 axes"),
        (lambda: g.Model(g.RandomWalk(2, 1), {"gps": g.Position(std=[1, 2, 3])}), "'gps'.*given for 3"),
        (lambda: g.Model(g.RandomWalk(2, 1), g.LinearSensor(np.eye(3), std=1)), "H has 3 columns"),
    ],
)
def test_bad_arguments_are_explained(build, message):
    with pytest.raises(g.GatingError, match=message):
        build()
