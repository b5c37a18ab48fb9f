"""A log that ends in NaN does not pass, and ordinary gaps do."""

import numpy as np
import pandas as pd
import pytest
from filterpy.kalman import KalmanFilter
from scipy.stats import binom, norm
from typer.testing import CliRunner

import gating as g
from gating._base.notes import is_detail
from gating.cli import app
from gating.filterpy import watch
from gating.innovations import silent_tails
from gating.testing import assert_consistent, assert_no_worse

GOOD = np.random.default_rng(0).permutation(norm.ppf((np.arange(300) + 0.5) / 300))
DIVERGED = np.r_[GOOD, np.full(700, np.nan)]
WALK = g.Model(g.RandomWalk(1, 1), g.Position(std=1))


def bare(residuals):
    return g.Innovations.from_nis(residuals**2, 1)


def written(path, **columns):
    pd.DataFrame({"t": np.arange(len(next(iter(columns.values())))), **columns}).to_csv(path, index=False)
    return path


def walk(count):
    rng = np.random.default_rng(0)
    return np.cumsum(rng.normal(size=count)) + rng.normal(size=count)


def exit_code(*arguments):
    return CliRunner().invoke(app, ["check", *map(str, arguments)]).exit_code


@pytest.mark.parametrize(
    "log",
    [
        g.Innovations.from_arrays(DIVERGED, 1),
        g.Innovations.from_arrays(DIVERGED, 1, accepted=np.ones(1000, bool)),
        g.Innovations.from_nis(DIVERGED**2, 1, gate=0.9999),
        [bare(DIVERGED), bare(GOOD)],
        [bare(GOOD), bare(DIVERGED[300:])],
    ],
)
def test_a_silent_end_is_inconclusive(log):
    assert g.check(log).status == "inconclusive"
    with pytest.raises(AssertionError, match=r"(?s)diverged.*700 rows"):
        assert_consistent(log, must_detect=None)


def test_an_allowed_finding_does_not_hide_the_silence():
    assert assert_consistent(bare(GOOD / 2), allow_underconfidence=True).status == "inconsistent"
    with pytest.raises(AssertionError, match="ends in silence"):
        assert_consistent(bare(DIVERGED / 2), allow_underconfidence=True)


@pytest.mark.parametrize(
    "columns",
    [
        {"nis": DIVERGED**2},
        {"residual": DIVERGED, "S": np.ones(1000)},
        {"nis": DIVERGED**2, "sensor": ["gps", "baro"] * 500},
        {"nis_gps": np.where(np.arange(1000) % 20, np.nan, DIVERGED**2), "nis_baro": DIVERGED**2},
    ],
)
def test_empty_cells_to_the_end(tmp_path, columns):
    path = written(tmp_path / "log.csv", **columns)
    assert "700 rows, from line 302" in g.check(g.read_innovations(path, dof=1)).notes[0]
    assert exit_code(path, "--dof", 1) == 3


@pytest.mark.parametrize("names", [["nis"], ["nis_gps", "nis_baro"]])
def test_an_archive_is_refused(tmp_path, names):
    np.savez(tmp_path / "log.npz", **dict.fromkeys(names, DIVERGED**2))
    with pytest.raises(g.GatingError, match=r"row 300.*diverged"):
        g.read_innovations(tmp_path / "log.npz", dof=1)


def test_slower_sensors_in_a_wide_table_pass(tmp_path):
    gps, baro = np.full((2, 15_000), np.nan)
    gps[::50], baro[:6000:20] = GOOD**2, GOOD**2
    path = written(tmp_path / "log.csv", nis_gps=gps, nis_baro=baro)
    assert len(g.read_innovations(path, dof=1)) == 600
    assert exit_code(path, "--dof", 1) == 0


def test_one_sensor_that_stops_is_a_note(tmp_path):
    nis = np.column_stack([DIVERGED[:600], np.r_[GOOD, GOOD]]).ravel() ** 2
    path = written(tmp_path / "log.csv", nis=nis, sensor=["gps", "baro"] * 600)
    verdict = g.check(g.read_innovations(path, dof=1))
    assert verdict.status == "consistent"
    assert verdict.notes[0].startswith("gps: There is no measurement in the last 300 rows")


@pytest.mark.parametrize(
    "residuals", [DIVERGED[:309], DIVERGED[::-1], np.r_[GOOD[:150], DIVERGED[-40:], DIVERGED[150:350]]]
)
def test_ordinary_gaps_pass(residuals):
    assert all(map(is_detail, assert_consistent(bare(residuals)).notes))


@pytest.mark.parametrize("missing", [0.3, 0.9, 0.97])
def test_rows_missing_at_random_are_seldom_silence_and_a_long_tail_always_is(missing):
    known = np.random.default_rng(0).random((1000, round(100 / (1 - missing)))) > missing
    assert sum(silent_tails(row).any() for row in known) <= binom.isf(0.001, 1000, 2 / 100**2)
    assert all(silent_tails(np.r_[row, row & False]).any() for row in known[:100])


def test_our_own_filter_only_lacks_measurements():
    verdict = assert_consistent(g.estimate(WALK, np.r_[walk(400), DIVERGED[300:]]))
    assert "no measurement in the last 700 rows" in verdict.notes[0]
    fit = g.tune(WALK, walk(1000), holdout=0.3)
    assert (fit.after.status, fit.held_out.status) == ("consistent", "consistent")


def test_a_track_may_end_in_misses():
    tracker = g.Tracker(WALK, birth=g.Gaussian([0.0], 100.0), max_misses=20, gate=0.9999)
    scans = [(k, [[z]] if k < 400 else np.empty((0, 1))) for k, z in enumerate(walk(430))]
    log = tracker.run(scans).innovations
    assert silent_tails(log.dof > 0, log.track).any()
    verdict = g.check(log, alpha=0.001)
    assert verdict.status == "consistent"


@pytest.mark.filterwarnings("ignore::gating.GatingWarning")
def test_a_watched_filter_that_diverges_is_refused():
    kf = KalmanFilter(1, 1)
    kf.H = np.eye(1)
    record = watch(kf)
    for k, z in enumerate(walk(330)):
        kf.predict()
        kf.x *= np.nan if k == 300 else 1
        kf.update(z)
    with pytest.raises(g.GatingError, match="update 300"):
        assert_consistent(record)


def test_baselines(tmp_path):
    path = tmp_path / "baseline.json"
    assert_no_worse(bare(GOOD), path, update=True)
    assert_no_worse(bare(DIVERGED[:305]), path)
    with pytest.raises(AssertionError, match="ends in silence: 70%"):
        assert_no_worse(bare(DIVERGED), path)
    assert exit_code(written(tmp_path / "log.csv", nis=DIVERGED**2), "--dof", 1, "--baseline", path) == 1
    stored = path.read_text()
    with pytest.raises(g.GatingError, match=r"No baseline was stored.*silence"):
        assert_no_worse(bare(DIVERGED), path, update=True)
    assert path.read_text() == stored
    assert_no_worse(bare(GOOD), path)


@pytest.mark.parametrize("window", [None, 30])
def test_a_monitor_raises_one_alarm(window):
    (alarm,) = filter(None, map(g.Monitor(1, window=window).update, DIVERGED**2))
    assert (alarm.cause, alarm.start, alarm.index) == ("silence", 300, 399)
    assert "may have diverged" in str(alarm)


def test_a_monitor_allows_gaps_and_learns_a_slow_sensor():
    assert not any(map(g.Monitor(1).update, [1.0, *[None] * 700]))
    assert not any(map(g.Monitor(1).update, [1.0, *[np.nan] * 99] * 20))
    assert sum(map(bool, map(g.Monitor(1).update, [1.0, *[np.nan] * 300] * 20))) == 1


@pytest.mark.parametrize("columns", [{"nis": DIVERGED**2}, {"residual": DIVERGED, "S": DIVERGED * 0 + 1}])
def test_empty_rows_with_no_time_column(tmp_path, columns):
    path = tmp_path / "log.csv"
    pd.DataFrame(columns).to_csv(path, index=False)
    assert "700 rows, from line 302" in g.check(g.read_innovations(path, dof=1)).notes[0]
    pd.DataFrame(columns)[:305].to_csv(path, index=False)
    assert all(map(is_detail, assert_consistent(g.read_innovations(path, dof=1)).notes))


def test_separators_after_a_table_with_times_are_no_silence(tmp_path):
    path = written(tmp_path / "log.csv", nis=GOOD**2)
    path.write_text(path.read_text() + ",\n" * 700)
    assert all(map(is_detail, assert_consistent(g.read_innovations(path, dof=1)).notes))


def test_partial_silences_are_notes(tmp_path):
    steady = np.resize(GOOD, 1000)
    path = written(tmp_path / "log.csv", nis_gps=DIVERGED**2, nis_baro=steady**2)
    other = np.random.default_rng(1).permutation(steady)
    logs = {
        "gps: There is no measurement in the last 700 rows, from line 302": g.read_innovations(path, dof=1),
        "700 rows from t = 300, with only 1 value after": bare(np.r_[DIVERGED, 1]),
        "component 0 in the last 700 rows": g.Innovations.from_arrays(np.c_[DIVERGED, other], np.eye(2)),
    }
    for words, log in logs.items():
        assert words in assert_consistent(log).notes[0]
