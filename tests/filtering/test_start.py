"""Starting with no prior."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gating as g
from trials import oracles
from trials.oracles import assert_close

DYNAMICS, RADAR_STD = oracles.kinematic(2, 0.5 * np.eye(2)), np.array([1, 0.01, 0.3])
OBSERVATIONS = {
    "position": oracles.linear_observation(np.eye(4)[:2], np.eye(2)),
    "radar": oracles.polar(np.diag(RADAR_STD**2)),
}


def run_in_frame(kind, t, z, origin, metre, second):
    """Filter in other units and from another origin, and convert the result back."""
    motion = g.ConstantVelocity(2, 0.5 * metre**2 / second**3)
    if kind == "radar":
        scale = np.array([metre, 1, metre / second])
        sensor, z = g.Radar(origin * metre, std=RADAR_STD * scale), z * scale
    else:
        sensor, z = g.Position(std=metre), (z + origin) * metre
    run = g.estimate(g.Model(motion, sensor), z, t=t * second)
    units = np.repeat([metre, metre / second], 2)
    return run.x / units - [*origin, 0, 0], run.P / np.outer(units, units), run.innovations


@pytest.mark.filterwarnings("ignore:t was taken as seconds")  # steps of microseconds look like days
@pytest.mark.parametrize("kind", OBSERVATIONS)
@given(
    seed=st.integers(0, 1000),
    origin=st.tuples(st.floats(-1e6, 1e6), st.floats(-1e6, 1e6)),
    length=st.floats(-9, 9),
    time=st.floats(-6, 6),
)
def test_the_start_does_not_depend_on_origin_or_units(kind, seed, origin, length, time):
    rng = np.random.default_rng(seed)
    rows = oracles.draw_rows(rng, DYNAMICS, {kind: OBSERVATIONS[kind]}, [80, 60, 1, -2], count=8, missing=0)
    t, z = np.array([row.t for row in rows]), np.array([row.z for row in rows])
    x, P, log = run_in_frame(kind, t, z, np.array(origin), 10**length, 10**time)
    expected_x, expected_P, expected_log = run_in_frame(kind, t, z, np.zeros(2), 1.0, 1.0)
    assert log.dof.tolist() == expected_log.dof.tolist() == [0, 0] + [z.shape[1]] * 6
    tolerance = 1e-7  # an origin at 1e6 rounds every position by 1e-10
    assert_close(x[1:], expected_x[1:], tolerance)
    assert_close(P[1:], expected_P[1:], tolerance)
    assert_close(log.nis, expected_log.nis, tolerance)


def test_two_fixes_give_a_position_and_a_velocity():
    model = g.Model(g.ConstantVelocity(1, 0), g.Position(std=1))
    rows = [oracles.Row(1.0, [10]), oracles.Row(3.0, [16])]
    run = oracles.by_estimate(model, None, rows)
    assert_close(run.P, [[[1, 0], [0, np.inf]], [[1, 0.5], [0.5, 0.5]]])
    assert_close(run.x[1], [16, 3])
    assert run.log_likelihood == 0
    oracles.assert_same_runs(oracles.by_steps(model, None, rows), run)


def test_an_unobservable_state_keeps_infinite_variance():
    run = g.estimate(g.Model(g.ConstantVelocity(1, 1), g.Velocity(std=1)), [1, 2, 1, 3])
    alone = g.estimate(g.Model(g.RandomWalk(1, 1), g.Position(std=1)), [1, 2, 1, 3])
    assert_close(run.log_likelihood, alone.log_likelihood)
    for both, velocity in ((run, alone), (g.smooth(run), g.smooth(alone))):
        assert np.isposinf(both.P[:, 0, 0]).all()
        assert_close(both.x[:, 1], velocity.x[:, 0])
        assert_close(both.P[:, 1, 1], velocity.P[:, 0, 0])


def test_a_turn_is_found_with_no_prior():
    t = np.arange(40.0)
    z = 100 * np.column_stack([np.cos(0.1 * t), np.sin(0.1 * t)])
    run = g.estimate(g.Model(g.CoordinatedTurn(0.01, 1e-6), g.Position(std=0.1)), z, t=t)
    assert abs(run.x[-1, 4] - 0.1) < np.sqrt(run.P[-1, 4, 4])
