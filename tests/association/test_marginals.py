"""JPDA's weights against a list of every assignment."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gating.association.marginals import marginals, propagate
from trials.jpda import cluster, enumerated


def weights(psi):
    track, measurement = np.nonzero(psi)
    found = np.zeros(psi.shape)
    found[track, measurement], beta_0 = marginals(track, measurement, np.log(psi[psi > 0]), len(psi))
    return found, beta_0


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.integers(1, 5), st.integers(1, 6), st.floats(0.1, 1))
def test_small_clusters_are_exact(seed, tracks, detections, filled):
    rng = np.random.default_rng(seed)
    psi = np.exp(rng.normal(0, 4, (tracks, detections))) * (rng.random((tracks, detections)) < filled)
    for found, expected in zip(weights(psi), enumerated(psi), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-12)


def test_belief_propagation_is_near_the_exact_weights():
    rng, errors = np.random.default_rng(0), []
    for _ in range(100):
        psi = cluster(rng, 8)
        track, measurement = np.nonzero(psi)
        beta, _ = propagate(track, measurement, psi[psi > 0], np.ones(len(track)))
        errors.append(abs(beta - weights(psi)[0][psi > 0]).mean())
    assert 0 < np.mean(errors) < 0.02


def test_a_dense_cluster_gives_chances():
    beta, beta_0 = weights(np.exp(np.random.default_rng(0).normal(0, 2, (200, 300))))
    assert beta.sum(axis=1) + beta_0 == pytest.approx(1)
    assert beta.sum(axis=0).max() < 1.001


def test_overwhelming_odds_do_not_overflow():
    beta, beta_0 = marginals(np.array([0, 1]), np.array([0, 0]), np.array([900.0, 900.0]), 2)
    assert [*beta, *beta_0] == pytest.approx([0.5] * 4)
