import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gating as g
from trials import datasets
from trials.check import base, causes
from trials.simulate import base_model, positions


def white(count=2000, m=2):
    return np.random.default_rng(0).normal(size=(count, m))


def verdict_on(residuals, **options):
    return g.check(g.Innovations.from_arrays(residuals, np.eye(residuals.shape[1])), alpha=0.001, **options)


def test_a_change_part_way_is_one_finding_with_its_time():
    (finding,) = verdict_on(white() * np.repeat([1, 2], 1000)[:, None]).findings
    assert (finding.cause, finding.start) == ("drift", pytest.approx(1000, abs=30))
    assert finding.interval[0] < 4 < finding.interval[1]


def test_a_good_total_does_not_hide_its_components():
    findings = verdict_on(white(m=3) * np.sqrt([0.15, 0.15, 2.7])).findings
    assert (findings[0].component, findings[0].factor) == ("2", pytest.approx(2.7, rel=0.1))
    assert findings[1].cause == "underconfident"


def test_a_bias_is_not_also_a_wrong_level():
    (finding,) = verdict_on(white() + np.array([0, 1])).findings
    assert (finding.cause, finding.component, finding.size) == ("bias", "1", pytest.approx(1, abs=0.1))


def test_start_up_is_named_and_left_out():
    residuals = white(300)
    residuals[:2] *= 200
    verdict = verdict_on(residuals)
    assert verdict.status == "consistent"
    assert "Start-up transient" in verdict.notes[0]


def test_tolerance_accepts_small_errors_only():
    assert verdict_on(white(50_000) * 1.05).status == "inconsistent"
    assert verdict_on(white(50_000) * 1.05, tolerance=1.2).status == "consistent"
    assert verdict_on(white(50_000) * 1.2, tolerance=1.2).status == "inconsistent"


def test_a_short_log_is_inconclusive_and_says_why():
    verdict = verdict_on(white(4))
    assert verdict.status == "inconclusive"
    assert "only 4 rows" in str(verdict)


def test_a_thinned_log_does_not_tell_q_from_r():
    log = base(np.random.default_rng(0), q=0.1).innovations
    assert (
        causes(g.check(g.Innovations.from_arrays(log.residual[2:], log.S[2:], thinned=True)))[0]
        == "overconfident"
    )


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([0.0, 1e-9, 0.5, -1.0, 2.0, 1e9, np.nan]), min_size=1, max_size=12),
    st.integers(1, 40),
    st.booleans(),
    st.sampled_from([None, 0.99, g.Gate.per_axis(3)]),
)
def test_any_log_gets_a_verdict_that_fits_a_screen(values, repeats, in_runs, gate):
    series = np.repeat(values, repeats) if in_runs else np.tile(values, repeats)
    log = g.Innovations.from_arrays(np.column_stack([series, series[::-1]]), np.eye(2), gate=gate)
    lines = str(g.check(log)).splitlines()
    assert len(lines) <= 35
    assert max(map(len, lines)) <= 100


def test_fitted_ship_is_inconsistent_despite_its_mean(data):
    verdict = g.check(datasets.ship_run(data, 0.061651, 18.5586))
    assert verdict.status == "inconsistent"
    assert verdict.sensors["sensor"].mean_nis == pytest.approx(1.9994, abs=1e-4)
    assert any("Coarse rounding" in note for note in verdict.notes)


def test_radar_range_rate_bias(data):
    first = g.check(datasets.lidar_radar_run(datasets.lidar_radar(data))).findings[0]
    assert (first.cause, first.sensor, first.component) == ("bias", "radar", "range_rate")
    assert first.size == pytest.approx(-0.55, abs=0.01)


def test_car_log_holds_its_fixes(data):
    log = pd.read_csv(data / "gps/2014-02-14-002-Data.csv")
    z = log[["longitude", "latitude"]].to_numpy() * [70_000, 111_000]
    run = g.estimate(g.Model(g.ConstantVelocity(2, 1), g.Position(std=3)), z, t=log["millis"] / 1000)
    assert any("Held values: 80%" in note for note in g.check(run).notes)


@pytest.mark.parametrize(("start", "end"), [(500, 1000), (450, 550)])
@pytest.mark.parametrize("mode", ["inflate", "coast"])
def test_a_gate_does_not_hide_a_noisy_stretch(start, end, mode):
    rng, named = np.random.default_rng(1), 0
    for _ in range(30):
        z = positions(rng)
        z[start:end] += rng.normal(0, 5, (end - start, 2))
        verdict = g.check(g.estimate(base_model(), z, gate=g.Gate(0.99, mode)))
        named += any(f.cause == "drift" and abs(f.start - start) < 50 for f in verdict.findings)
    assert named >= 24


def test_a_gate_that_rejects_most_rows_means_overconfidence():
    log = g.Innovations.from_nis(np.tile([1, 30, 30, 30, 30], 200), 2, gate=0.99)
    assert causes(g.check(log)) == ["overconfident"]
    assert causes(g.check(base(np.random.default_rng(1), true_r=25, gate=0.99)))[0] == "overconfident"


@pytest.mark.parametrize(("size", "noted"), [(1.5, False), (4.0, True)])
def test_a_note_explains_a_low_mean_nis_beside_overconfidence(size, noted):
    residuals = white() * size
    nis = (residuals**2).sum(axis=1)
    residuals[nis < 9.2] *= 0.5 if noted else 1
    verdict = g.check(g.Innovations.from_arrays(residuals, np.eye(2), gate=0.99))
    assert verdict.status == "inconsistent"
    assert any("leaves out the rejected rows" in own for own in verdict.notes) == noted
