"""Small versions of benchmarks/clutter.py. Each bound is the target, less three standard errors."""

import numpy as np
import pytest
from scipy import stats
from scipy.stats import multivariate_normal

import gating as g
from trials import clutter as trials
from trials.simulate import base_model, positions


def test_scores_are_log_likelihood_ratios():
    tracker = g.Tracker(base_model(), birth=trials.BIRTH, detection_probability=0.9, clutter_density=1e-6)
    scores = [tracker.step(t, [[t, 0]] if t != 5 else []).score for t in range(7)]
    log = tracker.innovations
    hit = np.log(0.9 / 1e-6) + multivariate_normal.logpdf(log.residual[-1], cov=log.S[-1])
    assert np.diff(np.concatenate(scores[-3:])) == pytest.approx([np.log(1 - 0.9 * 0.99), hit])


def test_a_sensor_cannot_miss_what_only_another_sees():
    model = g.Model(
        g.ConstantVelocity(2, 0.1), {"near": g.Position(std=1), "far": g.RangeBearing(std=[1, 0.01])}
    )
    views = {"near": [[0, 50], [-9, 9]], "far": [[100, 120], [3, 3.3]]}
    tracker = g.Tracker(model, birth=trials.BIRTH, max_misses=2, field_of_view=views)
    for t in range(20):
        tracker.step(t, [[100.5 + t, -np.pi]], "far")
        held = [tracker.step(t, [], "near").track.tolist() for _ in range(3)]
    assert held == [[0]] * 3
    assert [len(tracker.step(t, [], "far").track) for t in (25, 26)] == [1, 0]


@pytest.mark.parametrize(("per_gate", "scores"), [(0.05, False), (0.2, True)])
def test_check_does_not_cry_wolf(per_gate, scores):
    assert (
        trials.checked(np.random.default_rng(1), per_gate, 40, scores=scores)[1]
        <= stats.binom.ppf(0.99, 40, 0.05) / 40
    )


def test_check_still_sees_a_large_fault():
    assert trials.checked(np.random.default_rng(1), 0.05, 4, true_r=2.5, scores=True)[0] >= 0.75


def test_a_tracker_that_follows_clutter_does_not_pass():
    rng, model = np.random.default_rng(0), g.Model(g.ConstantVelocity(2, 0.005), g.Position(std=3))
    scans = [(t, rng.uniform(0, 200, (rng.poisson(120), 2))) for t in range(150)]
    tracking = g.Tracker(model, birth=g.Gaussian(np.zeros(4), [1, 1, 0.25, 0.25])).run(scans)
    assert 1 < tracking.innovations._sources[0].crowding < 1.5
    assert g.check(tracking).status == "inconclusive"


def test_diagnose():
    rng = np.random.default_rng(2)
    alarms, _, undecided = trials.diagnosed(rng, 0.2, 12)
    assert alarms <= 2 / 12  # at a rate of 5%, more come once in 50
    assert undecided <= 1 / 12  # or silence would pass
    assert trials.diagnosed(rng, 0.2, 6, true_r=1.5)[1] >= 0.6


def test_diagnose_finds_r_on_crossing_targets():
    rng = np.random.default_rng(4)
    assert trials.diagnosed(rng, 0.2, 2, 2.0, trials.crossing)[1] == 1
    assert (
        trials.diagnosed(rng, 0.2, 3, 1.0, trials.crossing)[0] <= 1 / 3
    )  # at a rate of 5%, more come once in 140


def test_diagnose_finds_r_at_one_false_detection_a_gate():
    verdict = g.diagnose(base_model(), trials.scans(np.random.default_rng(0), 1, 2.0), birth=trials.BIRTH)
    assert verdict.findings[0].cause == "r_too_small"
    assert abs(np.log(verdict.findings[0].size / 2)) < 0.4  # three standard errors


def test_tune_finds_q_r_pd_and_the_density():
    errors = abs(trials.tuned(np.random.default_rng(3), 0.2, 4) - 1)
    assert (errors.mean(axis=0) < [0.2, 0.12, 0.03, 0.1]).all()


def test_with_no_clutter_the_fit_is_the_plain_one():
    z, prior = positions(np.random.default_rng(0), 400), g.Gaussian(np.zeros(4), 100)
    fits = [g.tune(base_model(5, 1), own, prior=prior) for own in (z, list(enumerate(z[:, None])))]
    for name in ("Q", "R[sensor]"):
        assert fits[1].parameters[name].value == pytest.approx(fits[0].parameters[name].value, rel=0.02)


def test_targets_that_share_detections_are_judged_by_the_trackers_log():
    scenario = g.load_scenario("formation")
    verdict = g.diagnose(scenario.model, scenario.simulate().scans, birth=g.Gaussian(np.zeros(4), 225))
    assert verdict.status == "consistent"
    assert verdict.sensors["position"].detectable > 1.5
