import numpy as np
import pytest
from scipy import stats

import gating as g
from trials import datasets

FLAT, SPACE = g.ConstantVelocity(2, 0.01), g.ConstantVelocity(3, 0.01)
NORTH_EAST = np.arctan(3 / 4)  # the compass bearing of (3, 4)


def expected(motion, sensor, x, args=None):
    """What the filter expects the sensor to read at x."""
    model = g.Model(motion, sensor)
    z = np.zeros((1, len(model.sensors["sensor"].cov)))
    rows = g.Measurements({"sensor": ([0], z)}, args=args and {"sensor": [args]})
    batch = g.estimate(model, rows, prior=g.Gaussian(x, 1)).innovations.residual[0]
    online = g.Filter(model, prior=g.Gaussian(x, 1)).update(z[0], args=args).residual
    np.testing.assert_allclose(online, batch, atol=1e-12)
    return -batch


@pytest.mark.parametrize(
    ("motion", "sensor", "x", "args", "z"),
    [
        (FLAT, g.Range((0, 0, 12), std=1), [3, 4, 0, 0], None, [13]),
        (FLAT, g.Range((9, 9), std=1), [4, 5, 0, 0], (1, 1, 12), [13]),
        (FLAT, g.Range((9, 9, 9), std=1), [4, 5, 0, 0], (1, 1), [5]),
        (SPACE, g.Range(std=1), [3, 4, 12, 0, 0, 0], None, [13]),
        (FLAT, g.Bearing(std=1), [0, 4, 0, 0], None, [np.pi / 2]),
        (FLAT, g.Bearing(std=1, compass=True), [4, 0, 0, 0], None, [np.pi / 2]),
        (FLAT, g.RangeBearing((0, 0, 12), std=1, compass=True), [3, 4, 0, 0], None, [13, NORTH_EAST]),
        (SPACE, g.Spherical(std=1), [1, 3, 3, 0, 0, 0], (1, 1, 1), [8**0.5, np.pi / 2, np.pi / 4]),
        (FLAT, g.Spherical((0, 0, 2), std=1), [2, 0, 0, 0], None, [8**0.5, 0, -np.pi / 4]),
        (FLAT, g.Landmark((-5, 0), std=1), [0, 0, 0, 1], None, [5, np.pi / 2]),
        (FLAT, g.Landmark(std=1, compass=True), [0, 0, 0, 1], (3, 4, 12), [13, NORTH_EAST]),
        (FLAT, g.Radar(std=1), [6, 1, 2, 7], (1, 1), [5, 0, 2]),
        (FLAT, g.Radar(std=1), [6, 1, 2, 7], (1, 1, 3, 9), [5, 0, -1]),
        (FLAT, g.Radar(std=1), [5, 0, 13, 0], (0, 0, 12), [13, 0, 5]),
        (FLAT, g.Radar(std=1), [5, 0, 13, 0], (0, 0, 12, 0, 0, 13), [13, 0, 17]),
        (SPACE, g.Radar(std=1), [5, 0, 12, 14, 1, 14], (0, 0, 0, 1, 1, 1), [13, 0, 17]),
        (SPACE, g.Speed(std=1), [0, 0, 0, 3, 4, 12], None, [13]),
        (FLAT, g.Heading(std=1, compass=True), [0, 0, 3, 4], None, [NORTH_EAST]),
        (g.ConstantAcceleration(2, 1), g.TurnRate(std=1), [0, 0, 4, 0, 0, 2], None, [0.5]),
    ],
)
def test_readings_match_geometry_worked_by_hand(motion, sensor, x, args, z):
    np.testing.assert_allclose(expected(motion, sensor, x, args), z, atol=1e-12)


def test_a_moving_radar_is_a_still_one_in_its_own_frame():
    rng, t, start = np.random.default_rng(0), np.arange(20.0), np.array([100.0, 50, 30, 1, 2, 0])
    model, velocity = g.Model(SPACE, g.Radar(std=[1, 0.01, 0.1])), np.array([7.0, -3, 1])
    z = model.sensors["sensor"]._ideal(SPACE, start + np.outer(t, [1, 2, 0, 0, 0, 0]))
    z += rng.normal(0, [1, 0.01, 0.1], z.shape)
    platform = np.c_[np.outer(t, velocity), np.tile(velocity, (20, 1))]
    rows = g.Measurements({"sensor": (t, z)}, args={"sensor": platform})
    moving = g.estimate(model, rows, prior=g.Gaussian(start + platform[0], 1))
    np.testing.assert_allclose(
        moving.x - platform, g.estimate(model, z, prior=g.Gaussian(start, 1)).x, atol=1e-9
    )


@pytest.mark.parametrize("compass", [False, True])
@pytest.mark.parametrize(
    ("kind", "motion"), [(g.Spherical, SPACE), (g.Spherical, FLAT), (g.RangeBearing, FLAT), (g.Radar, FLAT)]
)
def test_a_reading_starts_a_state_and_a_track_where_the_target_is(kind, motion, compass):
    model, axes = g.Model(motion, kind((5, -7, 40), std=0.01, compass=compass)), motion.ndim
    sensor, place = model.sensors["sensor"], [-80.0, 30, 90][:axes]
    z = sensor._ideal(motion, np.array([place + [0] * axes]))
    assert sensor._starts_exactly(motion)
    assert sensor._locates
    np.testing.assert_allclose(g.estimate(model, z).x[0, :axes], place)
    np.testing.assert_allclose(sensor._places(z), [place[:2]])
    tracker = g.Tracker(model, birth=g.Gaussian(np.zeros(2 * axes), 1), confirm=(1, 1))
    np.testing.assert_allclose(tracker.step(0.0, z).x[:, :axes], [place])


@pytest.mark.parametrize(
    ("motion", "sensor"),
    [
        (FLAT, g.Range(std=1)),
        (FLAT, g.Bearing(std=1)),
        (FLAT, g.Landmark((1, 1), std=1)),
        (FLAT, g.Speed(std=1)),
        (FLAT, g.Heading(std=1)),
        (SPACE, g.RangeBearing(std=1)),
    ],
)
def test_a_sensor_that_gives_no_position_does_not_claim_to(motion, sensor):
    fitted = g.Model(motion, sensor).sensors["sensor"]
    assert not fitted._starts_exactly(motion)
    assert not fitted._locates


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: expected(FLAT, g.Landmark(std=1), [1, 1, 1, 1]), r"Landmark needs.*at=.*args"),
        (lambda: expected(FLAT, g.Range(std=1), [1, 1, 1, 1], (1, 2, 3, 4)), r"\(x, y\) or \(x, y, z\) for"),
        (lambda: expected(FLAT, g.Radar(std=1), [1, 1, 1, 1], (1, 2, 3, 4, 5)), r"\(x, y, vx, vy\)"),
        (lambda: expected(FLAT, g.Range(std=1), [1, 1, 1, 1], (1, np.nan)), "must be finite"),
        (lambda: g.Range(None, std=1), "at must be"),
        (lambda: g.Bearing(std=1, compass="north"), "compass must be a bool"),
        (lambda: g.Heading(std=1, compass="north"), "compass must be a bool"),
        (lambda: g.Model(FLAT, g.TurnRate(std=1)), "TurnRate needs omega"),
        (lambda: g.Model(g.RandomWalk(2, 1), g.Landmark((1, 1), std=1)), "Landmark needs heading"),
    ],
)
def test_bad_input_is_explained(attempt, message):
    with pytest.raises(g.GatingError, match=message):
        attempt()


def test_a_radar_reads_speed_and_heading_once_they_are_named_and_says_so_until_then():
    def f(x, dt):
        return x + dt * np.array([x[2] * np.cos(x[3]), x[2] * np.sin(x[3]), 0, x[4], 0])

    def h(x):
        r = np.hypot(*x[:2])
        return [r, np.arctan2(x[1], x[0]), x[2] * (x[0] * np.cos(x[3]) + x[1] * np.sin(x[3])) / r]

    rng, std, drift = np.random.default_rng(0), [0.3, 0.003, 0.1], np.array([0.01, 0.01, 0.03, 0.003, 0.001])
    start = x = np.array([200.0, 100, 5, 1, 0.05])
    z = []
    for _ in range(300):
        z.append(rng.normal(h(x), std))
        x = rng.normal(f(x, 1.0), drift)

    def run(sensor, names=None):
        model = g.Model(g.Motion(f, drift**2, angles=[3], names=names), sensor)
        return g.estimate(model, z, prior=g.Gaussian(start, drift**2))

    named = run(g.Radar(std=std), ("x", "y", "speed", "heading", "omega"))
    np.testing.assert_allclose(named.x, run(g.Sensor(h, angles=[1], std=std)).x, atol=1e-6)
    assert stats.chi2.ppf(0.005, 900) < named.innovations.nis.sum() < stats.chi2.isf(0.005, 900)
    named, unnamed = g.check(named), g.check(run(g.Radar(std=std)))
    assert unnamed.status == "inconsistent"
    assert "names=" in str(unnamed)
    assert "names=" not in str(named)


@pytest.mark.parametrize("one_sensor", [True, False])
def test_ranges_to_four_anchors_follow_the_reference(data, one_sensor):
    model, ranges, settings = datasets.uwb_problem(data, one_sensor=one_sensor)
    run, (t, reference) = g.estimate(model, ranges, **settings), datasets.uwb_reference(data)
    truth = np.column_stack([np.interp(run.t.astype(float), t.astype(float), axis) for axis in reference.T])
    assert np.sqrt(np.mean(np.sum((run.x[:, :2] - truth) ** 2, axis=1))) == pytest.approx(0.80, abs=0.005)
