"""A margin widens P and the gate, and is divided out before any test."""

import numpy as np
import pytest

import gating as g
from trials.real_logs import white_log


def cautious(margin, q=0.5, std=3.0, **errors):
    sensor = g.Position(std=std * margin**0.5, **errors)
    return g.Model(g.ConstantVelocity(2, q * margin), sensor, margin=margin)


@pytest.mark.parametrize("gate", [None, 0.99, g.Gate.per_axis(3)])
@pytest.mark.parametrize("margin", [1.3, 400])
def test_false_alarms_and_power(margin, gate):
    rng = np.random.default_rng(0)
    logs = [white_log(rng, 300)[0] for _ in range(100)]

    def flagged(model):
        return np.mean([g.check(g.estimate(model, z, gate=gate)).status != "consistent" for z in logs])

    assert flagged(cautious(margin)) <= 0.09
    assert flagged(cautious(margin, q=2.0, std=6.0)) <= 0.09
    assert flagged(cautious(margin, std=2.0)) >= 0.95


def test_a_foreign_log_is_judged_as_our_own_run_is():
    run = g.estimate(cautious(50), white_log(np.random.default_rng(0))[0])
    log = g.Innovations.from_arrays(run.innovations.residual[2:], run.innovations.S[2:], gate=0.99)
    ours, theirs = g.check(run), g.testing.assert_consistent(log, margin=50)
    assert theirs.sensors["sensor"].mean_nis == pytest.approx(ours.sensors["sensor"].mean_nis)
    assert ours.sensors["sensor"].mean_nis == pytest.approx(2, rel=0.1)
    assert [(own.cause, own.factor) for own in g.check(log).findings] == [("underconfident", None)]
    lines = g.plots.nis(run).get_lines()
    assert np.mean(lines[-1].get_ydata()) == pytest.approx(2, rel=0.1)


def test_modes_and_outliers_are_weighed_by_the_scatter():
    rng = np.random.default_rng(0)
    z = white_log(rng, 300)[0] + 30 * rng.normal(size=(300, 2)) * (rng.random((300, 1)) < 0.05)

    def run(c):
        motion = g.Switching([g.ConstantVelocity(2, 0.05 * c), g.ConstantVelocity(2, 2 * c)], dwell=20)
        return g.estimate(
            g.Model(motion, g.Position(std=3 * c**0.5, outliers=g.Outliers(0.05, 100)), margin=c), z
        )

    for plain, wide in [(run(1), run(25)), (g.smooth(run(1)), g.smooth(run(25)))]:
        assert wide.x[2:] == pytest.approx(plain.x[2:], abs=1e-6)
        assert wide.P[2:] == pytest.approx(25 * plain.P[2:], abs=1e-6)
        assert 25 * wide.innovations.nis[2:] == pytest.approx(plain.innovations.nis[2:])


@pytest.mark.parametrize("window", [None, 20])
def test_the_monitor_raises_alarms_only_on_the_high_side(window):
    values = np.random.default_rng(0).chisquare(2, 40_000) / 30

    def alarms(values):
        monitor = g.Monitor(2, run_length=500, window=window, gate=0.99, margin=30)
        return sum(monitor.update(own) is not None for own in values.tolist())

    assert 55 <= alarms(values) <= 110
    assert alarms(values / 10) == 0
    assert alarms(4 * values[:100]) >= 2


@pytest.mark.parametrize("clipped", [False, True])
@pytest.mark.parametrize(("scale", "status"), [(1.0, "consistent"), (1.5, "inconsistent")])
def test_a_ceiling_is_seen_as_a_gate(scale, status, clipped):
    logs = scale * np.random.default_rng(0).chisquare(2, (40, 3000))
    verdicts = [
        g.check(g.Innovations.from_nis(own.clip(max=5.99) if clipped else own[own < 5.99], 2)) for own in logs
    ]
    assert np.mean([own.status == status for own in verdicts]) >= 0.9
    if scale > 1:
        assert np.median([f.factor for own in verdicts for f in own.findings if f.factor]) == pytest.approx(
            1.5, rel=0.05
        )


def test_zeros_that_stand_for_nothing_are_left_out_but_rounded_ones_are_not():
    rng = np.random.default_rng(0)
    values = rng.chisquare(1, 2000)
    assert g.check(g.Innovations.from_nis(values.round(1), 1)).sensors["sensor"].count == 2000
    values[::2] = 0
    flat = g.Innovations.from_arrays(np.c_[rng.normal(size=(1000, 2)), np.zeros(1000)], np.eye(3))
    for verdict in map(g.check, (g.Innovations.from_nis(values, 1), flat)):
        assert (verdict.status, verdict.sensors["sensor"].count) == ("consistent", 1000)
