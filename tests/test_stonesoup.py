"""Stone Soup's own trackers, and other trackers' logs in clutter."""

import subprocess
import sys
from datetime import timedelta

import numpy as np
import pytest
from typer.testing import CliRunner

import gating as g

pytest.importorskip("stonesoup")
from stonesoup.measures import SquaredMahalanobis
from stonesoup.models.measurement.nonlinear import CartesianToBearingRange
from stonesoup.types.angle import Bearing
from stonesoup.types.hypothesis import SingleHypothesis
from stonesoup.types.prediction import GaussianStatePrediction
from stonesoup.updater.kalman import ExtendedKalmanUpdater, UnscentedKalmanUpdater

from trials import stonesoup as trials

DENSITY = 5e-4


@pytest.fixture(scope="module")
def tracks():
    return trials.tracked(0, DENSITY)


def test_nis_is_stone_soups_own_distance_and_misses_are_rows(tracks):
    log, states = g.stonesoup.to_innovations(tracks[0], skip=0), tracks[0].states[1:]
    hits = [state.hypothesis for state in states if hasattr(state, "hypothesis")]
    expected = [SquaredMahalanobis()(own.measurement_prediction, own.measurement) for own in hits]
    assert log.nis[log.accepted] == pytest.approx(expected)
    assert (
        len(hits)
        < len(log)
        == len(states) - states.index(next(s for s in states if hasattr(s, "hypothesis")))
    )


@pytest.mark.parametrize("joint", [False, True])
def test_an_honest_tracker_passes_and_a_small_r_does_not(joint):
    for true_r in (1, 3):
        log = g.stonesoup.to_innovations(trials.tracked(0, DENSITY, true_r, joint), clutter_density=DENSITY)
        assert (g.check(log).status == "consistent") == (true_r == 1)


def test_dense_clutter_is_allowed_for_or_named():
    tracks = trials.tracked(0, 2e-3)
    log = g.stonesoup.to_innovations(tracks, clutter_density=2e-3)
    assert g.check(log).status != "inconsistent"
    finding = g.check(g.stonesoup.to_innovations(tracks)).findings[0]
    assert finding.factor is None
    assert "clutter density" in finding.advice


@pytest.mark.parametrize("kind", [ExtendedKalmanUpdater, UnscentedKalmanUpdater])
def test_a_bearing_wraps_at_the_cut(kind):
    radar, t = CartesianToBearingRange(4, (0, 2), np.diag([1e-4, 1])), trials.START
    prediction = GaussianStatePrediction([-1000, 0, 5, 0], np.eye(4), t)
    z = trials.Detection(
        [Bearing(0.005 - np.pi), 1000], t, measurement_model=radar, metadata={"site": "west"}
    )
    track = trials.Track([kind(radar).update(SingleHypothesis(prediction, z))])
    track.append(GaussianStatePrediction(track.mean, track.covar, t + timedelta(seconds=1)))
    log = g.stonesoup.to_innovations([track], sensor="site", skip=0)
    assert (log.sensors, log.dof.tolist()) == (("west",), [2, 0])
    assert log.residual[0] == pytest.approx([0.01, 0], abs=0.02)


def test_crowding_is_the_density_times_the_gates_area():
    log = g.Innovations.from_arrays(np.ones((5, 2)), np.diag([4.0, 9.0]), clutter_density=1e-3)
    assert log._sources[0].crowding == pytest.approx(1e-3 * np.pi * 2 * 3 * -2 * np.log(0.01))


def test_a_gap_in_a_track_is_a_miss():
    log = g.Innovations.from_arrays(np.ones((7, 1)), 1.0, t=[0, 0, 1, 1, 2, 2, 5], track=list("abababa"))
    assert log.dof.tolist() == [1] * 6 + [0, 1]


def test_the_flag_states_a_files_density(tmp_path):
    from gating.cli import app

    frame = g.stonesoup.to_innovations(trials.tracked(0, 2e-3)).to_frame().query("accepted")
    frame.drop(columns=["accepted", "nis", "dof"]).to_csv(path := tmp_path / "log.csv", index=False)

    def run(*flags):
        result = CliRunner().invoke(app, ["check", str(path), *flags])
        return result.exit_code, " ".join(result.output.split())

    for flags, code, words in (
        ((), 1, "State the clutter density"),
        (("--clutter-density", "2e-3"), 0, "CONSISTENT"),
        (("--clutter-density", "LinearGaussian=2e-2"), 3, "too dense"),
        (("--clutter-density", "radar=1"), 2, "one for each of 'LinearGaussian'"),
        (("--clutter-density", "lots"), 2, "one number"),
        (("--clutter-density=-1",), 2, "clutter_density"),
    ):
        status, output = run(*flags)
        assert (status, words in output) == (code, True), output


def test_bad_input(tracks):
    for given, options, message in (
        (3, {}, "Expected Stone Soup tracks"),
        ([], {}, "No track has an update"),
        (tracks, {"sensor": "site"}, "no 'site' in its metadata"),
    ):
        with pytest.raises(g.GatingError, match=message):
            g.stonesoup.to_innovations(given, **options)


def test_stone_soup_is_never_imported():
    code = "import sys, gating.stonesoup; sys.exit('stonesoup' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_an_information_updater_is_refused_by_name():
    from stonesoup.types.state import InformationState
    from stonesoup.types.track import Track

    with pytest.raises(g.GatingError, match="information updater"):
        g.stonesoup.to_innovations(Track([InformationState([[0.0]], [[1.0]])]))
