"""Late scans, looking ahead, and reports that come one at a time."""

import copy

import numpy as np
import pandas as pd
import pytest

import gating as g
from trials import jpda as trials

TWO = g.Model(trials.MODEL.motion, {"a": g.Position(std=3), "b": g.Position(std=4)})
SCORED = {"detection_probability": 0.85, "clutter_density": 2e-4}


@pytest.mark.parametrize("settings", [{}, SCORED | {"association": "jpda"}, {"max_coast": 5}])
@pytest.mark.parametrize("dates", [False, True])
def test_shuffled_scans_give_the_same_tracks(settings, dates):
    rng = np.random.default_rng(0)
    scans = [(t, z, name) for name in "ab" for t, z in trials.scene(rng, trials.CROSSING, 2e-4, 10)[1]]
    arrival = np.argsort([scan[0] + rng.uniform(0, 3) for scan in scans])
    if dates:
        scans = [(np.datetime64("2024-01-01") + np.timedelta64(int(t), "s"), *rest) for t, *rest in scans]
    ordered = g.Tracker(TWO, birth=trials.BIRTH, **settings).run(sorted(scans, key=lambda scan: scan[0]))
    late = g.Tracker(TWO, birth=trials.BIRTH, max_delay=3, **settings).run([scans[k] for k in arrival])
    assert len(ordered.to_frame()) > 100
    assert late.late == 0
    pd.testing.assert_frame_equal(late.to_frame(), ordered.to_frame(), check_exact=True)
    np.testing.assert_array_equal(late.innovations.nis, ordered.innovations.nis)


def test_a_scan_that_is_too_late_is_counted_and_changes_nothing():
    tracker = g.Tracker(trials.MODEL, birth=trials.BIRTH, max_delay=2)
    before = [tracker.step(t, [[t, 0]]) for t in range(10)][-1]
    np.testing.assert_array_equal(tracker.step(6.5, [[7, 1]]).x, before.x)
    assert tracker.late == 1
    assert "1 scan came too late" in str(tracker)
    assert "over 2 s late" in " ".join(str(g.check(tracker.innovations)).split())


def test_looking_ahead_counts_no_miss():
    tracker = g.Tracker(trials.MODEL, birth=trials.BIRTH, max_misses=1)
    last = [tracker.step(t, [[2.0 * t, 0]]) for t in range(10)][-1]
    twin = copy.copy(tracker)
    for t in range(10, 20):
        assert tracker.predict(t).x[0, 0] == pytest.approx(last.x[0, 0] + (t - 9) * last.x[0, 2])
    np.testing.assert_array_equal(tracker.step(10, [[20, 0]]).P, twin.step(10, [[20, 0]]).P)
    with pytest.raises(g.GatingError, match="before the last scan"):
        tracker.predict(3)


def test_a_report_goes_to_the_track_that_is_due():
    model, found = g.Model(g.RandomWalk(2, 0.05), g.Position(std=2)), []
    reports = [(t, [[0.0, 0.0]]) for t in range(0, 900, 180)] + [
        (t + 0.5, [[30 - t / 30, 0.0]]) for t in range(0, 740, 5)
    ]
    for density in (None, 1e-4):
        tracker = g.Tracker(model, birth=g.Gaussian([0, 0], 1), max_coast=400, target_density=density)
        slow, quick = np.concatenate(tracker.run(sorted(reports)).assignments)[:2]
        step = tracker.step(740.5, [[1.0, 0.0]])
        found.append(step.track[step.detection == 0].item())
    assert found == [slow, quick]
    with pytest.raises(g.GatingError, match="needs max_coast"):
        g.Tracker(model, birth=g.Gaussian([0, 0], 1), target_density=1)


def test_a_far_report_starts_a_track_though_it_is_in_a_gate():
    for density, tracks in ((None, 1), (1e-3, 2)):
        tracker = g.Tracker(
            trials.MODEL, birth=trials.BIRTH, confirm=(1, 1), max_coast=400, target_density=density
        )
        assert len([tracker.step(0, [[0, 0]]), tracker.step(60, [[900, 0]])][1].track) == tracks
