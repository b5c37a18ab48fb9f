"""`compare`, and baselines on a replay."""

import json

import numpy as np
import pytest
from scipy import stats

import gating as g
from gating.comparing.snapshot import Snapshot
from trials import regressions as trials
from trials.simulate import base_model, positions


def foreign(z, q=0.5, r=4.0, bare=False):
    """A log that holds nothing of our own filter."""
    log = g.estimate(base_model(q, r), z).innovations
    return (
        g.Innovations.from_nis(log.nis, 2) if bare else g.Innovations.from_arrays(log.residual[2:], log.S[2:])
    )


@pytest.fixture
def z():
    return positions(np.random.default_rng(0))


@pytest.mark.parametrize("bare", [False, True])
def test_a_replay_is_told_from_fresh_data(z, bare):
    old, rng = Snapshot.of(foreign(z, bare=bare)), np.random.default_rng(1)
    assert all(
        old.is_replayed_in(Snapshot.of(foreign(z, q, r, bare))) for q, r in ((0.5, 4), (0.1, 4), (2, 16))
    )
    assert not any(old.is_replayed_in(Snapshot.of(foreign(positions(rng), bare=bare))) for _ in range(30))


def test_the_likelihood_is_scipys():
    rng = np.random.default_rng(0)
    residual, S = rng.uniform(-1, 1, (100, 2)), np.array([[2.0, 0.5], [0.5, 1.0]])
    log = g.Innovations.from_arrays(residual, S)
    expected = stats.multivariate_normal(cov=S).logpdf(residual).mean()
    assert g.compare(log, log).rows[0].log_likelihood == pytest.approx((expected, expected))


def test_worse_predictions_fail_though_the_nis_is_right(z, tmp_path):
    old = foreign(z)
    new = g.Innovations.from_arrays(1.03 * old.residual, 1.03**2 * old.S)
    g.testing.assert_no_worse(old, tmp_path / "b.json", update=True)
    stored = (tmp_path / "b.json").read_bytes()
    assert not trials.passes(new, tmp_path / "b.json")
    assert (tmp_path / "b.json").read_bytes() == stored
    assert [own.measure for own in g.compare(old, new).worse] == ["log-likelihood"]
    assert g.compare(new, old).status == "better"


def test_a_cautious_filter_may_have_all_its_noises_two_percent_higher():
    residual = np.random.default_rng(0).normal(0, 0.1, (500, 6))
    logs = (g.Innovations.from_arrays(residual, np.eye(6) * own**2) for own in (1, 1.02))
    assert g.compare(*logs).status == "same"


def test_a_margin_is_divided_out(z):
    safe = g.Model(g.ConstantVelocity(2, 5), g.Position(std=40**0.5), margin=10)
    assert g.compare(g.estimate(base_model(), z), g.estimate(safe, z)).status == "same"


def test_dropping_hard_rows_is_no_gain(z):
    old = foreign(z)
    easy = old.nis < np.quantile(old.nis, 0.85)
    new = g.Innovations.from_arrays(old.residual[easy], old.S[easy], t=old.t[easy])
    assert "rows" in [own.measure for own in g.compare(old, new).worse]


def test_it_says_where_the_versions_part(z):
    old = foreign(z)
    late = np.where((old.t >= 600) & (old.t < 800), 2.0, 1.0)[:, None]
    (row,) = g.compare(old, g.Innovations.from_arrays(old.residual * late, old.S)).rows
    assert (row.start, row.end) == pytest.approx((600, 800), abs=5)


@pytest.mark.parametrize(("logs", "runs"), [(1, 150), (6, 40)])
def test_fresh_data_from_one_filter_are_the_same(logs, runs):
    share = trials.same_on_fresh_data(np.random.default_rng(2), runs, logs)
    assert share >= stats.binom.ppf(0.01, runs, 0.95) / runs


def test_fresh_data_show_a_worse_filter():
    rng = np.random.default_rng(3)
    found = [g.compare(foreign(positions(rng)), foreign(positions(rng), q=0.1)).status for _ in range(20)]
    assert found.count("worse") >= 18


def test_one_ruined_log_among_many_is_not_hidden():
    rng = np.random.default_rng(4)
    zs = [positions(rng, 200) for _ in range(12)]
    found = g.compare(
        [foreign(z, r=16) for z in zs], [foreign(z, r=4 if k else 0.2) for k, z in enumerate(zs)]
    )
    assert found.status in ("mixed", "worse")
    assert {own.log for own in found.worse} - {""} == {"0"}


def test_logs_that_do_not_pair_are_named(z):
    log = foreign(z)
    with pytest.raises(g.GatingError, match="a has rain, and b does not"):
        g.compare({"rain": log, "sun": log}, {"sun": log})
    with pytest.raises(g.GatingError, match="sun: sensor has 2 components"):
        g.compare({"sun": log}, {"sun": g.Innovations.from_arrays(log.residual[:, 0], 1.0)})


def test_a_log_of_nis_alone_gets_a_note(z):
    assert len(g.compare(foreign(z, bare=True), foreign(z, bare=True)).notes) == 1
    assert g.compare(foreign(z), foreign(z)).notes == ()


@pytest.mark.parametrize("with_truth", [True, False])
def test_a_trackers_baseline(tmp_path, with_truth):
    scans, truth = trials.scene(np.random.default_rng(0))
    path, truth = tmp_path / "b.json", truth if with_truth else None
    g.testing.assert_no_worse(trials.tracked(scans), path, update=True, truth=truth)
    assert ("GOSPA" in json.loads(path.read_text())["tracks"]) == with_truth
    assert not trials.passes(trials.tracked(scans, max_misses=1), path, truth=truth)
    assert all(
        trials.passes(trials.tracked(scans, **own), path, truth=truth)
        for own in trials.TRACKER_HARMLESS.values()
    )


def test_the_inertial_example_on_a_real_drive(data, tmp_path):
    drive, path = trials.inertial().load(data / "imu"), tmp_path / "b.json"

    def run(edit=None):
        return trials.inertial(edit).run(*drive, trials.TUNED)

    first, late = run(), run(trials.EDITS["IMU 50 ms later"])
    trials.inertial().write(first, tmp_path / "log.csv")
    g.testing.assert_no_worse(g.read_innovations(tmp_path / "log.csv"), path, update=True)
    assert not trials.passes(trials.log_of(run(trials.EDITS["yaw gyro's scale 10% off"])), path)
    assert trials.passes(trials.log_of(run(trials.HARMLESS["all noises 2% higher"])), path)
    earlier = run(trials.HARMLESS["IMU 50 ms earlier, which is a gain"])
    assert g.testing.assert_no_worse(trials.log_of(earlier), path).status == "better"
    assert g.compare(trials.cut_up(first), trials.cut_up(late)).status == "worse"
