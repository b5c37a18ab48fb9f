"""The unscented filter against filterpy's, for the same sigma points."""

import numpy as np
import pytest
from unscented_oracle import by_unscented_filterpy, lidar_radar_ctrv

import gating as g
from trials import oracles
from trials.oracles import assert_close

Q = np.array([[0.3, 0.1], [0.1, 0.2]])
R = np.array([[0.5, 0, 0.1], [0, 1e-2, 0], [0.1, 0, 0.1]])
TURN, RADAR = oracles.turn(Q, 1e-3), {"sensor": oracles.polar(R, (40, 0))}
MODEL = g.Model(g.CoordinatedTurn(Q, 1e-3), g.Radar((40, 0), cov=R), method="unscented")
PRIOR = g.Gaussian([0, 0, 0, 0.5, 0], [4, 4, 1, 1, 0.01])


@pytest.fixture
def rows():
    """Some components are missing, and bearings lie on both sides of the cut."""
    rows = oracles.draw_rows(np.random.default_rng(0), TURN, RADAR, PRIOR.mean)
    assert np.nanmin([row.z[1] for row in rows]) < -3 < 3 < np.nanmax([row.z[1] for row in rows])
    return rows


def test_filter_and_smoother_equal_filterpy(rows):
    run, expected = oracles.by_estimate(MODEL, PRIOR, rows), by_unscented_filterpy(TURN, RADAR, PRIOR, rows)
    oracles.assert_same_states(run, expected)
    assert_close(run.innovations.nis, expected.nis)
    oracles.assert_same_states(g.smooth(run), expected.smoothed())
    oracles.assert_same_runs(oracles.by_steps(MODEL, PRIOR, rows), run)


def test_users_functions_give_the_same(rows):
    model = g.Model(
        g.Motion(TURN.f, TURN.Q), g.Sensor(RADAR["sensor"].h, angles=[1], cov=R), method="unscented"
    )
    oracles.assert_same_runs(*(oracles.by_estimate(own, PRIOR, rows) for own in (model, MODEL)))


def test_a_linear_function_gives_the_linear_filter():
    dynamics, z = oracles.kinematic(2, Q), np.random.default_rng(0).normal(size=(20, 2))
    model = g.Model(g.Motion(dynamics.f, dynamics.Q), g.Position(std=1), method="unscented")
    run, expected = (
        g.estimate(own, z) for own in (model, g.Model(g.ConstantVelocity(2, Q), g.Position(std=1)))
    )
    assert_close(run.x, expected.x, 1e-6)
    oracles.assert_same_states(g.smooth(run), g.smooth(expected), 1e-6)


def test_with_no_prior_it_is_consistent():
    rng, far = np.random.default_rng(0), {"sensor": oracles.polar(np.diag([0.5, 1e-5, 0.1]), (400, 0))}
    model = g.Model(MODEL.motion, g.Radar((400, 0), cov=far["sensor"].R), method="unscented")
    runs = [
        oracles.by_estimate(model, None, oracles.draw_rows(rng, TURN, far, PRIOR.mean, missing=0))
        for _ in range(20)
    ]
    assert g.check(runs, alpha=0.01).status == "consistent"


def test_ctrv_on_the_lidar_and_radar_file_equals_filterpy(data):
    model, given = lidar_radar_ctrv(data)
    run, expected = oracles.by_estimate(model, *given[2:4]), by_unscented_filterpy(*given)
    oracles.assert_same_states(run, expected, 1e-8)
