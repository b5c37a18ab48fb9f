import copy
import gc
import pickle

import numpy as np
import pytest

import gating as g
from trials import oracles


def drive(x, dt, u=(1.0, 0.3)):
    return x + dt * np.array([u[0] * np.cos(x[2]), u[0] * np.sin(x[2]), u[1]])


def drive_slope(x, dt, u=(1.0, 0.3)):
    return np.array([[1, 0, -dt * u[0] * np.sin(x[2])], [0, 1, dt * u[0] * np.cos(x[2])], [0, 0, 1]])


def drive_noise(dt):
    return dt * np.diag([0.02, 0.02, 1e-3])


def sight(x, landmark=(30.0, 5.0)):
    dx, dy = landmark - x[:2]
    return np.array([np.hypot(dx, dy), oracles.wrap(np.arctan2(dy, dx) - x[2])])


def sight_slope(x, landmark=(30.0, 5.0)):
    dx, dy = landmark - x[:2]
    r = np.hypot(dx, dy)
    return np.array([[-dx / r, -dy / r, 0], [dy / r**2, -dx / r**2, -1]])


R, PRIOR = np.diag([0.1, 1e-3]), g.Gaussian([0, 0, 0], [1, 1, 0.01])
ROBOT = g.Model(g.Motion(drive, drive_noise), g.Sensor(sight, angles=[1], cov=R))


# Central differences are good to about eps^(2/3) of the slope in each step, which the filter then carries on.
@pytest.mark.parametrize(("jacobians", "tolerance"), [(True, 1e-9), (False, 1e-7)])
@pytest.mark.parametrize("extras", [False, True])
def test_user_functions_match_filterpy(jacobians, tolerance, extras):
    rng = np.random.default_rng(0)
    model = g.Model(
        g.Motion(drive, drive_noise, drive_slope if jacobians else None),
        g.Sensor(sight, sight_slope if jacobians else None, angles=[1], cov=R),
    )
    dynamics = oracles.Dynamics(drive, drive_slope, drive_noise)
    observations = {"sensor": oracles.Observation(sight, sight_slope, R, (1,))}

    def draw(name):
        return {"u": rng.normal((1, 0.3), 0.1), "args": rng.normal((30, 5), 3)} if extras else {}

    rows = oracles.draw_rows(rng, dynamics, observations, PRIOR.mean, extras=draw)
    oracles.assert_matches_filterpy(model, dynamics, observations, PRIOR, rows, tolerance)


def test_an_angle_in_the_state_stays_within_half_a_turn():
    model = g.Model(g.Motion(drive, drive_noise, angles=[2]), g.Position(std=[1, 1]))
    run = g.estimate(model, np.full((30, 2), np.nan), prior=PRIOR)
    oracles.assert_close(run.x[:, 2], oracles.wrap(0.3 * np.arange(30)))
    oracles.assert_same_states(g.smooth(run), run)


def test_a_function_that_changes_its_argument_does_no_harm():
    def double(x):
        x *= 2
        return x

    motion, prior = g.RandomWalk(1, 1), g.Gaussian(1, 1)
    run = g.estimate(g.Model(motion, g.Sensor(double, std=1)), [1, 2, 3], prior=prior)
    expected = g.estimate(g.Model(motion, g.LinearSensor(2, std=1)), [1, 2, 3], prior=prior)
    oracles.assert_same_runs(run, expected)


@pytest.mark.parametrize("name", ["f", "F", "h", "H"])
def test_an_exception_in_a_function_reaches_the_caller(name):
    def fail(*args):
        raise KeyError(name)

    parts = {"f": drive, "F": drive_slope, "h": sight, "H": sight_slope, name: fail}
    model = g.Model(g.Motion(parts["f"], drive_noise, parts["F"]), g.Sensor(parts["h"], parts["H"], cov=R))
    for run in (oracles.by_estimate, oracles.by_steps):
        with pytest.raises(KeyError, match=name):
            run(model, PRIOR, [oracles.Row(1.0, np.array([30, 0.0]))])


@pytest.mark.parametrize(
    ("h", "jacobian", "message"),
    [
        (lambda x: x, None, r"h of sensor 'sensor' must return shape \(2,\), but returned shape \(3,\)"),
        (lambda x: None, None, "returned None"),
        (lambda x: x[:2] * np.nan, None, "row 0.*returns NaN"),
        (sight, lambda x: sight_slope(x).T, r"jacobian .* must return shape \(2, 3\)"),
    ],
)
def test_a_bad_return_value_is_explained(h, jacobian, message):
    with pytest.raises(g.GatingError, match=message):
        g.estimate(g.Model(ROBOT.motion, g.Sensor(h, jacobian, cov=R)), [[30, 0]], prior=PRIOR)


def test_a_user_sensor_alone_needs_a_prior():
    with pytest.raises(g.GatingError, match="Give prior="):
        g.estimate(ROBOT, [[30, 0]] * 3)


def advance(kf):
    kf.predict(0.5)
    kf.update([29.5, 0.05])
    return kf


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_copies_work_and_are_independent(duplicate):
    kf = advance(g.Filter(duplicate(ROBOT), PRIOR))
    twin, before = advance(duplicate(kf)), kf.x
    oracles.assert_close(kf.x, before)
    del kf
    gc.collect()
    oracles.assert_same_runs(advance(twin), advance(advance(advance(g.Filter(ROBOT, PRIOR)))))
