import numba
import numpy as np
import pytest
from numba.core.runtime import _nrt_python, rtsys

import gating as g
from gating.models import jitted
from trials import oracles

pytestmark = pytest.mark.skipif(numba.config.DISABLE_JIT, reason="nothing is compiled")
PRIOR, MOTION = g.Gaussian([1, 2], 1), g.RandomWalk(2, 0.1)
Z = np.random.default_rng(0).normal((1, 2), 1, (40, 2))


def move(x, dt, u):
    u *= dt  # which must not reach the next call
    return x[0] + u[0] * np.cos(x[1]), x[1] + u[1]


def look(x):
    if x[0] > 1e3:
        raise KeyError("far")
    return np.array([x[0] + 0.1 * x[1] ** 2, x[1]])


def slope(x):
    return (1, 0.2 * x[1]), (0, 1)


def pick(x, i):
    return x[i] * 1.5


def distance(x, place):
    return np.hypot(x[0] - place[0], x[1] - place[1])


def by_row(x, place):
    return x[0] - place[1]


LOOK = numba.njit(look)


@pytest.fixture
def no_python(monkeypatch):
    """Call it, and any later call of a function through Python fails."""
    return lambda: monkeypatch.setattr("gating.models.callbacks._shaped", None)


@pytest.mark.parametrize("jacobian", [None, slope])
def test_jitted_functions_stay_compiled_and_give_the_same_numbers(jacobian, no_python):
    def run(f, h, H):
        model = g.Model(g.Motion(f, [0.1, 0.1]), g.Sensor(h, H, std=[1, 1]))
        return g.estimate(model, Z, t=np.arange(40) / 2, u=Z / 10, prior=PRIOR)

    expected = run(move, look, jacobian)
    no_python()
    found = run(numba.njit(move), LOOK, jacobian and numba.njit(jacobian))
    np.testing.assert_allclose(found.x, expected.x, atol=1e-8)


@pytest.mark.parametrize(
    ("h", "args"),
    [
        (pick, [0, 1, 1, 0]),
        (distance, [np.array([5.0, 1]), (7, 2), np.array([4, 4]), (3.5, 9.0)]),
        (by_row, [np.eye(2, dtype=np.float32)[0]] * 4),
    ],
)
def test_row_arguments(h, args, no_python):
    z = g.Measurements({"sensor": (np.arange(4.0), Z[:4, :1])}, args={"sensor": args})
    expected = g.estimate(g.Model(MOTION, g.Sensor(h, std=[1])), z, prior=PRIOR)
    if h is not by_row:  # single precision goes through Python
        no_python()
    model = g.Model(MOTION, g.Sensor(numba.njit(h), std=[1]))
    oracles.assert_close(g.estimate(model, z, prior=PRIOR).x, expected.x, 1e-8)
    kf = g.Filter(model, PRIOR)
    for k, arg in enumerate(args):
        kf.predict(float(k > 0))
        kf.update(Z[k, :1], args=arg)
    oracles.assert_close(kf.x, expected.x[-1], 1e-8)


def test_errors_reach_the_caller():
    with pytest.raises(KeyError, match="far"):
        g.estimate(g.Model(MOTION, g.Sensor(LOOK, std=[1, 1])), Z, prior=g.Gaussian([1e4, 0], 1))
    with pytest.raises(g.GatingError, match=r"must return shape \(1,\), but returned shape \(2,\)"):
        g.estimate(g.Model(MOTION, g.Sensor(LOOK, std=[1])), Z[:, :1], prior=PRIOR)


def test_tuning_neither_compiles_nor_leaks():
    model = g.Model(MOTION, g.Sensor(LOOK, std=[1, 1]))
    g.estimate(model, Z, prior=PRIOR)
    compiled = jitted.adapter.cache_info().misses
    g.tune(model, Z, prior=PRIOR)
    assert jitted.adapter.cache_info().misses == compiled
    _nrt_python.memsys_enable_stats()
    before = rtsys.get_allocation_stats()
    g.estimate(model, Z, prior=PRIOR)
    after = rtsys.get_allocation_stats()
    _nrt_python.memsys_disable_stats()
    assert after.alloc - before.alloc == after.free - before.free >= 5 * len(Z)
