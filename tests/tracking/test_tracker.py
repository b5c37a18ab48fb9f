import pickle

import numpy as np
import pytest

import gating as g
from trials.simulate import base_model, positions

BIRTH = g.Gaussian([0, 0, 0, 0], [1, 1, 25, 25])


def tracker(**options):
    return g.Tracker(base_model(), birth=BIRTH, **options)


def scans(pattern):
    return [(t, [[100.0, 50.0]] if seen == "x" else []) for t, seen in enumerate(pattern)]


def test_one_target_gives_the_filters_numbers():
    z = positions(np.random.default_rng(1), 300)
    frame = tracker().run((t, [row]) for t, row in enumerate(z)).to_frame()
    run = g.estimate(base_model(), z[1:], prior=g.Gaussian([*z[0], 0, 0], [4, 4, 25, 25]), t0=-1, gate=0.99)
    assert run.innovations.rejected.any()
    assert set(frame.track) == {0}
    np.testing.assert_allclose(frame[["x", "y", "vx", "vy"]], run.x[1:], atol=1e-9)
    assert (frame.detection < 0).tolist() == run.innovations.rejected[1:].tolist()


@pytest.mark.parametrize(
    ("pattern", "confirmed_at"),
    [("xxx", [2]), ("x.x.x", [4]), ("x..x.x", []), ("xxx......", [2, 3, 4, 5, 6])],
)
def test_confirmation_and_deletion(pattern, confirmed_at):
    assert tracker().run(scans(pattern)).to_frame().t.tolist() == confirmed_at


def test_ids_belong_to_the_tracker_and_are_not_reused():
    for _ in range(2):
        result = tracker(max_misses=2).run(scans("xxx..xxx"))
        assert [a.tolist() for a in result.assignments] == [[0], [0], [0], [], [], [1], [1], [1]]


@pytest.mark.parametrize("empty", [[], np.empty(0), np.empty((0, 2))])
def test_tracks_coast_through_an_empty_scan(empty):
    live = tracker(confirm=(1, 1), max_misses=2)
    assert len(live.step(0, empty).track) == 0
    first, second = live.step(1, [[3, 4]]), live.step(2, empty)
    np.testing.assert_allclose(first.P[0], np.diag([4, 4, 25, 25]), atol=1e-12)
    assert second.detection.tolist() == [-1]
    assert second.P[0, 0, 0] == pytest.approx(4 + 25 + 0.5 / 3)
    assert len(live.step(3, empty).track) == 0


def test_life_in_seconds_for_single_reports():
    start = np.datetime64("2020-01-01T00:00:00")
    reports = [(start + k, [[1000.0 * (k % 10), 0.0]]) for k in range(100)] + [(start + 200, [[0.0, 0.0]])]
    model = g.Model(g.ConstantVelocity(2, 0.01, noise="discrete"), g.Position(std=2))
    result = g.Tracker(model, birth=BIRTH, max_coast=30, confirm_within=25).run(reports)
    assert np.concatenate(result.assignments).tolist() == [k % 10 for k in range(100)] + [-1]
    prior = g.Gaussian([0, 0, 0, 0], [4, 4, 25, 25])
    alone = g.estimate(model, np.zeros((9, 2)), t=np.arange(10, 100, 10), prior=prior, t0=0)
    log = result.innovations
    np.testing.assert_allclose(log.S[log.track == 0], alone.innovations.S[2:], rtol=1e-9)


def polar(x):
    return [np.hypot(x[0], x[1]), np.arctan2(x[1], x[0])]


@pytest.mark.parametrize(
    "sensor", [g.RangeBearing(std=[1, 0.01]), g.Sensor(polar, angles=[1], std=[1, 0.01])]
)
def test_birth_and_tracking_across_the_bearing_cut(sensor):
    live = g.Tracker(g.Model(g.ConstantVelocity(2, 0.1), sensor), birth=BIRTH, confirm=(1, 1))
    first = live.step(0, [polar([-500, 20])])
    np.testing.assert_allclose(first.x[0], [-500, 20, 0, 0], atol=1e-3)
    assert np.linalg.eigvalsh(first.P[0, :2, :2]) == pytest.approx([1, 25.04], rel=1e-3)
    frame = live.run((t, [polar([-500, 20 - 4 * t])]) for t in range(1, 12)).to_frame()
    assert set(frame.track) == {0}
    assert frame.y.iloc[-1] == pytest.approx(-24, abs=0.5)


def test_bad_scans_change_nothing():
    live = tracker(history=2)
    live.run(scans("xxxx"))
    saved = pickle.loads(pickle.dumps(live))
    for t, z, message in [(1, [], "earlier"), (5, [[1, 2, 3]], "shape"), (5, [[1, np.nan]], "finite")]:
        with pytest.raises(g.GatingError, match=message):
            live.step(t, z)
    np.testing.assert_array_equal(live.step(5, [[101, 50]]).x, saved.step(5, [[101, 50]]).x)
    assert len(live.innovations) == 2


def test_measurements_run_as_their_scans():
    scenario = g.load_scenario("crossing")
    simulation = scenario.simulate()
    rows, (name,) = simulation.to_frame(), scenario.model.sensors
    z = g.Measurements({name: (rows.t, rows[["x", "y"]])})
    ours, theirs = (
        g.Tracker(scenario.model, birth=g.Gaussian(np.zeros(4), 200)).run(own)
        for own in (z, simulation.scans)
    )
    np.testing.assert_equal(ours.assignments, theirs.assignments)
