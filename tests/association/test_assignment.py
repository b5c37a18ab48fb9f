import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2

import gating as g


def brute_force(predicted, S, z, threshold, cost):
    """Try every assignment. A miss is priced within the tracks that compete."""
    nis = np.array(
        [[(b - a) @ np.linalg.solve(s, b - a) for b in z] for a, s in zip(predicted, S, strict=True)]
    )
    inside = nis <= threshold
    log_det = np.linalg.slogdet(S)[1] * (cost == "likelihood")
    compete = np.linalg.matrix_power(inside @ inside.T + np.eye(len(S)), len(S)) > 0
    miss = threshold + np.array([log_det[rivals].max() for rivals in compete])

    def total(choice):
        return sum(miss[i] if j < 0 else nis[i, j] + log_det[i] for i, j in enumerate(choice))

    options = itertools.product(*([-1, *np.flatnonzero(row)] for row in inside))
    valid = (c for c in options if len({j for j in c if j >= 0}) == sum(j >= 0 for j in c))
    return [[i, j] for i, j in enumerate(min(valid, key=total)) if j >= 0]


@given(st.integers(0, 10**6), st.integers(1, 5), st.integers(1, 5), st.sampled_from(["likelihood", "nis"]))
def test_matches_brute_force_in_any_units(seed, tracks, detections, cost):
    rng = np.random.default_rng(seed)
    predicted, z = rng.normal(0, 3, (tracks, 2)), rng.normal(0, 3, (detections, 2))
    A = rng.normal(size=(tracks, 2, 2))
    S = A @ A.mT + 0.3 * np.eye(2)
    expected = brute_force(predicted, S, z, chi2.ppf(0.99, 2), cost)
    result = g.associate(predicted, S, z, cost=cost)
    assert result.pairs.tolist() == expected
    assert sorted([*result.missed, *result.pairs[:, 0]]) == list(range(tracks))
    assert sorted([*result.unassigned, *result.pairs[:, 1]]) == list(range(detections))
    unit = np.array([1e-6, 1e4])
    assert (
        g.associate(predicted * unit, S * np.outer(unit, unit), z * unit, cost=cost).pairs.tolist()
        == expected
    )


@pytest.mark.parametrize("cost", ["likelihood", "nis"])
def test_the_gate_comes_before_the_assignment(cost):
    result = g.associate([0, 2], 1, [1.5, 6], cost=cost)
    assert (result.pairs.tolist(), result.missed.tolist(), result.unassigned.tolist()) == ([[1, 0]], [0], [1])


def test_a_track_with_nothing_in_its_gate_misses():
    result = g.associate([0, 10], 1, [9.9])
    assert (result.pairs.tolist(), result.missed.tolist()) == ([[1, 0]], [0])


@pytest.mark.parametrize("empty", [[], np.empty(0), np.empty((0, 2))])
def test_empty_scans_and_no_tracks(empty):
    some = [[0, 0], [1, 1], [2, 2]]
    assert g.associate(some, np.eye(2), empty).missed.tolist() == [0, 1, 2]
    assert g.associate(empty, empty, some).unassigned.tolist() == [0, 1, 2]
    assert g.associate(empty, empty, empty).pairs.shape == (0, 2)


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_a_coasting_track_does_not_steal(unit):
    args = np.array([0, 5]) * unit, np.array([1, 100]) * unit**2, [unit]
    assert g.associate(*args).pairs.tolist() == [[0, 0]]
    assert g.associate(*args, cost="nis").pairs.tolist() == [[1, 0]]


def test_other_gates_and_angles():
    assert g.associate([0, 100], 1, [160, 70], gate=None).pairs.tolist() == [[0, 1], [1, 0]]
    corner = [[0, 0]], np.eye(2), [[2.9, 2.9]]
    assert len(g.associate(*corner, gate=g.Gate.per_axis(3)).pairs) == 1
    assert len(g.associate(*corner).pairs) == 0
    assert len(g.associate([3.13], 0.01, [-3.13], angles=[0]).pairs) == 1


def test_bad_input_is_named():
    with pytest.raises(g.GatingError, match="S is not a usable covariance"):
        g.associate([[0, 0]], [[1, 2], [2, 1]], [[1, 1]])
    with pytest.raises(g.GatingError, match=r"z must have shape \(N, 2\)"):
        g.associate([[0, 0]], 1, [[1, 1, 1]])
