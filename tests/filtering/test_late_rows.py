"""A live filter that is given stamps, against `estimate` on the same rows in order."""

import copy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gating as g
from trials.simulate import base_model, wander

PRIOR = g.Gaussian([0, 0, 0, 0], 50)


def two_sensors(delay=0.0, motion=None):
    sensors = {"a": g.Position(std=2), "b": g.Position(std=1, delay=delay)}
    return g.Model(motion or g.ConstantVelocity(2, 0.5), sensors)


def streams_of(rng):
    """On a grid of quarter seconds, so that the two sensors often share a time. Some rows are wild."""
    path = wander(rng, np.full(60, 0.25))[:, :2]
    picks = {name: np.sort(rng.choice(60, 25, replace=False)) for name in "ab"}
    return {
        name: (100 + k / 4, path[k] + rng.normal(size=(25, 2)) * rng.choice([1, 1, 1, 9], (25, 1)))
        for name, k in picks.items()
    }


def feed(kf, streams, rng, spread, stamp=float):
    rows = [(t, z, name) for name, own in streams.items() for t, z in zip(*own, strict=True)]
    for k in np.argsort([row[0] + rng.uniform(0, spread) for row in rows], kind="stable"):
        kf.update(rows[k][1], rows[k][2], t=stamp(rows[k][0]))
    return kf


def assert_same(kf, run):
    np.testing.assert_allclose(kf.x, run.x[-1], atol=1e-7)
    np.testing.assert_allclose(kf.P, run.P[-1], atol=1e-7)
    for key in ("t", "nis", "accepted", "residual", "S"):
        np.testing.assert_allclose(getattr(kf.innovations, key), getattr(run.innovations, key), atol=1e-6)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.integers(0, 999),
    st.sampled_from([0.0, 0.5, -0.75]),
    st.sampled_from([None, 99.0]),
    st.sampled_from([PRIOR, None]),
)
def test_shuffled_rows_give_what_time_order_gives(seed, delay, t0, prior):
    rng, model, gate = np.random.default_rng(seed), two_sensors(delay), g.Gate(0.99, recover_after=3)
    streams, t0 = streams_of(rng), prior and t0
    kf = feed(g.Filter(model, prior, gate=gate, t0=t0, max_delay=2), streams, rng, 2)
    assert kf.late == 0
    assert_same(kf, g.estimate(model, g.Measurements(streams), prior=prior, t0=t0, gate=gate))


def test_rows_in_order_need_no_max_delay():
    rng = np.random.default_rng(0)
    streams, model = streams_of(rng), two_sensors(0.375)
    kf = feed(g.Filter(model, PRIOR), streams, rng, 0)
    assert_same(kf, g.estimate(model, g.Measurements(streams), prior=PRIOR))
    with pytest.raises(g.GatingError, match="give max_delay"):
        kf.update([0, 0], "a", t=101)


def test_late_rows_before_the_state_could_be_started():
    rng, places = np.random.default_rng(1), {"a": [0, 0], "b": [100, 0], "c": [0, 100]}
    model = g.Model(g.ConstantVelocity(2, 0.01), {k: g.Range(std=0.1, at=at) for k, at in places.items()})
    times = {name: np.arange(20) + k / 4 for k, name in enumerate(places)}
    streams = {
        name: (t, np.hypot(30 + t - places[name][0], 40 - places[name][1]) + 0.1 * rng.normal(size=20))
        for name, t in times.items()
    }
    ordered = feed(g.Filter(model, None), streams, rng, 0)
    shuffled = feed(g.Filter(model, None, max_delay=3), streams, rng, 3)
    np.testing.assert_allclose(shuffled.innovations.nis, ordered.innovations.nis, atol=1e-6)
    np.testing.assert_allclose(shuffled.x, g.estimate(model, g.Measurements(streams)).x[-1], atol=1e-5)


def test_datetimes_come_back_in_the_log():
    rng, start = np.random.default_rng(2), np.datetime64("2024-05-01T12:00:00")
    streams, model = streams_of(rng), two_sensors()
    kf = g.Filter(model, PRIOR, max_delay=np.timedelta64(2, "s"), history=7)
    feed(kf, streams, rng, 2, lambda t: start + np.timedelta64(int(1000 * t), "ms"))
    run = g.estimate(model, g.Measurements(streams), prior=PRIOR)
    np.testing.assert_allclose((kf.innovations.t - start) / np.timedelta64(1, "s"), run.t[-7:])
    np.testing.assert_allclose(kf.innovations.nis, run.innovations.nis[-7:])
    assert "2024-05-01 12:01" in str(kf)


def test_late_fixes_among_control_inputs():
    rng = np.random.default_rng(3)
    motion = g.Motion(lambda x, dt, u: x + dt * u, lambda dt: dt * np.eye(2), names=("x", "y"))
    model, prior = g.Model(motion, g.Sensor(lambda x: x, cov=np.eye(2))), g.Gaussian([0, 0], 4)
    u, t, z = rng.normal(size=(40, 2)), np.arange(6) * 0.6 + 0.25, rng.normal(size=(7, 2))
    kf = g.Filter(model, prior, t0=0, max_delay=0.5)
    for k in range(40):
        kf.predict(0.1, u[k])
        if k % 6 == 5:
            kf.update(z[k // 6], t=t[k // 6])
    kf.update(z[6], t=4.3)
    controls = g.Controls(np.arange(40) / 10, u)
    assert_same(kf, g.estimate(model, z, t=[*t, 4.3], u=controls, prior=prior, t0=0))


def test_a_row_that_is_later_still_is_counted_and_changes_nothing():
    kf = g.Filter(base_model(), PRIOR, max_delay=2)
    for t in range(10):
        kf.update([t, 0], t=t)
    twin, update = copy.copy(kf), kf.update([6, 0], t=6.9)
    assert (update.accepted, kf.late, twin.late, len(kf.innovations)) == (False, 1, 0, 10)
    np.testing.assert_array_equal(kf.x, twin.x)
    assert "1 row came too late" in str(kf)
    assert "Left out 1 row that came over 2 s late." in g.check(kf.innovations).notes
    assert kf.update([7, 0], t=7).accepted


def test_a_bad_late_row_loses_nothing():
    kf = g.Filter(base_model(), PRIOR, t0=0, max_delay=5)
    for t in range(4):
        kf.update([t, 0], t=t)
    twin = copy.copy(kf)
    with pytest.raises(g.GatingError, match="cov"):
        kf.update([1, 0], t=1.5, cov=np.eye(3))
    with pytest.raises(g.GatingError, match="before t0"):
        kf.update([1, 0], t=-1)
    for own in (kf, twin):
        own.update([2, 1], t=0.5)
    np.testing.assert_array_equal(kf.innovations.nis, twin.innovations.nis)
