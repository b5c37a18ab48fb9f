"""The verdict on a tracker's tracks. health_trials.py measures the same rates on more runs."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gating as g
from gating.diagnostics.finding import Rank
from trials import health as trials


def examine(tracking):
    """The finding on the tracks, if any, that comes before all on Q and R."""
    return [own for own in g.check(tracking).findings if own._rank is Rank.TRACKS]


def tracks(tracking):
    return tracking.to_frame().track.nunique()


@pytest.mark.parametrize(
    ("scene", "cause"),
    [
        (trials.two_positions, "misregistration"),
        (trials.two_radars, "misregistration"),
        (trials.turning, "manoeuvres"),
    ],
)
def test_the_first_cause(scene, cause):
    assert trials.outcomes(scene, range(10))[cause] >= 9


@pytest.mark.parametrize("scene", ["the same, aligned radars", "correct, by report", "shipped: crossing"])
def test_correct_trackers_have_healthy_tracks(scene):
    assert sum(bool(examine(trials.SCENES[scene](seed))) for seed in range(13)) <= 1


@settings(max_examples=5, deadline=None, derandomize=True)
@given(st.floats(25, 5000), st.sampled_from([-1, 1]))
def test_any_offset_is_measured_and_giving_it_mends_the_tracks(size, sign):
    (finding,) = examine(trials.two_positions(0, sign * size))
    assert (finding.sensor, finding.component) == ("b", "x")
    assert finding.size == pytest.approx(sign * size, abs=6)  # four standard errors of 10 √(2 / 100)
    mended = trials.two_positions(0, sign * size, offset=finding.remedy.value)
    assert (tracks(mended), examine(mended)) == (1, [])


def test_the_advice_adds_to_the_offset_that_a_sensor_has():
    (finding,) = examine(trials.two_positions(0, offset=[100, 0]))
    assert f"offset=[{100 + finding.size:.4g}, 0]" in finding.advice


@pytest.mark.parametrize("biased", [0, 1])
def test_radars_show_which_of_them_is_off(biased):
    (finding,) = examine(trials.two_radars(0, biased=biased))
    assert (finding.sensor, finding.component) == ("ab"[biased], "bearing")
    assert finding.size == pytest.approx(0.009, rel=0.15)


def test_manoeuvres_are_sized_and_placed_and_the_advised_q_holds_the_track():
    (finding,) = examine(trials.turning(0))
    assert finding.size == pytest.approx(2 * 30 * np.sin(0.4), rel=0.1)
    assert finding.start == pytest.approx(30, abs=2)
    q = float(finding.advice.split("about ")[1].split(",")[0])
    modes = {"calm": g.ConstantVelocity(2, 0.05), "turning": g.ConstantVelocity(2, q)}
    for motion, gate in ((g.Switching(modes, dwell=[30, 2]), 0.9999), (modes["turning"], 0.99)):
        assert tracks(trials.turning(0, motion=motion, gate=gate, max_coast=10, confirm_within=10)) == 1


def test_a_narrow_gate_is_named_and_a_wide_one_mends_it():
    narrow = [trials.straight(seed, gate=g.Gate(0.8, "coast")) for seed in range(5)]
    assert sum(trials.outcome(g.check(own)) == "narrow_gate" for own in narrow) >= 3
    assert tracks(trials.straight(0, gate=g.Gate(0.999, "coast"))) == 3 < tracks(narrow[0])


def test_two_tracks_that_take_turns_on_one_target():
    rng, model = np.random.default_rng(0), g.Model(g.ConstantVelocity(2, 1e-6), g.Position(std=1))
    scans = [(t, [rng.normal([4.5 * (t % 2), 0], 0.2)]) for t in range(60)]
    tracking = g.Tracker(model, birth=g.Gaussian(np.zeros(4), 1e-4), gate=g.Gate(0.9, "coast")).run(scans)
    assert "side by side" in examine(tracking)[0].evidence


def test_by_report_a_tracks_own_rejections_show_and_a_neighbours_reports_do_not():
    noisy = trials.convoy(0, std=6, apart=200)
    assert noisy.innovations.rejected.mean() > 0.1
    assert g.check(noisy).status == "inconsistent"
    near = [trials.convoy(seed) for seed in range(3)]
    assert sum(own.innovations.rejected.sum() for own in near) < sum(
        own._log().rejected.sum() for own in near
    )
    assert np.mean([own.innovations.rejected.mean() for own in near]) < 0.02


def test_the_finding_rides_in_the_log():
    log = trials.two_positions(0).innovations
    for own in (pickle.loads(pickle.dumps(log)), log["b"], [trials.two_positions(1, 0), log]):
        assert trials.outcome(g.check(own)) == "misregistration"


@pytest.mark.parametrize("options", [{}, {"max_coast": 5}])
@pytest.mark.parametrize("count", [0, 1, 3, 6])
def test_short_runs_have_no_finding(count, options):
    model = g.Model(g.ConstantVelocity(2, 1), {"a": g.Position(std=1), "b": g.Position(std=1)})
    scans = [(t, [[t, 0]], "ab"[t % 2]) for t in range(count)]
    assert examine(g.Tracker(model, birth=trials.BIRTH, **options).run(scans)) == []
