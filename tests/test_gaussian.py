import numpy as np
import pytest
from scipy.stats import multivariate_normal

import gating as g
from trials.oracles import assert_close, covariance


@pytest.mark.parametrize("size", [1, 2, 5])
def test_distances_and_density_match_the_textbook(size):
    rng = np.random.default_rng(size)
    mean, cov, x = rng.normal(size=size), covariance(rng, size), rng.normal(size=(7, size))
    law, squared = g.Gaussian(mean, cov), np.einsum("ki,ij,kj->k", x - mean, np.linalg.inv(cov), x - mean)
    assert_close(law.squared_distance(x), squared)
    assert_close(law.distance(x), np.sqrt(squared))
    assert_close(law.whiten(x) @ np.linalg.cholesky(cov).T, x - mean)
    assert_close(law.logpdf(x), multivariate_normal(mean, cov).logpdf(x))
    assert_close(g.nis(x - mean, cov), squared)
    assert_close(g.nis(x - mean, [cov] * 7), squared)
    assert np.ndim(law.squared_distance(x[0])) == 0


@pytest.mark.parametrize("point", [[3, 4], [[3], [4]]])
def test_a_distance_is_not_its_square(point):
    law = g.Gaussian([0, 0], 1)
    assert (law.distance(point), law.squared_distance(point), g.nis(point, np.eye(2))) == (5, 25, 25)


def test_distance_does_not_depend_on_units():
    assert_close(g.Gaussian([0, 0], [1e4, 1e-14]).squared_distance([100, 1e-6]), 101)


def test_nis_leaves_out_missing_components():
    assert_close(g.nis([[3, np.nan], [np.nan, np.nan], [3, 3]], [[3, 1], [1, 3]]), [3, np.nan, 4.5])


@pytest.mark.parametrize(
    ("S", "reason"),
    [
        ([[1, 2], [2, 1]], "not positive semi-definite"),
        ([[1, 1], [1, 1]], "singular"),
        ([[1, 0.5], [0, 1]], "not symmetric"),
        ([1, -1], "negative variance"),
        (np.eye(3), "shape"),
        ([1, np.inf], "finite"),
    ],
)
def test_a_matrix_that_is_no_covariance_is_refused_by_name(S, reason):
    with pytest.raises(g.GatingError, match=f"^S .*{reason}"):
        g.nis([10, -10], S)
    with pytest.raises(g.GatingError, match=f"^cov .*{reason}"):
        g.Gaussian([0, 0], S).distance([10, -10])


def test_a_bad_matrix_in_a_stack_is_refused_by_row():
    with pytest.raises(g.GatingError, match="S in row 1"):
        g.nis(np.ones((3, 2)), [np.eye(2), [[1, 2], [2, 1]], np.eye(2)])


def test_a_gaussian_owns_read_only_copies():
    mean, cov = np.zeros(2), np.eye(2)
    law = g.Gaussian(mean, cov)
    mean[:], cov[:] = 5, 5
    assert law.distance([3, 4]) == 5
    assert not law.mean.flags.writeable
    assert not law.cov.flags.writeable
