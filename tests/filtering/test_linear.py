"""Random linear problems, against filterpy and the dense joint Gaussian."""

import numpy as np
import pytest
from scipy.linalg import block_diag, expm

import gating as g
from trials import oracles
from trials.oracles import covariance

VARIANTS = ["plain", "fixed", "control", "singular Q", "singular prior", "exact component", "equal times"]


def problem(seed, variant, n, widths, count):
    rng = np.random.default_rng(seed)
    spread = min(0.3, 2.1 / n)  # or a large state would grow until its residuals lose their digits
    A, B = spread * rng.normal(size=(n, n)) - 0.3 * np.eye(n), rng.normal(size=(n, 2))
    Q = covariance(rng, n, n // 2 if variant == "singular Q" else None)
    matrices = (lambda dt: expm(A * dt), lambda dt: Q * dt, lambda dt: B * dt)
    if variant == "fixed":
        matrices = (expm(A), Q, B)
    sensors, observations = {}, {}
    for m in widths:
        H, R = rng.normal(size=(m, n)), covariance(rng, m)
        if variant == "exact component":
            R[0], R[:, 0] = 0, 0
        sensors[f"s{m}"], observations[f"s{m}"] = g.LinearSensor(H, cov=R), oracles.linear_observation(H, R)

    def extras(name):
        if variant == "own cov" and rng.random() < 0.7:
            return {"cov": covariance(rng, len(observations[name].R))}
        return {"u": rng.normal(size=2)} if variant in ("control", "fixed") else {}

    prior = g.Gaussian(rng.normal(size=n), covariance(rng, n, 1 if variant == "singular prior" else None))
    dynamics = oracles.linear_dynamics(*matrices)
    rows = oracles.draw_rows(rng, dynamics, observations, prior.mean, count=count, extras=extras)
    if variant == "fixed":
        rows = [row._replace(t=k + 1.0) for k, row in enumerate(rows)]
    if variant == "equal times":
        rows = [row._replace(t=0.7 * (k // 2)) for k, row in enumerate(rows)]
        rows.sort(key=lambda row: (row.t, row.sensor))
    return g.Model(g.LinearMotion(*matrices), sensors), dynamics, observations, prior, rows


@pytest.mark.parametrize(("seed", "n"), list(enumerate([1, 2, 4, 7, 6, 8, 12, 17])))
@pytest.mark.parametrize("variant", [*VARIANTS, "own cov"])
def test_the_filter_matches_filterpy(variant, seed, n):
    oracles.assert_matches_filterpy(*problem(seed, variant, n, (1, 2, 4), 30))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("known_start", [True, False])
@pytest.mark.parametrize("variant", VARIANTS)
def test_the_smoother_matches_the_joint_gaussian(variant, known_start, seed):
    model, dynamics, observations, prior, rows = problem(seed, variant, 3, (1, 2), 7)
    start = (prior.mean, prior.cov) if known_start else (np.zeros(3), 1e25 * np.eye(3))
    run = oracles.by_estimate(model, prior if known_start else None, rows)
    smoothed = g.smooth(run)
    oracles.assert_same_states(smoothed, oracles.by_joint_gaussian(dynamics, observations, *start, rows))
    assert (smoothed.log_likelihood, smoothed.innovations) == (run.log_likelihood, run.innovations)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("cov", [np.zeros((4, 4)), block_diag(np.ones((2, 2)), 0, 1), np.ones((4, 4))])
@pytest.mark.parametrize("q", [0.0, 0.5])
def test_the_smoother_copes_with_a_singular_prediction(q, cov, seed):
    dynamics = oracles.kinematic(2, q * np.eye(2), "discrete")
    observations = {"sensor": oracles.linear_observation(np.eye(4)[:2], np.eye(2))}
    rows = oracles.draw_rows(np.random.default_rng(seed), dynamics, observations, np.ones(4), count=5)
    model = g.Model(g.ConstantVelocity(2, q, "discrete"), g.Position(std=1))
    smoothed = g.smooth(oracles.by_estimate(model, g.Gaussian(np.ones(4), cov), rows))
    expected = oracles.by_joint_gaussian(dynamics, observations, np.ones(4), cov, rows)
    oracles.assert_same_states(smoothed, expected)
