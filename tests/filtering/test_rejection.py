"""What a filter does about measurements outside its gate."""

import numpy as np
import pytest
from scipy.stats import chi2

import gating as g
from trials import oracles
from trials.oracles import assert_close

P, R = np.array([[2.0, 1], [1, 2]]), np.array([[1, 0.3], [0.3, 1]])
WALK = g.Model(g.RandomWalk(1, 0.01), g.Position(cov=1))


def updated(z, gate):
    kf = g.Filter(g.Model(g.RandomWalk(2, 1), g.Position(cov=R)), g.Gaussian([0, 0], P), gate=gate)
    return kf, kf.update(z)


def longest_streak(flags):
    return np.diff(np.flatnonzero(~np.r_[False, flags, False])).max() - 1


@pytest.mark.parametrize("z", [[6, 0], [5, np.nan], [np.nan, 5]])
def test_a_near_miss_inflates_the_covariance_and_keeps_the_state(z):
    kf, update = updated(z, 0.99)
    seen, m = ~np.isnan(z), update.dof
    c = chi2.sf(chi2.ppf(0.99, m), m + 2) / 0.01 - 1
    assert not update.accepted
    assert_close(kf.x, 0)
    assert_close(kf.P, P + c * P[:, seen] @ np.linalg.solve((P + R)[np.ix_(seen, seen)], P[seen]))


@pytest.mark.parametrize(("share", "inflates"), [(0.999, True), (1.001, False), (1e6, False)])
def test_a_gross_outlier_coasts(share, inflates):
    kf, _ = updated([np.sqrt(3 * share * chi2.isf(1e-6, 1)), np.nan], 0.99)
    assert np.allclose(kf.P, P) != inflates


@pytest.mark.parametrize("gate", [g.Gate(0.99, "coast"), g.Gate.from_nis(9, "coast"), g.Gate.per_axis(3)])
def test_coasting_changes_nothing(gate):
    kf, update = updated([6, 0], gate)
    assert not update.accepted
    assert_close(kf.x, 0)
    assert_close(kf.P, P)


def test_the_gate_has_the_degrees_of_freedom_of_what_was_measured():
    partial, whole = updated([4.8, np.nan], 0.99)[1], updated([4.8, 4.8 * 1.3 / 3], 0.99)[1]
    assert_close(partial.nis, whole.nis)
    assert (partial.accepted, whole.accepted) == (False, True)


@pytest.mark.parametrize(
    ("sigmas", "accepted"), [([2.9, -2.9], True), ([0, 3.1], False), ([np.nan, 2.9], True)]
)
def test_a_per_axis_gate_is_a_box(sigmas, accepted):
    assert updated(np.sqrt(3) * np.array(sigmas), g.Gate.per_axis(3))[1].accepted == accepted


def test_a_jump_locks_a_plain_gate_out():
    run = g.estimate(WALK, np.repeat([0, 10], [300, 1500]), gate=g.Gate(0.99, "coast"))
    assert longest_streak(run.innovations.rejected) == 1397


def test_recovery_ends_a_lock_out():
    run = g.estimate(WALK, np.repeat([0, 10], 300), gate=g.Gate(0.99, recover_after=5))
    assert np.flatnonzero(run.innovations.rejected).tolist() == [300, 301, 302, 303, 304]
    assert abs(run.x[305, 0] - 10) < 1
    assert_close(g.smooth(run).x[:300], 0)


def test_lone_spikes_never_trigger_recovery():
    z = np.zeros(400)
    z[200::2] = 50
    run = g.estimate(WALK, z, gate=g.Gate(0.99, recover_after=2))
    assert run.innovations.rejected.sum() == 100
    assert_close(run.x, 0)


def test_each_sensor_counts_its_own_rejections():
    model = g.Model(WALK.motion, dict.fromkeys("ab", g.Position(cov=1)))
    kf = g.Filter(model, g.Gaussian(0, 1), gate=g.Gate(0.99, recover_after=2))
    assert not any(kf.update(50, name).accepted for name in "ab")
    assert_close(kf.x, 0)


def test_inflation_prevents_the_lock_outs_that_coasting_suffers():
    rng, dynamics = np.random.default_rng(0), oracles.kinematic(2, 0.5 * np.eye(2))
    model, prior = g.Model(g.ConstantVelocity(2, 0.5), g.Position(std=2)), g.Gaussian(np.zeros(4), 1)
    runs, F, x, truth = 60, dynamics.F(None, 1.0), rng.normal(size=(60, 4)), []
    for noise in rng.multivariate_normal(np.zeros(4), dynamics.Q(1.0), (1000, runs)):
        truth.append(x[:, :2])
        x = x @ F.T + noise
    logs = rng.normal(truth, 2).swapaxes(0, 1)

    def locked_out(on_reject):
        gated = (g.estimate(model, z, prior=prior, gate=g.Gate(0.95, on_reject)) for z in logs)
        return sum(longest_streak(run.innovations.rejected) >= 10 for run in gated)

    assert locked_out("inflate") == 0
    assert locked_out("coast") > runs / 2


def test_a_recovery_moves_the_position_and_not_the_wander():
    model = g.Model(g.RandomWalk(1, 1e-6), g.Position(std=0.1, wander=g.Wander(3, 1000)))
    run = g.estimate(model, np.repeat([0.0, 100.0], 50), gate=g.Gate(0.99, recover_after=3))
    assert abs(run.x[-1, 0] - 100) < 3
    assert run.P[-1, 1, 1] < 1.1 * 3**2
