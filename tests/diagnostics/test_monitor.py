import pickle

import numpy as np
import pytest
from scipy.stats import chi2

import gating as g
from trials import check as trials


@pytest.mark.parametrize("window", [None, 30])
@pytest.mark.parametrize("gate", ["no gate", "0.99 inflate", "0.99 coast"])
def test_run_length_between_false_alarms(gate, window):
    rng = np.random.default_rng(0)
    assert 800 < trials.run_length(rng, 400, gate=trials.GATES[gate], window=window, run_length=1000) < 1300


@pytest.mark.parametrize("gate", [None, 0.99])
@pytest.mark.parametrize(("true_r", "most"), [(2, 45), (4, 15), (0.25, 30)])
def test_delay(gate, true_r, most):
    assert trials.delay(np.random.default_rng(0), 300, true_r, gate=gate) <= most


def test_behind_a_coasting_gate_a_larger_fault_is_found_sooner():
    rng, gate = np.random.default_rng(0), g.Gate(0.99, "coast")
    twice, fourfold = (trials.delay(rng, 600, true_r, gate=gate) for true_r in (2, 4))
    assert twice <= 45
    assert fourfold < twice / 2


def test_rows_with_fewer_components_keep_the_run_length():
    rng, monitor = np.random.default_rng(0), g.Monitor(3, run_length=200)
    alarms = sum(monitor.update(value, 1) is not None for value in rng.chisquare(1, 60_000).tolist())
    assert 160 < 60_000 / alarms < 260


def test_running_mean_and_bounds_skip_missing_values():
    monitor = g.Monitor(2)
    assert not any(map(monitor.update, [1.0, None, np.nan, 3, np.float32(2)]))
    assert (monitor.count, monitor.mean_nis) == (3, 2)
    assert monitor.bounds == pytest.approx(chi2.ppf([0.025, 0.975], 6) / 3)


def test_alarm_says_when_and_then_starts_afresh():
    monitor = g.Monitor(2)
    alarms = [alarm for alarm in map(monitor.update, [2.0] * 50 + [20.0] * 2) if alarm]
    assert [(a.cause, a.start, a.index, a.factor) for a in alarms] == [("overconfident", 50, 51, 10)]
    assert monitor.count == 0
    assert monitor.update(2.0) is None


def test_lockout_behind_a_coasting_gate():
    monitor = g.Monitor(2, gate=g.Gate(0.99, "coast"))
    (alarm,) = filter(None, map(monitor.update, [2.0] * 5 + [50.0] * 10))
    assert (alarm.cause, alarm.start) == ("lockout", 5)


@pytest.mark.parametrize("window", [None, 20])
def test_memory_is_constant(window):
    monitor, sizes = g.Monitor(2, window=window), []
    for _ in range(2):
        for _ in range(5000):
            monitor.update(2.0)
        sizes.append(len(pickle.dumps(monitor)))
    assert sizes[0] == sizes[1]


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda: g.Monitor(0), "dof"),
        (lambda: g.Monitor(2, window=5000), "five windows"),
        (lambda: g.Monitor(2, gate=g.Gate.per_axis(3)), "per-axis"),
        (lambda: g.Monitor(2).update(-1.0), "nis"),
    ],
)
def test_bad_input(call, named):
    with pytest.raises(g.GatingError, match=named):
        call()


@pytest.mark.parametrize("window", [None, 30])
@pytest.mark.parametrize("huge", [1.797e308, np.inf, np.float32("inf")])
def test_a_huge_value_raises_an_alarm(huge, window):
    (alarm,) = filter(None, map(g.Monitor(2, window=window).update, [2.0, huge, *[2.0] * 60]))
    assert alarm.cause == "overconfident"
    assert np.isfinite(alarm.factor)
    assert "over 1e+100" in str(alarm)
