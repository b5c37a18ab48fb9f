"""The note on states that the sensors do not observe."""

import pickle

import numpy as np
import pytest

import gating as g

T = np.arange(200.0)
X = np.column_stack([4000 + 5 * T, 3000 - 8 * T, 5 + 0 * T, -8 + 0 * T])
BEARING, RANGE = np.arctan2(X[:, 1], X[:, 0])[:, None], np.hypot(*X[:, :2].T)[:, None]


def run_of(streams, unit=1.0, **more):
    """``streams`` holds each sensor with its noise-free readings, and their times if not all."""
    rng, sensors, z = np.random.default_rng(0), {}, {}
    for index, (sensor, values, *rows) in enumerate(streams):
        rows = rows[0] if rows else slice(None)
        sensors[f"s{index}"] = sensor
        z[f"s{index}"] = T[rows], (values + sensor.std * rng.normal(size=values.shape))[rows]
    prior = g.Gaussian(X[0] * unit, np.array([1e4, 1e4, 4, 4]) * unit**2)
    model = g.Model(g.ConstantVelocity(2, 0.01 * unit**2), sensors, **more)
    return g.estimate(model, g.Measurements(z), prior=prior)


def note(subject, **more):
    return " ".join(own for own in g.check(subject, **more).notes if "do not observe" in own)


@pytest.mark.parametrize("unit", [1e-3, 1.0, 1e6])
@pytest.mark.parametrize("method", ["extended", "unscented"])
def test_bearings_or_ranges_from_one_place_hide_the_target_in_any_units(unit, method):
    bearing, ranges = (g.Bearing(std=0.01), BEARING), (g.Range(std=5 * unit), RANGE * unit)
    assert "x, y, vx, vy" in note(run_of([bearing], unit, method=method))
    assert note(run_of([ranges], unit, method=method))
    assert not note(run_of([bearing, ranges], unit, method=method))


def test_velocity_alone_hides_the_position_until_one_fix_comes():
    velocity = (g.Velocity(std=0.1), X[:, 2:])
    assert "observe, x, y, or" in note(run_of([velocity]))
    assert not note(run_of([velocity, (g.Position(std=3), X[:, :2], slice(-1, None))]))


def test_a_wander_is_not_noted():
    assert not note(run_of([(g.Position(std=1, wander=g.Wander(3, np.inf)), X[:, :2])]))


@pytest.mark.parametrize("step", [1e-3, 1.0, 1e3])
def test_ordinary_models_get_no_note(step):
    z = np.random.default_rng(0).normal(size=(100, 2))
    for motion in (g.ConstantVelocity(2, 1.0), g.ConstantAcceleration(2, 1.0)):
        assert not note(g.estimate(g.Model(motion, g.Position(std=1)), z, t=step * T[:100]))


def test_the_note_travels_with_the_log():
    run = run_of([(g.Bearing(std=0.01), BEARING)])
    assert note(pickle.loads(pickle.dumps(run.innovations))) == note(run) != ""
