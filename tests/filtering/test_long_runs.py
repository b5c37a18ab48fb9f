"""Long logs take a loop compiled for their size, which reuses a settled gain. Neither may show."""

import numpy as np
import pytest

import gating as g
from gating.filtering.problem import SIZED_STEPS as COUNT
from trials import oracles

MODEL = g.Model(g.ConstantVelocity(2, 0.5), g.Position(cov=[[4, 1], [1, 3]]))
PRIOR = g.Gaussian(np.zeros(4), 10)


def log(regular):
    rng = np.random.default_rng(0)
    dt = np.full(COUNT, 0.5) if regular else rng.uniform(0.1, 1, COUNT)
    dt[1000], dt[1500], dt[4000:] = 7, 0, 2 * dt[4000:]
    z = rng.normal(size=(COUNT, 2))
    z[500], z[800, 0], z[2000:2005] = np.nan, np.nan, np.nan
    z[2500], z[2800] = (10, 0), (500, 500)
    z[3200:] += 100
    return [oracles.Row(*pair) for pair in zip(np.cumsum(dt), z, strict=True)]


@pytest.mark.parametrize(
    ("regular", "prior", "gate"),
    [
        (False, PRIOR, 0.99),
        (True, PRIOR, None),
        (True, None, g.Gate(0.99, recover_after=3)),
        (True, PRIOR, g.Gate.per_axis(3)),
    ],
)
def test_a_long_run_equals_the_stepwise_filter(regular, prior, gate):
    rows = log(regular)
    run = oracles.by_estimate(MODEL, prior, rows, gate)
    oracles.assert_same_runs(run, oracles.by_steps(MODEL, prior, rows, gate))
    assert run.innovations.rejected.any() == (gate is not None)
    innovations = run.innovations
    S = np.where(np.isnan(innovations.S), np.eye(2), innovations.S)
    terms = innovations.nis + np.linalg.slogdet(S)[1] + innovations.dof * np.log(2 * np.pi)
    oracles.assert_close(run.log_likelihood, -np.nansum(terms) / 2)


def test_a_settled_gain_does_not_change_the_smoother():
    rows = log(regular=True)
    own_noise = [row._replace(cov=MODEL.sensors["sensor"].cov) for row in rows]  # which never settles
    oracles.assert_same_states(*(g.smooth(oracles.by_estimate(MODEL, PRIOR, r)) for r in (rows, own_noise)))


def test_a_wide_state_in_vector_instructions_matches_filterpy():
    rng = np.random.default_rng(0)
    H, R = rng.normal(size=(3, 9)), oracles.covariance(rng, 3)
    model = g.Model(g.ConstantAcceleration(3, 0.5), g.LinearSensor(np.eye(3, 9) + H, cov=R))
    dynamics, seen = oracles.kinematic(3, 0.5 * np.eye(3)), oracles.linear_observation(np.eye(3, 9) + H, R)
    prior, z = g.Gaussian(np.zeros(9), 10), rng.normal(size=(COUNT, 3))
    z[5, 1] = z[9] = np.nan
    rows = [oracles.Row(*pair) for pair in zip(np.cumsum(rng.uniform(0.1, 1, COUNT)), z, strict=True)]
    expected = oracles.by_filterpy(dynamics, {"sensor": seen}, prior, rows[:30])
    run = oracles.by_estimate(model, prior, rows)
    oracles.assert_close(run.x[:30], expected.x)
    oracles.assert_close(run.P[:30], expected.P)
