import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize

import gating as g
from trials import datasets
from trials.check import fusion_data
from trials.simulate import base_model, positions, spoil

approx = pytest.approx


@pytest.fixture
def z():
    return positions(np.random.default_rng(3), 500)


def noise(fit):
    return [fit.model.motion.q, fit.model.sensors["sensor"].cov[0, 0]]


def test_it_finds_the_top_of_what_estimate_reports(z):
    def loss(theta):
        return -g.estimate(base_model(*np.exp(theta)), z).log_likelihood

    top, fit = minimize(loss, [0, 0], method="Nelder-Mead", tol=1e-8), g.tune(base_model(), z, robust=False)
    assert noise(fit) == approx(np.exp(top.x), rel=1e-3)
    assert fit.log_likelihood == approx(g.estimate(fit.model, z).log_likelihood)
    assert pickle.loads(pickle.dumps(fit)).to_dict() == fit.to_dict()


@pytest.mark.parametrize("outliers", [0, 0.05])
@pytest.mark.parametrize(
    ("q", "r", "unit", "origin"), [(100, 0.01, 1, 0), (1e-9, 1e6, 1e-6, 0), (1, 1, 1e3, 1e7)]
)
def test_start_units_and_origin_do_not_matter(z, q, r, unit, origin, outliers):
    z = spoil(np.random.default_rng(0), z, outliers)
    moved = g.tune(base_model(q, r), (z + origin) * unit, white=True)
    assert np.divide(noise(moved), unit**2) == approx(noise(g.tune(base_model(), z)), rel=2e-3)


@pytest.mark.parametrize("row", [0, 1, 250, 499])
def test_a_wild_row_is_named_and_changes_nothing(z, row):
    clean = g.tune(base_model(), z)
    z[row, 0] += 1e6
    fit = g.tune(base_model(), z)
    assert [outlier.row for outlier in fit.outliers] == [row]
    assert noise(fit) == approx(noise(clean), rel=0.03)


def test_full_r_finds_a_correlation_through_missing_components():
    rng = np.random.default_rng(0)
    z = positions(rng, 3000, r=0) + rng.multivariate_normal([0, 0], [[4, 3], [3, 9]], 3000)
    z[rng.random(z.shape) < 0.1] = np.nan
    fit = g.tune(base_model(), spoil(rng, z, 0.02, 20), R="full", alpha=0.001)
    for name, truth in (("x", 4), ("y", 9), ("x,y", 0.5)):
        low, high = fit.parameters[f"R[sensor][{name}]"].interval
        assert 0.75 * truth < low < truth < high < 1.3 * truth


def test_each_sensor_of_an_extended_filter_has_its_own_factor():
    model, z = fusion_data(np.random.default_rng(0))
    wrong = g.Model(model.motion, {**model.sensors, "gps": g.Position(std=1)})
    (finding,) = g.diagnose(wrong, z, gate=0.99).findings
    assert (finding.cause, finding.sensor, finding.factor) == ("r_too_small", "gps", approx(4, rel=0.2))
    assert "no evidence against Q" in str(finding)
    assert list(g.tune(wrong, z, R={"radar": "fixed"}).parameters) == ["Q", "R[gps]"]


def test_every_way_to_write_the_motion_gives_one_fit(z):
    F, Q = np.kron([[1, 1], [0, 1]], np.eye(2)), np.kron([[1 / 3, 1 / 2], [1 / 2, 1]], np.eye(2))
    prior = g.Gaussian(np.zeros(4), 100)
    expected = g.tune(base_model(1, 1), z, prior=prior).log_likelihood
    for motion in (
        g.LinearMotion(F, Q),
        g.LinearMotion(lambda dt: F, Q),
        g.LinearMotion(F, lambda dt: Q),
        g.Motion(lambda x, dt: F @ x, Q, jacobian=lambda x, dt: F),
    ):
        fit = g.tune(g.Model(motion, g.Position(std=1)), z, prior=prior)
        assert g.estimate(fit.model, z, prior=prior).log_likelihood == approx(expected)


def test_a_turn_model_is_handed_back_as_it_was_fitted(z):
    fit = g.tune(g.Model(g.CoordinatedTurn(1, 1e-4), g.Position(std=1)), z[:200], Q="diagonal", robust=False)
    assert g.estimate(fit.model, z[:200]).log_likelihood == approx(fit.log_likelihood, abs=0.3)


def test_reported_accuracies_are_scaled():
    rng = np.random.default_rng(0)
    claimed = rng.uniform(0.5, 4, 2000)
    z = positions(rng, 2000, r=0) + rng.normal(size=(2000, 2)) * np.sqrt(3 * claimed)[:, None]
    data = g.Measurements({"sensor": (np.arange(2000), z)}, cov={"sensor": claimed})
    fit = g.tune(base_model(), data, robust=False)
    assert fit.model.sensors["sensor"].row_scale == approx(3, rel=0.1)
    assert g.estimate(fit.model, data).log_likelihood == approx(fit.log_likelihood)
    with pytest.raises(g.GatingError, match="their own covariance"):
        g.tune(base_model(), data, R="full")


def test_pooled_runs_share_one_likelihood():
    rng = np.random.default_rng(0)
    runs = [positions(rng, steps) for steps in (50, 80, 120)]
    fit = g.tune(base_model(), runs, t=[np.arange(len(z)) for z in runs], robust=False)
    assert fit.log_likelihood == approx(sum(g.estimate(fit.model, z).log_likelihood for z in runs))


def test_a_collapse_is_named():
    alternating = np.resize([1.0, -1.0], 300) + np.random.default_rng(0).normal(0, 0.3, 300)
    fit = g.tune(g.Model(g.RandomWalk(1, 1), g.Position(std=1)), alternating)
    assert fit.warnings[0].startswith("Q collapses to zero")
    assert fit.parameters["Q"].interval[0] == 0 < fit.model.motion.q < 1e-4
    for exact in (np.zeros((50, 2)), np.outer(np.arange(50), [0.1, 0.7]) + 1e4):
        assert "exactly" in g.tune(base_model(), exact, white=True).warnings[0]


def test_what_cannot_be_identified_is_named(z):
    model = g.Model(g.ConstantVelocity(2, 1), {"gps": g.Position(std=1), "idle": g.Velocity(std=1)})
    assert "cannot identify R[idle]" in g.tune(model, {"gps": (np.arange(500), z)}).warnings[0]
    white = g.Model(g.LinearMotion([[0.0]], 1), g.LinearSensor([[1]], std=1))
    fit = g.tune(
        white, np.random.default_rng(0).normal(size=300), prior=g.Gaussian([0], 1), t0=-1, white=True
    )
    assert [p.interval[0] for p in fit.parameters.values()] == [0, 0]
    assert all(name in " ".join(fit.warnings) for name in ("Q", "R[sensor]", "cannot identify"))


def test_a_wrong_model_is_blamed_and_a_change_shows_in_the_held_out_part(z):
    assert "model is at fault" in g.tune(g.Model(g.RandomWalk(2, 1), g.Position(std=1)), z).warnings[-1]
    z[350:] += np.random.default_rng(0).normal(0, 4, (150, 2))
    fit = g.tune(base_model(), z, holdout=0.3)
    assert (fit.after.status, fit.held_out.status) == ("consistent", "inconsistent")


def test_nile(data):
    fit = g.tune(
        g.Model(g.RandomWalk(1, 1), g.Position(std=1)), datasets.nile(data), robust=False, white=True
    )
    assert noise(fit) == approx([1469.1, 15099], rel=1e-3)


def test_ship(data):
    t, z = datasets.ship(data)
    assert noise(g.tune(base_model(), z, t=t, robust=False, white=True)) == approx(
        [0.061651, 18.5586], rel=0.02
    )


def test_lidar_and_radar(data):
    model, z, start = datasets.lidar_radar_problem(datasets.lidar_radar(data))
    fit = g.tune(model, z, **start, R="diagonal", robust=False, white=True)
    found = [fit.model.motion.q, *(v for s in fit.model.sensors.values() for v in s.cov.diagonal())]
    assert found == approx([20.393, 0.02191, 0.01904, 0.09136, 0.000812, 0.05783], rel=0.02)
    assert fit.log_likelihood == approx(464.676, abs=0.01)


def test_every_ship_tunes_and_no_collapse_is_silent(data):
    for mmsi in pd.read_csv(data / datasets.AIS)["MMSI"].unique():
        t, z = datasets.ship(data, mmsi)
        fit = g.tune(base_model(), z, t=t, white=True)
        q, r = noise(fit)
        assert r < 1e4
        assert (r > 1e-4 and q > 1e-12) or any("collapses" in w or "identify" in w for w in fit.warnings)


@pytest.mark.parametrize("row", [0, 1])
def test_a_moderate_outlier_that_starts_the_state(z, row):
    clean = g.tune(base_model(), z)
    z[row] += 60
    fit = g.tune(base_model(), z)
    assert [outlier.row for outlier in fit.outliers] == [row]
    assert noise(fit) == approx(noise(clean), rel=0.03)


def test_a_wrong_shape_of_r_is_not_taken_for_outliers():
    rng = np.random.default_rng(0)
    for _ in range(10):
        z = positions(rng, 500, r=0) + rng.normal(size=(500, 2)) * [1, 4]
        assert len(g.tune(base_model(), z).outliers) < 5
        assert "diagonal" in g.diagnose(base_model(), z).findings[0].advice


def test_outliers_do_not_condemn_the_held_out_part(z):
    assert g.tune(base_model(), spoil(np.random.default_rng(0), z, 0.05, 30), holdout=0.3).warnings == ()
