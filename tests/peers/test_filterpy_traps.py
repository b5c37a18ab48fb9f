"""What filterpy really computes, by every way in: watch, a Saver, to_model and set_noise."""

import warnings

import numpy as np
import pytest
from filterpy import kalman
from filterpy.common import Saver

import gating as g
from gating.filterpy import set_noise, to_innovations, to_model
from trials.simulate import positions

F, H = np.kron([[1.0, 1], [0, 1]], np.eye(2)), np.eye(2, 4)
Q = np.kron([[1 / 3, 1 / 2], [1 / 2, 1]], np.eye(2))
Z = positions(np.random.default_rng(0), 600, q=1, r=1)


def linear(kind=kalman.KalmanFilter, **changes):
    kf = kind(4, 2)
    for name, value in {"x": np.zeros(4), "P": 10 * np.eye(4), "F": F, "H": H, "Q": Q, **changes}.items():
        setattr(kf, name, value)
    return kf


class Late(kalman.UnscentedKalmanFilter):
    """Updates on the points that went through fx, as filterpy 1.4.5 does."""

    def compute_process_sigmas(self, *args, **kwargs):
        super().compute_process_sigmas(*args, **kwargs)
        self.moved = self.sigmas_f.copy()

    def predict(self):
        super().predict()
        self.sigmas_f[:] = self.moved


class Redrawn(kalman.UnscentedKalmanFilter):
    """Follows the advice."""

    def predict(self):
        super().predict()
        self.sigmas_f = self.points_fn.sigma_points(self.x, self.P)


def unscented(kind, spread=0.5):
    kf = kind(4, 2, 1, lambda x: x[:2], lambda x, dt: F @ x, kalman.MerweScaledSigmaPoints(4, spread, 2, 0))
    kf.P, kf.Q = 10 * np.eye(4), Q
    return kf


@pytest.fixture(params=["watch", "saver"])
def record(request):
    def run(kf, z=Z, batch=False, update=()):
        saver = Saver(kf, ignore=("mahalanobis", "likelihood", "log_likelihood"))
        saver, log = (None, g.watch(kf)) if request.param == "watch" else (saver, None)
        if batch:
            kf.batch_filter(z, saver=saver)
        for row in () if batch else z:
            kf.predict()
            kf.update(row, *update)
            if saver is not None:
                saver.save()
        return to_innovations(saver) if log is None else log.innovations

    return run


def test_fading_memory_is_named(record):
    verdict = g.check(record(linear(alpha=1.2)))
    (finding,) = verdict.findings
    assert (finding.cause, finding.factor) == ("underconfident", None)
    assert "fading memory (alpha = 1.2)" in finding.advice
    assert "fading" not in str(g.check(record(linear())))


def test_fading_memory_is_no_excuse_for_overconfidence(record):
    verdict = g.check(record(linear(alpha=1.02, R=np.eye(2) / 20)))
    assert verdict.findings[0].cause == "r_too_small"
    assert "fading memory" in verdict.notes[0]


def test_fading_memory_does_not_convert_in_silence():
    with pytest.raises(g.GatingError, match="fading memory"):
        to_model(linear(alpha=1.2))
    with pytest.warns(g.GatingWarning, match="fading memory"):
        set_noise(linear(alpha=1.2), to_model(linear()))


def test_batch_filter_puts_a_bare_number_on_the_diagonal(record):
    log = record(linear(Q=0.5, R=2.0), Z[:20], batch=True)
    np.testing.assert_allclose(log.nis, record(linear(Q=np.eye(4) / 2, R=2 * np.eye(2)), Z[:20]).nis)
    assert not g.check(log).notes


@pytest.mark.parametrize(("shape", "batch"), [("number", False), ("vector", False), ("vector", True)])
def test_a_q_that_is_spread_over_the_matrix_is_named(record, shape, batch):
    value, words = (0.5, "single number") if shape == "number" else (np.full(4, 0.5), "vector")
    with pytest.warns(g.GatingWarning, match=f"Q is a {words}"):
        log = record(linear(Q=value), Z[:5], batch)
    np.testing.assert_allclose(log.nis, record(linear(Q=np.full((4, 4), 0.5)), Z[:5]).nis)
    with pytest.raises(g.GatingError, match=f"Q is a {words}"):
        to_model(linear(Q=value))


@pytest.mark.parametrize(("R", "words"), [(0.5, "R is a single number"), (np.full(2, 0.5), "R is a vector")])
def test_an_r_that_is_spread_over_the_matrix_is_named(record, R, words):
    kf = unscented(Redrawn) if np.ndim(R) else linear()  # the linear update itself fails on a vector
    kf.R = R
    with pytest.warns(g.GatingWarning, match=words):
        log = record(kf, Z[:1])
    assert log.S[0, 0, 1] == pytest.approx(0.5)
    with pytest.raises(g.GatingError, match=words):
        to_model(linear(R=R))


def test_an_extended_filter_spreads_a_vector_too(record):
    with pytest.warns(g.GatingWarning, match="Q is a vector"):
        record(
            linear(kalman.ExtendedKalmanFilter, Q=np.ones(4)), Z[:5], update=(lambda x: H, lambda x: H @ x)
        )


def test_unequal_variances_in_a_vector_leave_no_covariance(record):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", g.GatingWarning)
        with pytest.raises(g.GatingError, match="adds a vector to every row"):
            record(linear(Q=np.arange(1.0, 5)), Z[:5])


def test_the_q_that_is_passed_is_the_one_judged():
    kf = linear(Q=0.5)
    g.watch(kf)
    kf.predict(Q=Q)
    with pytest.warns(g.GatingWarning, match="Q is a vector"):
        kf.predict(Q=np.ones(4))


@pytest.mark.parametrize(("B", "size"), [(2.0, 4), (np.arange(4.0), 1), (np.ones((4, 2)), 2)])
def test_the_model_is_driven_as_the_filter_is(B, size):
    kf, u = linear(B=B), np.tile(np.arange(1.0, size + 1), (10, 1))
    run = g.estimate(to_model(kf), Z[:10], u=u, prior=g.Gaussian(kf.x, kf.P), t0=-1, gate=None)
    np.testing.assert_allclose(run.x, kf.batch_filter(Z[:10], us=u.squeeze())[0])


@pytest.mark.parametrize(("level", "passed"), [(1, False), (1, True), (0, False), (0, True)])
def test_an_h_that_changes_with_the_weekday_is_one_sensor(level, passed):
    kf = kalman.KalmanFilter(8, 1)
    log = g.watch(kf)
    for day in range(21):
        today = np.r_[level, np.eye(7)[day % 7]][None]
        kf.H = kf.H if passed else today
        kf.predict()
        kf.update(None if day == 3 else 1.0, H=today if passed else None)
    assert (log.sensors, len(log)) == (("sensor",), 21)


@pytest.mark.parametrize(
    ("second", "R", "same_step"),
    [([1.0, 1], 1, True), ([1.0, 1], 4, False), ([0.0, 1], 4, False), ([0.0, 1], 1, True)],
)
def test_two_sensors_of_one_size_stay_two(second, R, same_step):
    kf = kalman.KalmanFilter(2, 1)
    log = g.watch(kf)
    for _ in range(3):
        kf.predict()
        kf.update(1.0, R=1, H=np.eye(1, 2))
        if not same_step:
            kf.predict()
        kf.update(1.0, R=R, H=np.array([second]))
    assert log.sensor.tolist() == ["sensor1", "sensor2"] * 3


@pytest.mark.parametrize("spread", [1e-3, 0.5])
def test_a_ukf_that_leaves_q_out_is_recorded_and_r_is_not_blamed(record, spread):
    log = record(unscented(Late, spread))
    # Q a step late is F Q Fᵀ on time.
    np.testing.assert_allclose(log.nis[50:], record(linear(Q=F @ Q @ F.T)).nis[50:], atol=1e-2)
    (finding,) = g.check(log).findings
    assert (finding.cause, finding.factor) == ("underconfident", None)
    assert "leaves the step's Q out of S" in finding.advice


@pytest.mark.parametrize("spread", [1e-3, 0.5])
def test_a_ukf_that_draws_its_points_again_is_cleared(record, spread):
    verdict = g.check(record(unscented(Redrawn, spread)))
    assert verdict.status == "consistent"
    assert "UKF" not in str(verdict)


def test_the_installed_ukf_is_judged_by_what_it_does(record):
    log = record(unscented(kalman.UnscentedKalmanFilter), Z[:20])
    exact = np.allclose(log.S, record(linear(), Z[:20]).S)
    assert any("Q out of S" in note for note in g.check(log).notes) != exact


@pytest.mark.parametrize("kind", [Late, Redrawn])
def test_sigma_points_are_stale_only_without_a_predict(kind):
    kf = unscented(kind)
    g.watch(kf)
    for _ in range(3):  # at rest, so that every prediction is the same
        kf.predict()
        kf.update(np.zeros(2))
    with pytest.warns(g.GatingWarning, match="stale sigma points"):
        kf.update(np.zeros(2))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("gate", [None, 0.99])
@pytest.mark.parametrize("huge", [1e120, 1.797e308])
def test_one_huge_measurement_is_a_finding(huge, gate):
    rng = np.random.default_rng(0)
    z = np.cumsum(rng.normal(size=300)) + rng.normal(size=300)
    z[100] = huge
    kf = kalman.KalmanFilter(1, 1)
    kf.H[:] = 1
    with g.watch(kf, gate=gate) as log:
        kf.batch_filter(z)
    verdict = g.check(log)
    assert verdict.status == "inconsistent"
    assert log.rejected[100] == bool(gate)
    assert "t = 100" in verdict.findings[0].evidence
    assert "NIS over 1e+100" in verdict.findings[0].evidence


@pytest.mark.skipif(not hasattr(kalman.KalmanFilter, "update_sequential"), reason="filterpy 1.4 has none")
def test_a_saver_of_sequential_updates_is_refused_even_after_a_whole_one():
    kf, rng = kalman.KalmanFilter(2, 2), np.random.default_rng(0)
    kf.H, saver = np.eye(2), Saver(kf)
    for k in range(20):
        kf.predict()
        z = rng.normal(size=2)
        kf.update(z) if k < 3 else [kf.update_sequential(i, z[i]) for i in range(2)]
        saver.save()
    with pytest.raises(g.GatingError, match="update_sequential"):
        g.filterpy.to_innovations(saver)
