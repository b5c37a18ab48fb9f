"""A whole tracker, fitted to scans with and without their truth."""

import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import gating as g
from gating.cli import app
from trials import real_scans
from trials.scan_scenes import paths

BIRTH = g.Gaussian(np.zeros(4), [1, 1, 25, 25])
MODEL = g.Model(g.ConstantVelocity(2, 0.02), {"far": g.Position(std=2), "near": g.Position(std=2)})


def two_sensors(seed, reach=150.0, std=2.0, steps=240):
    """From a platform that moves, one sensor scans thrice as often as the other, and only so far."""
    rng, scans, rows = np.random.default_rng(seed), [], []
    for k, x in enumerate(paths(rng, [[20, 40, 1.5, 0], [-300, -60, 2.5, 0], [400, 300, 0, 0]], steps, 1e-3)):
        at, name = np.array([0.3 * k, 0.0]), "far" if k % 4 == 0 else "near"
        seen = (rng.random(3) < 0.95) & ((np.linalg.norm(x - at, axis=1) < reach) | (name == "far"))
        scans.append((float(k), rng.normal(x[seen], std), name, {"args": at}))
        rows += [(k, target, *own) for target, own in enumerate(x)]
    return scans, pd.DataFrame(rows, columns=["t", "target", "x", "y"])


def command(*words):
    return CliRunner().invoke(app, [*map(str, words)], catch_exceptions=False)


def saved(folder, scans, truth):
    rows = [
        (t, *z, name, *more["args"])
        for t, own, name, more in scans
        for z in (own if len(own) else [[None] * 2])
    ]
    pd.DataFrame(rows, columns=["t", "x", "y", "sensor", "at_x", "at_y"]).to_csv(
        folder / "scans.csv", index=False
    )
    truth.to_csv(folder / "truth.csv", index=False)
    return folder / "scans.csv", folder / "truth.csv"


def test_a_track_out_of_reach_is_not_missed():
    scans, _ = two_sensors(0)
    blind, told = (g.Tracker(MODEL, birth=BIRTH, max_range=own).run(scans) for own in (None, {"near": 150}))
    held = [np.mean(np.concatenate(own.assignments) >= 0) for own in (blind, told)]
    assert held[0] < 0.9 < 0.97 < held[1]
    assert "blind" not in [own.cause for own in g.check(told).findings]


def test_a_blind_sensor_is_named_and_a_sound_one_is_not():
    def found(seed, reach):
        verdict = g.check(g.Tracker(MODEL, birth=BIRTH, max_misses=12).run(two_sensors(seed, reach)[0]))
        return [own for own in verdict.findings if own.cause == "blind"]

    assert not any(found(seed, np.inf) for seed in range(20))
    for (own,) in (found(seed, 150) for seed in range(5)):
        assert (own.sensor, own.remedy.max_range) == ("near", pytest.approx(150, rel=0.06))


def test_the_file_holds_the_whole_tracker(tmp_path):
    scans, truth = two_sensors(1)
    data, _ = saved(tmp_path, scans, truth)
    flags = ["--q", 0.02, "--std", 2, "--birth-speed", 5, "--out", tmp_path / "m.toml", "--json"]
    said = json.loads(command("tune", data, *flags).stdout)["fits"][0]
    read, fit = g.load_tracker(tmp_path / "m.toml"), g.tune(MODEL, scans, birth=BIRTH)
    assert (
        read.settings["max_range"]
        == fit.tracker.settings["max_range"]
        == {"near": pytest.approx(150, rel=0.06)}
    )
    assert read.settings["detection_probability"] == pytest.approx({"far": 0.95, "near": 0.95}, abs=0.05)
    assert "recover_after" not in (tmp_path / "m.toml").read_text()
    pd.testing.assert_frame_equal(
        read.run(scans).to_frame(), fit.tracker.run(scans).to_frame(), rtol=0.02, atol=0.05
    )
    assert said["tracks"]["after"]["count"] == fit.tracks.after.count == 3


def test_a_search_to_the_truth_finds_the_noise_and_lowers_gospa_on_a_fresh_scene():
    scans, truth = two_sensors(2, std=6.0, steps=160)
    fit = g.tune(MODEL, scans, birth=BIRTH, truth=truth, cutoff=25)
    assert fit.model.sensors["near"].cov[0, 0] > 0.5 * 36
    assert set(fit.scores) == {"fitted", "held out"}
    scans, truth = two_sensors(3, std=6.0, steps=160)
    before, after = (
        g.metrics.evaluate(truth, own.run(scans).to_frame(), 25).summary["gospa"]
        for own in (g.Tracker(MODEL, birth=BIRTH), fit.tracker)
    )
    assert after < 0.7 * before
    json.dumps(fit.to_dict(), allow_nan=False)


def test_track_scores_as_motmetrics_does(tmp_path):
    motmetrics = pytest.importorskip("motmetrics")
    data, reference = saved(tmp_path, *two_sensors(4, std=4.0))
    flags = [
        "--q",
        0.02,
        "--std",
        2,
        "--birth-speed",
        5,
        "--cutoff",
        8,
        "--out-tracks",
        tmp_path / "rows.csv",
    ]
    ours = json.loads(command("track", data, "--reference", reference, *flags, "--json").stdout)["metrics"]
    rows, tally = pd.read_csv(tmp_path / "rows.csv"), motmetrics.MOTAccumulator(auto_id=True)
    assert (rows.detection < 0).any()
    for t, true in pd.read_csv(reference).groupby("t"):
        own = rows[rows.t == t]
        d2 = ((true[["x", "y"]].to_numpy()[:, None] - own[["x", "y"]].to_numpy()) ** 2).sum(axis=2)
        tally.update(true.target.to_numpy(), own.track.to_numpy(), np.where(d2 <= 64, d2, np.nan))
    theirs = motmetrics.metrics.create().compute(tally, metrics=["mota", "idf1", "num_switches"]).iloc[0]
    assert theirs.num_switches > 0
    assert [ours["mota"], ours["idf1"], ours["switches"]] == pytest.approx(list(theirs))


@pytest.mark.parametrize("name", ["tune", "track"])
@pytest.mark.parametrize(
    "spoil",
    [
        lambda own: own.assign(t=own.t + 1e4),
        lambda own: own.drop(columns="y"),
        lambda own: own.drop(columns="target"),
    ],
)
def test_a_reference_that_cannot_serve_is_named(tmp_path, name, spoil):
    scans, truth = two_sensors(0, steps=30)
    data, reference = saved(tmp_path, scans, spoil(truth))
    result = command(name, data, "--reference", reference, "--q", 1, "--std", 2, "--birth-speed", 5)
    assert result.exit_code == 2
    assert "truth.csv" in result.output


def test_the_ferry_is_tuned_with_no_truth(data):
    before, after = (
        np.mean([real_scans.scored(data, name, make(name)) for name in real_scans.FERRY], axis=0)
        for make in (real_scans.guess, lambda name: real_scans.tuned(data, name).tracker)
    )
    assert before == pytest.approx([13.6, 0.7], abs=0.05)
    assert after[0] < 12
    assert after[1] <= before[1] + 0.5


def test_improve_keeps_one_track_on_the_boat(data):
    found = g.improve(real_scans.guess("joyride"), real_scans.scene(data, "joyride")[0])
    gospa, switches = real_scans.scored(data, "joyride", found.tracker)
    assert (gospa < 28.72, switches) == (True, 0)
