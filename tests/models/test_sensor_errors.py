"""Delay, offset, scale and wander, against the same model written out by hand."""

import copy

import numpy as np
import pytest
from scipy.linalg import block_diag

import gating as g
from trials import oracles
from trials.oracles import Row, assert_close
from trials.simulate import wander

Q, R = np.eye(2) / 2, np.diag([0.5, 1e-3])
PRIOR = g.Gaussian([50, 20, 1, 0], 1)
SCALE, OFFSET, STD, TAU = np.array([1.1, 1]), np.array([2, 0.1]), np.array([3, 0.02]), 5.0


@pytest.mark.parametrize("tau", [TAU, np.inf])
@pytest.mark.parametrize("kind", ["linear", "polar", "functions"])
def test_offset_scale_and_wander_equal_an_augmented_filterpy(kind, tau):
    plain, errors = (
        oracles.kinematic(2, Q),
        {"scale": SCALE, "offset": OFFSET, "wander": g.Wander(STD, tau), "cov": R},
    )
    ideal = oracles.linear_observation(np.eye(2, 4), R) if kind == "linear" else oracles.polar(R)
    dynamics = oracles.linear_dynamics(
        lambda dt: block_diag(plain.F(None, dt), np.exp(-dt / tau) * np.eye(2)),
        lambda dt: block_diag(plain.Q(dt), np.diag(STD**2) * (1 - np.exp(-2 * dt / tau))),
    )
    sensor = ideal._replace(
        h=lambda x: SCALE * ideal.h(x[:4]) + OFFSET + x[4:],
        H=lambda x: np.c_[SCALE[:, None] * ideal.H(x[:4]), np.eye(2)],
    )
    model = g.Model(g.ConstantVelocity(2, Q), (g.Position if kind == "linear" else g.RangeBearing)(**errors))
    if kind == "functions":
        model = g.Model(g.Motion(plain.f, plain.Q), g.Sensor(ideal.h, angles=[1], **errors))
    whole = g.Gaussian([*PRIOR.mean, 0, 0], [1, 1, 1, 1, *STD**2])
    rows = oracles.draw_rows(np.random.default_rng(0), dynamics, {"sensor": sensor}, whole.mean)
    oracles.assert_matches_filterpy(model, dynamics, {"sensor": sensor}, whole, rows, 1e-6)
    oracles.assert_same_runs(*(oracles.by_estimate(model, prior, rows) for prior in (PRIOR, whole)))


def test_a_start_and_a_birth_allow_for_the_errors():
    model = g.Model(
        g.RandomWalk(2, 1), g.RangeBearing(std=[0.1, 1e-3], offset=[5, 0.5], wander=g.Wander([3, 0], 9))
    )
    run = g.estimate(model, [[105, 0.5]])
    scan = g.Tracker(model, birth=g.Gaussian([0, 0], 1), confirm=(1, 1)).step(0, [[105, 0.5]])
    for own in (run, scan):
        assert_close([*own.x[0], own.P[0, 0, 0]], [100, 0, 0, 9.01])
    assert model.state_names == ("x", "y", "wander_sensor_range")


def fused(delay):
    return g.Model(
        g.ConstantVelocity(2, 2), {"speed": g.Velocity(std=0.05), "gps": g.Position(std=0.05, delay=delay)}
    )


def late_log(rng, count=60, delay=0.23):
    """Rows at their stamps, and at the times when they were measured."""
    t, names = 1 + np.arange(count) / 10, np.resize(["speed", "gps", "speed"], count)
    true = t - delay * (names == "gps")
    order = np.argsort(true)
    x = wander(rng, np.diff(true[order], prepend=0), 2)[np.argsort(order)]
    z = np.where((names == "gps")[:, None], x[:, :2], x[:, 2:]) + rng.normal(0, 0.05, (count, 2))
    return [[Row(*own) for own in zip(stamps, z, names.tolist(), strict=True)] for stamps in (t, true)]


def test_a_delay_equals_earlier_stamps():
    (late, true), prior = late_log(np.random.default_rng(0)), g.Gaussian(np.zeros(4), 1)
    run, expected = (
        oracles.by_estimate(fused(0.23), prior, late, 0.9),
        oracles.by_estimate(fused(0), prior, true, 0.9),
    )
    oracles.assert_same_runs(run, expected)
    assert_close(run.t, expected.t)
    oracles.assert_same_states(g.smooth(run), g.smooth(expected))
    live = oracles.by_steps(fused(0.23), prior, late, 0.9)
    assert_close(live.x[-1], run.x[-1])
    assert_close(live.innovations.nis, run.innovations.nis, 1e-7)


def test_a_copy_of_a_live_filter_has_its_own_past():
    kf = g.Filter(fused(0.5), g.Gaussian(np.zeros(4), 1))
    kf.predict(1.0)
    assert copy.copy(kf).update([1, 1], "gps").nis == kf.update([1, 1], "gps").nis


def test_a_tracker_puts_scans_in_their_true_order():
    def tracked(delay, stamps):
        model = g.Model(g.RandomWalk(2, 1), {"a": g.Position(std=1), "b": g.Position(std=1, delay=delay)})
        scans = sorted(
            zip(stamps, [[[0.1, 0]], [[0, 0.2]]] * 5, "ab" * 5, strict=True), key=lambda scan: scan[0]
        )
        return g.Tracker(model, birth=g.Gaussian([0, 0], 1)).run(scans).to_frame().to_numpy(float)

    assert_close(tracked(1.5, np.arange(10.0)), tracked(0, np.arange(10) - np.resize([0, 1.5], 10)))


def test_tune_finds_a_delay_within_bounds():
    rows = late_log(np.random.default_rng(0), 900)[0]
    z = {
        name: tuple(zip(*((r.t, r.z) for r in rows if r.sensor == name), strict=True))
        for name in ("speed", "gps")
    }
    fit = g.tune(fused(0), z, free=["delay[gps]"], bounds={"R[speed]": (8, None)})
    assert (
        fit.model.sensors["gps"].delay == fit.parameters["delay[gps]"].value == pytest.approx(0.23, abs=0.01)
    )
    assert fit.parameters["R[speed]"].value == 8


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: g.Wander(-1, 1), "none negative"),
        (lambda: g.Wander(1, 0), "tau must be greater"),
        (lambda: g.Position(std=1, wander=3), "must be a Wander"),
        (lambda: g.Position(std=1, scale=0), "scale must not be 0"),
        (lambda: g.Model(g.RandomWalk(2, 1), g.Position(std=1, offset=[1, 2, 3])), r"each of \(x, y\)"),
        (lambda: g.tune(fused(0), {"gps": ([0, 1], np.eye(2))}, free=["lag[gps]"]), "Give one of .*delay"),
        (lambda: g.tune(fused(0), {"gps": ([0, 1], np.eye(2))}, bounds={"R": (2, 1)}), "leaves no value"),
    ],
)
def test_bad_arguments_are_explained(build, message):
    with pytest.raises(g.GatingError, match=message):
        build()
