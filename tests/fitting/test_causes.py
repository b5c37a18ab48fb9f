"""`diagnose` weighs a sensor's faults, and a Q that varies, against wrong Q and R."""

import numpy as np
import pytest
from scipy import stats

import gating as g
from trials import cause as trials
from trials.check import causes
from trials.simulate import STD, base_model, positions, spoil


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_each_fault_is_named_first_and_its_interval_holds_its_size(rng):
    right, covered, _ = np.transpose([trials.found(rng, fault, 6) for fault in trials.FAULTS])
    runs = 6 * len(right)
    assert right.min() >= 5 / 6
    assert covered.mean() >= stats.binom.ppf(0.01, runs, 0.95) / runs


def test_two_correct_sensors_seldom_raise_an_alarm(rng):
    assert trials.false_alarms(rng, 2, 20) <= 0.15


@pytest.mark.parametrize("fault", ["delay", "offset", "scale", "wander"])
def test_the_remedy_mends_the_filter(rng, fault):
    z, model = trials.pair(rng, fault)[0], trials.pair_model()
    verdict = g.diagnose(model, z)
    assert (verdict.findings[0].remedy.sensor, verdict.findings[0].remedy.setting) == ("b", fault)
    mended = verdict.apply(model)
    assert g.check(g.estimate(mended, z), alpha=0.001).status == "consistent"


def test_a_late_sensor_does_not_get_the_sound_one_blamed(rng):
    (finding,) = g.diagnose(*trials.late_positions(rng)).findings
    assert (finding.cause, finding.sensor, finding.size) == ("delay", "gps", pytest.approx(0.2, abs=0.005))


def test_one_stream_under_two_names(rng):
    z, t = positions(rng, 300), np.arange(300.0)
    (finding,) = g.diagnose(trials.pair_model(), {"a": (t, z), "b": (t, z)}).findings
    assert (finding.cause, finding.sensor) == ("duplicate", "b")
    later = g.diagnose(trials.pair_model(), {"a": (t + 2.1, z.round(2)), "b": (t, z)}).findings[0]
    assert (later.cause, later.sensor) == ("duplicate", "a")
    assert "2.1 s later" in later.evidence


def test_coarse_sensors_that_often_agree_are_not_duplicates(rng):
    x, t = np.cumsum(rng.normal(0, 0.2, 500)), np.arange(500.0)
    model = g.Model(g.RandomWalk(1, 0.04), {name: g.Position(std=0.4) for name in "ab"})
    z = {name: (t, (x + rng.normal(0, 0.3, 500)).round()) for name in "ab"}
    assert "duplicate" not in causes(g.diagnose(model, z))


def test_no_one_q_fits_a_target_that_parks(rng):
    assert trials.uneven(rng, 5) >= 0.8


def test_two_causes_and_a_wrong_r_in_pooled_runs(rng):
    logs = [trials.pair(rng, "delay", 300)[0] for _ in range(2)]
    logs = [{**z, "b": (z["b"][0], z["b"][1] + [0, 4])} for z in logs]
    found = {f.cause: f for f in g.diagnose(trials.pair_model(std=STD / 2), logs).findings}
    assert set(list(found)[:2]) == {"delay", "bias"}
    offset = found["bias"]  # either sensor could hold it, so it goes to the one said to be noisier
    assert (offset.sensor, offset.component, offset.size) == ("a", "y", pytest.approx(-4, abs=0.5))
    assert (found["r_too_small"].sensor, found["r_too_small"].factor) == ("b", pytest.approx(4, rel=0.2))


def test_heavy_tails_do_not_hide_a_wrong_r(rng):
    z = positions(rng, r=0) + STD * rng.standard_t(3, (1000, 2))
    assert causes(g.diagnose(base_model(r=0.4), z))[0] == "r_too_small"


def test_outliers_do_not_hide_a_delay(rng):
    z = {name: (t, spoil(rng, own, 0.02, 30)) for name, (t, own) in trials.pair(rng, "delay")[0].items()}
    assert causes(g.diagnose(trials.pair_model(), z))[0] == "delay"


def test_a_wrong_prior_is_no_offset(rng):
    model, z = trials.late_positions(rng)
    z = {"speed": tuple(own[:600] for own in z["speed"]), "gps": (z["gps"][0][:300] - 0.2, z["gps"][1][:300])}
    verdict = g.diagnose(model, z, prior=g.Gaussian([5, 0, 0, 0], 1))
    assert not any("offset=" in finding.advice for finding in verdict.findings)
