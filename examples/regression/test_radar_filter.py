"""Run with pytest. The first time, add --update-baselines."""

import numpy as np
import pytest
import radar_filter

import gating
from gating.testing import assert_consistent

START = [-3000.0, -5.0, 0.0, 0.0]  # due west and flying away, so that the bearing crosses ±π


def flight(rng, steps=500, dt=0.5, q=0.5):
    """Measurements from a simulation that shares no number with the filter."""
    noise = q * np.array([[dt**3 / 3, dt**2 / 2], [dt**2 / 2, dt]])
    state = rng.normal(START, 1).reshape(2, 2)
    for kick in rng.multivariate_normal([0, 0], noise, (steps, 2)):
        state = state @ np.array([[1, 0], [dt, 1]]) + kick
        x, y = state[:, 0]
        bearing = np.angle((x + 1j * y) * np.exp(1j * rng.normal(0, 1e-5**0.5)))
        yield np.array([np.hypot(x, y) + rng.normal(0, 2), bearing])


@pytest.fixture
def log():
    kf = radar_filter.make_filter(START)
    with gating.watch(kf) as log:
        for z in flight(np.random.default_rng(0)):
            radar_filter.step(kf, z)
    return log


def test_consistent(log):
    assert_consistent(log)


def test_no_worse_than_before(log, gating_baseline):
    gating_baseline(log)
